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

  const NodeSnapshot* node;
  uint32_t index;
};

// Pods that have finished are not counted.
struct Workload {
  // No pod is ready, and one of them is marked by us or is on a node that is not Ready.
  bool is_down() const;

  Symbol name;  // "namespace/Kind/name"
  int pods = 0;
  int ready = 0;
  int ready_elsewhere = 0;
  std::vector<PodOnNode> affected;
};

inline bool IsServing(const kube::Pod& pod) {
  return pod.ready == kube::ConditionStatus::kTrue && !pod.terminating;
}
inline bool IsFailing(const NodeSnapshot& node) { return node.failing; }

// The workloads with a pod on a node that `affects` picks, the worst first. It is one pass over the
// pods, and none if no node is picked.
std::vector<Workload> WorkloadsOn(std::span<const NodeSnapshotRef> nodes,
                                  absl::FunctionRef<bool(const NodeSnapshot&)> affects);

std::span<const PodStep> StepsOf(PodOnNode pod);
// The pod's own soonest step, or else the step of its node that its eviction waits for.
std::optional<PendingStep> NextStepOf(PodOnNode pod);

}  // namespace nlc::model

#endif  // NLC_MODEL_WORKLOADS_H_
