#include "cmd/nlctl/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

#include "cmd/nlctl/incident_words.h"

namespace nlc::nlctl {
namespace {

using v1::Period;

constexpr size_t kMostDowntimes = 10;
constexpr size_t kMostWorkloadsOfAnIncident = 8;

enum class Side : uint8_t { kNeither, kGain, kCost };

// What follows a number of pods.
struct Meaning {
  Side side;
  std::string_view when_acting;
  std::string_view in_a_dry_run;
  std::string_view before_its_time;
};

// In the order of v1::Impact::Type.
constexpr std::array<Meaning, v1::Impact::Type_ARRAYSIZE> kMeanings = {{
    {Side::kNeither, "affected", "affected", "for"},
    {Side::kNeither, "unready", "unready", "for"},
    {Side::kNeither, "evicted", "evicted", ""},
    {Side::kGain, "kept ready", "would have stayed ready", "for"},
    {Side::kGain, "marked unready sooner", "would have been marked unready sooner", "by"},
    {Side::kCost, "marked unready later", "would have been marked unready later", "by"},
    {Side::kGain, "evicted sooner", "would have been evicted sooner", "by"},
    {Side::kGain, "not evicted", "would not have been evicted then", ""},
    {Side::kCost, "marked unready on a live node", "would have been marked unready on a live node",
     "for"},
    {Side::kCost, "kept ready on a dead node", "would have stayed ready on a dead node", "for"},
    {Side::kCost, "evicted from a node that came back",
     "would have been evicted from a node that came back", ""},
}};

// A later release may send a type that this one does not know.
const Meaning& MeaningOf(const v1::Impact& impact) {
  return kMeanings.at(v1::Impact::Type_IsValid(impact.type()) ? impact.type() : 0);
}

std::string Rounded(Duration time) { return FormatAge(std::max<Duration>(time + 500ms, 1s)); }

std::string Sentence(const v1::Impact& impact, bool dry_run) {
  const Meaning& meaning = MeaningOf(impact);
  std::string what = fmt::format("{} {}", Count(impact.pod_count(), "pod"),
                                 dry_run ? meaning.in_a_dry_run : meaning.when_acting);
  if (meaning.before_its_time.empty() || impact.pod_count() <= 0) return what;
  return fmt::format("{} {} {}{}{}", what, meaning.before_its_time,
                     Rounded(ToDuration(impact.pod_time()) / impact.pod_count()),
                     impact.pod_count() > 1 ? " on average" : "",
                     impact.open_pod_count() > 0 ? " so far" : "");
}

std::string Summary(const v1::WorkloadHistory& history) {
  Lines parts;
  for (const auto& [state, time] :
       {std::pair(Period::DOWN, history.downtime()),
        std::pair(Period::UNKNOWN, history.unknown_time()),
        std::pair(Period::DEAD_POD_READY, history.dead_pod_ready_time()),
        std::pair(Period::DEGRADED, history.degraded_time())}) {
    if (ToDuration(time) == 0s) continue;
    parts.push_back(fmt::format("{} for {}{}", WordsFor(state), Rounded(ToDuration(time)),
                                history.state() == state ? " so far" : ""));
  }
  return Join(parts, ", ");
}

Report::Downtime DowntimeOf(const v1::WorkloadHistory& history) {
  const Duration unknown = ToDuration(history.unknown_time());
  const bool was_down = history.outage_count() > 0;
  return {
      .workload = Shortened(history.workload()),
      .in_all = was_down ? Rounded(ToDuration(history.downtime())) : "not known",
      .longest = was_down ? Rounded(ToDuration(history.longest_downtime())) : "-",
      .outages = was_down ? std::to_string(history.outage_count()) : "-",
      .remark = Join(
          {history.state() >= Period::UNKNOWN ? fmt::format("still {}", WordsFor(history.state()))
                                              : "",
           unknown >= 1s ? fmt::format("up to {}{}", Rounded(unknown), was_down ? " more" : "")
                         : ""},
          "; ")};
}

Report::Incident IncidentOf(const v1::Incident& record) {
  Report::Incident incident{&record};
  std::vector<Report::Workload>& workloads = incident.workloads;
  for (const v1::WorkloadHistory& history : record.workloads())
    workloads.push_back({history.workload(), Summary(history), &history});
  for (const v1::Impact& impact : record.impacts()) {
    const std::string name = impact.workload().empty() ? "(others)" : impact.workload();
    // The record cuts a long name short here.
    auto workload = std::ranges::find_if(workloads, [&](const Report::Workload& each) {
      return each.name == name || (name.size() >= 128 && each.name.starts_with(name));
    });
    if (workload == workloads.end()) workload = workloads.insert(workload, {name});
    // Its periods say more.
    if (impact.type() == v1::Impact::UNREADY && workload->history != nullptr) continue;
    workload->summary = Join({workload->summary, Sentence(impact, record.dry_run())}, "; ");
  }
  if (workloads.size() > kMostWorkloadsOfAnIncident) {
    incident.omissions.push_back(fmt::format(
        "{} fared no worse.",
        Count(static_cast<int>(workloads.size() - kMostWorkloadsOfAnIncident), "more workload")));
    workloads.resize(kMostWorkloadsOfAnIncident);
  }
  for (Report::Workload& workload : workloads) workload.name = Shortened(workload.name);
  if (record.unlisted_period_count() > 0) {
    incident.omissions.emplace_back(
        "The record had no room for some workloads, so their times are missing.");
  }
  if (record.predates_downtime()) {
    incident.omissions.emplace_back(
        "An earlier release recorded this, so its downtime is not known.");
  } else if (workloads.empty()) {
    incident.omissions.emplace_back("No workload was hurt.");
  }
  return incident;
}

}  // namespace

Report::Report(const v1::GetReportResponse& response) {
  const bool dry_run = response.replica().role() == v1::Replica::DRY_RUN;
  const auto& records = response.incidents();
  for (const v1::Incident& record : records) incidents.push_back(IncidentOf(record));
  std::ranges::reverse(incidents);
  title = dry_run ? "What a switch would have changed" : "Incident report";
  coverage =
      fmt::format("{} from {} to {} UTC", Count(records.size(), "incident"),
                  DateAndTime(response.start_time()), DateAndTime(response.replica().read_time()));

  int down = 0;
  for (const v1::WorkloadHistory& history : response.workloads()) {
    if (history.outage_count() == 0 && ToDuration(history.unknown_time()) == 0s) break;
    if (static_cast<size_t>(down++) < kMostDowntimes) downtimes.push_back(DowntimeOf(history));
  }
  const int unlisted = down - static_cast<int>(downtimes.size());
  const int others = response.workloads_size() - down;
  const bool complete = std::none_of(records.begin(), records.end(), [](const v1::Incident& each) {
    return each.predates_downtime() || each.unlisted_period_count() > 0;
  });
  other_workloads = Join(
      {down == 0 && complete ? "No workload was down." : "",
       unlisted > 0 ? fmt::format("{} fared no worse.", Count(unlisted, "more workload")) : "",
       others > 0 ? fmt::format("{} lost some pods and went on serving.", Count(others, "workload"))
                  : "",
       complete ? "" : "Some downtime is not on record; the incidents below say where."},
      " ");

  const bool open =
      !std::all_of(records.begin(), records.end(), std::mem_fn(&v1::Incident::has_end_time));
  gains.heading = dry_run ? "For switching" : "Gained";
  costs.heading = dry_run ? "Against" : "Cost";
  for (const auto& [side, comparison] :
       {std::pair(Side::kGain, &gains), std::pair(Side::kCost, &costs)}) {
    for (const v1::Impact& total : response.totals()) {
      if (MeaningOf(total).side == side) comparison->sentences.push_back(Sentence(total, dry_run));
    }
    if (comparison->sentences.empty()) comparison->sentences = {"nothing"};
    if (open) comparison->heading += ", so far";
  }
  basis =
      dry_run
          ? "This controller only watched, and compares its plans with what the built-in one did."
          : "This is an estimate. It assumes that the built-in controller would have marked a "
            "node's pods one grace period after the last heartbeat.";
}

}  // namespace nlc::nlctl
