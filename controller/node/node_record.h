// All that the controller remembers under one node name. The Lease and the pods go by that name
// and may exist without the Node; everything else belongs to one Node and starts afresh with a
// namesake.

#ifndef NLC_CONTROLLER_NODE_NODE_RECORD_H_
#define NLC_CONTROLLER_NODE_NODE_RECORD_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "controller/attempt.h"
#include "controller/cluster/zones.h"
#include "controller/node/proofs.h"
#include "controller/pause.h"
#include "leases/heartbeats.h"
#include "model/snapshot.h"

namespace nlc::controller {

// A consistent read, or a write whose answer served as one.
struct Read {
  Instant began = kLongAgo;
  Instant ended = kLongAgo;
};

// Kept only for a pod that has something ahead of it.
struct PodTask {
  Attempt readiness;
  Attempt eviction;
  bool counting_down = false;
  bool eviction_begun = false;
  bool budget_refused = false;
  bool overrides_budget = false;  // it is deleted, though its pool asks budgets
  bool reported_unready = false;

  bool in_flight() const { return readiness.in_flight || eviction.in_flight; }
};

struct NodeRecord {
  std::string name;
  kube::LeaseRef lease;
  std::shared_ptr<PodList> pods = std::make_shared<PodList>();  // copied if `published` shares it
  int marked_pods = 0;
  bool needs_review = false;
  bool needs_publishing = false;

  kube::NodeRef node;
  std::shared_ptr<const Pool> pool;
  Zone* zone = nullptr;
  Tally tally;  // as last added to the zone
  bool worker = false;
  bool counted = false;

  // What has been observed.
  leases::Heartbeats heartbeats;
  Instant excused_at = kLongAgo;  // when we last failed to relay its heartbeat
  bool silent_since_verdict = false;
  Instant ready_since = kNever;
  Instant failed_at = kNever;
  bool has_failed = false;  // as opposed to a new node that has not been Ready yet
  std::vector<Countdown>
      taint_clocks;  // of every NoExecute taint; only `taint` and `since` are set
  Instant unknown_since = kNever;
  Instant sent_back_at = kLongAgo;  // to the end of its zone's queue, as its turn failed
  PauseState pause;
  Proofs proofs;
  std::shared_ptr<const std::vector<Transition>> history;

  // What the last review concluded.
  Instant deadline = kNever;
  bool overdue = false;
  bool silent = false;    // overdue beyond doubt, which is what the hold counts
  bool leftover = false;  // from an earlier silence, so that the hold does not count it at all
  Instant heartbeat_due = kLongAgo;  // of an overdue node, the first that it missed
  bool waiting = false;
  std::vector<Countdown> countdowns;
  std::vector<PendingStep> steps;
  std::vector<BlockedPod> blocked_pods;
  int pods_left_unready = 0;

  // Why evictions wait.
  bool ran_out_before_start = false;
  // Evictions that piled up. Those from a pause, or from before a start, need a slot of the zone.
  enum class Backlog : uint8_t { kNone, kHeld, kNeedsSlot } backlog = Backlog::kNone;
  Instant backlog_until = kLongAgo;
  Instant backlog_release = kLongAgo;

  // Requests.
  Read lease_read;
  Read node_read;
  Attempt confirmation;  // reading the Lease for the verdict
  Attempt verdict;
  Attempt edit;
  Attempt view;  // reading the Node for the sake of its pods
  std::map<std::string, PodTask, std::less<>> pod_tasks;  // by uid
  // A write that was sent may show up in the watch, whatever became of its answer.
  bool verdict_may_land = false;
  bool edit_may_land = false;
  Instant verdict_rehearsed_at = kNever;
  bool turn_rehearsed = false;

  NodeSnapshotRef published;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_NODE_RECORD_H_
