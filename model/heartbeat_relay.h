#ifndef NLC_MODEL_HEARTBEAT_RELAY_H_
#define NLC_MODEL_HEARTBEAT_RELAY_H_

#include <functional>

#include "absl/status/status.h"
#include "kube/objects/objects.h"

namespace nlc::model {

// How the Heartbeat RPC reaches the API server.
class HeartbeatRelay {
 public:
  using Done = std::function<void(const absl::Status&)>;

  virtual ~HeartbeatRelay() = default;

  // Renews the node's Lease. It is called on any thread and must not block. `done` is called at
  // most once, on any thread, and with OK only once a renewal sent after this call is stored.
  virtual void Relay(kube::NodeRef node, Done done) = 0;
};

}  // namespace nlc::model

#endif  // NLC_MODEL_HEARTBEAT_RELAY_H_
