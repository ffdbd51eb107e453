// A connection to a replica through the API server: by a port-forward, or by `nlctl dial-stdio` in
// its pod if it listens on a Unix socket.

#ifndef NLC_CMD_KUBECTL_NODE_LIFECYCLE_TUNNEL_H_
#define NLC_CMD_KUBECTL_NODE_LIFECYCLE_TUNNEL_H_

#include <memory>

#include "absl/status/statusor.h"
#include "base/child.h"
#include "base/unique_fd.h"
#include "cmd/kubectl-node_lifecycle/kubectl.h"
#include "cmd/kubectl-node_lifecycle/release.h"
#include "cmd/nlctl/client.h"

namespace nlc::plugin {

struct Tunnel {
  UniqueFd chatter;  // what a port-forward prints, which must have somewhere to go
  std::unique_ptr<Child> kubectl;
  nlctl::Client client;
};

// To the leader, or else to any replica that answers. An error says why each one does not.
absl::StatusOr<Tunnel> ReachReplica(const Kubectl& kubectl, const Release& release,
                                    const nlctl::Connection& connection);

}  // namespace nlc::plugin

#endif  // NLC_CMD_KUBECTL_NODE_LIFECYCLE_TUNNEL_H_
