#include "cmd/nlctl/report_chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cmd/nlctl/incident_words.h"

namespace nlc::nlctl {
namespace {

using v1::Period;
using Seconds = double;  // since the epoch

constexpr int kMostNodes = 4;
// The chart ends before so long a quiet time, which would leave no room for the rest.
constexpr Seconds kLongestQuiet = 3600;

Seconds SecondsOf(const Timestamp& time) { return ToSeconds(Between(Timestamp(), time)); }

Timestamp TimestampOf(Seconds time) {
  Timestamp timestamp;
  timestamp.set_seconds(static_cast<int64_t>(time));
  return timestamp;
}

struct Bar {
  std::string look;  // a class of the style sheet
  Seconds start;
  Seconds end;
};

struct Lane {
  std::string name;
  std::string summary;
  std::vector<Bar> bars;
};

Lane LaneOfNode(const std::string& node, const v1::Incident& incident, Seconds end) {
  Lane lane{.name = Shortened(node)};
  bool failing = false;
  std::optional<Seconds> deleted;
  for (const v1::TimelineEntry& entry : incident.entries()) {
    if (std::count(entry.nodes().begin(), entry.nodes().end(), node) == 0) continue;
    const Seconds time = SecondsOf(entry.event_time());
    if (BeginsFailure(entry) && !std::exchange(failing, true))
      lane.bars.push_back({"failing", time, end});
    if (EndsFailure(entry) && std::exchange(failing, false)) lane.bars.back().end = time;
    if (entry.type() == v1::TimelineEntry::NODE_DELETED) deleted = time;
  }
  Seconds total = 0;
  for (const Bar& bar : lane.bars) total += bar.end - bar.start;
  lane.summary =
      Join({total >= 0.5 ? fmt::format("failing for {}{}", FormatAge(FromSeconds(total + 0.5)),
                                       failing && !incident.has_end_time() ? " so far" : "")
                         : "",
            deleted ? "deleted" : ""},
           ", then ");
  if (deleted) lane.bars.push_back({"gone", *deleted, std::numeric_limits<Seconds>::infinity()});
  return lane;
}

Lane LaneOfWorkload(const Report::Workload& workload, Seconds end) {
  Lane lane{workload.name, workload.summary};
  if (workload.history == nullptr) return lane;
  for (const Period& period : workload.history->periods()) {
    lane.bars.push_back({Period::State_Name(period.state()), SecondsOf(period.start_time()),
                         period.has_end_time() ? SecondsOf(period.end_time()) : end});
  }
  return lane;
}

// Positions are percentages, so that the chart takes any width while its text keeps its size.
class Axis {
 public:
  Axis(const std::vector<Lane>& lanes, Seconds earliest, Seconds start, Seconds end, bool is_over) {
    std::set<Seconds> changes = {std::max(start, earliest), end};
    for (const Lane& lane : lanes) {
      for (const Bar& bar : lane.bars)
        changes.insert({std::max(bar.start, earliest), std::max(std::min(bar.end, end), earliest)});
    }
    start_ = end_ = *changes.begin();
    for (const Seconds change : changes) {
      if (change - end_ <= kLongestQuiet) end_ = change;
    }
    const bool is_cut_short = end_ < *changes.rbegin();
    const Seconds margin = std::max((end_ - start_) / 20, 2.0);
    start_ = std::max(start_ - margin, earliest);
    end_ += (is_cut_short ? 4 * margin : (is_over ? margin : 0));
    if (is_cut_short) cut_at_ = end_;
  }

  double PercentAt(Seconds time) const {
    return 100 * std::clamp((time - start_) / std::max(end_ - start_, 1.0), 0.0, 1.0);
  }

  // Round times, few enough for a phone.
  std::vector<Seconds> Ticks() const {
    constexpr std::array<Seconds, 14> kSteps = {1,   2,   5,   10,   15,   30,   60,
                                                120, 300, 600, 1800, 3600, 7200, 21600};
    const Seconds least = (end_ - start_) / 4.5;
    const Seconds step = least <= kSteps.back() ? *std::ranges::lower_bound(kSteps, least)
                                                : std::ceil(least / 86400) * 86400;
    std::vector<Seconds> ticks;
    for (auto i = static_cast<int64_t>(std::ceil(start_ / step));
         static_cast<Seconds>(i) * step < end_; ++i)
      ticks.push_back(static_cast<Seconds>(i) * step);
    return ticks;
  }

