// An installed controller, as its Deployment describes it.

#ifndef NLC_CMD_KUBECTL_NODE_LIFECYCLE_RELEASE_H_
#define NLC_CMD_KUBECTL_NODE_LIFECYCLE_RELEASE_H_

#include <string>

#include "absl/status/statusor.h"
#include "cmd/kubectl-node_lifecycle/kubectl.h"

namespace nlc::plugin {

struct Release {
  // For kubectl: `verb` on the election's Lease or a ConfigMap beside it, given as "RESOURCE/NAME".
  Arguments On(const std::string& verb, const std::string& object) const {
    return {verb, object, "--namespace=" + election_namespace};
  }

  std::string name_space;
  std::string pod_selector;
  std::string grpc_address;
  bool needs_tls = false;
  bool dry_run = false;
  bool companion = false;
  std::string election_namespace;
  std::string election_name;
};

// Without a namespace it tries kube-system, and then all. kNotFound if there is none.
absl::StatusOr<Release> FindRelease(const Kubectl& kubectl, const std::string& name_space,
                                    const std::string& helm_release);

}  // namespace nlc::plugin

#endif  // NLC_CMD_KUBECTL_NODE_LIFECYCLE_RELEASE_H_
