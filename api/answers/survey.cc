#include "api/answers/survey.h"

#include <algorithm>
#include <map>
#include <utility>

#include "timeline/format.h"

namespace nlc::api {

using model::NodeSnapshot;
using model::NodeSnapshotRef;
using model::ZoneSnapshot;

Survey::Survey(model::SnapshotBoard::View view) : view_(std::move(view)) {
  by_machine_id_.reserve(nodes().size());
  by_system_uuid_.reserve(nodes().size());
  std::multimap<Instant, const NodeSnapshot*> waiting;  // ties stay in the order of their names
  for (const NodeSnapshotRef& snapshot : nodes()) {
    const kube::Node& node = *snapshot->node;
    const kube::SystemInfo& system = node.system;
    if (!system.machine_id.empty()) by_machine_id_[system.machine_id].emplace_back(node.name);
    if (!system.system_uuid.empty()) by_system_uuid_[system.system_uuid].emplace_back(node.name);
    // A node with a pause of its own takes no turn, so nobody waits behind it.
    if (snapshot->waiting_since != kNever && !snapshot->pause)
      waiting.emplace(snapshot->waiting_since, snapshot.get());
  }

  for (const auto& [since, node] : waiting) queue_positions_[node] = ++queue_lengths_[node->zone];
}

const NodeSnapshot* Survey::Find(std::string_view name) const {
  const auto it = std::partition_point(nodes().begin(), nodes().end(),
                                       [&](const auto& node) { return node->node->name < name; });
  return it != nodes().end() && (*it)->node->name == name ? it->get() : nullptr;
}

std::span<const nodelifecycle::v1::Transition> Survey::HistoryOf(const NodeSnapshot& node) const {
  Histories& histories = timeline_->histories;
  std::call_once(timeline_->read, [&] { histories = HistoriesIn(cluster().timeline); });
  const auto history = histories.find(node.node->name);
  if (history == histories.end()) return {};
  // What came before the Node was made belongs to a namesake.
  const auto first = std::ranges::find_if(history->second, [&](const auto& transition) {
    return timeline::FromMessage(transition.event_time()) >= node.node->created;
  });
  return {first, history->second.end()};
}

const ZoneSnapshot& Survey::ZoneOf(const NodeSnapshot& node) const {
  for (const ZoneSnapshot& zone : cluster().zones) {
    if (zone.key == node.zone) return zone;
  }
  static const auto* const kNone = new ZoneSnapshot;
  return *kNone;
}

int Survey::QueuePosition(const NodeSnapshot& node) const {
  const auto it = queue_positions_.find(&node);
  return it != queue_positions_.end() ? it->second : 0;
}

int Survey::QueueLength(const NodeSnapshot& node) const {
  const auto it = queue_lengths_.find(node.zone);
  return it != queue_lengths_.end() ? it->second : 0;
}

std::vector<std::string_view> Survey::Clones(const NodeSnapshot& node, size_t most) const {
  std::vector<std::string_view> clones;
  const auto collect = [&](const NamesById& index, const Symbol& id) {
    const auto it = index.find(id);
    if (it == index.end()) return;
    for (const std::string_view name : it->second) {
      if (clones.size() == most) return;
      const bool known = std::find(clones.begin(), clones.end(), name) != clones.end();
      if (!known && name != node.node->name) clones.push_back(name);
    }
  };
  collect(by_machine_id_, node.node->system.machine_id);
  collect(by_system_uuid_, node.node->system.system_uuid);
  return clones;
}

}  // namespace nlc::api
