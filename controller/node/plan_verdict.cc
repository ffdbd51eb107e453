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
  const bool early = due < OrdinaryVerdictDue(node, cluster);
  return planner.ActionFor(
      MarkUnknown{node.object(), early}, Step::kMarkUnknown, {Task::Kind::kVerdict}, due,
      fmt::format("no heartbeat for {}, {}",
                  FormatDuration(cluster.now.instant - node.liveness().last_heard()),
                  early ? "and its machine is lost"
                        : "with a grace period of " + FormatDuration(AllowedSilence(node))));
}

}  // namespace

void PlanVerdict(Planner& planner) {
  const NodeState& node = planner.node;
  Outlook& outlook = planner.plan.outlook;
  const Instant due = outlook.deadline = VerdictDue(node, planner.cluster);
  if (node.is_unknown() || !outlook.overdue) return;

  const Attempt& read = planner.Want({Task::Kind::kReadLease});
  const Attempt& verdict = planner.Want({Task::Kind::kVerdict});
  Obstacle obstacle = ObstacleTo(Step::kMarkUnknown, node, planner.cluster);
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
