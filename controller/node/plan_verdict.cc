// When a silent node is marked Unknown.

#include <algorithm>

#include "controller/node/deadlines.h"
#include "controller/node/plan.h"
#include "controller/node/steps.h"

namespace nlc::controller {
namespace {

// The write, or the read that has to come before it.
Action NextAction(const Planner& planner, Instant due, const Attempt& verdict) {
  const NodeState& node = planner.node;
  const ClusterState& cluster = planner.cluster;
  if (!IsConfirmed(Step::kMarkUnknown, due, node, cluster)) {
    return planner.ActionFor(ReadLease{node.name(), node.lease()}, Step::kMarkUnknown,
                             {Task::Kind::kReadLease}, due);
  }
  // The write's version guards against a status heartbeat. In a dry run only a read can do that.
  if (verdict.must_read() || (cluster.settings.dry_run && node.node_read().began < due)) {
    return planner.ActionFor(ReadNode{node.object()}, Step::kMarkUnknown, {Task::Kind::kVerdict},
                             due);
  }
  const auto verdict_with = [&](kube::Grounds grounds, std::string_view words) {
    return planner.ActionFor(
        MarkUnknown{node.object(), grounds}, Step::kMarkUnknown, {Task::Kind::kVerdict}, due,
        fmt::format("no heartbeat for {}, {}",
                    FormatDuration(cluster.now.instant - node.liveness().last_heard()), words));
  };
  if (due == OrdinaryVerdictDue(node, cluster)) {
    return verdict_with(kube::Grounds::kSilence,
                        "with a grace period of " + FormatDuration(AllowedSilence(node)));
  }
  return HasUrgentProof(node)
             ? verdict_with(kube::Grounds::kPoweredOff, "and it is known to be powered off")
             : verdict_with(kube::Grounds::kMachineLost, "and its machine is lost");
}

// A companion marks pods before the verdict, so whatever blocks marking blocks the verdict too.
Obstacle ObstacleToVerdict(const NodeState& node, const ClusterState& cluster, bool due) {
  const Obstacle own = ObstacleTo(Step::kMarkUnknown, node, cluster);
  if (own != Obstacle::kNone || !IsOurs(Step::kMarkPodsFirst, cluster.settings)) return own;
  if (!cluster.caches.pods_loaded()) return Obstacle::kLoading;
  if (const Obstacle theirs = ObstacleTo(Step::kMarkPodsFirst, node, cluster);
      theirs != Obstacle::kNone)
    return theirs;
  // The built-in controller's evictions would follow.
  if (const Obstacle pause = ObstacleOf(kAnyPause, node, cluster); pause != Obstacle::kNone)
    return pause;
  const bool waits =
      due && std::ranges::any_of(node.pods().list(), [&](const model::BoundPod& bound) {
        return IsUnmarked(*bound.pod) &&
               !node.attempts()[{Task::Kind::kPodReadiness, bound.pod}].stopped_by_dry_run();
      });
  return waits ? Obstacle::kPodsFirst : Obstacle::kNone;
}

}  // namespace

void PlanVerdict(Planner& planner) {
  const NodeState& node = planner.node;
  Outlook& outlook = planner.plan.outlook;
  const Instant due = outlook.deadline = VerdictDue(node, planner.cluster);
  if (node.is_unknown() || !outlook.overdue) return;

  const Attempt& read = planner.Want({Task::Kind::kReadLease});
  const Attempt& verdict = planner.Want({Task::Kind::kVerdict});
  Obstacle obstacle = ObstacleToVerdict(node, planner.cluster, planner.Reached(due));
  if (!planner.Reached(due)) {
    const bool put_off = due > After(node.liveness().last_heard(), AllowedSilence(node));
    if (obstacle == Obstacle::kNone && put_off) obstacle = Obstacle::kFreshGrace;
  } else if (obstacle == Obstacle::kNone && !node.comparison().has_our_verdict() &&
             planner.MayTry(verdict) && planner.MayTry(read)) {
    planner.Propose(NextAction(planner, due, verdict),
                    std::max(RetryTime(verdict), RetryTime(read)));
  }
  outlook.steps.push_back({Step::kMarkUnknown, due, OrFailure(OrFailure(obstacle, verdict), read)});
}

}  // namespace nlc::controller
