#ifndef NLC_RUNTIME_RELAY_ADAPTER_H_
#define NLC_RUNTIME_RELAY_ADAPTER_H_

#include <atomic>
#include <cstddef>

#include "base/event_loop.h"
#include "model/heartbeat_relay.h"
#include "runtime/lease_relay.h"

namespace nlc::runtime {

// Carries heartbeats from gRPC's threads to the event loop, which must not run once this is gone.
class RelayAdapter final : public model::HeartbeatRelay {
 public:
  RelayAdapter(EventLoop& loop, LeaseRelay& relay) : loop_(loop), relay_(relay) {}

  void Relay(kube::NodeRef node, Done done) override;

 private:
  EventLoop& loop_;
  LeaseRelay& relay_;
  std::atomic<size_t> posted_ = 0;
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_RELAY_ADAPTER_H_
