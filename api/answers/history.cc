#include "api/answers/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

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

}  // namespace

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

}  // namespace nlc::api
