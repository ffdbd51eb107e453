// The decisions, as a state machine on one thread. It takes observations, outcomes and the time,
// and gives actions, a journal, snapshots and its next wake-up. It owns no socket, thread or clock,
// and nothing in it points to anything else in it, so a copy goes on exactly as the original would.
//
// An observation only changes state. Reconcile then tells each node that it concerned the time,
// which may change that node's state too, and plans it. Copies share pod lists until they change
// them, so all copies must stay on one thread.

#ifndef NLC_CONTROLLER_CONTROLLER_H_
#define NLC_CONTROLLER_CONTROLLER_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "controller/action.h"
#include "controller/cluster/api_checks.h"
#include "controller/cluster/cluster_state.h"
#include "controller/journal.h"
#include "controller/node/node_state.h"
#include "controller/node/plan.h"
#include "controller/node/steps.h"
#include "controller/other_controller.h"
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

  // Probes, in probing.cc. Orders are to be followed in sequence.
  struct Orders {
    std::vector<model::ProbeOrder> probes;
    std::vector<Symbol> tries;  // of these nodes, at once
    std::vector<model::CheckOrder> checks;
  };
  Orders TakeOrders() { return std::exchange(orders_, {}); }
  std::vector<model::Endpoint> PodsToTry(const kube::Node& node, size_t most) const;
  void OnProbe(const kube::Node& node, const model::ProbeState& probe);
  void OnCheck(const kube::Pod& pod, model::CheckResult result);
  void OnFindings(const kube::Change<kube::ConfigMap>& change);

  // Plans, in reconcile.cc. Reconcile brings them up to date with the state and the time. So that
  // no call takes long, it stops after some thousands and returns false. Until a call has returned
  // true there is no action, and NextWake is now.
  bool Reconcile();
  // When a plan next runs out. Work that could be sent now is not counted.
  Instant NextWake() const;
  Relists TakeRelists();

  // Actions, in actions.cc. The next of a priority, if there is one, must get exactly one
  // OnOutcome.
  std::optional<Action> NextAction(Priority priority);
  void OnOutcome(const Action& action, const Outcome& outcome);
  // Whether what justified a write that is in flight still holds.
  bool StillWants(const Action& action) const;

  // Reports, in publish.cc.
  Journal::Entries TakeJournal();
  // A new leader owes every node a RegisteredNode Event. They are taken one at a time, so that
  // thousands of them neither hold up nor crowd out the Events that matter.
  std::optional<Event> NextAnnouncement();
  // These two need plans that are up to date. The snapshot lacks what only the runtime knows.
  // Beyond `most` nodes that were published before, changes are left for the next call.
  std::vector<model::NodeChange> TakeNodeChanges(size_t most = SIZE_MAX);
  model::ClusterSnapshot Snapshot() const;
  bool has_node_changes() const { return !to_publish_.empty(); }
  size_t size() const { return entries_.size(); }

 private:
  friend class Forecast;

  struct Entry {
    NodeState node;
    Outlook outlook;  // from its last plan
    model::NodeSnapshotRef published;
    bool needs_plan = false;
    bool needs_publishing = false;
  };

  // What every node's plan depends on. When it changes, all are planned again.
  struct SharedInputs {
    uint64_t outage_changes = 0;
    uint64_t permission_changes = 0;
    Duration shortest_grace_period{};
    Hold::State hold = Hold::State::kOff;
    bool paused = false;
    bool evictions_paused = false;
    bool control_loaded = false;
    bool pods_loaded = false;
    bool pods_consistent = false;
    bool all_zones_down = false;
    bool share_is_silent = false;  // with probes, like the next
    bool too_many_to_withdraw = false;

    bool operator==(const SharedInputs&) const = default;
  };

  // The entry, which is added if need be and marked for planning.
  Entry& Touch(std::string_view name);
  void Touch(Entry& entry);
  // Null unless that very Node exists, and not a namesake.
  const Entry* Find(const kube::Node& object) const;
  // The nodes that exist, in order of name, so that a run can be repeated.
  std::vector<Entry*> AllNodes();
  // Upstream's controller posts these Events, if it runs.
  bool announces_nodes() const { return IsOurs(Step::kUpdateNode, cluster_.settings); }
  void Place(NodeState& node, const kube::Node& object);
  void Forget(Entry& entry);
  void Hear(const NodeState& node);
  void ReleaseBacklog(NodeState& node);

  void FollowNode(const kube::Change<kube::Node>& change, const NodeState& node);
  void FollowPlan(const Symbol& node, const Outlook& before, const Outlook& after);
  void TouchAffectedNeighbours();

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
  bool asks_permissions() const { return cluster_.leading() && cluster_.settings.companion; }
  Action Send(Entry& entry, Action action);
  void OnNodeOutcome(const Action& action, const ForNode& work, const Outcome& outcome);

  ClusterState cluster_;
  absl::node_hash_map<std::string, Entry> entries_;
  std::vector<std::shared_ptr<const model::Pool>> pools_;  // the last one matches every node
  Journal journal_;
  OtherController other_;
  std::vector<std::string> ignored_policy_;

  std::deque<Symbol> to_plan_;
  size_t left_unplanned_ = 0;  // by the last Reconcile
  SharedInputs shared_inputs_;
  WorkQueues queues_;
  ApiChecks api_checks_;
  Orders orders_;
  model::FindingCounts findings_{};
  Symbol last_heard_;  // the node whose heartbeat an API check reads

  std::deque<kube::NodeRef> to_announce_;
  std::deque<Symbol> to_publish_;
  std::vector<model::NodeChange> removed_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CONTROLLER_H_
