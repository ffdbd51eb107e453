// The one table that guards every step: how urgent it is, the confirmation that it needs, what
// holds it back, in which mode it is ours, and the permissions that it needs. Planners ask
// ObstacleTo so as to explain a wait, and Controller::Send lets no write leave that the table
// forbids.

#ifndef NLC_CONTROLLER_RULES_STEPS_H_
#define NLC_CONTROLLER_RULES_STEPS_H_

#include <cstdint>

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
  kHoldQuestion = 1U << 3U,   // until enough workers have been heard to rule a hold out
  kHoldsShare = 1U << 4U,     // the hold's share of the workers is silent, however few
  kManyLost = 1U << 5U,       // over a tenth are lost, and this loss is not yet kWideLossAfter old
  kOrdinaryGrace = 1U << 6U,  // after an early verdict
  kVeto = 1U << 7U,           // the machine answers, though a proof says that it is off
  kAnyPause = 1U << 8U,       // any pause, even of evictions alone
  kOldPods = 1U << 9U,        // pods of the node are still terminating
  kAgentFault = 1U << 10U,
  kProtected = 1U << 11U,  // a control-plane node, or one on which a replica runs
  kMayServe = 1U << 12U,
  kPoolLimit = 1U << 13U,
};
using Guards = unsigned;
inline constexpr Guards kAnyDoubt = kOutage | kPause | kHold | kHoldQuestion;
// For the steps that end in a pod's deletion.
inline constexpr Guards kCaution = kAnyDoubt | kAnyPause;
// For whatever probes make earlier.
inline constexpr Guards kHaste = kOutage | kPause | kHold | kHoldsShare;

// For switching a machine off, the gravest step.
inline constexpr Guards kEveryCare =
    kCaution | kHaste | kAgentFault | kProtected | kMayServe | kPoolLimit;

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

constexpr StepRule RuleOf(Step step) {
  using enum Step;
  using enum Priority;
  using enum Confirmation;
  using enum Duty;
  // clang-format off
  switch (step) {
    //                            priority       confirmation     held by                      alone             companion         needs
    case kMarkUnknown:    return {kVerdicts,     kLeaseIsSilent,  kOutage,                     kOurs,            kOursIfItDiffers, kStatus | kPodStatus};
    case kUpdateNode:     return {kNodes,        kNone,           kNothing,                    kOurs,            kOurs,            kTaints};
    case kTaint:          return {kNodes,        kNone,           kCaution | kOrdinaryGrace,   kOurs,            kTheirs,          kTaints};
    case kFence:          return {kNodes,        kLeaseIsSilent,  kCaution | kVeto,            kOurs,            kOurs,            kTaints};
    case kUnfence:        return {kNodes,        kNone,           kOldPods,                    kOurs,            kOurs,            kTaints};
    case kEndRecovery:    return {kNodes,        kNone,           kNothing,                    kOurs,            kOurs,            kTaints};
    case kMarkPods:       return {kPodReadiness, kNodeIsAsCached, kAnyDoubt,                   kOurs,            kOurs,            kPodStatus};
    case kEvictPods:      return {kEvictions,    kNodeIsAsCached, kCaution,                    kOurs,            kOursIfItDiffers, kPodStatus | kDeletion};
    case kRepairPods:     return {kPodReadiness, kNodeIsAsCached, kOutage,                     kOursIfRepairing, kOursIfRepairing, kPodStatus};
    case kWithdrawPods:   return {kPodReadiness, kBoth,           kHaste | kManyLost,          kOurs,            kOurs,            kPodStatus};
    case kUndoWithdrawal: return {kPodReadiness, kNodeIsAsCached, kOutage,                     kOurs,            kOurs,            kPodStatus};
    case kMarkPodsFirst:  return {kPodReadiness, kBoth,           kAnyDoubt,                   kNobody,          kOurs,            kPodStatus};
    case kShield:         return {kVerdicts,     kNone,           kNothing,                    kNobody,          kOurs,            kLeases};
    case kRemovePods:     return {kEvictions,    kBoth,           kCaution,                    kOurs,            kOurs,            kPodStatus | kDeletion};
    case kMarkPodNetwork: return {kNodes,        kNone,           kHaste,                      kOurs,            kOurs,            kStatus};
    case kCheckPower:     return {kNodes,        kLeaseIsSilent,  kOutage | kAgentFault,       kOurs,            kOurs,            kTaints};
    case kPowerOff:       return {kNodes,        kLeaseIsSilent,  kEveryCare,                  kOurs,            kOurs,            kTaints};
  }
  // clang-format on
  return {};
}

// Whether the step is ours on every node. For kOursIfItDiffers, ask ObstacleTo.
bool IsOurs(Step step, const Settings& settings);

Obstacle ObstacleOf(Guard guard, const NodeState& node, const ClusterState& cluster);
Obstacle ObstacleTo(Step step, const NodeState& node, const ClusterState& cluster);
Obstacle ObstacleToHaste(const NodeState& node, const ClusterState& cluster);
// The hold stops evictions for our taints. For others' taints only a pause or an outage does.
Obstacle ObstacleToEviction(bool for_our_taint, const NodeState& node, const ClusterState& cluster);
// Whether the step's duty, permissions, guards and confirmation all allow its write now.
bool MayWrite(const ForNode& work, const NodeState& node, const ClusterState& cluster);

// Which of the step's reads is still to be made, the Lease's first.
Confirmation MissingConfirmation(Step step, Instant due, const NodeState& node,
                                 const ClusterState& cluster);
bool IsConfirmed(Step step, Instant due, const NodeState& node, const ClusterState& cluster);

// Whether what justified a write that is in flight still holds.
bool IsStillWanted(Step step, Instant began, const NodeState& node, const ClusterState& cluster);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_RULES_STEPS_H_
