#include "cmd/nlctl/incident_words.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>
#include <set>
#include <utility>

namespace nlc::nlctl {
namespace {

using Entry = v1::TimelineEntry;

// In the order of Entry::Type. Those of pods follow a number of them.
constexpr std::array<std::string_view, Entry::Type_ARRAYSIZE> kHeadlines = {
    "Something happened",
    "Machine lost",
    "Marked Unknown",
    "Reported not Ready",
    "Ready again",
    "Node deleted",
    "Tainted",
    "Untainted",
    "Fenced",
    "Shielded",
    "No longer shielded",
    "Evacuation requested",
    "marked unready early",
    "marked unready",
    "kept ready",
    "ready again",
    "evicted",
    "removed",
    "Hold began",
    "Hold ended",
    "Paused",
    "Resumed",
    "API outage began",
    "API outage ended",
    "New leader",
    "Rebooted",
    "Machine replaced",
    "Gap in the network or the kubelet",
    "Probe ignored",
    "Fell silent",
    "Back",
    "Pod network down",
    "Switched off"};
static_assert(!kHeadlines.back().empty());

// What an incident's story tells of: each follows "was", or "were".
constexpr auto kMilestones = std::to_array<std::pair<Entry::Type, std::string_view>>({
    {Entry::MACHINE_LOST, "lost"},
    {Entry::NODE_SILENT, "found silent"},
    {Entry::VERDICT, "marked Unknown"},
    {Entry::NODE_NOT_READY, "reported not Ready"},
    {Entry::POD_NETWORK_DOWN, "found without a pod network"},
    {Entry::HOLD_STARTED, "left alone by the hold"},
    {Entry::EVACUATION, "evacuated"},
    {Entry::SWITCHED_OFF, "switched off"},
    {Entry::FENCED, "fenced"},
    {Entry::NODE_REBOOTED, "rebooted"},
    {Entry::MACHINE_REPLACED, "replaced"},
    {Entry::NODE_DELETED, "deleted"},
});

// "It is still down.", or nothing if all of its nodes were deleted.
std::string EndingOf(const v1::Incident& incident) {
  std::set<std::string> down;
  int ended = 0;
  const Entry* last_return = nullptr;
  for (const Entry& entry : incident.entries()) {
    if (BeginsFailure(entry)) down.insert(entry.nodes().begin(), entry.nodes().end());
    if (!EndsFailure(entry)) continue;
    for (const std::string& node : entry.nodes()) down.erase(node);
    if (entry.type() != Entry::NODE_DELETED) last_return = &entry;
    if (entry.type() != Entry::NODE_READY) ended += entry.node_count();
  }
  const bool one = incident.node_count() == 1;
  // An entry names ten nodes at most.
  const int still_down =
      incident.node_count() <= 10 ? static_cast<int>(down.size()) : incident.node_count() - ended;
  if (!incident.has_end_time() && still_down > 0) {
    if (one) return "It is still down.";
    return fmt::format("{} {} still down.", still_down, still_down == 1 ? "is" : "are");
  }
  if (last_return == nullptr) return "";
  return fmt::format("{} was back at {}.", one ? "It" : "The last",
                     TimeIn(incident, last_return->last_time()));
}

}  // namespace

std::string DateAndTime(const Timestamp& time) {
  std::string text = FormatTime(WallTime(std::chrono::seconds(time.seconds())));
  std::ranges::replace(text, 'T', ' ');
  text.pop_back();
  return text;
}

std::string TimeIn(const v1::Incident& incident, const Timestamp& time) {
  const std::string text = DateAndTime(time);
  const std::string date = text.substr(0, text.find(' ') + 1);
  return DateAndTime(incident.start_time()).starts_with(date) ? text.substr(date.size()) : text;
}

std::string SubjectOf(const v1::Incident& incident) {
  return incident.node_count() == 0 ? "The cluster" : Some(incident.nodes(), incident.node_count());
}

std::string PeriodOf(const v1::Incident& incident) {
  const std::string start = DateAndTime(incident.start_time()) + " UTC";
  if (!incident.has_end_time()) return start + ", still open";
  const Duration length = Between(incident.start_time(), incident.end_time());
  return length < 1s ? start : fmt::format("{}, for {}", start, FormatAge(length));
}

std::string StoryOf(const v1::Incident& incident) {
  Lines clauses;
  std::set<Entry::Type> told;
  for (const Entry& entry : incident.entries()) {
    const auto* const milestone =
        std::ranges::find(kMilestones, entry.type(), &decltype(kMilestones)::value_type::first);
    // How the failure was first noticed is enough.
    if (milestone == kMilestones.end() || (BeginsFailure(entry) && !clauses.empty()) ||
        !told.insert(entry.type()).second)
      continue;
    const int count = std::accumulate(
        incident.entries().begin(), incident.entries().end(), 0, [&](int sum, const Entry& each) {
          return sum + (each.type() == entry.type() ? each.node_count() : 0);
        });
    const bool some = !clauses.empty() && count > 0 && count < incident.node_count();
    clauses.push_back(fmt::format("{}{} at {}", some ? fmt::format("{} of them ", count) : "",
                                  milestone->second, TimeIn(incident, entry.event_time())));
  }
  if (clauses.empty())
    clauses.push_back("in trouble at " + TimeIn(incident, incident.start_time()));
  const std::string last = std::exchange(clauses.back(), "");
  const std::string story =
      fmt::format("{} {} {}.", SubjectOf(incident), incident.node_count() > 1 ? "were" : "was",
                  Join({Join(clauses, ", "), last}, " and "));
  return Join({story, EndingOf(incident)}, " ");
}

bool BeginsFailure(const Entry& entry) {
  constexpr std::array kTypes = {Entry::MACHINE_LOST, Entry::NODE_SILENT, Entry::VERDICT,
                                 Entry::NODE_NOT_READY, Entry::POD_NETWORK_DOWN};
  return std::ranges::count(kTypes, entry.type()) > 0;
}

bool EndsFailure(const Entry& entry) {
  return entry.type() == Entry::NODE_BACK || entry.type() == Entry::NODE_READY ||
         entry.type() == Entry::NODE_DELETED;
}

std::string Headline(const Entry& entry) {
  const std::string what(kHeadlines.at(Entry::Type_IsValid(entry.type()) ? entry.type() : 0));
  return entry.pod_count() > 0 ? Count(entry.pod_count(), "pod") + " " + what : what;
}

std::string Details(const Entry& entry) {
  Lines workloads;
  int unnamed = entry.pod_count();
  for (const Entry::Pods& pods : entry.workloads()) {
    workloads.push_back(pods.pod_count() == 1 || entry.workloads_size() == 1
                            ? pods.workload()
                            : fmt::format("{} ({})", pods.workload(), pods.pod_count()));
    unnamed -= pods.pod_count();
  }
  if (unnamed > 0) workloads.push_back(Count(unnamed, "other pod"));
  const Duration run = Between(entry.event_time(), entry.last_time());
  return Join({Join(workloads, ", "), entry.taint(), entry.reason(),
               run >= 2s ? fmt::format("the last {} later", FormatAge(run)) : ""},
              "; ");
}

std::string_view ActorOf(const Entry& entry) {
  if (entry.actor() == Entry::CONTROLLER) return "us";
  if (entry.actor() == Entry::BUILT_IN) return "built-in";
  return entry.actor() == Entry::WOULD_HAVE ? "we would have" : "";
}

std::string_view WordsFor(v1::Period::State state) {
  constexpr std::array<std::string_view, v1::Period::State_ARRAYSIZE> kWords = {
      "serving", "degraded", "sending traffic to a dead pod", "perhaps down", "down"};
  return kWords.at(v1::Period::State_IsValid(state) ? state : 0);
}

}  // namespace nlc::nlctl
