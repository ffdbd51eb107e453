#include "cmd/nlctl/report_page.h"

#include <string_view>

#include "cmd/nlctl/html.h"
#include "cmd/nlctl/incident_words.h"
#include "cmd/nlctl/report.h"
#include "cmd/nlctl/report_chart.h"

namespace nlc::nlctl {
namespace {

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1b2030; --soft: #5a6275;
  --rule: #dde0e7; --good: #11733c; --bad: #b3202e; --serving: #cfe9d8; --node: #454c5e; }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #12151c; --card: #1c212b; --ink: #e8ebf2; --soft: #a0a8ba; --rule: #333b4b;
    --good: #63d493; --bad: #ff7580; --serving: #27483a; --node: #c3c9d8; }
}
* { box-sizing: border-box; }
body { max-width: 58rem; margin: 0 auto; padding: 1.5rem 1rem; background: var(--page);
  color: var(--ink); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.7rem; line-height: 1.2; }
h2, thead * { margin: 0; color: var(--soft); font-size: .75rem; font-weight: 700;
  letter-spacing: .04em; text-transform: uppercase; }
h3 { margin: 0; font-size: 1.05rem; font-weight: 600; }
p, ul, figure { margin: .3rem 0 0; } ul { padding-left: 1.1rem; }
.note, .legend, .lane p { color: var(--soft); font-size: .85rem; }
article, section { margin: 1rem 0; padding: 1rem; background: var(--card);
  border: 1px solid var(--rule); border-radius: .6rem; }
table { width: 100%; margin-top: .4rem; border-collapse: collapse; }
th, td { padding: .3rem 0; border-bottom: 1px solid var(--rule); vertical-align: baseline; }
th { width: 100%; font-weight: 400; text-align: left; }
td { padding-left: 1.2rem; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
td b, th em, .costs h2 { color: var(--bad); } .gains h2 { color: var(--good); }
th em { display: inline-block; font-size: .85rem; }
.sides { display: grid; gap: .6rem 1rem; grid-template-columns: repeat(auto-fit, minmax(16rem, 1fr)); }
.lane b { color: var(--ink); font-weight: 600; }
.ruler, .track { display: block; width: 100%; height: 15px; }
.ruler { margin-top: .6rem; border-bottom: 1px solid var(--rule); fill: var(--soft); font-size: 11px; }
.track line { stroke: var(--card); opacity: .6; }
.serving { fill: var(--serving); } .DEGRADED { fill: #f0cf5b; } .DEAD_POD_READY { fill: #ec7a1c; }
.DOWN { fill: var(--bad); } .UNKNOWN { fill: #a48fd8; } .failing { fill: var(--node); }
.gone { fill: var(--rule); }
.legend { margin-top: .6rem; } .legend span { margin-right: .6rem; white-space: nowrap; }
.legend svg { width: 11px; height: 11px; margin-right: .3rem; }
@media (max-width: 34rem) {
  body { padding-inline: .4rem; } article, section { padding-inline: .6rem; }
  table { font-size: .85rem; } td { padding-left: .5rem; } thead * { font-size: .6rem; }
}
@media print {
  body { max-width: none; padding: 0; background: none; }
  article, tr { break-inside: avoid; }
}
)";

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
  return Fill(kPage, report.title, Html{std::string(kStyle)}, report.coverage, body).source;
}

}  // namespace nlc::nlctl
