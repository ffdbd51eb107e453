#include "metrics/node_metrics.h"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/strings.h"
#include "kube/objects/names.h"
#include "kube/objects/objects.h"
#include "leases/heartbeats.h"
#include "metrics/gauge_writer.h"
#include "model/stats.h"
#include "model/workloads.h"

namespace nlc::metrics {
namespace {

using model::kObstacleNames;
using model::kStepNames;
using model::NodeSnapshot;
using model::NodeSnapshotRef;

// In the order of kube::ConditionStatus.
constexpr std::array<std::string_view, 4> kReadyLabels = {"absent", "true", "false", "unknown"};

std::vector<bool> FindSharedIdentities(const std::vector<NodeSnapshotRef>& nodes) {
  std::vector<bool> shared(nodes.size());
  for (const auto field : {&kube::SystemInfo::machine_id, &kube::SystemInfo::system_uuid}) {
    absl::flat_hash_map<std::string_view, size_t> first_owners(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) {
      const std::string_view id = nodes[i]->node->system.*field;
      if (id.empty()) continue;
      const size_t first = first_owners.try_emplace(id, i).first->second;
      if (first != i) shared[i] = shared[first] = true;
    }
  }
  return shared;
}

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

struct NodeRow {
  const NodeSnapshot& snapshot;
  std::string_view name;
  bool shares_identity;
  Instant now;
};

void AddNodeInfo(const NodeRow& row, GaugeWriter& out) {
  const kube::Node& node = *row.snapshot.node;
  const auto quantity = [](const Interned<kube::StringMap>& resources, std::string_view name) {
    return kube::Find(*resources, name).value_or("");
  };
  out.Add(1, {{"node", row.name},
              {"pool", row.snapshot.pool->name},
              {"machine_id", node.system.machine_id},
              {"system_uuid", node.system.system_uuid},
              {"boot_id", node.system.boot_id},
              {"kernel_version", node.system.kernel_version},
              {"os_image", node.system.os_image},
              {"container_runtime_version", node.system.container_runtime_version},
              {"kubelet_version", node.system.kubelet_version},
              {"os", node.system.operating_system},
              {"arch", node.system.architecture},
              {"capacity_cpu", quantity(node.capacity, "cpu")},
              {"capacity_memory", quantity(node.capacity, "memory")},
              {"allocatable_cpu", quantity(node.allocatable, "cpu")},
              {"allocatable_memory", quantity(node.allocatable, "memory")}});
}

struct PerNodeFamily {
  std::string_view name;
  std::string_view help;
  void (*add)(const NodeRow&, GaugeWriter&);
};

constexpr auto kPerNodeFamilies = std::to_array<PerNodeFamily>({
    {"node_lifecycle_node_ready", "Whether the node's Ready condition is True.",
     [](const NodeRow& row, GaugeWriter& out) {
       const bool ready = row.snapshot.node->ready() == kube::ConditionStatus::kTrue;
       out.Add(ready ? 1 : 0, {{"node", row.name}});
     }},
    {"node_lifecycle_node_heartbeat_age_seconds", "Time since the node was last heard.",
     [](const NodeRow& row, GaugeWriter& out) {
       const auto source = static_cast<size_t>(row.snapshot.heartbeat_source);
       out.Add(SecondsBetween(row.snapshot.last_heard, row.now),
               {{"node", row.name}, {"source", leases::kSourceNames[source]}});
     }},
    {"node_lifecycle_node_info", "The node's pool, and what its kubelet reports.", AddNodeInfo},
    {"node_lifecycle_node_shares_identity",
     "Present if another node has the same machine identity.",
     [](const NodeRow& row, GaugeWriter& out) {
       if (row.shares_identity) out.Add(1, {{"node", row.name}});
     }},
    {"node_lifecycle_node_pause_age_seconds", "Time since this replica saw the node's pause begin.",
     [](const NodeRow& row, GaugeWriter& out) {
       if (const auto& pause = row.snapshot.pause) {
         out.Add(SecondsBetween(pause->since, row.now), {{"node", row.name}});
       }
     }},
    {"node_lifecycle_node_pods_left_unready", "The node's pods left unready, if it has any.",
     [](const NodeRow& row, GaugeWriter& out) {
       if (const int pods = row.snapshot.pods_left_unready) out.Add(pods, {{"node", row.name}});
     }},
});

}  // namespace

NodeMetrics::NodeMetrics(std::vector<NodeSnapshotRef> nodes, Instant now)
    : nodes_(std::move(nodes)), shares_identity_(FindSharedIdentities(nodes_)), now_(now) {}

void NodeMetrics::AddTotals(Families& out) const {
  std::array<int, kReadyLabels.size()> by_readiness{};
  std::map<std::string_view, int> by_pool = {{"", 0}};
  int fenced = 0;
  int recovering = 0;
  int pod_network_down = 0;
  int paused = 0;
  Instant oldest_pause = now_;
  int pods_left_unready = 0;
  for (const NodeSnapshotRef& snapshot : nodes_) {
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
  out.Gauge("node_lifecycle_recovering_nodes", "Nodes in their recovery delay.").Add(recovering);
  out.Gauge("node_lifecycle_pod_network_down_nodes", "Nodes with the PodNetworkDown condition.")
      .Add(pod_network_down);
  out.Gauge("node_lifecycle_paused_nodes", "Nodes with a pause of their own.").Add(paused);
  out.Gauge("node_lifecycle_oldest_node_pause_age_seconds", "The age of the oldest such pause.")
      .Add(SecondsBetween(oldest_pause, now_));
  out.Gauge("node_lifecycle_shared_identity_nodes", "Nodes that share a machine identity.")
      .Add(std::count(shares_identity_.begin(), shares_identity_.end(), true));
  out.Gauge("node_lifecycle_pods_left_unready", "Pods that keep our mark on a recovered node.")
      .Add(pods_left_unready);
  AddPendingSteps(nodes_, out);
}

void NodeMetrics::AddWorkloads(const model::Hurts& hurts, Families& out) const {
  constexpr size_t kMostNamed = 20;
  out.Gauge("node_lifecycle_hurt_workloads", "Workloads that have not got over a node's failure.")
      .Add(model::WorkloadsOn(nodes_, model::IsFailing, hurts).size());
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
    out.Add(SecondsBetween(since, now_), {{"workload", Printable(workload)}});
}

size_t NodeMetrics::FamilyCount() { return kPerNodeFamilies.size(); }

void NodeMetrics::WriteFamily(size_t family, size_t begin, size_t end, std::string& text) const {
  const auto& [name, help, add] = kPerNodeFamilies[family];
  GaugeWriter out(name, text);
  if (begin == 0) out.WriteHeading(help);
  for (size_t i = begin; i < end; ++i) {
    add({*nodes_[i], nodes_[i]->node->name, shares_identity_[i], now_}, out);
  }
}

}  // namespace nlc::metrics
