// Which of a node's pods are taken out of their Services, which stay in, and which go back in.

#include <algorithm>
#include <utility>

#include "controller/plan/pods.h"
#include "controller/rules/deadlines.h"
#include "controller/rules/serving.h"
#include "controller/rules/steps.h"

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

void PlanMark(const PodPlanner& pods, const kube::PodRef& pod, Instant due) {
  const NodeState& node = pods.node;
  const Serving serving = KeepingOf(*pod, node, pods.cluster);
  if (serving == Serving::kShown)
    return Spare(pods, *pod, Step::kMarkPods, kNever, Obstacle::kPassesCheck);
  const Instant patience_ends =
      After(std::max({node.readiness().unknown_since(), due, pods.cluster.caches.loaded_at()}),
            model::kFirstCheckWithin);
  if (serving == Serving::kUndecided && !pods.planner.Reached(patience_ends))
    return Spare(pods, *pod, Step::kMarkPods, patience_ends, Obstacle::kBeingChecked);

  PlanWrite(pods, pod, MarkPod{pod}, Step::kMarkPods, std::max(node.readiness().failed_at(), due),
            serving == Serving::kFailing
                ? "its node is Unknown, and it does not pass its readiness check"
                : "its node is Unknown");
}

// The built-in controller never marks the pods of a node that we marked. So a companion marks them
// before its verdict. If it crashes in between, the built-in controller still gives the verdict.
bool IsVerdictWaiting(const PodPlanner& pods) {
  return IsOurs(Step::kMarkPodsFirst, pods.cluster.settings) &&
         pods.planner.Reached(pods.outlook.deadline) &&
         ObstacleTo(Step::kMarkUnknown, pods.node, pods.cluster) == Obstacle::kNone;
}

// When a pod whose machine answers is withdrawn for its own check.
Instant FailedCheckDue(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster) {
  const CheckEvidence check = node.evidence().CheckOf(pod);
  if (check.result != model::CheckResult::kFailingAlone || !IsSuspect(pod, node, cluster))
    return kNever;
  return After(std::max(check.since, KubeletInDoubtFrom(node, cluster)),
               node.pool().haste.withdraw_after);
}

// While only probes say that the pod is dead, a wrong mark must cost little: it must set off no
// failover, and leave the workload able to serve. Returns whether the pod waits for `marks_due`.
bool PlanWithdrawal(const PodPlanner& pods, const kube::PodRef& pod, Instant marks_due) {
  const NodeState& node = pods.node;
  const auto waits = [&](Obstacle why) {
    Spare(pods, *pod, Step::kMarkPods, marks_due, why);
    return true;
  };
  const model::Haste& haste = node.pool().haste;
  if (haste.withdraw_after == model::kForever) return waits(Obstacle::kPatientPool);
  if (!pod->interchangeable) return waits(Obstacle::kNotInterchangeable);
  const bool lost = node.machine().is_lost();
  const Instant due =
      lost ? WithdrawalDue(node, pods.cluster) : FailedCheckDue(*pod, node, pods.cluster);
  if (due == kNever) return false;

  const Neighbours::Left left = pods.cluster.neighbours.LeftWithout(*pod);
  pods.outlook.ties.depends_on.push_back(Neighbours::KeyOfWorkload(*pod));
  if (left == Neighbours::Left::kNone) return waits(Obstacle::kLastReadyPod);
  if (const Instant long_lost = After(node.machine().lost_since, haste.verdict_after);
      left == Neighbours::Left::kSome && !pods.planner.Reached(long_lost)) {
    if (long_lost >= marks_due) return waits(Obstacle::kHalfOfWorkload);
    Spare(pods, *pod, Step::kWithdrawPods, long_lost, Obstacle::kHalfOfWorkload);
    return false;
  }
  if (!lost) {
    PlanWrite(pods, pod, MarkPod{pod, MarkPod::Cause::kFailedCheck}, Step::kWithdrawPods, due,
              "its kubelet is silent, and it fails a readiness check that its peers pass");
    return false;
  }
  pods.planner.Reached(After(node.machine().lost_since, model::kWideLossAfter));
  std::string_view reason = "its machine is lost, and it has missed a heartbeat";
  if (node.machine().lost_to_two_since != kNever) {
    reason = pods.cluster.settings.dry_run
                 ? "its machine is lost, to a dry run that counts as two replicas"
                 : "its machine is lost to two replicas";
  }
  PlanWrite(pods, pod, MarkPod{pod, MarkPod::Cause::kMachineLost}, Step::kWithdrawPods, due,
            reason);
  return false;
}

