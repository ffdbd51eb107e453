#include "controller/plan/plan.h"

#include <algorithm>
#include <utility>

#include "controller/rules/deadlines.h"
#include "controller/rules/steps.h"

namespace nlc::controller {
namespace {

// Whether the node is overdue, and how it counts for its zone's brake and for the hold.
void PlanStanding(Planner& planner) {
  const NodeState& node = planner.node;
  const ClusterState& cluster = planner.cluster;
  Outlook& outlook = planner.plan.outlook;
  const bool unheard = planner.Reached(OverdueAt(node, cluster));
  const bool lost = node.machine().has_been_lost;
  outlook.overdue = unheard || lost;
  const bool silent = (unheard && planner.Reached(SurelyOverdueAt(node, cluster))) || lost;
  if (unheard) {
    const Instant missed = MissedHeartbeatAt(node, cluster);
    const Instant left_over_at =
        After(node.readiness().unknown_since(), node.grace().leftover_after() + 1ns);
    outlook.leftover = left_over_at <= cluster.SilenceBegan();
    if (missed > cluster.hold_question.settled_since()) {
      planner.plan.awaits.settled_since = missed;
    } else if (!outlook.leftover && !cluster.hold.engaged() && planner.Reached(left_over_at)) {
      planner.plan.awaits.heard_since = left_over_at;
    }
  }

  const bool ready = node.readiness().is_ready();
  const bool counted = node.placement().counted;
  const bool worker = node.placement().worker && !outlook.leftover;
  const auto one_if = [](bool condition) { return condition ? 1 : 0; };
  outlook.membership = {
      .zone = node.placement().zone,
      .tally = {
          .nodes = 1,
          .counted = one_if(counted),
          .not_ready = one_if(counted && !ready),
          .ready_but_overdue = one_if(counted && ready && outlook.overdue),
          .silent = one_if(silent && !outlook.leftover),
          .workers = one_if(worker),
          .silent_workers = one_if(worker && silent),
          .lost_workers = one_if(worker && !node.is_unknown() && node.machine().is_missing),
          .surely_lost_workers = one_if(worker && !node.is_unknown() && node.machine().is_lost())}};
}

}  // namespace

Plan PlanNode(const NodeState& node, const ClusterState& cluster) {
  Planner planner{node, cluster};
  if (node.leaves_orphans()) {
    PlanOrphans(planner);
    return std::move(planner.plan);
  }
  planner.Reached(node.pause().NextWake(cluster.now));
  planner.Reached(MarksDue(node, cluster));
  planner.Reached(node.evidence().changes_at);
  PlanStanding(planner);
  PlanBuiltIn(planner);
  PlanVerdict(planner);
  PlanPodNetwork(planner);
  if (!node.pool().fencing.agent.empty()) PlanAgent(planner);
  PlanTaints(planner);
  PlanPods(planner);
  if (cluster.settings.probe_nodes) PlanProbes(planner);
  return std::move(planner.plan);
}

bool Planner::Reached(Instant when) {
  plan.wake = std::min(plan.wake, cluster.now.IfFuture(when));
  return when <= cluster.now.instant;
}

const Attempt& Planner::Want(const Task& task) {
  if (node.attempts().contains(task)) plan.retried.push_back(task);
  return node.attempts()[task];
}

Action Planner::ActionFor(Request request, Step step, Task task, Instant due,
                          std::string reason) const {
  const StepRule rule = RuleOf(step);
  const bool outage_stops_it = (rule.held_by & kOutage) != 0;
  return {.request = std::move(request),
          .purpose = ForNode{node.object(), step, std::move(task), due},
          .priority = rule.priority,
          .began = cluster.now.instant,
          .send_by = outage_stops_it ? cluster.api.For(node.grace()).outage_due() - 1ns : kNever,
          .reason = std::move(reason)};
}

bool Planner::Outranks(Priority priority, Instant retry_at) const {
  return std::ranges::none_of(plan.offers, [&](const Offer& offer) {
    return offer.action.priority == priority && offer.retry_at <= retry_at;
  });
}

void Planner::Propose(Action action, Instant retry_at) {
  std::erase_if(plan.offers,
                [&](const Offer& offer) { return offer.action.priority == action.priority; });
  plan.offers.push_back({std::move(action), retry_at});
}

}  // namespace nlc::controller
