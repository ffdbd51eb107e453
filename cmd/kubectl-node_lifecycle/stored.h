// Answers `timeline` and `report` from the stored timeline, for when no replica can be reached.

#ifndef NLC_CMD_KUBECTL_NODE_LIFECYCLE_STORED_H_
#define NLC_CMD_KUBECTL_NODE_LIFECYCLE_STORED_H_

#include "absl/status/status.h"
#include "cmd/kubectl-node_lifecycle/kubectl.h"
#include "cmd/kubectl-node_lifecycle/release.h"
#include "cmd/nlctl/output.h"

namespace nlc::plugin {

// `unreachable` says why none can, and is returned for a command that needs one.
absl::Status AnswerFromStored(const nlctl::Invocation& invocation, const Kubectl& kubectl,
                              const Release& release, const absl::Status& unreachable,
                              nlctl::Output& output);

}  // namespace nlc::plugin

#endif  // NLC_CMD_KUBECTL_NODE_LIFECYCLE_STORED_H_
