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

// Each includes those before it.
enum class HeldBy : uint8_t { kNothing, kOutage, kPause, kHold };

enum class Mode : uint8_t { kAlways, kRepairingPods };

struct StepRule {
  Priority priority;
  Confirmation confirmation;
  HeldBy held_by;
  Mode mode;
};

// clang-format off
inline constexpr EnumArray<Step, StepRule, model::kStepNames.size()> kSteps = {{{
    /* kMarkUnknown */ {Priority::kVerdicts,     Confirmation::kLeaseIsSilent,  HeldBy::kOutage,  Mode::kAlways},
    /* kUpdateNode  */ {Priority::kNodes,        Confirmation::kNone,           HeldBy::kNothing, Mode::kAlways},
    /* kTaint       */ {Priority::kNodes,        Confirmation::kNone,           HeldBy::kHold,    Mode::kAlways},
    /* kFence       */ {Priority::kNodes,        Confirmation::kLeaseIsSilent,  HeldBy::kHold,    Mode::kAlways},
    /* kUnfence     */ {Priority::kNodes,        Confirmation::kNone,           HeldBy::kNothing, Mode::kAlways},
    /* kEndRecovery */ {Priority::kNodes,        Confirmation::kNone,           HeldBy::kNothing, Mode::kAlways},
    /* kMarkPods    */ {Priority::kPodReadiness, Confirmation::kNodeIsAsCached, HeldBy::kHold,    Mode::kAlways},
    /* kEvictPods   */ {Priority::kEvictions,    Confirmation::kNodeIsAsCached, HeldBy::kHold,    Mode::kAlways},
    /* kRepairPods  */ {Priority::kPodReadiness, Confirmation::kNodeIsAsCached, HeldBy::kOutage,  Mode::kRepairingPods},
}}};
// clang-format on

bool IsEnabled(Step step, const Settings& settings);

Obstacle ObstacleTo(Step step, const NodeState& node, const ClusterState& cluster);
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
