// The decisions, as a state machine on one thread. It takes observations, outcomes and the time,
// and gives actions, a journal, snapshots and its next wake-up. It owns no socket, thread or clock,
// and nothing in it points to anything else in it, so a copy goes on exactly as the original would.
//
// An observation only changes state. Reconcile then calls OnTime on each node that the observation
// touched, and plans that node. Copies share pod lists until they change them, so all copies must
// stay on one thread.

#ifndef NLC_CONTROLLER_CONTROLLER_H_
#define NLC_CONTROLLER_CONTROLLER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "controller/action.h"
#include "controller/cluster/api_checks.h"
#include "controller/cluster/cluster_state.h"
#include "controller/journal.h"
#include "controller/node_table.h"
#include "controller/other_controller.h"
#include "controller/probe_link.h"
#include "controller/publisher.h"
#include "controller/work_queues.h"
#include "model/policy.h"
#include "model/snapshot.h"

namespace nlc::controller {

class Controller {
 public:
  // With `awaits_policy`, nothing destructive is done before SetPolicy.
  Controller(const Settings& settings, bool awaits_policy, const Now& now);

  // Observations, in controller.cc. Whenever time has passed, call SetTime first.
  void SetTime(const Now& now);
  void SetLeading(bool leading);
  void SetPolicy(const model::Policy& policy);
  void OnNode(const kube::Change<kube::Node>& change);
  void OnLease(const kube::Change<kube::Lease>& change);
  void OnPod(const kube::Change<kube::Pod>& change);
  void OnControl(const kube::Change<kube::ConfigMap>& change);
  void OnControlUnreadable() { cluster_.control.OnLoaded(/*readable=*/false, journal_); }
  // Every change from a list, begun at `began`, has been reported. Only the first list of Pods may
  // be other than consistent: it may come from the API server's cache.
  void OnListed(Cache cache, Instant began, bool consistent);
  // The API server's caches have been seen to lag, so the first list of Pods may have been old.
  void OnServerLags() { cluster_.caches.NeedConsistentPods(); }
  // A heartbeat reached us and we could not store it, so the node's silence starts afresh.
  void OnRelayFailed(std::string_view node);

  // What the API server's answers to anyone in this process show about its health.
  void OnConsistentRead(Instant began) { cluster_.api.OnConsistentRead(began, journal_); }
  void OnWriteStored() { cluster_.api.OnWriteStored(journal_); }
  void OnWriteFailed(bool to_own_object) { cluster_.api.OnWriteFailed(to_own_object, journal_); }
  void OnEtcdRestored() { cluster_.api.OnEtcdRestored(journal_); }
  void AskForApiCheck() { api_checks_.AskForRead(); }

  ProbeLink probes() { return {nodes_, cluster_, orders_}; }
  Publisher publisher() { return {nodes_, cluster_, other_, journal_}; }
  const NodeTable& nodes() const { return nodes_; }
  const ClusterState& cluster() const { return cluster_; }
  const model::PodCounts& unbound_pods() const { return unbound_pods_; }
  // Whether the Node is deleted, and a pod of the workload that was bound to it is still ready.
  bool HasStray(const Symbol& node, const Symbol& workload) const;

  // Plans, in reconcile.cc. Reconcile brings plans up to date with the state and the time. So that
  // no call takes long, it stops after some thousands of nodes and returns false. Until a call has
  // returned true there is no action, and NextWake is now.
  bool Reconcile();
  // When a plan next runs out. Work that could be sent now is not counted.
  Instant NextWake() const;
  // When a node or the hold next needs attention: now, if a node has an action on offer.
  Instant NextDecision(Priority down_to) const;
  Relists TakeRelists();

  // Actions, in actions.cc. Each action that NextAction returns must get exactly one OnOutcome.
  std::optional<Action> NextAction(Priority priority);
  void OnOutcome(const Action& action, const Outcome& outcome);
  // Whether what justified a write that is in flight still holds.
  bool StillWants(const Action& action) const;

  // Turns a copy into the leader of a world in which all nodes that are not overdue, nor `dead`,
  // are heard until `until`, and no request is in flight.
  void BeginForecast(const std::vector<kube::NodeRef>& dead, Instant until);

 private:
  using Entry = NodeTable::Entry;

  // What every node's plan depends on. When it changes, all are planned again. The simulation
  // compares plans with fresh ones, and so finds a field that is missing here.
  struct SharedInputs {
    uint64_t outage_changes = 0;
    uint64_t permission_changes = 0;
    uint64_t power_off_changes = 0;
    uint64_t clock_steps = 0;
    Duration shortest_grace_period{};
    Hold::State hold = Hold::State::kOff;
    bool leading = false;  // so a new leader renews the previous leader's shields at once
    bool may_lack_handover = false;
    bool paused = false;
    bool evictions_paused = false;
    bool control_loaded = false;
    bool pods_loaded = false;
    bool pods_consistent = false;
    bool all_zones_down = false;
    bool share_is_silent = false;  // this and the next are false where no step depends on them
    bool too_many_to_withdraw = false;

    bool operator==(const SharedInputs&) const = default;
  };

  // Upstream's controller posts these Events, if it runs.
  bool announces_nodes() const { return !cluster_.settings.leaves_steps_to_built_in(); }
  void CountUnbound(const kube::Change<kube::Pod>& change);
  void Place(NodeState& node, const kube::Node& object);
  void Forget(Entry& entry);
  void EndOrphans(NodeState& node);
  void Hear(const NodeState& node);
  void ReleaseBacklog(NodeState& node);

  void ReplanNext();
  Plan Replan(Entry& entry);
  bool plans_are_current() const;
  void ReconcileCluster();
  void ReplanAllIfInputsChanged();
  Instant NextRollCall() const;
  void CallTheRoll();

  std::optional<Action> NextApiCheck();
  std::optional<Action> NextFindingsWrite();
  std::optional<Action> NextControlWrite();
  std::optional<Action> NextPermissionCheck();
  bool asks_permissions() const { return cluster_.leading() && cluster_.settings.companion(); }
  Action Send(Entry& entry, Action action);
  void OnNodeOutcome(const Action& action, const ForNode& work, const Outcome& outcome);

  ClusterState cluster_;
  NodeTable nodes_;
  std::vector<std::shared_ptr<const model::Pool>> pools_;  // the last one matches every node
  model::PodCounts unbound_pods_;
  Journal journal_;
  OtherController other_;

  size_t left_unplanned_ = 0;  // by the last Reconcile
  SharedInputs shared_inputs_;
  uint64_t clock_steps_ = 0;  // of the wall clock, by which pauses and terminations end
  WorkQueues queues_;
  ApiChecks api_checks_;
  ProbeLink::Orders orders_;
  Symbol last_heard_;  // the node whose heartbeat an API check reads
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CONTROLLER_H_
