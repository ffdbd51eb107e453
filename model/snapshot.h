// What the controller knows, as immutable values for other threads. Every Instant is on the clock
// of MonotonicNow(), so a reader works out ages itself and a snapshot does not go stale by waiting.

#ifndef NLC_MODEL_SNAPSHOT_H_
#define NLC_MODEL_SNAPSHOT_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/time.h"
#include "kube/objects/objects.h"
#include "kube/objects/stats.h"
#include "leases/heartbeats.h"
#include "model/countdown.h"
#include "model/policy.h"
#include "model/probes.h"
#include "model/stats.h"

namespace nlc::model {

struct Pause {
  std::string reason;
  std::optional<WallTime> until;  // absent also if the expiry cannot be read: it then never ends
  Instant since;                  // when this replica first saw it

  bool evictions_only = false;  // pods are still marked

  bool operator==(const Pause&) const = default;
};

// Something that will happen to a node unless it changes.
struct PendingStep {
  Step step;
  Instant due;  // in the past if only the obstacle, or a request in flight, stands in the way
  Obstacle obstacle = Obstacle::kNone;
  int pods = 0;  // how many are concerned, for the steps that concern pods; `due` is the first's

  bool operator==(const PendingStep&) const = default;
};

// The same for one pod. It is listed as soon as it can be foreseen, which may be before the
// verdict.
struct PodStep {
  Instant due;
  uint32_t pod;  // its place in the node's list
  Step step;
  Obstacle obstacle;

  bool operator==(const PodStep&) const = default;
};

// A pod whose eviction a disruption budget refuses.
struct BlockedPod {
  std::string uid;
  Instant deleted_at;  // despite the budget; kNever if its pool has no maxWait
  Symbol refusal;      // in the words of the API server, which only the leader hears

  bool operator==(const BlockedPod&) const = default;
};

// A pod that is left ready on a failing node, for a reason of its own.
struct SparedPod {
  std::string uid;
  Obstacle why;

  bool operator==(const SparedPod&) const = default;
};

// A ready or withdrawn pod that does not serve, or may not.
struct AilingPod {
  uint32_t pod;           // its place in the node's list
  Instant doubted_since;  // when it was last known to serve
  Instant dead_since;     // kNever if it is only in doubt

  bool operator==(const AilingPod&) const = default;
};

struct MachineSnapshot {
  Finding finding = Finding::kNotYetTried;
  std::vector<Report> others;  // since the node's last heartbeat

  bool operator==(const MachineSnapshot&) const = default;
};

using PodList = std::vector<BoundPod>;  // in order of namespace and name

struct NodeSnapshot {
  kube::NodeRef node;
  Symbol zone;                       // the key of its ZoneSnapshot
  std::shared_ptr<const Pool> pool;  // never null; both grace periods are filled in; unnamed if
                                     // no pool matches

  leases::Source heartbeat_source = leases::Source::kFirstSight;
  Instant last_heard;
  Instant deadline = kNever;  // of the verdict; kNever once the node is Unknown
  bool overdue = false;
  bool failing = false;    // overdue, Unknown, not Ready after it had been, or with dead pods
  bool unsettled = false;  // its kubelet is in doubt, or has been within the last minute
  bool drained = false;    // so that its going away is planned work
  // Its zone serves waiting nodes in the order of this time, then of their names.
  Instant waiting_since = kNever;
  std::vector<PendingStep> steps;  // the most pressing first; empty if nothing is to be done
  std::string last_error;          // of a request that is being retried
  std::optional<Pause> pause;
  std::optional<Pause> void_pause;  // its expiry has passed, and the leader is yet to remove it
  bool evacuating = false;
  bool switched_off = false;  // by us, and not heard since
  Symbol agent_fault;
  std::string void_proofs;  // as in the annotation

  std::shared_ptr<const PodList> pods;  // never null
  std::vector<Countdown> countdowns;    // for PlanEviction
  std::vector<PodStep> pod_steps;       // in the order of `pods`
  std::vector<AilingPod> ailing_pods;   // likewise
  std::vector<BlockedPod> blocked_pods;
  std::vector<SparedPod> spared_pods;
  int pods_left_unready = 0;
  std::optional<MachineSnapshot> machine;  // with probes
  ShieldReason shield = ShieldReason::kNone;
  bool beyond_shield = false;  // it is paused or held, but the built-in controller goes on
};

using PodCounts = absl::flat_hash_map<Symbol, int>;  // by workload

enum class ZoneState : uint8_t { kNormal, kPartialDisruption, kFullDisruption };

struct ZoneSnapshot {
  Symbol key;  // upstream's: empty, or region, ":\0:", zone
  Symbol region;
  Symbol name;
  ZoneState state = ZoneState::kNormal;
  int size = 0;  // without the nodes that are labelled exclude-disruption, like the next two
  int not_ready = 0;
  int overdue = 0;  // but still Ready
  int waiting = 0;
  double rate = 0;             // NoExecute taints a second
  bool looking_ahead = false;  // new taints wait, as its overdue nodes would disrupt it
  Instant next_turn = kNever;  // possibly in the past; kNever at a rate of 0
  uint64_t taints_added = 0;
};

struct HoldSnapshot {
  enum class State : uint8_t {
    kOff,
    kSuspected,  // the cache says so, and a consistent read is under way; actions already wait
    kActive,
    kSpent,  // timed out or released; it can begin again once the silence is over
  };

