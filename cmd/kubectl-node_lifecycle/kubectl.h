// The plugin's only way to the cluster. By running kubectl, it has whatever credentials, proxies
// and tunnels kubectl has.

#ifndef NLC_CMD_KUBECTL_NODE_LIFECYCLE_KUBECTL_H_
#define NLC_CMD_KUBECTL_NODE_LIFECYCLE_KUBECTL_H_

#include <sys/types.h>

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/unique_fd.h"
#include "cmd/nlctl/invocation.h"

namespace nlc::plugin {

using Json = nlohmann::json;
using Arguments = std::vector<std::string>;

// What is at a path such as "/spec/nodeName", or an empty value.
template <typename T = std::string>
T At(const Json& object, const char* path) {
  const Json::json_pointer pointer(path);
  return object.contains(pointer) && !object[pointer].is_null() ? object[pointer].get<T>() : T();
}

// Empty if the object has none of that name.
std::string AnnotationOf(const Json& object, std::string_view key);

// A kubectl that is running. It is killed with this object, or with this process.
class Child {
 public:
  // A negative descriptor leaves the child this process's own.
  struct Streams {
    int in = -1;
    int out = -1;
    bool keeps_errors = true;
  };

  Child(Arguments command, Streams streams);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Whether it succeeded by then.
  bool Wait(Instant deadline = kNever);
  bool running() const { return pid_ > 0; }
  // The last line that it has written to standard error.
  std::string Complaint() const;

 private:
  UniqueFd errors_;
  pid_t pid_;
};

class Kubectl {
 public:
  explicit Kubectl(const nlctl::Invocation& invocation);

  // Lets kubectl speak for itself, in case it has to prompt for a login.
  absl::Status Connect() const;

  // What it printed. An error is kubectl's own message.
  absl::StatusOr<std::string> Run(Arguments arguments, bool keeps_errors = true) const;
  // The same as JSON, which is null if it printed nothing.
  absl::StatusOr<Json> Object(Arguments arguments) const;
  // For a `get`. Null if there is no such object.
  absl::StatusOr<Json> ObjectIfAny(Arguments get) const;

  // For a Child.
  Arguments Command(const Arguments& arguments) const;

 private:
  Arguments flags_;
  Duration timeout_;
};

}  // namespace nlc::plugin

#endif  // NLC_CMD_KUBECTL_NODE_LIFECYCLE_KUBECTL_H_
