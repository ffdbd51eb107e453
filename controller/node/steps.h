// The one table that guards every step: how urgent it is, the confirmation that it needs, what
// holds it back, and in which mode it is ours.

#ifndef NLC_CONTROLLER_NODE_STEPS_H_
#define NLC_CONTROLLER_NODE_STEPS_H_

#include <cstdint>

#include "base/enum_array.h"
#include "controller/action.h"
#include "controller/cluster/cluster_state.h"
#include "controller/node/node_state.h"

namespace nlc::controller {

// The consistent read that must have begun since the step fell due, and be recent.
enum class Confirmation : uint8_t { kNone, kLeaseIsSilent, kNodeIsAsCached };

// What can hold a step back. They combine with `|`.
enum Guard : uint16_t {
  kNothing = 0,
  kOutage = 1U << 0U,
  kPause = 1U << 1U,
  kHold = 1U << 2U,
  kHoldQuestion = 1U << 3U,    // until enough workers have been heard to rule a hold out
  kHoldsShare = 1U << 4U,      // of the workers is silent, however few they are
  kManyLost = 1U << 5U,        // more than a tenth of them
  kOrdinaryGrace = 1U << 6U,   // after an early verdict
  kOpenConnection = 1U << 7U,  // to the machine, since before its proof
};
using Guards = unsigned;
inline constexpr Guards kAnyDoubt = kOutage | kPause | kHold | kHoldQuestion;
// For whatever probes make earlier.
inline constexpr Guards kHaste = kOutage | kPause | kHold | kHoldsShare;

enum class Mode : uint8_t { kAlways, kRepairingPods };

struct StepRule {
  Priority priority;
  Confirmation confirmation;
  Guards held_by;
  Mode mode;
};

// clang-format off
inline constexpr EnumArray<Step, StepRule, model::kStepNames.size()> kSteps = {{{
    /* kMarkUnknown    */ {Priority::kVerdicts,     Confirmation::kLeaseIsSilent,  kOutage,                     Mode::kAlways},
    /* kUpdateNode     */ {Priority::kNodes,        Confirmation::kNone,           kNothing,                    Mode::kAlways},
    /* kTaint          */ {Priority::kNodes,        Confirmation::kNone,           kAnyDoubt | kOrdinaryGrace,  Mode::kAlways},
    /* kFence          */ {Priority::kNodes,        Confirmation::kLeaseIsSilent,  kAnyDoubt | kOpenConnection, Mode::kAlways},
    /* kUnfence        */ {Priority::kNodes,        Confirmation::kNone,           kNothing,                    Mode::kAlways},
    /* kEndRecovery    */ {Priority::kNodes,        Confirmation::kNone,           kNothing,                    Mode::kAlways},
    /* kMarkPods       */ {Priority::kPodReadiness, Confirmation::kNodeIsAsCached, kAnyDoubt,                   Mode::kAlways},
    /* kEvictPods      */ {Priority::kEvictions,    Confirmation::kNodeIsAsCached, kAnyDoubt,                   Mode::kAlways},
    /* kRepairPods     */ {Priority::kPodReadiness, Confirmation::kNodeIsAsCached, kOutage,                     Mode::kRepairingPods},
    /* kWithdrawPods   */ {Priority::kPodReadiness, Confirmation::kNodeIsAsCached, kHaste | kManyLost,          Mode::kAlways},
    /* kUndoWithdrawal */ {Priority::kPodReadiness, Confirmation::kNodeIsAsCached, kOutage,                     Mode::kAlways},
}}};
// clang-format on

bool IsEnabled(Step step, const Settings& settings);

Obstacle ObstacleOf(Guard guard, const NodeState& node, const ClusterState& cluster);
Obstacle ObstacleTo(Step step, const NodeState& node, const ClusterState& cluster);
Obstacle ObstacleToHaste(const NodeState& node, const ClusterState& cluster);
// The hold doubts our own taints, and not anyone else's.
Obstacle ObstacleToEviction(const kube::Taint& taint, const NodeState& node,
                            const ClusterState& cluster);
// What an operator has done, or may have done, to stop us.
Obstacle PauseOf(const NodeState& node, const ClusterState& cluster);

bool IsConfirmed(Step step, Instant due, const NodeState& node, const ClusterState& cluster);

// Whether what justified a write that is in flight still holds.
bool IsStillWanted(Step step, Instant began, const NodeState& node, const ClusterState& cluster);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_STEPS_H_
