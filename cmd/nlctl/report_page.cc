#include "cmd/nlctl/report_page.h"

#include <string_view>

#include "cmd/nlctl/html.h"
#include "cmd/nlctl/incident_words.h"
#include "cmd/nlctl/report.h"
#include "cmd/nlctl/report_chart.h"
#include "cmd/nlctl/report_style.h"

namespace nlc::nlctl {
namespace {

Html Downtimes(const Report& report) {
  Html rows;
  for (const auto& [workload, in_all, longest, outages, remark] : report.downtimes) {
    rows += Fill("<tr><th>{} <em>{}</em></th><td><b>{}</b></td><td>{}</td><td>{}</td></tr>",
                 Html{absl::StrReplaceAll(Escape(workload), {{"/", "/<wbr>"}})}, remark, in_all,
                 longest, outages);
  }
  const Html table = Fill(
      "<table><thead><tr><th>Workload</th><td>Down</td><td>Longest</td><td>Outages</td></tr></"
      "thead>{}</table>",
      rows);
  return Fill("<section><h2>What was down</h2>{}<p>{}</p></section>",
              rows.source.empty() ? Html() : table, report.other_workloads);
}

Html Side(std::string_view look, const Report::Comparison& comparison) {
  Html items;
  for (const std::string& sentence : comparison.sentences) items += Fill("<li>{}</li>", sentence);
  return Fill(R"(<div class="{}"><h2>{}</h2><ul>{}</ul></div>)", look, comparison.heading, items);
}

}  // namespace

std::string ReportPage(const v1::GetReportResponse& response) {
  const Report report(response);
  Html body = Downtimes(report);
  body += Fill(R"(<section><div class="sides">{}{}</div><p class="note">{}</p></section>)",
               Side("gains", report.gains), Side("costs", report.costs), report.basis);
  if (report.incidents.empty()) body = Fill("<section><p>No node has failed.</p></section>");
  for (const Report::Incident& incident : report.incidents) {
    body += Fill(
        "\n"
        R"(<article><h3>{}</h3><p class="note">{}</p>{}</article>)",
        StoryOf(*incident.record), PeriodOf(*incident.record), Chart(incident, response));
  }
  constexpr std::string_view kPage = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><title>{0}</title><style>{1}</style></head>
<body><header><p class="note">node-lifecycle-controller</p><h1>{0}</h1><p>{2}, the newest first.</p></header>
<main>{3}</main>
<footer class="note">A workload is down from the first sign that none of its pods serves until one does.
Drained nodes are left out. For every step, run <code>kubectl node-lifecycle timeline NODE</code>.</footer>
</body></html>
)";
  return Fill(kPage, report.title, Html{std::string(kReportStyle)}, report.coverage, body).source;
}

}  // namespace nlc::nlctl
