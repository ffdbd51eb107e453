// Which pods are removed without the kubelet, which would normally confirm their end.

#include <algorithm>
#include <string>
#include <string_view>

#include "controller/plan/pods.h"
#include "controller/rules/deadlines.h"
#include "controller/rules/edit.h"
#include "controller/rules/steps.h"

namespace nlc::controller {
namespace {

// The machine is off, so the pod stays only for as long as it tolerates the fence's taint.
Instant FencedPodDue(const model::BoundPod& bound, const NodeState& node,
                     const ClusterState& cluster) {
  const auto& clocks = node.taints().clocks();
  const auto fence = std::ranges::find_if(clocks, IsOurFence, &model::Countdown::taint);
  // A heartbeat voids the proof, and the kubelet then ends its own pods.
  if (!node.evidence().power.is_urgent || fence == clocks.end() || !node.evidence().is_off())
    return kNever;
  // The machine may have come back while no replica ran, so a proof that we did not see appear
  // gives it a grace period to be heard. A new proof under an old fence waits for a missed
  // heartbeat.
  const PowerEvidence& power = node.evidence().power;
  return std::max(model::ToleratedUntil(bound, *fence),
                  power.was_found ? OrdinaryVerdictDue(node, cluster) : UrgentDue(node, cluster));
}

// A stuck pod may still be running, so it is removed only if it is safe to run twice.
Instant StuckPodDue(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster) {
  if (!node.pool().remove_stuck_pods || !pod.safe_to_run_twice) return kNever;
  return std::max(cluster.api.For(node.grace()).past.PutOff(cluster.now.InstantOf(pod.grace_ends)),
                  OrdinaryVerdictDue(node, cluster));
}

// Six minutes after a pod has gone from an unhealthy node, its volumes are detached by force.
Obstacle ObstacleToStuckPod(const kube::Pod& pod, const NodeState& node) {
  if (pod.has_persistent_volume) return Obstacle::kPersistentVolume;
  return node.machine().may_run ? Obstacle::kMachineAnswers : Obstacle::kNone;
}

// A Job waits for a terminal phase, and its finalizer keeps the pod until then.
void Remove(const PodPlanner& pods, const kube::PodRef& pod, Instant due, std::string_view reason) {
  pods.PlanWrite(pod->finished ? Request(RemovePod{pod}) : FailPod{pod}, Step::kRemovePods,
                 {Task::Kind::kRemoval, pod}, due, reason);
}

}  // namespace

// The pod garbage collector would remove the same pods, 40 to 80 s after the deletion.
void PlanOrphans(Planner& planner) {
  const NodeState& node = planner.node;
  if (ObstacleToHaste(node, planner.cluster) != Obstacle::kNone) return;
  planner.Want({Task::Kind::kReadNode});
  uint32_t index = 0;
  for (const auto& [pod, bound_at] : node.pods().list()) {
    const PodPlanner pods{planner, index++};
    if (bound_at <= node.changed_at() && !(pod->finished && pod->removed))
      Remove(pods, pod, node.orphaned_at(), "its Node was deleted while its machine was lost");
  }
}

void PlanRemoval(const PodPlanner& pods, const model::BoundPod& bound) {
  const kube::PodRef& pod = bound.pod;
  if (!IsEnding(*pod) || !pods.node.is_unknown()) return;
  const Instant fenced = FencedPodDue(bound, pods.node, pods.cluster);
  const Instant stuck = StuckPodDue(*pod, pods.node, pods.cluster);
  const Obstacle spared = ObstacleToStuckPod(*pod, pods.node);
  const Instant due = std::min(fenced, spared == Obstacle::kNone ? stuck : kNever);
  if (due == kNever && stuck != kNever) pods.Note(Step::kRemovePods, kNever, spared);
  if (due == kNever) return;
  Remove(pods, pod, due,
         due == fenced ? "its node is fenced" : "its node is silent, and it is safe to run twice");
}

}  // namespace nlc::controller
