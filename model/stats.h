// The controller's vocabulary of steps and obstacles, and what it counts.

#ifndef NLC_MODEL_STATS_H_
#define NLC_MODEL_STATS_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "base/enum_array.h"
#include "base/histogram.h"

namespace nlc::model {

enum class Step : uint8_t {
  kMarkUnknown,
  kUpdateNode,  // NoSchedule taints, labels, and taking off or swapping NoExecute taints
  kTaint,       // a new NoExecute taint, on the zone's budget
  kFence,
  kUnfence,
  kEndRecovery,  // take off the taint of the recovery delay
  kMarkPods,
  kEvictPods,
  kRepairPods,
  kWithdrawPods,
  kUndoWithdrawal,
  kMarkPodsFirst,  // before a companion's verdict; the built-in controller marks none after it
  kShield,
  kRemovePods,  // without waiting for their kubelet
  kMarkPodNetwork,
  kCheckPower,  // ask the fence agent, and add our proof if it says "off"
  kPowerOff,
};
inline constexpr auto kStepNames = std::to_array<std::string_view>(
    {"mark_unknown", "update_node", "taint", "fence", "unfence", "end_recovery", "mark_pods",
     "evict_pods", "repair_pods", "withdraw_pods", "undo_withdrawal", "mark_pods_first", "shield",
     "remove_pods", "mark_pod_network", "check_power", "power_off"});

// What holds a step back, or has put it off. Not leading and dry-run are facts about a replica,
// and are in ReplicaSnapshot instead.
enum class Obstacle : uint8_t {
  kNone,
  kLoading,     // a cache that the step needs is not complete
  kOutage,      // of the API server, or a pause of this process
  kFreshGrace,  // put off until `due` after an outage or a start
  kHold,
  kClusterPause,
  kNodePause,
  kResumePacing,  // put off until `due`, so that a zone evicts one node at a time
  kPolicyMissing,
  kPolicyNever,  // the pool never evicts for this taint
  kAllZonesDown,
  kZoneQueue,  // it waits for its turn; the ZoneSnapshot says whether the zone is moving
  kDisruptionBudget,
  kOldPods,             // the fence stays while terminating pods remain
  kRequestFails,        // see NodeSnapshot::last_error
  kHoldInQuestion,      // too few workers have been heard since to rule a hold out
  kManyLost,            // so many machines are lost that the fault may be ours
  kLastReadyPod,        // of its workload, until the ordinary grace period is over
  kOrdinaryGrace,       // the verdict was early, so the step is put off until `due`
  kPassesCheck,         // the pod is kept, as it passes its own readiness check
  kBeingChecked,        // its first check is awaited, until `due` at most
  kMachineAnswers,      // so it is not off, whatever a proof says
  kBuiltIn,             // the built-in controller takes this step, at about `due`
  kPodsFirst,           // the verdict waits until the node's pods are marked
  kNotPermitted,        // the cluster refuses a write that the step needs
  kNotInterchangeable,  // so the pod is not withdrawn, and waits for the ordinary grace period
  kHalfOfWorkload,      // must stay ready until the machine has been lost for verdictAfter
  kPatientPool,         // its probes make nothing earlier
  kPersistentVolume,    // removing the pod could pull that from a running process
  kNoProof,             // of power-off, without which a StatefulSet's pod cannot be replaced
  kAgentFault,          // the node's fence agent failed its last check
  kProtected,           // a control-plane node or a replica's own, which is never switched off
  kMayServe,            // a pod passes its readiness check, or the machine may only be pausing
  kPoolLimit,           // on the machines that are off, or are being switched off
};
// clang-format off
inline constexpr auto kObstacleNames = std::to_array<std::string_view>({
    "none", "loading", "outage", "fresh_grace", "hold", "cluster_pause", "node_pause",
    "resume_pacing", "policy_missing", "policy_never", "all_zones_down", "zone_queue",
    "disruption_budget", "old_pods", "request_fails", "hold_in_question", "many_lost",
    "last_ready_pod", "ordinary_grace", "passes_check", "being_checked", "machine_answers",
    "built_in", "pods_first", "not_permitted", "not_interchangeable", "half_of_workload",
    "patient_pool", "persistent_volume", "no_proof", "agent_fault", "protected", "may_serve",
    "pool_limit"});
// clang-format on

// The writes that a managed cluster may refuse.
enum class Permission : uint8_t { kNodeStatus, kTaints, kPodStatus, kNodeLeases, kPodDeletion };
inline constexpr auto kPermissionNames = std::to_array<std::string_view>(
    {"node_status", "taints", "pod_status", "node_leases", "pod_deletion"});

// Why the built-in controller is held back from a node.
enum class ShieldReason : uint8_t { kNone, kPause, kHold, kHoldInQuestion, kLongerGrace };

inline constexpr EnumArray<ShieldReason, std::string_view, 5> kShieldReasons = {
    {"", "it is paused", "the hold is on", "a hold is in question",
     "its pool has a longer grace period"}};

enum class OutageCause : uint8_t { kNoAnswer, kWritesFail, kEtcdRestored };
inline constexpr std::array<std::string_view, 3> kOutageCauseNames = {"no_proof", "writes_fail",
                                                                      "store_went_back"};
inline constexpr EnumArray<OutageCause, std::string_view, kOutageCauseNames.size()>
    kOutageCauseWords = {
        {"nothing shows that it works", "its writes fail", "its store has gone back"}};

// In dry-run: how our verdicts compare with those of the controller that acts.
enum class Comparison : uint8_t {
  kAgreed,
  kOnlyTheirs,  // we would not have given it
  kOnlyOurs,    // the node was heard again before they gave it
};
inline constexpr std::array<std::string_view, 3> kComparisonNames = {"agreed", "only_theirs",
                                                                     "only_ours"};

inline constexpr std::array kLatenessBuckets = {0.01, 0.025, 0.05, 0.1,  0.25, 0.5,
                                                1.0,  2.5,   5.0,  10.0, 30.0, 60.0};
// Upstream's.
inline constexpr std::array kNodeUpdateBuckets = {0.001, 0.004, 0.016, 0.064,
                                                  0.256, 1.024, 4.096, 16.384};
inline constexpr std::array kPassBuckets = {0.01, 0.04, 0.16, 0.64, 2.56, 10.24, 40.96, 163.84};
inline constexpr std::array kDeletionBuckets = {0.005, 0.025, 0.1,  0.5,   1.0,   2.5,
                                                10.0,  30.0,  60.0, 120.0, 180.0, 240.0};

using StepCounts = EnumArray<Step, uint64_t, kStepNames.size()>;

struct Stats {
  uint64_t lease_heartbeats = 0;
  uint64_t status_heartbeats = 0;

