// Which edit a Node needs now, and whether it waits for a turn of its zone.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "controller/plan/plan.h"
#include "controller/rules/deadlines.h"
#include "controller/rules/edit.h"
#include "controller/rules/steps.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

using kube::ConditionStatus;

bool NeedsFailureTaint(const kube::Node& node) {
  return (node.ready() == ConditionStatus::kFalse || node.ready() == ConditionStatus::kUnknown) &&
         FindFailureTaint(node) == nullptr;
}

bool IsBackButFenced(const NodeState& node) {
  return node.readiness().is_ready() && std::ranges::any_of(node.object()->taints, IsOurFence);
}

// Whether the machine has come back since we switched it off, or has never gone off.
bool HasOutlivedClaim(const NodeState& node) {
  const AgentEvidence& agent = node.evidence().agent;
  const Instant seen_on = std::max(node.liveness().last_heard(),
                                   agent.says == model::Power::kOn ? agent.said_at : kLongAgo);
  return node.claim().stands() &&
         (node.proofs().own_is_void() || seen_on > node.claim().settles_at());
}

// The changes to the Node that need no turn of its zone.
TaintOrders RoutineOrders(const NodeState& node, const ClusterState& cluster) {
  return {.follow_conditions = !cluster.settings.leaves_steps_to_built_in(),
          .swap_failure = !node.readiness().is_ready() &&
                          ObstacleTo(Step::kTaint, node, cluster) == Obstacle::kNone,
          .remove_failure = cluster.zones.all_down(),
          .remove_fence =
              IsBackButFenced(node) && ObstacleTo(Step::kUnfence, node, cluster) == Obstacle::kNone,
          .recovering = RecoveryEnds(node, cluster) > cluster.now.instant,
          .shielded = ShieldOf(node, cluster) != model::ShieldReason::kNone,
          .remove_proof = node.proofs().own_is_void(),
          .remove_claim = HasOutlivedClaim(node)};
}

// The most notable thing that an edit by these orders does.
Step StepOf(const TaintOrders& orders, const NodeState& node) {
  if (orders.add_fence) return Step::kFence;
  if (orders.add_claim) return Step::kPowerOff;
  if (orders.add_failure) return Step::kTaint;
  if (!orders.add_proof.empty()) return Step::kCheckPower;
  if (orders.remove_fence) return Step::kUnfence;
  const bool ends_recovery =
      !orders.recovering && node.readiness().is_ready() &&
      node.object()->FindTaint(kube::kRecoveringTaint, kube::kNoSchedule) != nullptr;
  return ends_recovery ? Step::kEndRecovery : Step::kUpdateNode;
}

// With the annotations that we keep on the Node.
Edit WholeEdit(const TaintOrders& orders, const NodeState& node, const Now& now) {
  Edit edit = EditFor(*node.object(), orders, now.Stamp());
  node.pause().RemoveIfExpired(edit.annotations);
  node.evacuation().UpdateAnnotations(*node.object(), edit.annotations);
  if (kube::Find(node.object()->annotations, kube::kPingAnnotation).value_or(kube::kPingAnswer) !=
      kube::kPingAnswer)
    edit.annotations.emplace_back(kube::kPingAnnotation, kube::kPingAnswer);
  node.proofs().UpdateAnnotations(*node.object(), edit.annotations);
  node.agent().UpdateAnnotations(*node.object(), edit.annotations);
  return edit;
}

// The write, or the read that has to come before it.
Action NextAction(const Planner& planner, EditNode write, Step step, Instant due) {
  const NodeState& node = planner.node;
  const Task task{Task::Kind::kEdit};
  // A restored etcd hands out old versions again, so a version from before guards no write.
  const Instant seen = std::max(node.node_read().began, planner.cluster.caches.heartbeats_as_of());
  if (node.attempts()[task].must_read() || seen < planner.cluster.api.restored_at())
    return planner.ActionFor(ReadNode{node.object()}, step, task, due);
  if (!IsConfirmed(step, due, node, planner.cluster))
    return planner.ActionFor(ReadLease{node.name(), node.lease()}, step, task, due);
  std::string reason =
      fmt::format("Ready is {}{}: {}", kube::Name(write.node->ready()),
                  planner.cluster.zones.all_down() ? " and all zones are down" : "",
                  Describe(*write.node, write.edit));
  return planner.ActionFor(std::move(write), step, task, due, std::move(reason));
}

void PlanRoutineEdit(Planner& planner) {
  const NodeState& node = planner.node;
  TaintOrders orders = RoutineOrders(node, planner.cluster);
  Instant due = node.changed_at();
  if (node.evidence().agent.proves_off && AwaitsProof(node) &&
      ObstacleTo(Step::kCheckPower, node, planner.cluster) == Obstacle::kNone) {
    orders.add_proof = node.pool().fencing.agent;
    due = node.evidence().agent.said_at;
  }
  Edit edit = WholeEdit(orders, node, planner.cluster.now);
  if (edit.empty()) return;
  const Step step = StepOf(orders, node);
  if (const Obstacle obstacle = ObstacleTo(step, node, planner.cluster);
      obstacle != Obstacle::kNone)
    return planner.plan.outlook.steps.push_back({step, due, obstacle});
  const Attempt& attempt = planner.Want({Task::Kind::kEdit});
  planner.plan.outlook.steps.push_back({step, due, OrFailure(Obstacle::kNone, attempt)});
  // A verdict in flight is about to change both the version and what is wanted.
  if (planner.MayTry(attempt) && !node.attempts()[{Task::Kind::kVerdict}].in_flight()) {
    planner.Propose(NextAction(planner, {node.object(), std::move(edit)}, step, due),
                    RetryTime(attempt));
  }
}

