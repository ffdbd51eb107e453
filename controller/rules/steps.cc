#include "controller/rules/steps.h"

#include <algorithm>

#include "controller/rules/deadlines.h"
#include "controller/rules/edit.h"
#include "controller/rules/serving.h"

namespace nlc::controller {
namespace {

Duty DutyOf(Step step, const Settings& settings) {
  // A companion's forecast takes the built-in controller's steps too, but in a companion's order.
  const bool alone = !settings.companion() || (settings.forecast && step != Step::kMarkPodsFirst);
  return alone ? RuleOf(step).alone : RuleOf(step).companion;
}

// What an operator has done, or may have done, to stop us.
Obstacle PauseOf(bool (Pauses::*stops)() const, const NodeState& node,
                 const ClusterState& cluster) {
  if (!cluster.control.loaded()) return Obstacle::kLoading;  // the ConfigMap may hold a pause
  if (cluster.policy_missing) return Obstacle::kPolicyMissing;
  if ((cluster.control.pause().*stops)()) return Obstacle::kClusterPause;
  if ((node.pause().*stops)()) return Obstacle::kNodePause;
  return Obstacle::kNone;
}

bool IsPermitted(Step step, const ClusterState& cluster) {
  for (size_t i = 0; i < model::kPermissionNames.size(); ++i) {
    const auto permission = static_cast<model::Permission>(i);
    if ((RuleOf(step).needs & Need(permission)) != 0 &&
        !cluster.permissions.refusal(permission).empty())
      return false;
  }
  return true;
}

bool HostsAReplica(const NodeState& node, const ClusterState& cluster) {
  return node.name() == cluster.settings.site ||
         std::ranges::any_of(cluster.findings.About(node.name()), [&](const model::Report& report) {
           return report.site == node.name() && node.IsFresh(report);
         });
}

Obstacle FirstOf(Guards guards, const NodeState& node, const ClusterState& cluster) {
  // In the order in which an operator would want to hear of them.
  for (const Guard guard :
       {kProtected, kAgentFault, kPause, kAnyPause, kOutage, kHold, kOrdinaryGrace, kHoldQuestion,
        kHoldsShare, kManyLost, kVeto, kOldPods, kMayServe, kPoolLimit}) {
    const Obstacle obstacle =
        (guards & guard) != 0 ? ObstacleOf(guard, node, cluster) : Obstacle::kNone;
    if (obstacle != Obstacle::kNone) return obstacle;
  }
  return Obstacle::kNone;
}

}  // namespace

Obstacle ObstacleOf(Guard guard, const NodeState& node, const ClusterState& cluster) {
  const auto when = [](bool applies, Obstacle obstacle) {
    return applies ? obstacle : Obstacle::kNone;
  };
  switch (guard) {
    case kPause:
      return PauseOf(&Pauses::stops_everything, node, cluster);
    case kAnyPause:
      return PauseOf(&Pauses::stops_evictions, node, cluster);
    case kOutage:
      return when(cluster.api.For(node.grace()).active(), Obstacle::kOutage);
    case kHold:
      return when(cluster.hold.holding(), Obstacle::kHold);
    case kHoldQuestion:
      return when(cluster.settings.hold && !cluster.hold.engaged() && node.exists() &&
                      !HasUrgentProof(node) &&
                      MissedHeartbeatAt(node, cluster) > cluster.hold_question.settled_since(),
                  Obstacle::kHoldInQuestion);
    case kHoldsShare:
      return when(cluster.zones.share_is_silent(), Obstacle::kManyLost);
    case kManyLost:
      return when((cluster.zones.too_many_to_withdraw() ||
                   cluster.zones.wide_loss_seen_at() >= node.machine().lost_since) &&
                      node.machine().is_lost() &&
                      After(node.machine().lost_since, model::kWideLossAfter) > cluster.now.instant,
                  Obstacle::kManyLost);
    case kOrdinaryGrace:
      // The built-in controller, whose taints a companion's forecast adds, does not wait.
      return when(!cluster.settings.companion() && !node.pool().evict_after &&
                      OrdinaryGraceEnds(node, cluster) > cluster.now.instant,
                  Obstacle::kOrdinaryGrace);
    case kVeto:
      return when(node.evidence().is_vetoed(), Obstacle::kMachineAnswers);
    case kOldPods:
      if (!cluster.caches.pods_consistent()) return Obstacle::kLoading;
      return when(
          std::ranges::any_of(node.pods().list(),
                              [](const model::BoundPod& bound) { return IsEnding(*bound.pod); }),
          Obstacle::kOldPods);
    case kAgentFault:
      return when(!node.agent().fault().empty(), Obstacle::kAgentFault);
    case kProtected:
      return when(!node.placement().worker || HostsAReplica(node, cluster), Obstacle::kProtected);
    case kMayServe:
      return when(node.evidence().agent.may_serve, Obstacle::kMayServe);
    case kPoolLimit:
      if (cluster.may_lack_handover()) return Obstacle::kLoading;
      return when(!cluster.power_offs.HasRoomFor(node.name(), node.pool().name),
                  Obstacle::kPoolLimit);
    case kNothing:
      break;
  }
  return Obstacle::kNone;
}

bool IsOurs(Step step, const Settings& settings) {
  const Duty duty = DutyOf(step, settings);
  return duty == Duty::kOurs || (duty == Duty::kOursIfRepairing && settings.repair_pod_readiness);
}

Obstacle ObstacleTo(Step step, const NodeState& node, const ClusterState& cluster) {
  const Duty duty = DutyOf(step, cluster.settings);
  // Only the verdict is compared here. For evictions, each countdown says whose it is.
  const bool same = step == Step::kMarkUnknown && !HasVerdictOfItsOwn(node, cluster);
  if (duty == Duty::kTheirs || (duty == Duty::kOursIfItDiffers && same)) return Obstacle::kBuiltIn;
  if (!IsPermitted(step, cluster)) return Obstacle::kNotPermitted;
  return FirstOf(RuleOf(step).held_by, node, cluster);
}

Obstacle ObstacleToHaste(const NodeState& node, const ClusterState& cluster) {
  return FirstOf(kHaste, node, cluster);
}

Obstacle ObstacleToEviction(bool for_our_taint, const NodeState& node,
                            const ClusterState& cluster) {
  return for_our_taint ? ObstacleTo(Step::kEvictPods, node, cluster)
                       : FirstOf(kAnyPause | kOutage, node, cluster);
}

bool MayWrite(const ForNode& work, const NodeState& node, const ClusterState& cluster) {
  const Obstacle obstacle = work.for_anothers_taint
                                ? ObstacleToEviction(/*for_our_taint=*/false, node, cluster)
                                : ObstacleTo(work.step, node, cluster);
  const bool is_ours = IsOurs(work.step, cluster.settings) ||
                       DutyOf(work.step, cluster.settings) == Duty::kOursIfItDiffers;
  return is_ours && obstacle == Obstacle::kNone && work.due <= cluster.now.instant &&
         IsConfirmed(work.step, work.due, node, cluster);
}

Confirmation MissingConfirmation(Step step, Instant due, const NodeState& node,
                                 const ClusterState& cluster) {
  using enum Confirmation;
  const model::NodeGrace grace = node.grace();
  const Outages& outages = cluster.api.For(grace);
  const auto confirms = [&](const Read& read, Duration lifetime) {
    // At a low request rate, a read must last until the write that it allows can follow.
    lifetime = std::max(lifetime, 3 * cluster.settings.request_interval);
    return !outages.active() && read.began != kLongAgo &&
           read.began >= std::max(due, outages.past.last_ended()) &&
           read.ended - read.began <= grace.slowest_read() &&
           cluster.now.instant <= After(read.ended, lifetime);
  };
  const Duration lease_lifetime =
      step == Step::kFence ? grace.read_lifetime() : grace.verdict_read_lifetime();
  const bool lease_is_silent = confirms(node.lease_read(), lease_lifetime) ||
                               confirms(cluster.caches.lease_list(), lease_lifetime);
  // The read before an early verdict shows nothing of the rest of the grace period.
  if (step == Step::kTaint || step == Step::kMarkPods) {
    const Instant grace_ends = OrdinaryGraceEnds(node, cluster);
    const Instant last_read = std::max(node.lease_read().began, cluster.caches.lease_list().began);
    if (last_read < grace_ends && grace_ends <= cluster.now.instant) return kLeaseIsSilent;
  }
  const bool node_is_as_cached = confirms(node.node_read(), grace.read_lifetime());
  const Confirmation needed = RuleOf(step).confirmation;
  if ((needed == kLeaseIsSilent || needed == kBoth) && !lease_is_silent) return kLeaseIsSilent;
  if ((needed == kNodeIsAsCached || needed == kBoth) && !node_is_as_cached) return kNodeIsAsCached;
  return kNone;
}

bool IsConfirmed(Step step, Instant due, const NodeState& node, const ClusterState& cluster) {
  return MissingConfirmation(step, due, node, cluster) == Confirmation::kNone;
}

bool IsStillWanted(Step step, Instant began, const NodeState& node, const ClusterState& cluster) {
  if (step == Step::kEvictPods) {
    return std::ranges::any_of(
        node.evictions().countdowns(), [&](const model::Countdown& countdown) {
          return !countdown.theirs && !countdown.held && countdown.since <= began;
        });
  }
  if (step == Step::kMarkPods && !node.is_unknown()) return false;
  if (step == Step::kWithdrawPods && !node.machine().is_lost() && !HasSuspects(node, cluster))
    return false;
  if (step == Step::kUndoWithdrawal && node.machine().is_lost()) return false;
  const Confirmation needed = RuleOf(step).confirmation;
  const bool refuted = (needed == Confirmation::kLeaseIsSilent || needed == Confirmation::kBoth) &&
                       node.liveness().last_heard() >= began;
  // A machine that is just being switched off looks like one that pauses.
  const Guards guards = RuleOf(step).held_by & ~(node.machine().answers ? kNothing : kMayServe);
  return !refuted && FirstOf(guards, node, cluster) == Obstacle::kNone;
}

}  // namespace nlc::controller
