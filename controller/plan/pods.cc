#include "controller/plan/pods.h"

#include <algorithm>
#include <utility>

#include "controller/rules/serving.h"
#include "controller/rules/steps.h"

namespace nlc::controller {

void PlanPods(Planner& planner) {
  const NodeState& node = planner.node;
  if (!planner.cluster.caches.pods_loaded()) {
    if (node.is_unknown()) {
      planner.plan.outlook.steps.push_back(
          {Step::kMarkPods, node.readiness().failed_at(), Obstacle::kLoading});
    }
    return;
  }
  const bool never_evicts = node.pool().eviction == model::EvictionMode::kNever;
  if (!node.is_unknown() && !planner.plan.outlook.overdue &&
      (node.readiness().is_ready() || !never_evicts) && node.evictions().countdowns().empty() &&
      !node.pods().any_marked() && !HasSuspects(node, planner.cluster))
    return;

  planner.Want({Task::Kind::kReadNode});
  uint32_t index = 0;
  for (const model::BoundPod& bound : node.pods().list()) {
    const PodPlanner pods{planner, index++};
    if (never_evicts) NoteSparedByPolicy(pods, bound);
    PlanReadiness(pods, bound.pod);
    PlanEviction(pods, bound);
    PlanRemoval(pods, bound);
  }
}

void PodPlanner::Note(Step step, Instant due, Obstacle obstacle) const {
  if (due <= cluster.now.instant)
    obstacle = OrFailure(obstacle, node.attempts()[{Task::Kind::kReadNode}]);
  Foresee(step, due, obstacle);
  for (model::PendingStep& pending : outlook.steps) {
    if (pending.step != step || pending.obstacle != obstacle) continue;
    pending.due = std::min(pending.due, due);
    ++pending.pods;
    return;
  }
  outlook.steps.push_back({step, due, obstacle, /*pods=*/1});
}

bool PodPlanner::IsNext(Step step, const Task& task) const {
  const Attempt& attempt = node.attempts()[task];
  return planner.MayTry(attempt) && planner.Outranks(RuleOf(step).priority, RetryTime(attempt)) &&
         !node.attempts().InFlightFor(task.pod);
}

void PodPlanner::Propose(Request write, Step step, const Task& task, Instant due,
                         std::string reason, bool for_anothers_taint) const {
  const Attempt& attempt = node.attempts()[task];
  const Confirmation missing = MissingConfirmation(step, due, node, cluster);
  const bool of_lease = missing == Confirmation::kLeaseIsSilent;
  const Task read{of_lease ? Task::Kind::kReadLease : Task::Kind::kReadNode};
  if (attempt.must_read()) {
    planner.Propose(planner.ActionFor(ReadPod{task.pod}, step, task, due), RetryTime(attempt));
  } else if (missing == Confirmation::kNone) {
    Action action = planner.ActionFor(std::move(write), step, task, due, std::move(reason));
    std::get<ForNode>(action.purpose).for_anothers_taint = for_anothers_taint;
    planner.Propose(std::move(action), RetryTime(attempt));
  } else if (planner.MayTry(planner.Want(read))) {
    Request request =
        of_lease ? Request(ReadLease{node.name(), node.lease()}) : ReadNode{node.object()};
    planner.Propose(planner.ActionFor(std::move(request), step, read, due), RetryTime(attempt));
  }
}

void PodPlanner::PlanWrite(Request write, Step step, const Task& task, Instant due,
                           std::string_view reason) const {
  const Obstacle obstacle = ObstacleTo(step, node, cluster);
  Note(step, due, OrFailure(obstacle, planner.Want(task)));
  if (obstacle == Obstacle::kNone && planner.Reached(due) && IsNext(step, task))
    Propose(std::move(write), step, task, due, std::string(reason));
}

}  // namespace nlc::controller
