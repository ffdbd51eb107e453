#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <utility>

#include "base/strings.h"
#include "kube/objects/names.h"
#include "kube/objects/objects.h"
#include "metrics/families.h"
#include "model/stats.h"
#include "model/workloads.h"

namespace nlc::metrics {
namespace {

using model::kObstacleNames;
using model::kStepNames;
using model::NodeSnapshotRef;

// In the order of kube::ConditionStatus.
constexpr std::array<std::string_view, 4> kReadyLabels = {"absent", "true", "false", "unknown"};

void AddPendingSteps(const std::vector<NodeSnapshotRef>& nodes, Families& out) {
  using ByStep = std::array<int, kStepNames.size()>;
  std::array<ByStep, kObstacleNames.size()> nodes_by_obstacle{};
  ByStep waiting_pods{};
  ByStep withheld_pods{};
  for (const NodeSnapshotRef& node : nodes) {
    for (const model::PendingStep& pending : node->steps) {
      const auto step = static_cast<size_t>(pending.step);
      ++nodes_by_obstacle[static_cast<size_t>(pending.obstacle)][step];
      (pending.obstacle == model::Obstacle::kNone ? waiting_pods : withheld_pods)[step] +=
          pending.pods;
    }
  }

  out.Gauge("node_lifecycle_waiting_nodes", "Nodes with a step that only waits for its time.")
      .AddEach(nodes_by_obstacle.front(), "step", kStepNames);
  out.Gauge("node_lifecycle_withheld_nodes", "Nodes with a step that something holds back.");
  for (size_t obstacle = 1; obstacle < kObstacleNames.size(); ++obstacle) {
    for (size_t step = 0; step < kStepNames.size(); ++step) {
      out.Add(nodes_by_obstacle[obstacle][step],
              {{"step", kStepNames[step]}, {"obstacle", kObstacleNames[obstacle]}});
    }
  }

  const auto add_pod_steps = [&](const ByStep& pods) {
    using enum model::Step;
    for (const model::Step step : {kMarkPods, kEvictPods, kRepairPods, kWithdrawPods,
                                   kUndoWithdrawal, kMarkPodsFirst, kRemovePods}) {
      const auto index = static_cast<size_t>(step);
      out.Add(pods[index], {{"step", kStepNames[index]}});
    }
  };
  out.Gauge("node_lifecycle_waiting_pods", "Pods with a step that only waits for its time.");
  add_pod_steps(waiting_pods);
  out.Gauge("node_lifecycle_withheld_pods", "Pods with a step that something holds back.");
  add_pod_steps(withheld_pods);
}

}  // namespace

void AddNodeTotals(const std::vector<NodeSnapshotRef>& nodes, size_t sharing_identity, Instant now,
                   Families& out) {
  std::array<int, kReadyLabels.size()> by_readiness{};
  std::map<std::string_view, int> by_pool = {{"", 0}};
  int fenced = 0;
  int recovering = 0;
  int pod_network_down = 0;
  int paused = 0;
  Instant oldest_pause = now;
  int pods_left_unready = 0;
  for (const NodeSnapshotRef& snapshot : nodes) {
    const kube::Node& node = *snapshot->node;
    ++by_readiness[static_cast<size_t>(node.ready())];
    ++by_pool[snapshot->pool->name];
    const kube::Taint* fence = node.FindTaint(kube::kOutOfServiceTaint, kube::kNoExecute);
    if (fence != nullptr && *fence->value == kube::kFenceValue) ++fenced;
    if (node.FindTaint(kube::kRecoveringTaint, kube::kNoSchedule) != nullptr) ++recovering;
    if (node.StatusOf(kube::kPodNetworkDown) == kube::ConditionStatus::kTrue) ++pod_network_down;
    if (const auto& pause = snapshot->pause) {
      ++paused;
      oldest_pause = std::min(oldest_pause, pause->since);
    }
    pods_left_unready += snapshot->pods_left_unready;
  }

  out.Gauge("node_lifecycle_nodes", "Nodes, by the status of their Ready condition.")
      .AddEach(by_readiness, "ready", kReadyLabels);
  out.Gauge("node_lifecycle_pool_nodes", "Nodes, by their pool in the policy.");
  for (const auto& [pool, count] : by_pool) out.Add(count, {{"pool", pool}});
  out.Gauge("node_lifecycle_fenced_nodes", "Nodes with our out-of-service taint.").Add(fenced);
  out.Gauge("node_lifecycle_switched_off_nodes", "Nodes whose machines we have switched off.")
      .Add(std::ranges::count_if(nodes, &model::NodeSnapshot::switched_off));
  out.Gauge("node_lifecycle_fence_agent_faults", "Nodes whose fence agent failed its last check.")
      .Add(std::ranges::count_if(nodes,
                                 [](const auto& node) { return !node->agent_fault.empty(); }));
  out.Gauge("node_lifecycle_recovering_nodes", "Nodes in their recovery delay.").Add(recovering);
  out.Gauge("node_lifecycle_pod_network_down_nodes", "Nodes with the PodNetworkDown condition.")
      .Add(pod_network_down);
  out.Gauge("node_lifecycle_paused_nodes", "Nodes with a pause of their own.").Add(paused);
  out.Gauge("node_lifecycle_oldest_node_pause_age_seconds", "The age of the oldest such pause.")
      .Add(SecondsBetween(oldest_pause, now));
  out.Gauge("node_lifecycle_shared_identity_nodes", "Nodes that share a machine identity.")
      .Add(sharing_identity);
  out.Gauge("node_lifecycle_pods_left_unready", "Pods that keep our mark on a recovered node.")
      .Add(pods_left_unready);
  AddPendingSteps(nodes, out);
}

void AddWorkloads(const std::vector<NodeSnapshotRef>& nodes, const model::Hurts& hurts, Instant now,
                  Families& out) {
  constexpr size_t kMostNamed = 20;
  out.Gauge("node_lifecycle_hurt_workloads", "Workloads that have not got over a node's failure.")
      .Add(model::WorkloadsOn(nodes, model::IsFailing, hurts).size());
  std::vector<std::pair<Instant, std::string_view>> down;
  for (const auto& [workload, hurt] : hurts) {
    if (hurt.fare == model::Fare::kDown && kube::KindOfWorkload(workload) != "Pod")
      down.emplace_back(hurt.since, workload);
  }
  out.Gauge("node_lifecycle_down_workloads", "Workloads of which no pod serves, because of a node.")
      .Add(down.size());
  std::ranges::sort(down);
  down.resize(std::min(down.size(), kMostNamed));
  out.Gauge("node_lifecycle_workload_down_seconds", "For how long, for the first 20 of them.");
  for (const auto& [since, workload] : down)
    out.Add(SecondsBetween(since, now), {{"workload", Printable(workload)}});
}

}  // namespace nlc::metrics
