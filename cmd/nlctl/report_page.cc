#include "cmd/nlctl/report_page.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "base/strings.h"
#include "cmd/nlctl/incident_words.h"
#include "cmd/nlctl/report_style.h"

namespace nlc::nlctl {
namespace {

using Happening = v1::TimelineEntry;

// Markup. Text can only get into it escaped, by way of Fill.
struct Html {
  Html& operator+=(const Html& more) {
    source += more.source;
    return *this;
  }

  std::string source;
};

std::string Escape(const Html& html) { return html.source; }
std::string Escape(int number) { return std::to_string(number); }
std::string Escape(double percent) { return fmt::format("{:.1f}%", percent); }
std::string Escape(std::string_view text) {
  return absl::StrReplaceAll(Printable(text),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

template <typename... Values>
Html Fill(std::string_view pattern, const Values&... values) {
  return {fmt::format(fmt::runtime(pattern), Escape(values)...)};
}

std::string_view ClassOf(const Happening& entry) {
  if (entry.actor() == Happening::ACTOR_UNSPECIFIED) return "fact";
  return entry.actor() == Happening::BUILT_IN ? "theirs" : "ours";
}

std::string_view ClassOf(Side side) {
  if (side == Side::kHappened) return "happened";
  return side == Side::kFor ? "for" : "against";
}

// The entries that the chart has a bar for.
std::vector<const Happening*> Highlights(const v1::Incident& incident) {
  constexpr size_t kMost = 16;
  std::vector<const Happening*> entries;
  for (const Happening& entry : incident.entries()) {
    const bool minor =
        entry.type() == Happening::UNTAINTED || entry.type() == Happening::UNSHIELDED ||
        (entry.type() == Happening::TAINTED && !entry.taint().ends_with("NoExecute"));
    const bool is_prelude = entries.empty() && (entry.type() == Happening::LEADER_CHANGED ||
                                                entry.type() == Happening::PAUSE_STARTED ||
                                                entry.type() == Happening::PAUSE_ENDED);
    if (!minor && !is_prelude && entries.size() < kMost) entries.push_back(&entry);
  }
  return entries;
}

// Time on a square-root scale, so that the first seconds show beside an eviction minutes later.
// Positions are percentages, so that the chart takes any width while its text keeps its size.
class Axis {
 public:
  explicit Axis(Duration length) : length_(std::max<Duration>(length, 1s)) {}

  double PercentAt(Duration time) const {
    return 1.5 + 97 * std::sqrt(std::clamp(ToSeconds(time) / ToSeconds(length_), 0.0, 1.0));
  }

  Html Grid(int height) const {
    constexpr std::array<Duration, 11> kTicks = {0s,    1s, 5s, 15s, 1min, 5min,
                                                 15min, 1h, 6h, 24h, 168h};
    Html grid;
    double next_free = 0;
    for (const Duration tick : kTicks) {
      const double x = PercentAt(tick);
      if (x < next_free || x > 94) continue;
      next_free = x + 12;
      grid += Fill(R"(<line class="grid" x1="{0}" x2="{0}" y1="18" y2="{1}"/>)"
                   R"(<text class="tick" x="{0}" dx="-4" y="11">{2}</text>)",
                   x, height, FormatAge(tick));
    }
    return grid;
  }

 private:
  Duration length_;
};

Html Chart(const v1::Incident& incident) {
  constexpr int kTop = 20;
  constexpr int kRow = 34;
  const std::vector<const Happening*> entries = Highlights(incident);
  if (entries.empty()) return {};
  const Timestamp& start = entries.front()->event_time();
  const Axis axis(Between(start, entries.back()->event_time()));
  const int height = kTop + kRow * static_cast<int>(entries.size());
  Html rows = axis.Grid(height);
  int y = kTop;
  for (const Happening* entry : entries) {
    const Duration after = Between(start, entry->event_time());
    const std::string where =
        incident.node_count() > 1 ? Some(entry->nodes(), entry->node_count()) : "";
    rows += Fill(
        R"(<g class="{0}"><text x="1.5%" dx="-4" y="{1}"><tspan class="time">+{2}</tspan> {3} )"
        R"(<tspan class="who">{4}</tspan> <tspan class="where">{5}</tspan></text>)"
        R"(<line x1="1.5%" x2="{6}" y1="{7}" y2="{7}"/><circle cx="{6}" cy="{7}" r="4.5"/></g>)",
        ClassOf(*entry), y + 14, FormatAge(after + 500ms), Headline(*entry), ActorOf(*entry), where,
        axis.PercentAt(after), y + 24);
    y += kRow;
  }
  return Fill(R"(<svg width="100%" height="{}" role="img" aria-label="Timeline of {}">{}</svg>)",
              height, SubjectOf(incident), rows);
}

Html WorkloadTable(const v1::Incident& incident) {
  if (incident.impacts().empty()) return Fill("<p>No pod was affected.</p>");
  Html rows;
  std::string above;
  for (const v1::Impact& impact : incident.impacts()) {
    const std::string workload = WorkloadOf(impact);
    if (std::exchange(above, workload) != workload) rows += Fill("<dt>{}</dt>", workload);
    rows +=
        Fill(R"(<dd class="{}"><b>{}</b> {} {}</dd>)", ClassOf(SideOf(impact)),
             Count(impact.pod_count(), "pod"), Outcome(impact, incident.dry_run()), TimeOf(impact));
  }
  return Fill("<h3>By workload</h3><dl>{}</dl>", rows);
}

Html EntryList(const v1::Incident& incident) {
  Html items;
  for (const Happening& entry : incident.entries()) {
    items += Fill(
        R"(<li class="{}"><time>{}</time><div><b>{}</b> <span class="who">{}</span> {}<br>{}</div></li>)",
        ClassOf(entry), TimeOfDay(entry.event_time()), Headline(entry), ActorOf(entry),
        Some(entry.nodes(), entry.node_count()), Details(entry));
  }
  return Fill("<details><summary>Every step, with its reason</summary><ol>{}</ol></details>",
              items);
}

Html Totals(const v1::GetReportResponse& report, Side side, std::string_view heading) {
  Html items;
  for (const v1::Impact& total : report.totals()) {
    if (SideOf(total) != side) continue;
    items += Fill("<p><strong>{}</strong> {} {}</p>", Count(total.pod_count(), "pod"),
                  Outcome(total, Compares(report)), TimeOf(total));
  }
  if (items.source.empty()) items = Fill(R"(<p class="none">Nothing</p>)");
  return Fill(R"(<section class="{}"><h2>{}</h2>{}</section>)", ClassOf(side), heading, items);
}

}  // namespace

std::string ReportPage(const v1::GetReportResponse& report) {
  const bool compares = Compares(report);
  Html body =
      Fill(R"(<div class="totals">{}{}{}</div>)", Totals(report, Side::kHappened, "What happened"),
           Totals(report, Side::kFor, compares ? "For switching over" : "What was saved"),
           Totals(report, Side::kAgainst, compares ? "Against" : "Mistakes"));
  if (report.incidents().empty()) body = Fill("<article><p>No node has failed.</p></article>");
  for (const v1::Incident& incident : report.incidents()) {
    body += Fill(R"(<article><h2>{}</h2><p class="note">{}</p>{}{}{}</article>)"
                 "\n",
                 SubjectOf(incident), PeriodOf(incident), Chart(incident), WorkloadTable(incident),
                 EntryList(incident));
  }
  constexpr std::string_view kPage = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><title>{0}</title><style>{1}</style></head>
<body><header><p class="note">node-lifecycle-controller</p><h1>{0}</h1><p>{2}. {3}</p></header>
<main>{4}</main>
<footer class="note">Made at {5} UTC. Each chart has an incident's first main steps, on a square-root scale.</footer>
</body></html>
)";
  return Fill(kPage, compares ? "What a switch would have changed" : "Incident report",
              Html{std::string(kReportStyle)}, Coverage(report),
              compares ? "This controller only watched, while the built-in one acted." : "", body,
              DateAndTime(report.replica().read_time()))
      .source;
}

}  // namespace nlc::nlctl