  State state = State::kOff;
  Instant since = kNever;
  Instant until = kNever;  // the time limit, or the earlier end once the nodes are back
  int overdue_workers = 0;
  int workers = 0;
};

struct OutageSnapshot {
  Instant since = kNever;  // kNever unless there is an outage now
  OutageCause cause = OutageCause::kNoAnswer;
  Instant last_ended = kLongAgo;
  Instant last_worked = kLongAgo;  // when the API server and etcd were last seen to work
};

struct LoadedPolicy {
  Instant since;
  std::vector<std::string> pools;
};

struct ReplicaSnapshot {
  std::string identity;
  std::string election;  // the Lease's name; empty if there is no election, as in dry-run
  std::string leader;    // as last seen; empty if there is none
  bool leading = false;  // true without an election, but false in dry-run
  bool dry_run = false;
  bool companion = false;
  std::vector<kube::CacheStats> caches;
  kube::RequestCounts requests;
  WriterStats writer;
  std::optional<ProbeStats> probes;            // if they are on
  std::shared_ptr<const LoadedPolicy> policy;  // null if there is none
  std::string policy_error;                    // why the policy file, as it now stands, is rejected
};

// What is known of the built-in controller, and of what the cluster allows beside it.
struct BuiltInSnapshot {
  Duration grace_period{};
  // The silence before the built-in controller's last verdict, if that contradicts the grace
  // period.
  std::optional<Duration> contradiction;
  bool seen_at_work = false;  // since it last left a node unattended
  int unattended_nodes = 0;   // on which it should have acted long ago
  int shielded_nodes = 0;
  EnumArray<Permission, std::string, kPermissionNames.size()> refusals;  // empty if allowed
  std::vector<std::string> ignored_policy;
};

// How a workload fares, from the best to the worst. The API's Period.State has the same numbers.
enum class Fare : uint8_t { kServing, kDegraded, kDeadPodReady, kUnknown, kDown };

struct Hurt {
  Fare fare = Fare::kServing;
  Instant since = kNever;
  int unbound_pods = 0;

  bool operator==(const Hurt&) const = default;
};
using Hurts = std::map<Symbol, Hurt, std::less<std::string_view>>;  // by workload

struct TimelineSnapshot {
  // The workloads that have not got over a node's failure. Never null.
  std::shared_ptr<const Hurts> hurts = std::make_shared<const Hurts>();
  std::shared_ptr<const std::string>
      bytes;          // of a nodelifecycle.v1.Timeline; null until it is loaded
  std::string error;  // why it is kept only in memory
};

struct ClusterSnapshot {
  // Both clocks at one moment. A live event loop publishes at least once a second.
  Instant published_at;
  WallTime published_wall;

  bool loaded = false;  // the Node, Lease and Pod caches are complete
  Duration grace_period{};
  std::vector<ZoneSnapshot> zones;  // in order of key; zones that have gone stay, with size 0
  bool all_zones_down = false;
  HoldSnapshot hold;
  OutageSnapshot outage;
  std::optional<Pause> pause;
  std::optional<Pause> void_pause;
  bool policy_missing = false;  // no good policy was ever read, so nothing destructive is done

  // When another controller was last seen doing this job while this one led, and what it did.
  Instant rival_seen = kLongAgo;
  std::string rival_evidence;

  BuiltInSnapshot built_in;
  FindingCounts findings{};    // of nodes, with probes
  std::string findings_error;  // why this replica cannot tell the others what its probes see
  Stats stats;
  ReplicaSnapshot replica;
  TimelineSnapshot timeline;
};

using NodeSnapshotRef = std::shared_ptr<const NodeSnapshot>;
using ClusterSnapshotRef = std::shared_ptr<const ClusterSnapshot>;

struct NodeChange {
  NodeSnapshotRef snapshot;  // of a deleted node, the last one
  bool deleted = false;
  bool heartbeat_only = false;  // only heartbeat_source, last_heard and the deadline moved
  NodeSnapshotRef previous;     // null for a new node, and for a deleted one
};

}  // namespace nlc::model

#endif  // NLC_MODEL_SNAPSHOT_H_
