// The report's page, as Chromium lays it out.

#include "cmd/nlctl/report_page.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "test/harness/files.h"
#include "test/harness/process.h"

namespace nlc::nlctl {
namespace {

constexpr const char* kMarkup = R"(</text></svg><img src="a.png"><script>a()</script>&amp;{0}" ')";

v1::GetReportResponse EveryKindOfEntryAndImpact() {
  v1::GetReportResponse report;
  report.mutable_replica()->set_role(v1::Replica::DRY_RUN);
  v1::Incident& incident = *report.add_incidents();
  incident.set_dry_run(true);
  incident.set_node_count(1);
  incident.add_nodes(kMarkup);
  for (int type = v1::TimelineEntry::Type_MAX; type > 0; --type) {
    v1::TimelineEntry& entry = *incident.add_entries();
    entry.set_type(static_cast<v1::TimelineEntry::Type>(type));
    entry.set_actor(v1::TimelineEntry::WOULD_HAVE);
    entry.mutable_event_time()->set_seconds(int64_t{40} * incident.entries_size());
    entry.set_reason(kMarkup);
    entry.set_taint(std::string(128, 't'));
    const bool of_pods = v1::TimelineEntry::Type_Name(type).starts_with("PODS");
    entry.set_pod_count(of_pods ? 120 : 0);
  }
  for (int type = 1; type <= v1::Impact::Type_MAX; ++type) {
    v1::Impact& impact = *incident.add_impacts();
    impact.set_workload(kMarkup + std::string(100, 'w'));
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
    page.querySelector('details').open = true;
    const light = colour => colour.match(/\d+/g).slice(0, 3).reduce((a, b) => +a + +b) > 384;
    const body = view.getComputedStyle(page.body);
    const chart = page.querySelector('svg').getBoundingClientRect();
    resolve({
      scrollsSideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
      cutOff: all('svg text, svg circle').filter(part => part.getBoundingClientRect().right > chart.right).length,
      bars: all('svg circle').length,
      intruders: all('img, script').length,
      requests: view.performance.getEntriesByType('resource').length,
      heading: page.querySelector('article h2').textContent,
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

TEST(ReportPageTest, FitsAPhoneIsLightOrDarkFetchesNothingAndKeepsTextText) {
  const harness::TempDir dir;
  dir.Write("report.html", ReportPage(EveryKindOfEntryAndImpact()));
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
        {"scrollsSideways", false}, {"cutOff", 0},        {"bars", 16},
        {"intruders", 0},           {"requests", 0},      {"heading", kMarkup},
        {"lightPage", light},       {"lightText", !light}};
    EXPECT_EQ(seen.at(light ? 1 : 0), expected);
  }
}

}  // namespace
}  // namespace nlc::nlctl