  std::optional<Seconds> cut_at() const { return cut_at_; }

 private:
  Seconds start_ = 0;
  Seconds end_ = 0;
  std::optional<Seconds> cut_at_;
};

Html Ruler(const Axis& axis) {
  Html labels;
  for (const Seconds tick : axis.Ticks()) {
    const double x = axis.PercentAt(tick);
    const std::string text = DateAndTime(TimestampOf(tick));
    if (x < 9 || x > 91) continue;  // its label would be cut off
    labels += Fill(R"(<text x="{}" y="12" text-anchor="middle">{}</text>)", x,
                   text.ends_with("00:00:00") ? text.substr(0, text.find(' '))
                                              : text.substr(text.find(' ') + 1));
  }
  return Fill(R"(<svg class="ruler" aria-hidden="true">{}</svg>)", labels);
}

Html Track(const Lane& lane, const Axis& axis) {
  constexpr double kThinnest = 0.5;
  Html marks = Fill(R"(<rect class="serving" width="100%" height="100%"/>)");
  for (const Bar& bar : lane.bars) {
    const double x = axis.PercentAt(bar.start);
    if (x < 100 && axis.PercentAt(bar.end) > 0) {
      marks += Fill(R"(<rect class="{}" x="{}" width="{}" height="100%"/>)", bar.look, x,
                    std::max(axis.PercentAt(bar.end) - x, kThinnest));
    }
  }
  for (const Seconds tick : axis.Ticks())
    marks += Fill(R"(<line x1="{0}" x2="{0}" y2="100%"/>)", axis.PercentAt(tick));
  return Fill(R"(<svg class="track" aria-hidden="true">{}</svg>)", marks);
}

Html Legend(const std::vector<Lane>& lanes) {
  constexpr auto kKeys = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"serving", "serving"},
       {"DEAD_POD_READY", "dead pod still getting traffic"},
       {"DEGRADED", "degraded"},
       {"DOWN", "down"},
       {"UNKNOWN", "not known"},
       {"failing", "node failing"},
       {"gone", "node deleted"}});
  Html keys;
  for (const auto& [look, words] : kKeys) {
    const auto uses_it = [wanted = look](const Lane& lane) {
      return std::ranges::count(lane.bars, wanted, &Bar::look) > 0;
    };
    if (look == "serving" || std::ranges::any_of(lanes, uses_it)) {
      keys += Fill(R"(<span><svg><rect class="{}" width="100%" height="100%"/></svg>{}</span> )",
                   look, words);
    }
  }
  return Fill(R"(<p class="legend">{}</p>)", keys);
}

}  // namespace

Html Chart(const Report::Incident& incident, const v1::GetReportResponse& report) {
  const v1::Incident& record = *incident.record;
  const Seconds end =
      SecondsOf(record.has_end_time() ? record.end_time() : report.replica().read_time());
  const int nodes = std::min(record.nodes_size(), kMostNodes);
  std::vector<Lane> lanes;
  lanes.reserve(nodes + incident.workloads.size());
  for (int i = 0; i < nodes; ++i) lanes.push_back(LaneOfNode(record.nodes(i), record, end));
  for (const Report::Workload& workload : incident.workloads)
    lanes.push_back(LaneOfWorkload(workload, end));
  const Axis axis(lanes, SecondsOf(report.start_time()), SecondsOf(record.start_time()), end,
                  record.has_end_time());

  Html rows = Ruler(axis);
  for (const Lane& lane : lanes) {
    // Without a bar there is nothing to draw, and for an old record nothing is known.
    rows += Fill(R"(<div class="lane"><p><b>{}</b> {}</p>{}</div>)", lane.name, lane.summary,
                 lane.bars.empty() ? Html() : Track(lane, axis));
  }
  Lines omissions = incident.omissions;
  if (record.node_count() > nodes) {
    omissions.push_back(
        fmt::format("The chart leaves out {}.", Count(record.node_count() - nodes, "node")));
  }
  if (const std::optional<Seconds> cut = axis.cut_at()) {
    omissions.push_back(fmt::format("The chart ends at {}, as nothing changed for an hour.",
                                    TimeIn(record, TimestampOf(*cut))));
  }
  return Fill(R"(<figure>{}{}<figcaption class="note">{}</figcaption></figure>)", rows,
              Legend(lanes), Join(omissions, " "));
}

}  // namespace nlc::nlctl