Action FailureEdit(const NodeState& node, const ClusterState& cluster) {
  const Instant fence_due = FenceDue(node, cluster);
  TaintOrders orders = RoutineOrders(node, cluster);
  orders.add_fence = fence_due <= cluster.now.instant && node.evidence().is_off();
  orders.add_claim = NeedsClaim(node, cluster);
  orders.add_failure =
      NeedsFailureTaint(*node.object()) && IsOurs(Step::kTaint, cluster.settings) &&
      (!orders.add_claim || ObstacleTo(Step::kTaint, node, cluster) == Obstacle::kNone);
  Require(orders.add_failure || orders.add_fence || orders.add_claim,
          "only a node that has failed has a turn");

  Instant due = orders.add_fence ? fence_due : node.readiness().failed_at();
  if (orders.add_claim) due = PowerOffDue(node, cluster);
  EditNode write{node.object(), WholeEdit(orders, node, cluster.now), orders.add_failure,
                 orders.add_fence, orders.add_claim};
  return NextAction({node, cluster}, std::move(write), StepOf(orders, node), due);
}

void PlanWaitForTurn(Planner& planner) {
  const NodeState& node = planner.node;
  const ClusterState& cluster = planner.cluster;
  Outlook& outlook = planner.plan.outlook;
  const bool needs_taint =
      NeedsFailureTaint(*node.object()) && IsOurs(Step::kTaint, cluster.settings);
  if (NeedsFailureTaint(*node.object()) && !needs_taint)
    outlook.steps.push_back({Step::kTaint, kNever, Obstacle::kBuiltIn});
  const Instant fence_due = FenceDue(node, cluster);
  // Unlike the fence's other obstacles, a veto does not hold back the failure taint.
  const bool vetoed = node.evidence().is_vetoed();
  const bool needs_fence = planner.Reached(fence_due) && !vetoed;
  if (!needs_fence && fence_due != kNever) {
    outlook.steps.push_back(
        {Step::kFence, fence_due, vetoed ? Obstacle::kMachineAnswers : Obstacle::kFreshGrace});
  }
  const bool needs_claim = NeedsClaim(node, cluster);
  if (!needs_taint && !needs_fence && !needs_claim) return;

  const Instant failed_at = node.readiness().failed_at();
  const bool goes_first = needs_claim || (needs_fence && node.evidence().power.is_urgent);
  outlook.waiting_since = std::max(goes_first ? kLongAgo : failed_at, node.taints().sent_back_at());
  outlook.membership.tally.waiting = 1;
  const Step step =
      StepOf({.add_failure = true, .add_fence = needs_fence, .add_claim = needs_claim}, node);
  Obstacle obstacle = ObstacleTo(step, node, cluster);
  if (obstacle == Obstacle::kNone && cluster.zones.all_down()) obstacle = Obstacle::kAllZonesDown;
  // A node whose write hangs, or waits to be retried, steps aside so as not to block its zone.
  const Attempt& attempt = planner.Want({Task::Kind::kEdit});
  const bool hangs =
      attempt.in_flight() && planner.Reached(After(attempt.sent_at(), model::kHangsAfter));
  const bool has_had_turn = planner.Want({Task::Kind::kTurn}).stopped_by_dry_run() && !needs_claim;
  if (obstacle == Obstacle::kNone && needs_fence && node.claim().stands()) {
    // The turn that switched the machine off covers its fence.
    if (planner.MayTry(attempt)) planner.Propose(FailureEdit(node, cluster), RetryTime(attempt));
  } else if (obstacle == Obstacle::kNone && !has_had_turn && !hangs &&
             planner.Reached(attempt.retry_at())) {
    outlook.membership.queued_at = outlook.waiting_since;
    outlook.membership.busy = attempt.in_flight();
  }
  obstacle = OrFailure(obstacle, attempt);
  if (obstacle == Obstacle::kNone) obstacle = Obstacle::kZoneQueue;
  const Instant taint_due =
      obstacle == Obstacle::kOrdinaryGrace ? OrdinaryGraceEnds(node, cluster) : failed_at;
  if (needs_taint) outlook.steps.push_back({Step::kTaint, taint_due, obstacle});
  if (needs_fence) outlook.steps.push_back({Step::kFence, failed_at, obstacle});
}

}  // namespace

void PlanTaints(Planner& planner) {
  const NodeState& node = planner.node;
  std::vector<model::PendingStep>& steps = planner.plan.outlook.steps;
  if (const Instant ends = RecoveryEnds(node, planner.cluster); !planner.Reached(ends)) {
    steps.push_back(
        {Step::kEndRecovery, ends, ends == kNever ? Obstacle::kPolicyMissing : Obstacle::kNone});
  }
  PlanRoutineEdit(planner);
  if (IsBackButFenced(node)) {
    const Obstacle obstacle = ObstacleTo(Step::kUnfence, node, planner.cluster);
    if (obstacle != Obstacle::kNone)
      steps.push_back({Step::kUnfence, node.readiness().ready_since(), obstacle});
  }
  PlanWaitForTurn(planner);
}

Action PlanTurn(const NodeState& node, const ClusterState& cluster) {
  Action action = FailureEdit(node, cluster);
  std::get<ForNode>(action.purpose).has_turn = true;
  return action;
}

}  // namespace nlc::controller
