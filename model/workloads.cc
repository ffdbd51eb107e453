#include "model/workloads.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace nlc::model {
namespace {

void Count(const kube::Pod& pod, bool affected, Workload& workload) {
  ++workload.pods;
  workload.ready += IsServing(pod) ? 1 : 0;
  workload.ready_elsewhere += IsServing(pod) && !affected ? 1 : 0;
}

auto Gravity(const Workload& workload) {
  return std::tuple(static_cast<double>(workload.ready_elsewhere) / workload.pods, workload.ready,
                    std::string_view(workload.name));
}

}  // namespace

bool Workload::is_down() const {
  return ready == 0 && std::ranges::any_of(affected, [](PodOnNode at) {
           const kube::Pod& pod = at.pod();
           // A static pod is part of its node, and a pod without an owner is gone once it is
           // deleted.
           if (pod.is_static || (pod.terminating && pod.workload.empty())) return false;
           return pod.marked_by_us || at.node->node->ready() != kube::ConditionStatus::kTrue;
         });
}

std::vector<Workload> WorkloadsOn(std::span<const NodeSnapshotRef> nodes,
                                  absl::FunctionRef<bool(const NodeSnapshot&)> affects) {
  absl::flat_hash_map<Symbol, Workload> by_name;
  std::vector<const NodeSnapshot*> others;
  for (const NodeSnapshotRef& node : nodes) {
    if (!affects(*node)) {
      others.push_back(node.get());
      continue;
    }
    for (PodOnNode at{node.get(), 0}; at.index < node->pods->size(); ++at.index) {
      if (at.pod().finished) continue;
      Workload& workload = by_name[kube::WorkloadOf(at.pod())];
      workload.affected.push_back(at);
      Count(at.pod(), /*affected=*/true, workload);
    }
  }
  if (by_name.empty()) return {};

  for (const NodeSnapshot* node : others) {
    for (const auto& [pod, bound_at] : *node->pods) {
      const auto found = by_name.find(pod->workload);
      if (found != by_name.end() && !pod->finished) Count(*pod, /*affected=*/false, found->second);
    }
  }
  std::vector<Workload> workloads;
  workloads.reserve(by_name.size());
  for (auto& [name, workload] : by_name) workloads.emplace_back(std::move(workload)).name = name;
  std::ranges::sort(workloads, {}, Gravity);
  return workloads;
}

std::span<const PodStep> StepsOf(PodOnNode pod) {
  return std::ranges::equal_range(pod.node->pod_steps, pod.index, {}, &PodStep::pod);
}

std::optional<PendingStep> NextStepOf(PodOnNode pod) {
  if (const std::span<const PodStep> own = StepsOf(pod); !own.empty()) {
    const PodStep& first = *std::ranges::min_element(own, {}, &PodStep::due);
    return PendingStep{first.step, first.due, first.obstacle, /*pods=*/1};
  }
  for (const PendingStep& step : pod.node->steps) {
    const bool leads_to_eviction = step.step == Step::kMarkUnknown || step.step == Step::kTaint;
    if (step.step == Step::kFence || (leads_to_eviction && !pod.pod().terminating)) return step;
  }
  return std::nullopt;
}

}  // namespace nlc::model