// What the end of the grace period will mean for the pod, unless its node is heard first.
void ForeseeMark(const PodPlanner& pods, const kube::Pod& pod, Instant due) {
  if (KeepingOf(pod, pods.node, pods.cluster) == Serving::kShown)
    return pods.Foresee(Step::kMarkPods, kNever, Obstacle::kPassesCheck);
  if (pods.node.is_unknown()) return pods.Note(Step::kMarkPods, due, Obstacle::kOrdinaryGrace);
  pods.Foresee(Step::kMarkPods, due, ObstacleTo(Step::kMarkPods, pods.node, pods.cluster));
}

// Empty unless the pod is shown to run. A heartbeat does not show that: it may follow a reboot.
std::string_view ReasonToReturn(const kube::Pod& pod, const NodeState& node,
                                const ClusterState& cluster) {
  if (ReturnOf(pod, node, cluster) == Serving::kShown) return "it passes its readiness check";
  if (!pod.withdrawn || pod.failed_check || !node.machine().outlived_loss ||
      !MayBeReturned(pod, node, cluster) || AreMarksDue(node, cluster))
    return "";
  return node.machine().answers ? "its machine answers again, and has not rebooted"
                                : "only the path to its machine is at fault";
}

// For a pod that only our mark keeps unready.
void PlanReturn(const PodPlanner& pods, const kube::PodRef& pod) {
  const NodeState& node = pods.node;
  if (const std::string_view reason = ReasonToReturn(*pod, node, pods.cluster); !reason.empty()) {
    return PlanWrite(pods, pod, RepairPod{pod, /*returns=*/true}, Step::kUndoWithdrawal, kLongAgo,
                     reason);
  }

  if (!pods.planner.Reached(PodsRestoredBy(node))) return;
  ++pods.outlook.pods_left_unready;
  // Repair needs a heartbeat after PodsRestoredBy: a silent node may be dying, with its pods.
  if (pod->readiness_gates_pass && !pods.outlook.overdue &&
      node.liveness().last_heard() >= PodsRestoredBy(node) &&
      IsOurs(Step::kRepairPods, pods.cluster.settings)) {
    PlanWrite(pods, pod, RepairPod{pod}, Step::kRepairPods, node.readiness().ready_since(),
              "its node and its containers are ready");
  }
}

}  // namespace

void PlanReadiness(const PodPlanner& pods, const kube::PodRef& pod) {
  const NodeState& node = pods.node;
  if (IsLeftUnready(*pod)) return PlanReturn(pods, pod);
  if (!IsUnmarked(*pod)) return;
  if (pods.cluster.settings.probe_nodes &&
      node.attempts()[{Task::Kind::kPodReadiness, pod}].has_written())
    pods.outlook.ties.marking.push_back(pod);

  // A returning kubelet restores its pods before its Node, so a restored pod gets a new grace
  // period.
  // An urgent proof needs only a missed heartbeat.
  const Instant restored =
      node.pods().has_kept(*pod) || HasUrgentProof(node) ? kLongAgo : node.pods().last_restored();
  const Instant due = MarksDue(node, pods.cluster);
  if (const Instant mark_at = std::max(due, After(restored, node.grace().period));
      node.is_unknown() && pods.planner.Reached(mark_at))
    return PlanMark(pods, pod, mark_at);
  // Static pods are marked at once. Some clusters have one on every node, and waiting for it would
  // rule out every early verdict.
  if (IsVerdictWaiting(pods) && (pod->is_static || pods.planner.Reached(due))) {
    return PlanWrite(pods, pod, MarkPod{pod}, Step::kMarkPodsFirst, pods.outlook.deadline,
                     "its node's verdict is due");
  }
  const bool seems_dead =
      node.machine().is_lost() || FailedCheckDue(*pod, node, pods.cluster) != kNever;
  if (seems_dead && PlanWithdrawal(pods, pod, due)) return;
  if (pods.outlook.overdue && due != kLongAgo) ForeseeMark(pods, *pod, due);
}

}  // namespace nlc::controller
