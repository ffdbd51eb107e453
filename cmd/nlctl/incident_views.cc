#include "cmd/nlctl/incident_views.h"

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

#include "cmd/nlctl/incident_words.h"
#include "cmd/nlctl/report.h"

namespace nlc::nlctl {
namespace {

std::string OrDash(std::string_view text) { return std::string(text.empty() ? "-" : text); }

void AddIncident(const v1::Incident& incident, Table& table) {
  table.Add({{fmt::format("{}: {}", SubjectOf(incident), PeriodOf(incident)) +
                  (incident.planned() ? " (drained first)" : ""),
              incident.has_end_time() ? Colour::kNone : Colour::kYellow}});
  table.EndColumns();
  table.Add(Cells({"  TIME", "NODE", "WHAT", "BY", "DETAILS"}));
  for (const v1::TimelineEntry& entry : incident.entries()) {
    table.Add(Cells({"  " + TimeIn(incident, entry.event_time()),
                     OrDash(Some(entry.nodes(), entry.node_count())), Headline(entry),
                     OrDash(ActorOf(entry)), OrDash(Details(entry))}));
  }
}

void AddParagraph(std::string_view indent, const std::string& text, Table& table,
                  Colour colour = Colour::kNone) {
  Lines lines;
  Wrap(indent, text, lines);
  table.EndColumns();
  for (std::string& line : lines) table.Add({{std::move(line), colour}});
  table.EndColumns();
}

}  // namespace

void DescribeTimeline(const v1::GetTimelineResponse& timeline, Table& table) {
  bool first = true;
  for (const v1::Incident& incident : timeline.incidents()) {
    if (!std::exchange(first, false)) table.BeginSection();
    AddIncident(incident, table);
  }
}

void DescribeReport(const v1::GetReportResponse& response, Table& table) {
  const Report report(response);
  AddField(table, report.title + ":", {report.coverage});
  if (report.incidents.empty()) return;
  table.BeginSection();
  if (!report.downtimes.empty())
    table.Add(Cells({"WORKLOAD", "DOWNTIME", "LONGEST", "OUTAGES", "NOTE"}));
  for (const auto& [workload, in_all, longest, outages, remark] : report.downtimes)
    table.Add({{workload}, {in_all, Colour::kRed}, {longest}, {outages}, {OrDash(remark)}});
  AddParagraph("", report.other_workloads, table);

  table.BeginSection();
  for (const Report::Comparison* side : {&report.gains, &report.costs})
    AddField(table, side->heading + ":", side->sentences);
  AddParagraph("", report.basis, table);
  for (const auto& [record, workloads, omissions] : report.incidents) {
    table.BeginSection();
    AddParagraph("", StoryOf(*record), table,
                 record->has_end_time() ? Colour::kNone : Colour::kYellow);
    AddParagraph("  ", PeriodOf(*record), table);
    for (const Report::Workload& workload : workloads)
      table.Add(Cells({"  " + workload.name, workload.summary}));
    AddParagraph("  ", Join(omissions, " "), table);
  }
}

}  // namespace nlc::nlctl
