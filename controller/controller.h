// The decisions, as a pure state machine on one thread. It takes observations and the time, and
// gives actions, a journal, snapshots and its next wake-up. It owns no socket, thread or clock.
//
// There is no queue of writes, only of nodes. The caller asks for an action when it can send one,
// and the action is decided then, from the state at that moment.

#ifndef NLC_CONTROLLER_CONTROLLER_H_
#define NLC_CONTROLLER_CONTROLLER_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "controller/action.h"
#include "controller/cluster/control.h"
#include "controller/context.h"
#include "controller/time_queue.h"
#include "model/policy.h"
#include "model/snapshot.h"

namespace nlc::controller {

enum class Cache : uint8_t { kNodes, kLeases, kPods, kControl };

// The caches that should be listed afresh.
struct Reloads {
  bool nodes = false;
  bool leases = false;
  bool pods = false;
  bool control = false;
};

class Controller {
 public:
  // With `awaits_policy`, nothing destructive is done before SetPolicy.
  Controller(const Settings& settings, bool awaits_policy, const Now& now);

  // Call it before each of the methods below, whenever time has passed.
  void SetTime(const Now& now);

  void OnNode(const kube::Change<kube::Node>& change);
  void OnLease(const kube::Change<kube::Lease>& change);
  void OnPod(const kube::Change<kube::Pod>& change);
  void OnControl(const kube::Change<kube::ConfigMap>& change) { control_.OnChange(change.after); }
  void OnControlUnreadable() { control_.OnLoaded(/*readable=*/false); }
  // Every change from a list, begun at `began`, has been reported. Only the first list of Pods may
  // be other than consistent: it may come from the API server's cache.
  void OnListed(Cache cache, Instant began, bool consistent);
  // Asks for a consistent list of Pods, unless there has been one.
  void DoubtServerCaches();

  // What the API server's answers to anyone in this process show about its health.
  void OnConsistentRead(Instant began) { context_.outage.OnConsistentRead(began); }
  void OnWriteStored() { context_.outage.OnWriteStored(); }
  void OnWriteFailed(bool to_own_object) { context_.outage.OnWriteFailed(to_own_object); }
  void OnStoreWentBack() { context_.outage.OnStoreWentBack(); }
  // Asks for a read that shows whether the server is well.
  void ProbeSoon() { context_.outage.ProbeSoon(); }

  // A heartbeat reached us and we could not store it, so the node's silence starts afresh.
  void OnRelayFailed(std::string_view node);
  void SetLeading(bool leading);
  void SetPolicy(const Policy& policy);

  // The next request of a lane, if there is one. Each must get exactly one OnOutcome.
  std::optional<Action> NextAction(Lane lane);
  void OnOutcome(const Action& action, const Outcome& outcome);
  // Whether what justified a write that is in flight still holds.
  bool StillWants(const Action& action);
  Reloads TakeReloads();

  // When something next falls due. Work that is waiting in a lane now is not counted.
  Instant NextWake();

  Journal TakeJournal();
  // A new leader owes every node a RegisteredNode Event. They are taken one at a time, so that
  // thousands of them neither hold up nor crowd out the Events that matter.
  std::optional<Event> NextAnnouncement();
  std::vector<NodeChange> TakeNodeChanges();
  // Without the parts that only its caller knows.
  ClusterSnapshot Snapshot();

 private:
  // What every node's review depends on. When it changes, all are reviewed.
  struct Climate {
    uint64_t outage_changes = 0;
    Duration shortest_grace_period{};
    HoldSnapshot::State hold = HoldSnapshot::State::kOff;
    bool paused = false;
    bool control_loaded = false;
    bool all_zones_down = false;

    bool operator==(const Climate&) const = default;
  };

  bool judging() const { return context_.nodes_loaded() && context_.leases_loaded(); }
  NodeRecord& RecordOf(std::string_view name);
  NodeRecord* FindRecord(std::string_view name);
  std::vector<NodeRecord*> AllNodes();
  void Classify(NodeRecord& record);
  void LeaveZone(NodeRecord& record);
  void Forget(NodeRecord& record);
  void Hear(NodeRecord& record, std::string_view lease_version);

  void Touch(NodeRecord& record);
  void TouchAll();
  void Settle();
  void UpdateClimate();
  Instant NextRollCall() const;
  void CallTheRoll();
  Agenda Review(NodeRecord& record);

  std::optional<Action> NextProbe();
  std::optional<Action> NextTurn();
  Action Begin(NodeRecord& record, Lane lane, const Agenda::Offer& offer, bool has_turn);
  void FinishProbe(const Action& action, const Outcome& outcome);
  Instant NextReloadAfterOutage() const;
  void Count(const Action& action, const Outcome& outcome);

  Context context_;
  Control control_{context_};
  std::vector<std::shared_ptr<const Pool>> pools_;  // the last one matches every node
  absl::node_hash_map<std::string, NodeRecord> records_;

  std::vector<NodeRecord*> to_review_;
  TimeQueue<NodeRecord> wakes_;
  EnumArray<Lane, TimeQueue<NodeRecord>, kLaneCount> lanes_;
  EnumArray<Lane, TimeQueue<NodeRecord>, kLaneCount> retries_;
  TimeQueue<NodeRecord> await_heard_since_;
  Instant last_roll_call_ = kLongAgo;
  bool reviewed_since_roll_call_ = false;
  Climate climate_;

  std::string last_heard_;  // the node whose heartbeat a probe reads
  Reloads reloads_;
  Instant lists_asked_at_ = kLongAgo;
  Instant bulk_confirmation_asked_at_ = kLongAgo;
  Instant reloaded_after_outage_at_ = kLongAgo;
  bool consistent_pods_asked_ = false;

  std::deque<kube::NodeRef> to_announce_;
  std::vector<std::string> to_publish_;
  std::vector<NodeChange> removed_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CONTROLLER_H_
