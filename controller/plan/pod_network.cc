// When a Node gets the PodNetworkDown condition, and when that comes off. The taint follows the
// condition.

#include <utility>

#include "controller/plan/plan.h"
#include "controller/rules/steps.h"
#include "kube/objects/names.h"

namespace nlc::controller {

void PlanPodNetwork(Planner& planner) {
  using enum PodNetworkEvidence::State;
  const NodeState& node = planner.node;
  const PodNetworkEvidence::State state = node.evidence().pod_network.state;
  const bool marked =
      node.object()->StatusOf(kube::kPodNetworkDown) == kube::ConditionStatus::kTrue;
  const bool ends = state == kWorks || state == kForgotten || !planner.cluster.settings.probe_nodes;
  if (marked ? !ends : state != kDown) return;

  // Nothing holds back the end of the condition.
  const Step step = marked ? Step::kUpdateNode : Step::kMarkPodNetwork;
  const Task task{Task::Kind::kPodNetwork};
  const Attempt& attempt = planner.Want(task);
  const Obstacle obstacle = ObstacleTo(step, node, planner.cluster);
  planner.plan.outlook.steps.push_back({step, node.changed_at(), OrFailure(obstacle, attempt)});
  if (obstacle != Obstacle::kNone || !planner.MayTry(attempt)) return;
  Request request = MarkPodNetwork{node.object(), /*down=*/!marked};
  if (attempt.must_read()) request = ReadNode{node.object()};
  planner.Propose(planner.ActionFor(std::move(request), step, task, node.changed_at(),
                                    "it answers and its pods do not, while their peers do"),
                  RetryTime(attempt));
}

}  // namespace nlc::controller
