// When a node's fence agent is run. The claim and the proof are edits of the Node, in taints.cc.

#include <algorithm>
#include <utility>

#include "controller/plan/plan.h"
#include "controller/rules/deadlines.h"
#include "controller/rules/steps.h"

namespace nlc::controller {
namespace {

// After two tries the pause is longer than kClaimSettlesAfter, so that a machine which cannot be
// switched off gives way to the rest of its pool.
Instant NextPowerOff(const NodeState& node) {
  const Attempt& last = node.attempts()[{Task::Kind::kPowerOff}];
  if (last.in_flight()) return kNever;
  return last.tries() < 2 ? kLongAgo : After(last.sent_at(), model::kAgentCheckInterval);
}

void ProposeCall(Planner& planner, Priority priority, Instant due) {
  const NodeState& node = planner.node;
  const bool off = priority == Priority::kPowerOffs;
  Action action = planner.ActionFor(CallAgent{node.pool().fencing.agent, node.name(), off},
                                    off ? Step::kPowerOff : Step::kCheckPower,
                                    {off ? Task::Kind::kPowerOff : Task::Kind::kAskPower}, due,
                                    "it is silent, and has a pod that cannot move without a fence");
  action.priority = priority;
  planner.Propose(std::move(action), /*retry_at=*/kLongAgo);
}

// Returns whether the machine is being switched off, so that its status should wait.
bool PlanPowerOff(Planner& planner) {
  const NodeState& node = planner.node;
  const ClusterState& cluster = planner.cluster;
  if (node.attempts()[{Task::Kind::kPowerOff}].in_flight()) return true;
  const Instant due = planner.plan.outlook.overdue ? PowerOffDue(node, cluster) : kNever;
  if (due == kNever) return false;

  const Obstacle obstacle = ObstacleTo(Step::kPowerOff, node, cluster);
  const Obstacle failure = OrFailure(OrFailure(obstacle, planner.Want({Task::Kind::kPowerOff})),
                                     node.attempts()[{Task::Kind::kAskPower}]);
  planner.plan.outlook.steps.push_back(
      {Step::kPowerOff, due, NeedsClaim(node, cluster) ? Obstacle::kZoneQueue : failure});
  planner.Reached(NextPowerOff(node));
  if (!planner.Reached(due) || planner.Reached(node.claim().usable_until()))
    return node.claim().in_flight();
  if (obstacle == Obstacle::kNone && IsConfirmed(Step::kPowerOff, due, node, cluster) &&
      !node.attempts()[{Task::Kind::kAskPower}].in_flight())
    ProposeCall(planner, Priority::kPowerOffs, due);
  return true;
}

void PlanQuestion(Planner& planner) {
  const NodeState& node = planner.node;
  const Instant missed = MissedAt(node, planner.cluster);
  const bool pressing = planner.Reached(missed) && AwaitsProof(node) &&
                        (node.is_unknown() || !node.machine().answers);
  const Instant due = node.agent().NextQuestion(pressing);
  const Attempt& attempt = planner.Want({Task::Kind::kAskPower});
  if (pressing && !node.machine().answers) {
    planner.plan.outlook.steps.push_back(
        {Step::kCheckPower, due,
         OrFailure(ObstacleTo(Step::kCheckPower, node, planner.cluster), attempt)});
  }
  if (ObstacleOf(kOutage, node, planner.cluster) == Obstacle::kNone && planner.Reached(due) &&
      !attempt.in_flight())
    ProposeCall(planner, pressing ? Priority::kPowerQuestions : Priority::kAgentChecks, due);
}

// A machine whose agent has stopped answering since the call is taken to be off.
PowerOffs::Stage StageOf(Planner& planner) {
  using enum PowerOffs::Stage;
  const Claim& claim = planner.node.claim();
  const Evidence& evidence = planner.node.evidence();
  if (claim.rehearsed()) return kOff;
  if (claim.in_flight()) return kUnderWay;
  if (!claim.stands()) return kOn;
  const bool is_off =
      evidence.power.has_fresh_proof() ||
      (planner.Reached(claim.settles_at()) && evidence.agent.says != model::Power::kOn);
  return is_off ? kOff : kUnderWay;
}

}  // namespace

// The agent must have said "on". So a machine whose BMC is silent takes no place of its pool's.
bool NeedsClaim(const NodeState& node, const ClusterState& cluster) {
  const Instant now = cluster.now.instant;
  return node.evidence().agent.says == model::Power::kOn && !node.claim().rehearsed() &&
         std::max({node.claim().usable_until(), NextPowerOff(node), PowerOffDue(node, cluster)}) <=
             now &&
         ObstacleTo(Step::kPowerOff, node, cluster) == Obstacle::kNone;
}

void PlanAgent(Planner& planner) {
  const NodeState& node = planner.node;
  if (node.pool().fencing.powers_off())
    planner.plan.outlook.power_off = {node.pool().name, StageOf(planner)};
  if (!PlanPowerOff(planner)) PlanQuestion(planner);
}

}  // namespace nlc::controller
