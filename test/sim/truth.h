// What really happened: every version that the store has held, and when. The checks ask here, and
// never the controller.

#ifndef NLC_TEST_SIM_TRUTH_H_
#define NLC_TEST_SIM_TRUTH_H_

#include <fmt/format.h>

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/policy.h"
#include "test/sim/cluster.h"

namespace nlc::sim {

// The name of a replica that runs with --dry-run beside the others.
inline constexpr std::string_view kDryRunReplica = "dry";

// The proof of power-off that pools with fencing accept.
inline constexpr const char* kShutdownTaint = "node.cloudprovider.kubernetes.io/shutdown";

// Without a fault, every replica knows of a write this long after it is stored.
inline constexpr Duration kNewsTakes = 200ms;

// Is formatted as in the timeline: "61.004s".
struct Clock {
  explicit Clock(Instant at) : time(at) {}

  Instant time;
};

// What a pause must stop, to count.
enum class Stops : uint8_t { kEverything, kEvictions };

// Whether it is neither Kubernetes's nor ours.
bool IsForeign(const Taint& taint);
// By its annotation, or else by the kind of its owner.
bool IsInterchangeable(const Object& pod);
// Whether it is unready by a withdrawal, or by our mark after a verdict.
bool HasOurMark(const Object& pod);
bool IsOurFence(const Taint& taint);
bool HasOwnProof(const Object& node);
// The note that its machine is being switched off, or empty.
std::string ClaimOn(const Object& node);
// The keys of the taints, and the types of the conditions, that the pool takes for a proof.
std::vector<std::string> ProofsOn(const Object& node, const model::Pool& pool);
bool IsPaused(const Object* object, Instant at, Stops stops = Stops::kEverything);
// How long the pod may stay under a taint that came at `since`: by its tolerations, or by its pool.
Instant StaysUntil(const Object& pod, const Taint& taint, const model::Pool& pool, Instant since);

struct ZoneCount {
  int size = 0;  // without the nodes that are excluded from disruption, like the next two
  int not_ready = 0;
  int ready_but_overdue = 0;
};

struct Census {
  bool all_down() const;

  std::map<std::string, ZoneCount> zones;
};

class Truth {
 public:
  struct Version {
    Instant since;
    Instant begun;     // when its author began the write
    ObjectRef object;  // null while there is none
    bool restored = false;
  };

  explicit Truth(Cluster& cluster);

  // The versions that were current at some time from `from` to `to`, oldest first.
  std::span<const Version> During(Kind kind, const std::string& name, Instant from,
                                  Instant to) const;
  // The Node as it is, or as it was when it was deleted.
  const Object& LastVersionOf(const std::string& node) const;
  // Whether there was no such Node at some time from `from` to `to`.
  bool WasMissing(const std::string& node, Instant from, Instant to) const;
  Instant StoredAt(const Object& object) const;
  Instant CreatedAt(const Object& object) const;

  // The last one that was stored by `until`, in that kind of object.
  Instant LastHeartbeat(Kind kind, const std::string& node, Instant until) const;
  // The same in either, or when the node was created.
  Instant LastHeard(const Object& node, Instant until) const;
  // The first renewal of its Lease that was stored after then, or kNever.
  Instant FirstHeard(const std::string& node, Instant after) const;
  // The shortest and the longest time between the node's last few heartbeats, up to `until`.
  std::pair<Duration, Duration> Intervals(const Object& node, Instant until) const;
  // The median of the last five times between renewals of its Lease, of those after `since`.
  Duration Pace(const Object& node, Instant since) const;
  // The shortest silence that a replica could take for a missed heartbeat.
  Duration MissedHeartbeatAfter(const Object& node, Instant until) const;
  // Since when the node's Ready condition has been as it is now.
  Instant ReadinessSince(const Object& node) const;
  // Since when this version has had the taint with that key, or that condition as True.
  Instant ProofSince(const Object& node, const std::string& proof) const;
  // Since when this version has carried the taint without a break. A swap is no break.
  Instant TaintedSince(const Object& node, const Taint& taint) const;
  // When this taint of this version of its node asks for the pod's eviction, or kNever.
  Instant EvictionDue(const Object& pod, const Object& node, const Taint& taint,
                      const model::Pool& pool) const;
  // The same for an operator's order, which holds only in the failure during which it was given.
  Instant EvacuationDue(const Object& pod, const Object& node) const;
  // The same for the condition PodNetworkDown. A DaemonSet's pod, or one that tolerates the taint,
  // would come back to the node.
  Instant PodNetworkEvictionDue(const Object& pod, const Object& node,
                                const model::Pool& pool) const;

  // With both grace periods filled in. There may be no policy.
  model::Pool PoolOf(const Object& node, const model::Policy* policy) const;
  Duration GraceOf(const Object& node, const model::Policy* policy) const;

  // Of the nodes as they were at `at`. Only those that are overdue beyond doubt count as such.
  Census CensusAt(Instant at, const model::Policy* policy) const;
  bool IsPartlyDisrupted(int size, int not_ready) const;
  // As upstream has it, a zone that shrinks in the midst of a disruption keeps its rate.
  bool WasLargeInThisDisruption(const std::string& zone) const {
    return disrupted_while_large_.contains(zone);
  }
  // Whether the node has been silent at `at` for so long that it is overdue beyond doubt.
  bool IsOverdue(const Object& node, Instant at, const model::Policy* policy) const;
  // When a node last came, went, was relabelled or turned Ready.
  Instant last_reshaped() const { return last_reshaped_; }

  // Whether every replica has had long enough without a fault to know the cluster as it is.
  bool IsCalm() const;
  // When something last stood between the replicas and the server.
  Instant LastTrouble() const {
    return cluster_.faults().LastSeen(Fault::kServerDown, Fault::kWatchesExpired);
  }

  // What the incidents report. Each may be a reason for lateness.
  struct Disturbances {
    Instant leader_lost = kLongAgo;  // the Lease may have to run out before anyone leads again
    Instant pools_changed = kLongAgo;
    bool clocks_are_right = true;  // those of the replicas
    // By node: the last time at which its machine may have seemed lost to a replica's probe.
    std::map<std::string, Instant> seemed_lost;
  };
  bool MayHaveSeemedLost(const std::string& node, Instant since) const {
    return disturbances_.seemed_lost.contains(node) && disturbances_.seemed_lost.at(node) >= since;
  }
  Disturbances& disturbances() { return disturbances_; }
  const Disturbances& disturbances() const { return disturbances_; }

 private:
  void Record(const Change& change, const Author& author);
  void RecordDisruptions(Instant now);

  Cluster& cluster_;
  const controller::Settings& settings_;
  std::map<std::pair<Kind, std::string>, std::vector<Version>> histories_;
  std::map<std::pair<Kind, std::string>, std::vector<Instant>> heartbeats_;
  Instant last_reshaped_ = kLongAgo;
  std::set<std::string> disrupted_while_large_;
  Disturbances disturbances_;
};

}  // namespace nlc::sim

template <>
struct fmt::formatter<nlc::sim::Clock> : fmt::formatter<std::string_view> {
  // NOLINTNEXTLINE(readability-identifier-naming)
  fmt::format_context::iterator format(nlc::sim::Clock clock, fmt::format_context& context) const;
};

#endif  // NLC_TEST_SIM_TRUTH_H_
