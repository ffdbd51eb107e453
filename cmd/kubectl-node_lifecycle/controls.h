// An operator's controls. Each is a write to the API server, so RBAC and the audit log cover it.
// Only a fence needs a replica to be reachable.

#ifndef NLC_CMD_KUBECTL_NODE_LIFECYCLE_CONTROLS_H_
#define NLC_CMD_KUBECTL_NODE_LIFECYCLE_CONTROLS_H_

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "cmd/kubectl-node_lifecycle/kubectl.h"
#include "cmd/kubectl-node_lifecycle/release.h"
#include "cmd/nlctl/output.h"

namespace nlc::plugin {

class Controls {
 public:
  Controls(const nlctl::Invocation& invocation, const Kubectl& kubectl, const Release& release,
           nlctl::Output& output)
      : invocation_(invocation), kubectl_(kubectl), release_(release), output_(output) {}

  absl::Status Pause();
  absl::Status Resume();
  absl::Status ReleaseHold();
  absl::Status Evacuate();
  absl::Status Fence();
  absl::Status CheckLeader();

 private:
  // Both are of the node, or without one of the control ConfigMap. A null removes an annotation.
  absl::StatusOr<Json> Get(const std::string& node) const;
  absl::StatusOr<Json> Annotate(const std::string& node, const Json& annotations) const;
  absl::StatusOr<Json> Patch(const std::string& node, const Json& body) const;
  absl::StatusOr<Arguments> On(std::string verb, const std::string& node) const;
  // Sets the annotations on the node, and waits until the leader has answered in `key`.
  absl::StatusOr<Json> AskLeader(const std::string& node, const Json& annotations,
                                 std::string_view key,
                                 absl::FunctionRef<bool(const std::string&)> is_answer) const;
  std::string Subject() const;
  // Prints the sentence, or as JSON the object with our annotations.
  void Report(const std::string& sentence, const Json& object);

  const nlctl::Invocation& invocation_;
  const Kubectl& kubectl_;
  const Release& release_;
  nlctl::Output& output_;
  const Duration patience_ = invocation_.period.value_or(1min);
  const Instant deadline_ = After(MonotonicNow(), patience_);
};

}  // namespace nlc::plugin

#endif  // NLC_CMD_KUBECTL_NODE_LIFECYCLE_CONTROLS_H_