  // Writes by the step that they served. For pods, one counts one pod.
  StepCounts applied{};
  StepCounts failed{};   // conflicts are not failures
  StepCounts dry_run{};  // stopped by the gate in a dry run

  uint64_t verdicts_averted = 0;  // the confirming read found a heartbeat that the cache had missed
  Histogram<kLatenessBuckets> verdict_lateness;
  Histogram<kDeletionBuckets> deletion_lateness;

  EnumArray<OutageCause, uint64_t, kOutageCauseNames.size()> outages{};
  uint64_t holds = 0;
  uint64_t machines_lost = 0;
  uint64_t losses_refuted = 0;  // the node was heard, and a later try still failed
  uint64_t early_verdicts = 0;  // this and pods_kept also count in a dry run
  uint64_t pods_kept = 0;
  uint64_t rival_writes = 0;
  uint64_t broken_invariants = 0;

  EnumArray<Comparison, uint64_t, kComparisonNames.size()> comparisons{};
  Histogram<kLatenessBuckets> verdict_lead;  // how much earlier ours was, when they agreed
};

enum class EventFate : uint8_t { kWritten, kQueueFull, kFloodLimit, kFailed, kNotLeading };
inline constexpr std::array<std::string_view, 5> kEventFateNames = {
    "written", "queue_full", "flood_limit", "failed", "not_leading"};

struct WriterStats {
  int requests_in_flight = 0;
  int events_queued = 0;
  EnumArray<EventFate, uint64_t, kEventFateNames.size()> events{};

  // There is no sweep. For upstream's two histograms of it, these time one write to a Node, and
  // one pass over whatever was due.
  Histogram<kNodeUpdateBuckets> node_update;
  Histogram<kPassBuckets> pass;
};

}  // namespace nlc::model

#endif  // NLC_MODEL_STATS_H_
