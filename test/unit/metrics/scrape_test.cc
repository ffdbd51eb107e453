#include "metrics/scrape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <array>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "base/file.h"
#include "test/unit/metrics/sample.h"

namespace nlc::metrics {
namespace {

using namespace std::string_literals;  // NOLINT(google-build-using-namespace)
using model::Obstacle;
using model::Step;
using Lines = std::vector<std::string>;

constexpr Instant kNow(1h);

// A leader in the middle of an incident, so that every family has a series.
model::ClusterSnapshot TroubledCluster() {
  model::ClusterSnapshot cluster{.published_at = kNow - 250ms};
  cluster.zones.push_back({.key = "eu:\0:a"s,
                           .region = "eu",
                           .name = "a",
                           .state = model::ZoneState::kPartialDisruption,
                           .size = 4,
                           .not_ready = 3,
                           .taints_added = 2});
  cluster.zones.emplace_back();
  cluster.hold = {.state = model::HoldSnapshot::State::kActive, .until = kNow + 90s};
  cluster.outage = {.since = kNow, .cause = model::OutageCause::kWritesFail};
  cluster.pause = {.until = cluster.published_wall + 1h, .since = kNow - 1min};
  cluster.stats.applied[Step::kEvictPods] = 7;
  cluster.stats.verdict_lateness.Observe(20ms);
  cluster.stats.verdict_lateness.Observe(2min);
  cluster.replica = {.election = "lock", .leading = true, .policy_error = "bad"};
  cluster.replica.caches.push_back({.resource = "nodes", .last_contact = kNow - 2s});
  cluster.replica.probes = {.tries = 11, .checks = 12, .pods_being_checked = 13};
  cluster.findings[model::Finding::kBlind] = 3;
  cluster.findings_error = "forbidden";
  cluster.timeline.error = "forbidden";
  cluster.timeline.hurts = std::make_shared<model::Hurts>(
      model::Hurts{{"shop/Deployment/web", {model::Fare::kDown, kNow - 76s}},
                   {"shop/Pod/bare", {model::Fare::kDown, kNow}}});
  cluster.replica.companion = true;
  cluster.built_in = {.contradiction = 20s,
                      .unattended_nodes = 5,
                      .shielded_nodes = 6,
                      .ignored_policy = {"one", "two"}};
  cluster.built_in.refusals[model::Permission::kPodStatus] = "forbidden";
  cluster.replica.requests[{"get", 0}] = 3;
  return cluster;
}

std::vector<model::NodeSnapshotRef> TroubledNodes() {
  const auto first = SampleNode("a", {.machine_id = "clone", .os_image = "x\"\n\xff"});
  first->heartbeat_source = leases::Source::kLease;
  first->last_heard = kNow - 1500ms;
  first->steps = {{.step = Step::kEvictPods, .obstacle = Obstacle::kHold, .pods = 5},
                  {.step = Step::kMarkPods, .pods = 2}};
  first->pause = {.since = kNow - 30s};
  first->pods_left_unready = 4;
  first->failing = true;
  kube::Pod marked;
  marked.workload = "shop/Deployment/down";
  marked.marked_by_us = true;
  kube::Pod ready;
  ready.workload = "shop/Deployment/hurt";
  ready.ready = kube::ConditionStatus::kTrue;
  first->pods = std::make_shared<model::PodList>(
      model::PodList{{kube::PodRef(std::move(marked))}, {kube::PodRef(std::move(ready))}});
  return {first, SampleNode("b", {.machine_id = "clone"}), SampleNode("c"), SampleNode("d")};
}

Lines ScrapeLines(const model::ClusterSnapshot& cluster,
                  const std::vector<model::NodeSnapshotRef>& nodes, bool per_node = true) {
  Scrape scrape({.cluster = std::make_shared<model::ClusterSnapshot>(cluster), .nodes = nodes},
                kNow, per_node);
  std::string text;
  std::array<char, 777> buffer{};
  while (const size_t count = scrape.Read(buffer)) text.append(buffer.data(), count);
  return absl::StrSplit(text, '\n', absl::SkipEmpty());
}

int CountWith(const Lines& lines, const std::string& part) {
  int count = 0;
  for (const std::string& line : lines) count += line.find(part) != std::string::npos ? 1 : 0;
  return count;
}

TEST(ScrapeTest, ReportsWhatTheSnapshotsHold) {
  const Lines lines = ScrapeLines(TroubledCluster(), TroubledNodes());
  const std::set<std::string> series(lines.begin(), lines.end());
  for (const std::string& expected : Lines{
           R"(leader_election_master_status{name="lock"} 1)",
           "node_collector_zone_health{zone=\"eu:\0:a\"} 25"s,
           "node_collector_evictions_total{zone=\"eu:\0:a\"} 2"s,
           R"(node_collector_zone_health{zone=""} 100)",
           "taint_eviction_controller_pod_deletions_total 7",
           R"(node_lifecycle_zone_state{region="eu",zone="a",state="partial_disruption"} 1)",
           R"(node_lifecycle_actions_total{step="evict_pods",result="applied"} 7)",
           R"(node_lifecycle_actions_total{step="fence",result="failed"} 0)",
           R"(node_lifecycle_api_requests_total{verb="get",code="none"} 3)",
           R"(node_lifecycle_cache_age_seconds{resource="nodes"} 2)",
           R"(node_lifecycle_outage{cause="writes_fail"} 1)",
           R"(node_lifecycle_hold_state{state="active"} 1)",
           "node_lifecycle_hold_remaining_seconds 90",
           "node_lifecycle_cluster_pause_age_seconds 60",
           "node_lifecycle_cluster_pause_remaining_seconds 3600",
           "node_lifecycle_oldest_node_pause_age_seconds 30",
           "node_lifecycle_policy_rejected 1",
           "node_lifecycle_rival_age_seconds +Inf",
           "node_lifecycle_snapshot_age_seconds 0.25",
           R"(node_lifecycle_verdict_lateness_seconds_bucket{le="0.01"} 0)",
           R"(node_lifecycle_verdict_lateness_seconds_bucket{le="60"} 1)",
           R"(node_lifecycle_verdict_lateness_seconds_bucket{le="+Inf"} 2)",
           R"(node_lifecycle_nodes{ready="true"} 4)",
           R"(node_lifecycle_withheld_nodes{step="evict_pods",obstacle="hold"} 1)",
           R"(node_lifecycle_withheld_pods{step="evict_pods"} 5)",
           R"(node_lifecycle_waiting_nodes{step="mark_pods"} 1)",
           R"(node_lifecycle_waiting_pods{step="mark_pods"} 2)",
           "node_lifecycle_pods_left_unready 4",
           R"(node_lifecycle_probe_nodes{finding="blind"} 3)",
           R"(node_lifecycle_probe_nodes{finding="lost"} 0)",
           "node_lifecycle_probe_exchange_failing 1",
           "node_lifecycle_probe_tries_total 11",
           "node_lifecycle_readiness_checks_total 12",
           "node_lifecycle_checked_pods 13",
           "node_lifecycle_companion 1",
           "node_lifecycle_built_in_grace_contradicted 1",
           "node_lifecycle_unattended_nodes 5",
           "node_lifecycle_nobody_acts 1",
           "node_lifecycle_timeline_failing 1",
           "node_lifecycle_hurt_workloads 4",
           "node_lifecycle_down_workloads 1",
           R"(node_lifecycle_workload_down_seconds{workload="shop/Deployment/web"} 76)",
           "node_lifecycle_shielded_nodes 6",
           "node_lifecycle_policy_keys_ignored 2",
           R"(node_lifecycle_write_refused{write="pod_status"} 1)",
           R"(node_lifecycle_write_refused{write="taints"} 0)",
           "node_lifecycle_shared_identity_nodes 2",
           R"(node_lifecycle_node_shares_identity{node="b"} 1)",
           R"(node_lifecycle_node_heartbeat_age_seconds{node="a",source="lease"} 1.5)",
       }) {
    EXPECT_TRUE(series.contains(expected)) << expected;
  }
  EXPECT_EQ(CountWith(lines, R"(os_image="x\"\\n\\xff")"), 1);
}

TEST(ScrapeTest, AStandbyLeavesOutUpstreamsZones) {
  model::ClusterSnapshot cluster = TroubledCluster();
  cluster.replica.leading = false;
  EXPECT_EQ(CountWith(ScrapeLines(cluster, {}), "{zone="), 0);
  cluster.replica.dry_run = true;
  EXPECT_EQ(CountWith(ScrapeLines(cluster, {}), "{zone="), 8);
}

TEST(ScrapeTest, SaysNothingOfProbesThatAreOff) {
  model::ClusterSnapshot cluster = TroubledCluster();
  cluster.replica.probes.reset();
  EXPECT_EQ(CountWith(ScrapeLines(cluster, {}), "node_lifecycle_probe_"), 0);
}

TEST(ScrapeTest, AFamilyOfManyPiecesHasOneHeadingAndEveryNode) {
  std::vector<model::NodeSnapshotRef> nodes;
  nodes.reserve(250);
  for (int i = 0; i < 250; ++i) nodes.push_back(SampleNode(std::to_string(i)));
  const Lines lines = ScrapeLines({}, nodes);
  EXPECT_EQ(CountWith(lines, "node_lifecycle_node_ready{"), 250);
  EXPECT_EQ(CountWith(lines, "{node="), 750);
  EXPECT_EQ(std::set(lines.begin(), lines.end()).size(), lines.size());
  EXPECT_EQ(CountWith(ScrapeLines({}, nodes, /*per_node=*/false), "node_lifecycle_node_"), 0);
}

TEST(ScrapeTest, TheManualHasEachMetricWithItsTypeAndLabels) {
  std::map<std::string, std::string> scraped;
  std::string family;
  for (const std::string& line : ScrapeLines(TroubledCluster(), TroubledNodes())) {
    const Lines words = absl::StrSplit(line, ' ');
    if (line.starts_with("# TYPE ")) {
      family = words[2];
      scraped[family] = words[3];
    } else if (!family.empty() && line.starts_with(family + "{")) {
      const Lines parts = absl::StrSplit(line, absl::ByAnyChar("{,="));
      for (size_t i = 1; i < parts.size(); i += 2) scraped[family] += " " + parts[i];
      family.clear();
    }
  }
  std::map<std::string, std::string> documented;
  const Lines lines = absl::StrSplit(ReadFile("docs/reference/metrics.md", 1 << 20).value(), '\n');
  for (const std::string& line : lines) {
    const Lines cells = absl::StrSplit(line, '|');
    if (cells.size() != 6 || !line.starts_with("| `")) continue;
    const Lines words =
        absl::StrSplit(cells[1] + cells[2] + cells[3], absl::ByAnyChar(" `,"), absl::SkipEmpty());
    documented[words[0]] = fmt::format("{}", fmt::join(words.begin() + 1, words.end(), " "));
  }
  for (const auto& [name, shape] : scraped) EXPECT_EQ(documented[name], shape) << name;
  for (const auto& [name, shape] : documented) EXPECT_TRUE(scraped.contains(name)) << name;
}

}  // namespace
}  // namespace nlc::metrics
