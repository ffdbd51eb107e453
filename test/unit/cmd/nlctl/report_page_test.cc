// The report's page, as Chromium lays it out.

#include "cmd/nlctl/report_page.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "cmd/nlctl/incident_words.h"
#include "test/harness/files.h"
#include "test/harness/process.h"

namespace nlc::nlctl {
namespace {

constexpr const char* kMarkup = R"(</text></svg><img src="a.png"><script>a()</script>&amp;{0}" ')";

using Entry = v1::TimelineEntry;

constexpr int64_t kMidnight = 1'798'761'600;

void AddEntry(v1::Incident& incident, Entry::Type type, int64_t time) {
  Entry& entry = *incident.add_entries();
  entry.set_type(type);
  entry.mutable_event_time()->set_seconds(time);
  entry.mutable_last_time()->set_seconds(time);
  entry.set_node_count(incident.node_count());
  *entry.mutable_nodes() = incident.nodes();
}

// Every state in turn, for a minute each.
v1::WorkloadHistory HistoryOf(const std::string& workload, int64_t start) {
  v1::WorkloadHistory history;
  history.set_workload(workload);
  for (int state = v1::Period::State_MAX; state > 0; --state, start += 60) {
    v1::Period& period = *history.add_periods();
    period.set_state(static_cast<v1::Period::State>(state));
    period.mutable_start_time()->set_seconds(start);
    period.mutable_end_time()->set_seconds(start + 60);
  }
  history.set_outage_count(1);
  for (auto* time : {history.mutable_downtime(), history.mutable_longest_downtime(),
                     history.mutable_unknown_time(), history.mutable_dead_pod_ready_time(),
                     history.mutable_degraded_time()})
    time->set_seconds(60);
  return history;
}

v1::Incident& AddIncident(v1::GetReportResponse& report, int64_t start, const Lines& nodes,
                          int node_count) {
  v1::Incident& incident = *report.add_incidents();
  incident.mutable_start_time()->set_seconds(start);
  incident.mutable_nodes()->Add(nodes.begin(), nodes.end());
  incident.set_node_count(node_count);
  AddEntry(incident, Entry::MACHINE_LOST, start);
  return incident;
}

// Twenty incidents. The last is a zone's failure, which goes on through midnight.
v1::GetReportResponse ABadNight() {
  v1::GetReportResponse report;
  report.mutable_replica()->set_role(v1::Replica::DRY_RUN);
  report.mutable_start_time()->set_seconds(kMidnight - 86'400);
  report.mutable_replica()->mutable_read_time()->set_seconds(kMidnight + 200);
  for (int64_t start = kMidnight - int64_t{19} * 3600; start < kMidnight; start += 3600) {
    v1::Incident& incident = AddIncident(report, start, {kMarkup}, 1);
    AddEntry(incident, Entry::NODE_BACK, start + 100);
    incident.mutable_end_time()->set_seconds(start + 240);
    *incident.add_workloads() = HistoryOf(kMarkup + std::string(100'000, 'w'), start);
  }
  Lines nodes;
  for (int i = 0; i < 10; ++i)
    nodes.push_back(fmt::format("ip-10-128-201-{}.ap-southeast-2.compute.internal", 100 + i));
  v1::Incident& zone = AddIncident(report, kMidnight - 100, nodes, 300);
  zone.set_dry_run(true);
  for (int i = 0; i < 200; ++i) {
    *report.add_workloads() = *zone.add_workloads() = HistoryOf(
        fmt::format("payments-production/Deployment/checkout-frontend-{}", i), kMidnight - 100);
  }
  for (int type = 1; type <= v1::Impact::Type_MAX; ++type) {
    v1::Impact& impact = *zone.add_impacts();
    impact.set_workload(zone.workloads(0).workload());
    impact.set_type(static_cast<v1::Impact::Type>(type));
    impact.set_pod_count(2);
    *report.add_totals() = impact;
  }
  return report;
}

// Shows the page in frames, and writes down what a reader would see in each.
constexpr const char* kExaminer = R"js(
const look = (width, scheme) => new Promise(resolve => {
  const frame = Object.assign(document.createElement('iframe'), {src: 'report.html', width});
  frame.style.colorScheme = scheme;
  frame.onload = () => {
    const view = frame.contentWindow, page = view.document;
    const all = selector => [...page.querySelectorAll(selector)];
    const light = colour => colour.match(/\d+/g).slice(0, 3).reduce((a, b) => +a + +b) > 384;
    const body = view.getComputedStyle(page.body);
    const box = part => part.getBoundingClientRect();
    const ticks = all('.ruler text');
    resolve({
      scrollsSideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
      cutOff: ticks.filter(tick => box(tick).left < box(tick.parentNode).left - 1 || box(tick).right > box(tick.parentNode).right + 1).length,
      overlaps: ticks.filter(tick => tick.nextSibling && box(tick).right > box(tick.nextSibling).left).length,
      hiddenNames: all('.lane b').filter(name => box(name).width == 0).length,
      lanes: all('.track').length,
      rows: all('tbody tr').length,
      showsTheNewDay: ticks.some(tick => tick.textContent == '2027-01-01'),
      intruders: all('img, script').length,
      requests: view.performance.getEntriesByType('resource').length,
      heading: all('article h3').pop().textContent,
      lightPage: light(body.backgroundColor),
      lightText: light(body.color),
    });
  };
  document.body.append(frame);
});
Promise.all([look(375, 'dark'), look(1100, 'light')]).then(seen => {
  document.body.textContent = 'SEEN ' + btoa(JSON.stringify(seen)) + ' ';
});
)js";

std::string RunChromium(const harness::TempDir& dir, const std::vector<std::string>& arguments) {
  std::vector<std::string> command = {harness::FindProgram("chromium"),
                                      "--headless",
                                      "--disable-gpu",
                                      "--disable-quic",
                                      "--no-first-run",
                                      "--disable-background-networking",
                                      "--disable-component-update",
                                      "--disable-sync",
                                      "--host-resolver-rules=MAP * ~NOTFOUND",
                                      "--allow-file-access-from-files",
                                      "--user-data-dir=" + dir.Path("profile")};
  if (geteuid() == 0) command.emplace_back("--no-sandbox");
  command.insert(command.end(), arguments.begin(), arguments.end());
  const harness::CommandResult result = harness::RunCommand({command, {{"HOME", dir.path()}}});
  EXPECT_EQ(result.exit_code, 0) << result.errors;
  return result.output;
}

TEST(ReportPageTest, TellsTheStoryOfEachIncident) {
  v1::GetReportResponse report;
  v1::Incident& incident = AddIncident(report, kMidnight - 100, {"node-5"}, 1);
  AddEntry(incident, Entry::VERDICT, kMidnight - 88);
  AddEntry(incident, Entry::EVACUATION, kMidnight - 10);
  AddEntry(incident, Entry::FENCED, kMidnight + 14);
  EXPECT_EQ(StoryOf(incident),
            "node-5 was lost at 23:58:20, evacuated at 23:59:50 and fenced at 2027-01-01 00:00:14. "
            "It is still down.");
  EXPECT_THAT(
      ReportPage(ABadNight()),
      testing::AllOf(testing::HasSubstr("and 297 more were lost at 23:58:20. 300 are still down."),
                     testing::HasSubstr("The chart leaves out 296 nodes."),
                     testing::HasSubstr("Against, so far")));
}

TEST(ReportPageTest, FitsAPhoneIsLightOrDarkFetchesNothingAndKeepsTextText) {
  const harness::TempDir dir;
  dir.Write("report.html", ReportPage(ABadNight()));
  const std::string examiner = dir.Write(
      "examiner.html", std::string("<!doctype html><body><script>") + kExaminer + "</script>");
  const std::string dom = RunChromium(dir, {"--dump-dom", "file://" + examiner});
  const size_t begin = dom.find("<body>SEEN ");
  ASSERT_NE(begin, std::string::npos) << dom;
  std::string text;
  ASSERT_TRUE(
      absl::Base64Unescape(dom.substr(begin + 11, dom.find(' ', begin + 11) - begin - 11), &text));

  const nlohmann::json seen = nlohmann::json::parse(text);
  for (const bool light : {false, true}) {
    const nlohmann::json expected = {
        {"scrollsSideways", false},
        {"cutOff", 0},
        {"overlaps", 0},
        {"hiddenNames", 0},
        {"lanes", 19 * 2 + 4 + 8},
        {"rows", 10},
        {"showsTheNewDay", true},
        {"intruders", 0},
        {"requests", 0},
        {"heading", std::string(kMarkup) + " was lost at 05:00:00. It was back at 05:01:40."},
        {"lightPage", light},
        {"lightText", !light}};
    EXPECT_EQ(seen.at(light ? 1 : 0), expected);
  }
}

}  // namespace
}  // namespace nlc::nlctl
