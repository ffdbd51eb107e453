#include "metrics/scrape.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_replace.h"
#include "base/strings.h"
#include "leases/heartbeats.h"
#include "metrics/families.h"

namespace nlc::metrics {
namespace {

std::vector<bool> FindSharedIdentities(const std::vector<model::NodeSnapshotRef>& nodes) {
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

// The value may hold anything, as a node may write anything into its own status. It is made
// printable, and cut to the length of the longest node name.
void AppendLabelValue(std::string_view value, std::string& text) {
  constexpr size_t kLongest = 253;
  value = value.substr(0, kLongest);
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::all_of(value.begin(), value.end(), plain)) {
    text += value;
  } else {
    text += absl::StrReplaceAll(Printable(value), {{"\\", "\\\\"}, {"\"", "\\\""}});
  }
}

// Writes the series of one gauge straight into Prometheus' text format. It is for the per-node
// families, over which prometheus-cpp's serializer takes 200 ms at 5,000 nodes.
struct GaugeWriter {
  void Add(double value, Labels labels) const {
    text += name;
    char separator = '{';
    for (const auto& [label, label_value] : labels) {
      text += std::exchange(separator, ',');
      text += label;
      text += '=';
      text += '"';
      AppendLabelValue(label_value, text);
      text += '"';
    }
    text += fmt::format("}} {}\n", value);
  }

  std::string_view name;
  std::string& text;
};

struct NodeRow {
  const model::NodeSnapshot& snapshot;
  std::string_view name;
  bool shares_identity;
  Instant now;
};

void AddNodeInfo(const NodeRow& row, const GaugeWriter& out) {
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
  void (*add)(const NodeRow&, const GaugeWriter&);
};

constexpr auto kPerNodeFamilies = std::to_array<PerNodeFamily>({
    {"node_lifecycle_node_ready", "Whether the node's Ready condition is True.",
     [](const NodeRow& row, const GaugeWriter& out) {
       const bool ready = row.snapshot.node->ready() == kube::ConditionStatus::kTrue;
       out.Add(ready ? 1 : 0, {{"node", row.name}});
     }},
    {"node_lifecycle_node_heartbeat_age_seconds", "Time since the node was last heard.",
     [](const NodeRow& row, const GaugeWriter& out) {
       const auto source = static_cast<size_t>(row.snapshot.heartbeat_source);
       out.Add(SecondsBetween(row.snapshot.last_heard, row.now),
               {{"node", row.name}, {"source", leases::kSourceNames[source]}});
     }},
    {"node_lifecycle_node_info", "The node's pool, and what its kubelet reports.", AddNodeInfo},
    {"node_lifecycle_node_shares_identity",
     "Present if another node has the same machine identity.",
     [](const NodeRow& row, const GaugeWriter& out) {
       if (row.shares_identity) out.Add(1, {{"node", row.name}});
     }},
    {"node_lifecycle_node_pause_age_seconds", "Time since this replica saw the node's pause begin.",
     [](const NodeRow& row, const GaugeWriter& out) {
       if (const auto& pause = row.snapshot.pause) {
         out.Add(SecondsBetween(pause->since, row.now), {{"node", row.name}});
       }
     }},
    {"node_lifecycle_node_pods_left_unready", "The node's pods left unready, if it has any.",
     [](const NodeRow& row, const GaugeWriter& out) {
       if (const int pods = row.snapshot.pods_left_unready) out.Add(pods, {{"node", row.name}});
     }},
});

}  // namespace

Scrape::Scrape(model::SnapshotBoard::View view, Instant now, bool per_node)
    : nodes_(std::move(view.nodes)),
      shares_identity_(FindSharedIdentities(nodes_)),
      now_(now),
      family_(per_node ? 0 : kPerNodeFamilies.size()) {
  Families families;
  AddProcessMetrics(families);
  AddClusterMetrics(*view.cluster, now, families);
  AddNodeTotals(nodes_, std::count(shares_identity_.begin(), shares_identity_.end(), true), now,
                families);
  AddWorkloads(nodes_, *view.cluster->timeline.hurts, now, families);
  piece_ = families.Text();
}

size_t Scrape::Read(std::span<char> buffer) {
  size_t count = 0;
  while (count < buffer.size() && (offset_ < piece_.size() || NextPiece())) {
    const size_t copied = piece_.copy(&buffer[count], buffer.size() - count, offset_);
    count += copied;
    offset_ += copied;
  }
  return count;
}

bool Scrape::NextPiece() {
  constexpr size_t kNodesPerPiece = 100;
  if (family_ == kPerNodeFamilies.size()) return false;
  const size_t end = std::min(node_ + kNodesPerPiece, nodes_.size());
  piece_.clear();
  offset_ = 0;
  const auto& [name, help, add] = kPerNodeFamilies[family_];
  if (node_ == 0) piece_ += fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name, help);
  for (; node_ < end; ++node_)
    add({*nodes_[node_], nodes_[node_]->node->name, shares_identity_[node_], now_}, {name, piece_});
  if (end == nodes_.size()) {
    ++family_;
    node_ = 0;
  }
  return true;
}

}  // namespace nlc::metrics
