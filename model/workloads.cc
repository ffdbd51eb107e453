#include "model/workloads.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace nlc::model {
namespace {

void Count(PodOnNode at, bool affected, Workload& workload) {
  const AilingPod* ailment = at.ailment();
  const bool ready = IsReady(at.pod()) && (ailment == nullptr || ailment->dead_since == kNever);
  ++workload.pods;
  workload.ready += ready ? 1 : 0;
  workload.ready_elsewhere += ready && !affected ? 1 : 0;
  if (affected) workload.affected.push_back(at);
}

auto Gravity(const Workload& workload) {
  return std::tuple(-static_cast<int>(workload.hurt.fare),
                    workload.ready_elsewhere / std::max<double>(workload.pods, 1), workload.ready,
                    std::string_view(workload.name));
}

}  // namespace

const AilingPod* PodOnNode::ailment() const {
  const auto found = std::ranges::lower_bound(node->ailing_pods, index, {}, &AilingPod::pod);
  return found != node->ailing_pods.end() && found->pod == index ? &*found : nullptr;
}

bool IsDrained(const kube::Node& node, const PodList& pods) {
  return (node.unschedulable || node.IsBeingRetired()) &&
         std::ranges::all_of(pods, [](const BoundPod& bound) {
           return bound.pod->of_daemon_set || bound.pod->is_static || bound.pod->finished;
         });
}

std::vector<Workload> WorkloadsOn(std::span<const NodeSnapshotRef> nodes,
                                  absl::FunctionRef<bool(const NodeSnapshot&)> affects,
                                  const Hurts& hurts) {
  absl::flat_hash_map<Symbol, Workload> by_name;
  for (const auto& [name, hurt] : hurts) by_name[name] = {.hurt = hurt, .pods = hurt.unbound_pods};
  std::vector<const NodeSnapshot*> others;
  for (const NodeSnapshotRef& node : nodes) {
    if (!affects(*node)) {
      others.push_back(node.get());
      continue;
    }
    for (PodOnNode at{node.get(), 0}; at.index < node->pods->size(); ++at.index) {
      if (Counts(at.pod())) Count(at, /*affected=*/true, by_name[kube::WorkloadOf(at.pod())]);
    }
  }
  if (by_name.empty()) return {};

  for (const NodeSnapshot* node : others) {
    for (PodOnNode at{node, 0}; at.index < node->pods->size(); ++at.index) {
      const auto found = by_name.find(at.pod().workload);
      if (found != by_name.end() && Counts(at.pod())) Count(at, /*affected=*/false, found->second);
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
  if (pod.pod().terminating && BlocksItsReplacement(pod.pod()))
    return PendingStep{Step::kFence, kNever, Obstacle::kNoProof};
  return std::nullopt;
}

}  // namespace nlc::model
