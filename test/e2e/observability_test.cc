// What a running controller tells its operator: metrics, probes and the log.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <sstream>
#include <string>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

using ObservabilityTest = ClusterTest;

TEST_F(ObservabilityTest, ALiveScrapeDescribesTheClusterAndPassesPromtool) {
  fleet.AddMany("node", 2, {.zone = "a"});
  fleet.Add({.name = "bare", .zone = "a", .lease = false});
  Controller& controller = StartController();
  fleet["node-0"].Stop();
  controller.AwaitMetric("node_collector_evictions_total", 1);
  controller.AwaitMetric("node_lifecycle_node_ready", 0, {{"node", "node-0"}});

  const Metrics metrics = controller.Scrape();
  const CommandResult check = RunCommand(
      {.arguments = {FindProgram("promtool"), "check", "metrics"}, .input = metrics.text()});
  EXPECT_EQ(check.exit_code, 0) << check.errors;
  EXPECT_EQ(metrics.Value("node_lifecycle_node_ready", {{"node", "node-1"}}), 1);
  EXPECT_GE(metrics.Value("node_lifecycle_node_heartbeat_age_seconds", {{"node", "node-0"}}),
            ToSeconds(kGrace));
  EXPECT_TRUE(metrics.Find("node_lifecycle_node_heartbeat_age_seconds",
                           {{"node", "bare"}, {"source", "status"}}));
  EXPECT_EQ(metrics.Value("node_lifecycle_verdict_lateness_seconds_count"), 1);
  EXPECT_EQ(metrics.Value("node_collector_zone_size"), 3);
  EXPECT_EQ(metrics.Value("node_collector_unhealthy_nodes_in_zone"), 1);
  EXPECT_EQ(metrics.Value("leader_election_master_status"), 1);
  EXPECT_GT(metrics.Value("node_lifecycle_api_requests_total", {{"code", "200"}}), 0);

  fleet.Remove("node-0");
  WaitFor("the node's series to go",
          [&] { return controller.Scrape().text().find("\"node-0\"") == std::string::npos; });
}

TEST_F(ObservabilityTest, PerNodeSeriesCanBeTurnedOff) {
  fleet.Add({.name = "node"});
  Controller& controller = StartController({"--per-node-metrics=false"});
  controller.AwaitMetric("node_lifecycle_nodes", 1, {{"ready", "true"}});
  EXPECT_EQ(controller.Scrape().text().find("node=\""), std::string::npos);
}

TEST_F(ObservabilityTest, TheJsonLogHasALineForTheVerdictAndNeverTheToken) {
  fleet.AddMany("node", 2);
  Controller& controller = StartController({"--logging-format=json", "--v=10"});
  fleet["node-0"].Stop();
  nodes.Await("node-0", kUnreachableNoExecute);
  EXPECT_EQ(controller.Terminate(), 0);

  int verdicts = 0;
  std::istringstream log(controller.Log());
  for (std::string line; std::getline(log, line);) {
    ASSERT_TRUE(Json::accept(line)) << line;
    if (Json::parse(line).value("node", "") == "node-0" &&
        line.find("Unknown") != std::string::npos)
      ++verdicts;
  }
  EXPECT_GE(verdicts, 1);
  EXPECT_EQ(controller.Log().find(cluster.EndpointFor(kReplicaA).token), std::string::npos);
}

}  // namespace
}  // namespace nlc::e2e
