// One replica without its outside world: the caches, the election, the decisions, the writer, the
// timeline and forecasts, wired together. The program gives it a real loop and transport, and the
// simulation its own.

#ifndef NLC_RUNTIME_REPLICA_H_
#define NLC_RUNTIME_REPLICA_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "base/scheduler.h"
#include "controller/settings.h"
#include "election/election.h"
#include "kube/client/client.h"
#include "model/policy.h"
#include "model/snapshot_board.h"
#include "runtime/core.h"
#include "runtime/forecaster.h"
#include "runtime/informers.h"
#include "runtime/probing.h"
#include "runtime/timeline_keeper.h"
#include "runtime/writer.h"

namespace nlc::runtime {

class Replica {
 public:
  struct Options {
    std::string identity;
    kube::Client::Options client;
    controller::Settings controller;
    election::ElectionSettings election;  // with its namespace filled in
    bool awaits_policy = false;
    probes::Network* probe_network = nullptr;  // needed if the controller probes nodes
    fencing::Agents* fence_agents = nullptr;   // needed if a pool names one
    bool probe_loopback = false;
    std::string timeline_file;
  };

  // It starts on the scheduler's next turn.
  Replica(Scheduler& scheduler, kube::Transport& transport, model::SnapshotBoard& board,
          Options options);

  // An error leaves the last good policy in force.
  void SetPolicy(const absl::StatusOr<model::Policy>& policy);
  void OnRelayFailed(std::string_view node) { core_.Inform().OnRelayFailed(node); }

  // Stops writing at once, and calls `done` once the Lease is released or that has been given up.
  void Stop(std::function<void()> done);

  Home home() const { return {options_.election.name_space, options_.election.name}; }
  Forecaster& forecaster() { return forecaster_; }
  kube::Client& client() { return client_; }
  controller::Controller& controller() { return core_.Get(); }

 private:
  void Campaign();
  void SetLeading(bool leading);
  void OnPass();
  void Publish();

  Scheduler& scheduler_;
  model::SnapshotBoard& board_;
  const Options options_;
  kube::WriteGate gate_;
  kube::Client client_;
  Core core_;
  Informers informers_;
  Writer writer_;
  TimelineKeeper timeline_;
  Forecaster forecaster_;
  std::optional<Probing> probing_;
  std::optional<election::Election> election_;
  bool may_campaign_ = true;

  std::shared_ptr<const model::LoadedPolicy> policy_;
  std::string policy_error_;
  Instant published_at_ = kLongAgo;
  Timer publish_;
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_REPLICA_H_
