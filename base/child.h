// Runs another program.

#ifndef NLC_BASE_CHILD_H_
#define NLC_BASE_CHILD_H_

#include <unistd.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/time.h"

namespace nlc {

// A child process. It is killed with this object, or when the thread that started it ends. It
// inherits no descriptor but its three streams, and no signal setting.
class Child {
 public:
  struct Options {
    int in = STDIN_FILENO;
    int out = STDOUT_FILENO;
    int errors = STDERR_FILENO;
    std::vector<std::string> environment;  // NAME=VALUE, on top of this process's
    // Its own children are then killed with it, but it cannot prompt on the terminal.
    bool own_group = false;
  };

  Child(std::vector<std::string> command, Options options);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // How it ended, or nothing if it still runs at the deadline. kNotFound if there is no such
  // program.
  std::optional<absl::Status> Wait(Instant deadline);
  // Negative unless it has exited.
  int exit_code() const { return exit_code_; }

 private:
  pid_t pid_ = -1;
  int exit_code_ = -1;
  std::optional<absl::Status> outcome_;
};

}  // namespace nlc

#endif  // NLC_BASE_CHILD_H_
