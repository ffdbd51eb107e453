#include "cmd/nlctl/incident_words.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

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
    "withdrawn",
    "marked unready",
    "kept in Services",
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
    "Probe ignored"};

struct Meaning {
  Side side;
  std::string_view when_acting;
  std::string_view in_a_dry_run;
  std::string_view before_its_time;
};

// In the order of v1::Impact::Type.
constexpr std::array<Meaning, v1::Impact::Type_ARRAYSIZE> kMeanings = {{
    {Side::kHappened, "affected", "affected", "for"},
    {Side::kHappened, "out of Services", "out of Services", "for"},
    {Side::kHappened, "evicted", "evicted", ""},
    {Side::kFor, "kept in Services", "would have stayed in Services", "for"},
    {Side::kFor, "", "would have left Services sooner", "by"},
    {Side::kAgainst, "", "would have left Services later", "by"},
    {Side::kFor, "", "would have been evicted sooner", "by"},
    {Side::kFor, "", "would not have been evicted then", ""},
    {Side::kAgainst, "taken out of Services on a live node",
     "would have been taken out of Services on a live node", "for"},
    {Side::kAgainst, "kept in Services on a dead node",
     "would have stayed in Services on a dead node", "for"},
    {Side::kAgainst, "", "would have been evicted from a node that came back", ""},
}};

// A later release may send a type that this one does not know.
const Meaning& MeaningOf(const v1::Impact& impact) {
  return kMeanings.at(v1::Impact::Type_IsValid(impact.type()) ? impact.type() : 0);
}

}  // namespace

std::string DateAndTime(const Timestamp& time) {
  std::string text = FormatTime(WallTime(std::chrono::seconds(time.seconds())));
  std::ranges::replace(text, 'T', ' ');
  text.pop_back();
  return text;
}

std::string TimeOfDay(const Timestamp& time) {
  const std::string text = DateAndTime(time);
  return text.substr(text.find(' ') + 1);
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

Side SideOf(const v1::Impact& impact) { return MeaningOf(impact).side; }

std::string_view Outcome(const v1::Impact& impact, bool dry_run) {
  const Meaning& meaning = MeaningOf(impact);
  return dry_run || meaning.when_acting.empty() ? meaning.in_a_dry_run : meaning.when_acting;
}

std::string TimeOf(const v1::Impact& impact) {
  const std::string_view preposition = MeaningOf(impact).before_its_time;
  if (preposition.empty() || impact.pod_count() <= 0) return "";
  return fmt::format("{} {}{}{}", preposition,
                     FormatAge(ToDuration(impact.pod_time()) / impact.pod_count() + 500ms),
                     impact.pod_count() > 1 ? " on average" : "",
                     impact.open_pod_count() > 0 ? ", so far" : "");
}

std::string WorkloadOf(const v1::Impact& impact) {
  return impact.workload().empty() ? "(other workloads)" : impact.workload();
}

bool Compares(const v1::GetReportResponse& report) {
  return report.replica().role() == v1::Replica::DRY_RUN;
}

std::string Coverage(const v1::GetReportResponse& report) {
  return fmt::format("{} since {} UTC", Count(report.incidents_size(), "incident"),
                     DateAndTime(report.start_time()));
}

}  // namespace nlc::nlctl
