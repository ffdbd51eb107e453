// Child processes.

#ifndef NLC_TEST_HARNESS_PROCESS_H_
#define NLC_TEST_HARNESS_PROCESS_H_

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "test/harness/files.h"
#include "test/harness/wait.h"

namespace nlc::harness {

// The path of etcd, kubectl or another outside program, from $KUBEBUILDER_ASSETS or PATH.
std::string FindProgram(std::string_view name);

// The path of one of our own programs, which are built into the folder of the running one.
std::string BuiltProgram(std::string_view name);

struct Command {
  std::vector<std::string> arguments;  // the program's path first
  // Added to ours, from which whatever points at the user's own cluster or proxy is dropped.
  std::map<std::string, std::string> environment;
  std::string input;
};

// A child that ends with this object, or else with the thread that started it.
class Process {
 public:
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { Kill(); }

  pid_t pid() const { return pid_; }
  bool Running();

  void Signal(int signal);
  void Pause();
  void Resume();
  void Kill();
  // Sends SIGTERM and waits.
  int Terminate();
  // The exit code, or 128 plus the signal that ended it.
  int Wait(Duration timeout = kPatience);

  // What it has written so far: to standard output, to standard error, and to both.
  std::string Output() const;
  std::string Errors() const;
  std::string Log() const { return Output() + Errors(); }

  // Throws, with the end of the log, if it has exited.
  void RequireRunning();

  std::int64_t ResidentBytes() const;
  std::int64_t PeakResidentBytes() const;
  Duration CpuTime() const;

 private:
  void Reap(int options);
  std::int64_t StatusBytes(std::string_view field) const;

  std::string program_;
  TempDir dir_;
  pid_t pid_ = 0;
  std::optional<int> exit_code_;
};

struct CommandResult {
  int exit_code = 0;
  std::string output;
  std::string errors;
};

CommandResult RunCommand(const Command& command, Duration timeout = kPatience);

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_PROCESS_H_
