#include "api/answers/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "timeline/format.h"

namespace nlc::api {
namespace {

using nodelifecycle::v1::Transition;
using timeline::Entry;

struct Shown {
  Entry::Type entry;
  Transition::Type type;
  std::string_view words;
};

constexpr auto kShown = std::to_array<Shown>({
    {Entry::NODE_READY, Transition::READY, "Became Ready"},
    {Entry::NODE_NOT_READY, Transition::NOT_READY, "Reported that it is not ready"},
    {Entry::VERDICT, Transition::UNKNOWN, "Marked Unknown"},
    {Entry::TAINTED, Transition::TAINTED, "Tainted"},
    {Entry::FENCED, Transition::TAINTED, "Fenced"},
    {Entry::UNTAINTED, Transition::UNTAINTED, "No longer tainted"},
    {Entry::NODE_REBOOTED, Transition::REBOOTED, "Rebooted"},
    {Entry::MACHINE_REPLACED, Transition::REPLACED, "Replaced by another machine"},
    {Entry::NETWORK_GAP, Transition::NETWORK_GAP, "A gap in the network or the kubelet"},
    {Entry::MACHINE_LOST, Transition::MACHINE_LOST, "Its machine was lost"},
    {Entry::PROBE_IGNORED, Transition::LOSS_REFUTED, "Heard while its machine seemed lost"},
    {Entry::PODS_WITHDRAWN, Transition::TYPE_UNSPECIFIED, "Pods were withdrawn"},
    {Entry::PODS_KEPT, Transition::PODS_KEPT, "Pods were kept"},
});

// Its type is unspecified if a history leaves the entry out.
Transition TransitionOf(const Entry& entry) {
  Transition transition;
  const auto* const shown = std::ranges::find(kShown, entry.type(), &Shown::entry);
  if (shown == kShown.end() || (!entry.taint().empty() && !entry.taint().ends_with(":NoExecute")))
    return transition;
  const bool rehearsed = entry.actor() == Entry::WOULD_HAVE;
  transition.set_type(rehearsed ? Transition::REHEARSED : shown->type);
  *transition.mutable_event_time() = entry.event_time();
  std::string& words = *transition.mutable_description();
  words = std::string(rehearsed ? "Only in the dry run: " : "").append(shown->words);
  if (!entry.taint().empty()) words += " " + entry.taint();
  // An entry that sums up several nodes has only the first one's time and reason.
  if (entry.node_count() > 1) {
    words += fmt::format(" (one of {} nodes, within {} from then)", entry.node_count(),
                         FormatAge(timeline::FromMessage(entry.last_time()) -
                                   timeline::FromMessage(entry.event_time())));
  } else if (!entry.reason().empty()) {
    words += " (" + entry.reason() + ")";
  }
  return transition;
}

Histories HistoriesIn(const model::TimelineSnapshot& timeline) {
  constexpr size_t kMostOfANode = 16;
  Histories histories;
  nodelifecycle::v1::Timeline record;
  if (timeline.bytes == nullptr || !record.ParseFromString(*timeline.bytes)) return histories;
  for (const auto& incident : record.incidents()) {
    for (const Entry& entry : incident.entries()) {
      const Transition transition = TransitionOf(entry);
      if (transition.type() == Transition::TYPE_UNSPECIFIED) continue;
      for (const int index : entry.node_indexes()) {
        std::vector<Transition>& history = histories[incident.nodes(index)];
        if (history.size() == kMostOfANode) history.erase(history.begin());
        history.push_back(transition);
      }
    }
  }
  return histories;
}

}  // namespace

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
