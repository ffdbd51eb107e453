// Which of a node's pods are taken out of their Services, which stay in, and which go back in.

#include <algorithm>
#include <utility>

#include "controller/node/deadlines.h"
#include "controller/node/keeping.h"
#include "controller/node/plan_pods.h"
#include "controller/node/steps.h"

namespace nlc::controller {
namespace {

// Plans a write of the pod's Ready condition, if nothing holds it back.
void PlanWrite(const PodPlanner& pods, const kube::PodRef& pod, Request write, Step step,
               Instant due, std::string_view reason) {
  pods.PlanWrite(std::move(write), step, {Task::Kind::kPodReadiness, pod}, due, reason);
}

void Spare(const PodPlanner& pods, const kube::Pod& pod, Step step, Instant until, Obstacle why) {
  pods.Note(step, until, why);
  pods.outlook.spared_pods.push_back({std::string(pod.uid()), why});
}

// While only probes say that the machine is dead, a wrong mark must not take a workload down.
bool SparesAsTheLast(const PodPlanner& pods, const kube::Pod& pod, Step step, Instant until) {
  if (!pods.cluster.neighbours.IsLastReadyPod(pod)) return false;
  pods.outlook.ties.depends_on.push_back(Neighbours::KeyOfWorkload(pod));
  Spare(pods, pod, step, until, Obstacle::kLastReadyPod);
  return true;
}

void PlanMark(const PodPlanner& pods, const kube::PodRef& pod) {
  const NodeState& node = pods.node;
  const Instant grace_ends = OrdinaryGraceEnds(node, pods.cluster);
  if (!pods.planner.Reached(grace_ends) && SparesAsTheLast(pods, *pod, Step::kMarkPods, grace_ends))
    return;

  const Keeping keeping = KeepingOf(*pod, node, pods.cluster);
  if (keeping == Keeping::kKept)
    return Spare(pods, *pod, Step::kMarkPods, kNever, Obstacle::kPassesCheck);
  const Instant patience_ends =
      After(std::max(node.readiness().unknown_since(), pods.cluster.caches.loaded_at()),
            model::kFirstCheckWithin);
  if (keeping == Keeping::kUndecided && !pods.planner.Reached(patience_ends))
    return Spare(pods, *pod, Step::kMarkPods, patience_ends, Obstacle::kBeingChecked);

  PlanWrite(pods, pod, MarkPod{pod}, Step::kMarkPods, node.readiness().failed_at(),
            keeping == Keeping::kFailing
                ? "its node is Unknown, and it does not pass its readiness check"
                : "its node is Unknown");
}

// The built-in controller never marks the pods of a node that we marked, so they go first, and a
// crash in between leaves it a node to judge.
void PlanMarkFirst(const PodPlanner& pods, const kube::PodRef& pod) {
  const Instant grace_ends =
      std::min(OrdinaryVerdictDue(pods.node, pods.cluster), UrgentDue(pods.node, pods.cluster));
  // Every node of some clusters has a static pod, which would leave none an early verdict.
  if (!pod->is_static && !pods.planner.Reached(grace_ends) &&
      SparesAsTheLast(pods, *pod, Step::kMarkPodsFirst, grace_ends))
    return;
  PlanWrite(pods, pod, MarkPod{pod}, Step::kMarkPodsFirst, pods.outlook.deadline,
            "its node's verdict is due");
}

bool AwaitsItsPods(const PodPlanner& pods) {
  return IsOurs(Step::kMarkPodsFirst, pods.cluster.settings) &&
         pods.planner.Reached(pods.outlook.deadline) &&
         ObstacleTo(Step::kMarkUnknown, pods.node, pods.cluster) == Obstacle::kNone;
}

void PlanWithdrawal(const PodPlanner& pods, const kube::PodRef& pod) {
  if (SparesAsTheLast(pods, *pod, Step::kWithdrawPods, OrdinaryVerdictDue(pods.node, pods.cluster)))
    return;
  PlanWrite(pods, pod, MarkPod{pod, /*withdraws=*/true}, Step::kWithdrawPods,
            pods.node.machine().lost_to_two_since(),
            pods.cluster.settings.dry_run
                ? "its machine is lost, to a dry run that counts as two replicas"
                : "its machine is lost to two replicas");
}

// What the verdict will mean for the pod, unless its node is heard first.
void ForeseeMark(const PodPlanner& pods, const kube::Pod& pod) {
  const NodeState& node = pods.node;
  if (KeepingOf(pod, node, pods.cluster) == Keeping::kKept)
    return pods.Foresee(Step::kMarkPods, kNever, Obstacle::kPassesCheck);
  const Instant grace_ends =
      std::min(OrdinaryVerdictDue(node, pods.cluster), UrgentDue(node, pods.cluster));
  const bool waits =
      pods.outlook.deadline < grace_ends && pods.cluster.neighbours.IsLastReadyPod(pod);
  pods.Foresee(Step::kMarkPods, waits ? grace_ends : pods.outlook.deadline,
               ObstacleTo(Step::kMarkPods, node, pods.cluster));
}

// For a pod that only our mark keeps unready.
void PlanRestoration(const PodPlanner& pods, const kube::PodRef& pod) {
  const NodeState& node = pods.node;
  const bool safe = pod->readiness_gates_pass && !pods.outlook.overdue;
  const Instant void_from = node.machine().withdrawal_void_from();
  if (pod->withdrawn && safe && node.readiness().is_ready() && void_from != kNever) {
    return PlanWrite(pods, pod, RepairPod{pod}, Step::kUndoWithdrawal, void_from,
                     "its node was heard, and has not rebooted");
  }

  if (!pods.planner.Reached(PodsRestoredBy(node))) return;
  ++pods.outlook.pods_left_unready;
  if (safe && IsOurs(Step::kRepairPods, pods.cluster.settings)) {
    PlanWrite(pods, pod, RepairPod{pod}, Step::kRepairPods, node.readiness().ready_since(),
              "its node and its containers are ready");
  }
}

}  // namespace

void PlanReadiness(const PodPlanner& pods, const kube::PodRef& pod) {
  const NodeState& node = pods.node;
  if (IsLeftUnready(*pod)) return PlanRestoration(pods, pod);
  if (!IsUnmarked(*pod)) return;
  if (pods.cluster.settings.probe_nodes &&
      node.attempts()[{Task::Kind::kPodReadiness, pod}].has_written())
    pods.outlook.ties.marking.push_back(pod);
  if (node.is_unknown()) return PlanMark(pods, pod);
  if (AwaitsItsPods(pods)) return PlanMarkFirst(pods, pod);
  if (node.machine().lost_to_two_since() != kNever) PlanWithdrawal(pods, pod);
  if (pods.outlook.overdue) ForeseeMark(pods, *pod);
}

}  // namespace nlc::controller
