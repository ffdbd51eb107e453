// Renews the Leases of nodes whose agents call the Heartbeat RPC. It runs on the event loop, on
// leaders and standbys alike, and outside the request budget: its own limits keep it from crowding
// out verdicts.

#ifndef NLC_RUNTIME_LEASE_RELAY_H_
#define NLC_RUNTIME_LEASE_RELAY_H_

#include <atomic>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/event_loop.h"
#include "base/scheduler.h"
#include "base/time.h"
#include "kube/client/client.h"
#include "kube/objects/objects.h"
#include "model/heartbeat_relay.h"

namespace nlc::runtime {

class LeaseRelay {
 public:
  using Done = model::HeartbeatRelay::Done;
  // The node tried to be heard and we let it down, so its silence is not its fault.
  using OnFailure = std::function<void(const std::string& node)>;

  static constexpr size_t kMostWrites = 16;
  static constexpr size_t kMostCalls = 8192;  // that wait for a write to begin
  static constexpr size_t kMostCallsPerNode = 128;
  static constexpr Duration kSpacing = 250ms;  // between the writes of one node
  static constexpr Duration kPatience = 5s;    // for a turn to write, and again for an answer

  LeaseRelay(Scheduler& scheduler, kube::Client& client, OnFailure on_failure);

  // Calls `done` once, perhaps before returning, unless the relay is destroyed first. OK means that
  // a write which began after this call is stored. `done` must not call the relay.
  void Relay(kube::NodeRef node, Done done);

 private:
  // The renewal of one node's Lease. It is always queued, writing, or resting until its next write
  // is allowed.
  struct Renewal {
    kube::NodeRef node;
    std::vector<Done> waiting;  // for the next write
    std::vector<Done> served;   // by the write in flight
    Instant since;              // it was queued, or its write began
    std::unique_ptr<kube::Call> call;
    std::unique_ptr<Timer> rest;
  };

  void Enqueue(Renewal& renewal);
  void StartWrites();
  void Write(Renewal& renewal, kube::Verb verb, bool may_create = false);
  void OnWritten(Renewal& renewal, const absl::Status& status);
  void Settle(Renewal& renewal, const absl::Status& status);
  void EndRest(Renewal& renewal);
  void ReportFailure(const std::string& node, const absl::Status& status);

  Scheduler& scheduler_;
  kube::Client& client_;
  OnFailure on_failure_;

  std::map<std::string, Renewal> renewals_;
  std::deque<Renewal*> queue_;
  size_t waiting_calls_ = 0;
  size_t writes_ = 0;
  Instant quiet_until_ = kLongAgo;  // for the log
};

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

#endif  // NLC_RUNTIME_LEASE_RELAY_H_
