// What concerns the built-in controller: holding it back from a node, and noticing that it is idle.

#include <algorithm>
#include <utility>

#include "controller/plan/plan.h"
#include "controller/rules/deadlines.h"
#include "controller/rules/steps.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

using model::ShieldReason;

// A hold doubts the path, which is no reason to hide a death that has other evidence.
bool IsKnownToBeGoing(const NodeState& node) {
  return node.evidence().carries_proof() || node.object()->IsBeingRetired() ||
         node.machine().has_been_lost;
}

ShieldReason ReasonToShield(const NodeState& node, const ClusterState& cluster) {
  // Not kAnyPause, which also applies while the policy is unread. That is no reason to shield.
  if (cluster.control.pause().stops_evictions() || node.pause().stops_evictions())
    return ShieldReason::kPause;
  if (cluster.hold.holding() && !IsKnownToBeGoing(node)) return ShieldReason::kHold;
  if (node.grace().period > cluster.settings.built_in_grace_period &&
      OrdinaryVerdictDue(node, cluster) > cluster.now.instant)
    return ShieldReason::kLongerGrace;
  if (ObstacleOf(kHoldQuestion, node, cluster) != Obstacle::kNone && !IsKnownToBeGoing(node))
    return ShieldReason::kHoldInQuestion;
  return ShieldReason::kNone;
}

// The built-in controller's taints and evictions follow the Ready condition, whatever the Lease
// says.
bool CanBeShielded(const NodeState& node, const ClusterState& cluster) {
  return node.readiness().is_ready() && node.lease() != nullptr && node.lease()->renew_time &&
         ObstacleTo(Step::kShield, node, cluster) == Obstacle::kNone;
}

Instant ShieldDue(ShieldReason reason, const NodeState& node, const ClusterState& cluster) {
  const model::BuiltInGrace grace = cluster.settings.built_in_grace();
  const Liveness& liveness = node.liveness();
  if (const std::optional<Instant> last = liveness.shielded_at()) {
    const bool inherited =
        *last == kLongAgo || (cluster.leading() && *last < cluster.leading_since);
    return inherited ? cluster.caches.judging_since() : *last + grace.shield_interval();
  }
  Instant heard = liveness.last_heard();
  if (!liveness.ever_heard() && heard <= cluster.caches.judging_since()) {
    // The built-in controller's timer did not start again when this replica did. The Lease's
    // renewTime shows how long that timer has run. If it is in the future, shield at once.
    const std::optional<WallTime> stamp = node.lease()->renew_time;
    if (stamp > cluster.now.wall.latest + grace.shield_interval())
      return cluster.caches.judging_since();
    heard = std::min(heard, cluster.now.InstantOfStamp(stamp));
  }
  // A hold is briefly in question in most silences, and a shield costs two writes and a taint. So
  // for that reason the shield waits until the last moment.
  return After(heard, reason == ShieldReason::kHoldInQuestion ? grace.last_moment()
                                                              : grace.shield_after(PaceOf(node)));
}

void PlanShield(Planner& planner) {
  const NodeState& node = planner.node;
  Outlook& outlook = planner.plan.outlook;
  const ShieldReason reason = ReasonToShield(node, planner.cluster);
  if (reason == ShieldReason::kNone) return;
  planner.Reached(OrdinaryVerdictDue(node, planner.cluster));  // which ends a longer grace period
  if (!CanBeShielded(node, planner.cluster)) {
    outlook.beyond_shield = reason != ShieldReason::kHoldInQuestion &&
                            (outlook.overdue || !node.readiness().is_ready());
    return;
  }
  outlook.shield = ShieldOf(node, planner.cluster);
  outlook.membership.tally.shielded = outlook.shield != ShieldReason::kNone ? 1 : 0;
  const Instant due = ShieldDue(reason, node, planner.cluster);
  const Task task{Task::Kind::kShield};
  if (outlook.overdue || outlook.shield != ShieldReason::kNone) {
    outlook.steps.push_back(
        {Step::kShield, due, OrFailure(Obstacle::kNone, node.attempts()[task])});
  }
  if (!planner.Reached(due)) return;
  const Attempt& attempt = planner.Want(task);
  if (!planner.MayTry(attempt)) return;
  Request request = attempt.must_read() ? Request(ReadLease{node.name(), node.lease()})
                                        : ShieldLease{node.lease()};
  planner.Propose(planner.ActionFor(std::move(request), Step::kShield, task, due,
                                    std::string(model::kShieldReasons[reason])),
                  RetryTime(attempt));
}

// When a verdict or a taint is so overdue on this node that the other controller must be idle.
Instant UnattendedFrom(const NodeState& node, const ClusterState& cluster) {
  const kube::Node& object = *node.object();
  const model::BuiltInGrace grace = cluster.settings.built_in_grace();
  const Outages& outages = cluster.api.For(node.grace());
  if (outages.active()) return kNever;
  const Instant listening = std::max(cluster.caches.judging_since(), outages.past.last_ended());
  const auto overdue_since = [&](Instant due) {
    return After(std::max(due, listening), grace.idle_after());
  };
  if (node.is_unknown()) {
    const bool tainted = object.FindTaint(kube::kUnreachableTaint, kube::kNoSchedule) != nullptr;
    return tainted ? kNever : overdue_since(node.readiness().unknown_since());
  }
  const bool keeps_taint = object.FindTaint(kube::kNotReadyTaint, kube::kNoSchedule) != nullptr;
  const Instant silent_since = std::max(node.liveness().lease_moved_at(), listening);
  return std::min(keeps_taint ? overdue_since(node.readiness().ready_since()) : kNever,
                  overdue_since(After(silent_since, std::max(grace.period, AllowedSilence(node)))));
}

}  // namespace

ShieldReason ShieldOf(const NodeState& node, const ClusterState& cluster) {
  const bool stands = IsOurs(Step::kShield, cluster.settings) && node.liveness().shielded_at() &&
                      CanBeShielded(node, cluster);
  return stands ? ReasonToShield(node, cluster) : ShieldReason::kNone;
}

void PlanBuiltIn(Planner& planner) {
  const Settings& settings = planner.cluster.settings;
  if (IsOurs(Step::kShield, settings)) PlanShield(planner);
  if (settings.dry_run || settings.leaves_steps_to_built_in()) {
    planner.plan.outlook.membership.tally.unattended =
        planner.Reached(UnattendedFrom(planner.node, planner.cluster)) ? 1 : 0;
  }
}

}  // namespace nlc::controller
