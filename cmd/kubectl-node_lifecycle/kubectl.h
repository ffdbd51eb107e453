// The plugin's only way to the cluster. By running kubectl, it has whatever credentials, proxies
// and tunnels kubectl has.

#ifndef NLC_CMD_KUBECTL_NODE_LIFECYCLE_KUBECTL_H_
#define NLC_CMD_KUBECTL_NODE_LIFECYCLE_KUBECTL_H_

#include <sys/mman.h>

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

// A file in memory, which a kubectl can write to without waiting for a reader.
class Capture {
 public:
  int fd() const { return file_.get(); }
  absl::StatusOr<std::string> Text() const;
  // Of standard error, this is kubectl's reason for failing.
  std::string LastLine(std::string_view if_empty) const;

 private:
  UniqueFd file_{memfd_create("kubectl", MFD_CLOEXEC)};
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
