// The one table that guards every step: how urgent it is, the confirmation that it needs, what
// holds it back, in which mode it is ours, and the permissions that it needs.

#ifndef NLC_CONTROLLER_NODE_STEPS_H_
#define NLC_CONTROLLER_NODE_STEPS_H_

#include <cstdint>

#include "base/enum_array.h"
#include "controller/action.h"
#include "controller/cluster/cluster_state.h"
#include "controller/node/node_state.h"

namespace nlc::controller {

// The consistent read that must have begun since the step fell due, and be recent.
enum class Confirmation : uint8_t { kNone, kLeaseIsSilent, kNodeIsAsCached, kBoth };

// What can hold a step back. They combine with `|`.
enum Guard : uint16_t {
  kNothing = 0,
  kOutage = 1U << 0U,
  kPause = 1U << 1U,
  kHold = 1U << 2U,
  kHoldQuestion = 1U << 3U,    // until enough workers have been heard to rule a hold out
  kHoldsShare = 1U << 4U,      // of the workers is silent, however few they are
  kManyLost = 1U << 5U,        // more than a tenth of them, and no heartbeat is missed yet
  kOrdinaryGrace = 1U << 6U,   // after an early verdict
  kOpenConnection = 1U << 7U,  // the machine answers, and so vetoes its proof
  kAnyPause = 1U << 8U,        // also one of evictions alone
};
using Guards = unsigned;
inline constexpr Guards kAnyDoubt = kOutage | kPause | kHold | kHoldQuestion;
// For whatever costs a pod its life.
inline constexpr Guards kCaution = kAnyDoubt | kAnyPause;
// For whatever probes make earlier.
inline constexpr Guards kHaste = kOutage | kPause | kHold | kHoldsShare;

// Whose a step is, when we act alone and when we are the built-in controller's companion.
enum class Duty : uint8_t {
  kNobody,
  kOurs,
  kOursIfRepairing,  // with --repair-pod-readiness
  kTheirs,
  kOursIfItDiffers,  // where a policy, a probe, a shield or an operator gives another time
};

// A set of model::Permission.
using Needs = unsigned;
constexpr Needs Need(model::Permission permission) {
  return 1U << static_cast<unsigned>(permission);
}
inline constexpr Needs kStatus = Need(model::Permission::kNodeStatus);
inline constexpr Needs kTaints = Need(model::Permission::kTaints);
inline constexpr Needs kPodStatus = Need(model::Permission::kPodStatus);
inline constexpr Needs kDeletion = Need(model::Permission::kPodDeletion);
inline constexpr Needs kLeases = Need(model::Permission::kNodeLeases);

struct StepRule {
  Priority priority;
  Confirmation confirmation;
  Guards held_by;
  Duty alone;
  Duty companion;
  Needs needs;
};

// clang-format off
inline constexpr EnumArray<Step, StepRule, model::kStepNames.size()> kSteps = [] {
  using enum Priority;
  using enum Confirmation;
  using enum Duty;
  return EnumArray<Step, StepRule, model::kStepNames.size()>{{{
    //                     priority       confirmation     held by                      alone             companion         needs
    /* kMarkUnknown    */ {kVerdicts,     kLeaseIsSilent,  kOutage,                     kOurs,            kOursIfItDiffers, kStatus | kPodStatus},
    /* kUpdateNode     */ {kNodes,        kNone,           kNothing,                    kOurs,            kTheirs,          kTaints},
    /* kTaint          */ {kNodes,        kNone,           kCaution | kOrdinaryGrace,   kOurs,            kTheirs,          kTaints},
    /* kFence          */ {kNodes,        kLeaseIsSilent,  kCaution | kOpenConnection,  kOurs,            kOurs,            kTaints},
    /* kUnfence        */ {kNodes,        kNone,           kNothing,                    kOurs,            kOurs,            kTaints},
    /* kEndRecovery    */ {kNodes,        kNone,           kNothing,                    kOurs,            kOurs,            kTaints},
    /* kMarkPods       */ {kPodReadiness, kNodeIsAsCached, kAnyDoubt,                   kOurs,            kOurs,            kPodStatus},
    /* kEvictPods      */ {kEvictions,    kNodeIsAsCached, kCaution,                    kOurs,            kOursIfItDiffers, kPodStatus | kDeletion},
    /* kRepairPods     */ {kPodReadiness, kNodeIsAsCached, kOutage,                     kOursIfRepairing, kOursIfRepairing, kPodStatus},
    /* kWithdrawPods   */ {kPodReadiness, kBoth,           kHaste | kManyLost,          kOurs,            kOurs,            kPodStatus},
    /* kUndoWithdrawal */ {kPodReadiness, kNodeIsAsCached, kOutage,                     kOurs,            kOurs,            kPodStatus},
    /* kMarkPodsFirst  */ {kPodReadiness, kBoth,           kAnyDoubt,                   kNobody,          kOurs,            kPodStatus},
    /* kShield         */ {kVerdicts,     kNone,           kNothing,                    kNobody,          kOurs,            kLeases},
    /* kRemovePods     */ {kEvictions,    kBoth,           kCaution,                    kOurs,            kOurs,            kPodStatus | kDeletion},
  }}};
}();
// clang-format on

// Whether the step is ours on every node. ObstacleTo tells of one that is so only on some.
bool IsOurs(Step step, const Settings& settings);
bool IsPermitted(Step step, const ClusterState& cluster);

Obstacle ObstacleOf(Guard guard, const NodeState& node, const ClusterState& cluster);
Obstacle ObstacleTo(Step step, const NodeState& node, const ClusterState& cluster);
Obstacle ObstacleToHaste(const NodeState& node, const ClusterState& cluster);
// The hold doubts our own taints, and not anyone else's.
Obstacle ObstacleToEviction(const kube::Taint& taint, const NodeState& node,
                            const ClusterState& cluster);

// Which of the step's reads is still to be made, the Lease's first.
Confirmation MissingConfirmation(Step step, Instant due, const NodeState& node,
                                 const ClusterState& cluster);
bool IsConfirmed(Step step, Instant due, const NodeState& node, const ClusterState& cluster);

// Whether what justified a write that is in flight still holds.
bool IsStillWanted(Step step, Instant began, const NodeState& node, const ClusterState& cluster);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_STEPS_H_
