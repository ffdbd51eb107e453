#include "cmd/nlctl/incident_views.h"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "cmd/nlctl/incident_words.h"

namespace nlc::nlctl {
namespace {

void AddIncident(const v1::Incident& incident, Table& table) {
  table.Add({{fmt::format("{}: {}", SubjectOf(incident), PeriodOf(incident)),
              incident.has_end_time() ? Colour::kNone : Colour::kYellow}});
  table.EndColumns();
  table.Add(Cells({"  TIME", "NODE", "WHAT", "BY", "DETAILS"}));
  for (const v1::TimelineEntry& entry : incident.entries()) {
    const bool same_day = Between(incident.start_time(), entry.event_time()) < 24h;
    const auto or_dash = [](std::string_view text) {
      return std::string(text.empty() ? "-" : text);
    };
    table.Add(Cells({"  " + (same_day ? TimeOfDay : DateAndTime)(entry.event_time()),
                     or_dash(Some(entry.nodes(), entry.node_count())), Headline(entry),
                     or_dash(ActorOf(entry)), or_dash(Details(entry))}));
  }
}

Colour ColourOf(Side side) {
  if (side == Side::kHappened) return Colour::kNone;
  return side == Side::kFor ? Colour::kGreen : Colour::kRed;
}

std::string Sentence(const v1::Impact& impact, bool dry_run) {
  return Join(
      {Count(impact.pod_count(), "pod"), std::string(Outcome(impact, dry_run)), TimeOf(impact)},
      " ");
}

void AddTotals(const v1::GetReportResponse& report, std::string label, Side side, Table& table) {
  Lines lines;
  for (const v1::Impact& total : report.totals()) {
    if (SideOf(total) == side) lines.push_back(Sentence(total, Compares(report)));
  }
  const Colour colour = lines.empty() ? Colour::kNone : ColourOf(side);
  if (lines.empty()) lines.emplace_back("nothing");
  AddField(table, std::move(label), lines, colour);
}

}  // namespace

void DescribeTimeline(const v1::GetTimelineResponse& timeline, Table& table) {
  bool first = true;
  for (const v1::Incident& incident : timeline.incidents()) {
    if (!std::exchange(first, false)) table.BeginSection();
    AddIncident(incident, table);
  }
}

void DescribeReport(const v1::GetReportResponse& report, Table& table) {
  const bool compares = Compares(report);
  AddField(table, compares ? "Dry run:" : "Report:", {Coverage(report)});
  if (report.incidents().empty()) return;
  AddTotals(report, "Happened:", Side::kHappened, table);
  AddTotals(report, compares ? "For switching:" : "Saved:", Side::kFor, table);
  AddTotals(report, compares ? "Against:" : "Mistakes:", Side::kAgainst, table);
  for (const v1::Incident& incident : report.incidents()) {
    table.BeginSection();
    AddIncident(incident, table);
    if (incident.impacts().empty()) continue;
    table.BeginSection();
    table.Add(Cells({"  WORKLOAD", "OUTCOME"}));
    for (const v1::Impact& impact : incident.impacts()) {
      table.Add({{"  " + WorkloadOf(impact)},
                 {Sentence(impact, incident.dry_run()), ColourOf(SideOf(impact))}});
    }
  }
}

}  // namespace nlc::nlctl
