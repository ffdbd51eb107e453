#include "controller/rules/serving.h"

#include "controller/rules/deadlines.h"
#include "controller/rules/steps.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

using model::Finding;

bool IsSaidToBeOff(const NodeState& node) {
  return node.evidence().carries_proof() || node.object()->HasTaintKey(kube::kOutOfServiceTaint);
}

Serving ByItsChecks(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster) {
  // Checks that cover only some of a pod's containers can undo a withdrawal that they caused.
  const bool suffice = pod.checkable || (pod.failed_check && !AreMarksDue(node, cluster));
  if (!suffice || !HasOwnCheck(pod, node, cluster) || !pod.readiness_gates_pass)
    return Serving::kCannotShow;
  const model::CheckResult result = node.evidence().CheckOf(pod).result;
  if (result == model::CheckResult::kPending) return Serving::kUndecided;
  return result == model::CheckResult::kPassing ? Serving::kShown : Serving::kFailing;
}

}  // namespace

bool HasOwnCheck(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster) {
  return cluster.settings.probe_nodes && pod.has_check &&
         !cluster.neighbours.WasShared(pod, *node.object(), node.liveness().last_heard());
}

Serving KeepingOf(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster) {
  const Finding finding = node.machine().finding;
  const bool untried = finding == Finding::kNotYetTried;
  // A kept pod stays until its check reaches its failure threshold while this replica is blind, and
  // also in a short loss if the pod is not interchangeable, as we could not return it afterwards.
  const bool rides_out =
      node.pods().has_kept(pod) && node.machine().may_run &&
      (finding == Finding::kBlind || (node.machine().is_lost() && !pod.interchangeable));
  const bool runs =
      rides_out || ((finding == Finding::kAnswers || untried) && !node.machine().is_lost());
  // The built-in controller marks every pod at its own verdict, so beside it none can be kept.
  if (cluster.settings.companion() || !runs || IsSaidToBeOff(node) ||
      pod.ready != kube::ConditionStatus::kTrue)
    return Serving::kCannotShow;
  const Serving serving = ByItsChecks(pod, node, cluster);
  return untried && serving == Serving::kShown ? Serving::kUndecided : serving;
}

Serving ReturnOf(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster) {
  // A check that passes shows that the pod runs, even if the probe of its machine is distrusted or
  // has never had an answer. Once marks are due, though, such a pod would be marked again at once.
  const Finding finding = node.machine().finding;
  const bool unknown = finding == Finding::kPathAtFault || finding == Finding::kNeverAnswered;
  const bool reachable = node.machine().answers || (unknown && !AreMarksDue(node, cluster));
  return reachable && MayBeReturned(pod, node, cluster) ? ByItsChecks(pod, node, cluster)
                                                        : Serving::kCannotShow;
}

bool HasSuspects(const NodeState& node, const ClusterState& cluster) {
  return node.machine().finding == Finding::kAnswers && !node.machine().is_lost() &&
         KubeletInDoubtFrom(node, cluster) <= cluster.now.instant && !AreMarksDue(node, cluster);
}

bool IsSuspect(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster) {
  return pod.interchangeable && pod.ready == kube::ConditionStatus::kTrue && !pod.terminating &&
         node.pool().haste.withdraw_after != model::kForever && HasSuspects(node, cluster) &&
         HasOwnCheck(pod, node, cluster) && ObstacleToHaste(node, cluster) == Obstacle::kNone;
}

// A primary that has been marked may have a successor by now, so only its kubelet restores it.
bool MayBeReturned(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster) {
  return IsLeftUnready(pod) && (pod.withdrawn || pod.interchangeable) && pod.readiness_gates_pass &&
         !IsSaidToBeOff(node) && (!cluster.settings.companion() || !AreMarksDue(node, cluster));
}

bool MayServe(const NodeState& node, const ClusterState& cluster) {
  using enum model::CheckResult;
  const MachineEvidence& machine = node.machine();
  if (machine.is_lost() || (machine.may_run && !machine.answers)) return machine.may_run;
  // A closed port shows that the kubelet has crashed, which leaves its containers running.
  if (machine.answers && machine.connected_since == kNever) return true;
  return std::ranges::any_of(node.pods().list(), [&](const model::BoundPod& bound) {
    const model::CheckResult result = node.evidence().CheckOf(*bound.pod).result;
    return (result == kPassing || result == kPending) && HasOwnCheck(*bound.pod, node, cluster);
  });
}

bool AreMarksDue(const NodeState& node, const ClusterState& cluster) {
  const bool marks_first = IsOurs(Step::kMarkPodsFirst, cluster.settings) &&
                           ObstacleTo(Step::kMarkUnknown, node, cluster) == Obstacle::kNone &&
                           ObstacleTo(Step::kMarkPodsFirst, node, cluster) == Obstacle::kNone;
  return (node.is_unknown() || marks_first) && MarksDue(node, cluster) <= cluster.now.instant;
}

}  // namespace nlc::controller
