// Nodes and pods, seen from the side of the workloads that own the pods.

#ifndef NLC_MODEL_WORKLOADS_H_
#define NLC_MODEL_WORKLOADS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "model/snapshot.h"

namespace nlc::model {

// It points into a snapshot.
struct PodOnNode {
  const kube::Pod& pod() const { return *(*node->pods)[index].pod; }
  // Null unless the pod is among its node's ailing pods.
  const AilingPod* ailment() const;

  const NodeSnapshot* node;
  uint32_t index;
};

struct Workload {
  Symbol name;  // "namespace/Kind/name"
  Hurt hurt;
  int pods = 0;   // those that count
  int ready = 0;  // and not known to be dead, like the next
  int ready_elsewhere = 0;
  std::vector<PodOnNode> affected;
};

inline bool IsReady(const kube::Pod& pod) {
  return pod.ready == kube::ConditionStatus::kTrue && !pod.terminating;
}
// A StatefulSet makes no new pod until the old one has gone, which takes its kubelet or a fence.
inline bool BlocksItsReplacement(const kube::Pod& pod) {
  return kube::KindOfWorkload(pod.workload) == "StatefulSet";
}
// Whether its workload still has the pod: the pod has not ended, and cannot have been replaced.
inline bool Counts(const kube::Pod& pod) {
  return !pod.finished && (!pod.terminating || BlocksItsReplacement(pod));
}
// Whether the node has been readied for planned work: it is cordoned or being retired, and has only
// the pods that belong to a node.
bool IsDrained(const kube::Node& node, const PodList& pods);
inline bool IsFailing(const NodeSnapshot& node) { return node.failing && !node.drained; }

// The workloads with a pod on a node that `affects` picks, and those in `hurts`, the worst first.
// It is one pass over the pods, and none if there is no such workload.
std::vector<Workload> WorkloadsOn(std::span<const NodeSnapshotRef> nodes,
                                  absl::FunctionRef<bool(const NodeSnapshot&)> affects,
                                  const Hurts& hurts);

std::span<const PodStep> StepsOf(PodOnNode pod);
// The pod's own soonest step, or else the step of its node that its eviction waits for.
std::optional<PendingStep> NextStepOf(PodOnNode pod);

}  // namespace nlc::model

#endif  // NLC_MODEL_WORKLOADS_H_
