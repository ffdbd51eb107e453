// Zones limit how fast nodes are tainted for eviction.

#include <gtest/gtest.h>

#include <string>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

using ZoneTest = ClusterTest;

TEST_F(ZoneTest, TaintsNodesAtTheZonesRateInTheOrderThatTheyFailed) {
  fleet.AddMany("node", 7, {.zone = "a"});
  StartController({"--node-eviction-rate=0.33"});
  const Names failing = {"node-5", "node-1", "node-3"};
  nodes.AwaitNot("node-5", kNotReadyNoSchedule);
  const Instant began = MonotonicNow();
  for (const std::string& name : failing) {
    fleet[name].SetCondition("Ready", "False");
    SleepFor(1s);  // a condition tells the time in whole seconds
  }

  Instant previous = began;
  double earliest = 0;
  for (const std::string& name : failing) {
    const Instant tainted = nodes.Await(name, kNotReadyNoExecute);
    EXPECT_GT(ToSeconds(tainted - previous), 0) << name;
    EXPECT_GE(ToSeconds(tainted - began), earliest) << name;
    previous = tainted;
    earliest += 3;
  }
}

TEST_F(ZoneTest, ASmallDisruptedZoneStopsUntilEnoughOfItRecovers) {
  fleet.AddMany("node", 5, {.zone = "a"});
  Controller& controller = StartController({"--node-eviction-rate=1"});
  const Names silent = {"node-0", "node-1", "node-2"};
  // Not all at once, so that the brake has to look ahead.
  for (const std::string& name : silent) {
    fleet[name].Stop();
    SleepFor(300ms);
  }
  for (const std::string& name : silent) nodes.Await(name, kUnreachableNoSchedule);
  controller.AwaitMetric("node_lifecycle_zone_state", 1, {{"state", "partial_disruption"}});
  SleepFor(2s);
  EXPECT_EQ(nodes.EverHad(kUnreachableNoExecute), Names{});

  fleet["node-2"].Revive();
  nodes.Await("node-0", kUnreachableNoExecute);
  nodes.Await("node-1", kUnreachableNoExecute);
}

TEST_F(ZoneTest, ASilentZoneBesideAHealthyOneIsARealFailure) {
  const Names lost = fleet.AddMany("lost", 6, {.zone = "a"});
  fleet.Add({.name = "live", .zone = "b"});
  const Names doomed = fleet.RunPods(lost, 1, {.tolerations = TolerateFailure(0)});
  Controller& controller = StartController();
  fleet.Stop(lost);

  for (const std::string& pod : doomed) pods.Await(pod, "terminating");
  controller.AwaitMetric("node_collector_evictions_total", 6);
  EXPECT_EQ(controller.Scrape().Value("node_lifecycle_holds_total"), 0);
}

TEST_F(ZoneTest, WithEveryZoneDownNothingIsEvicted) {
  fleet.Add({.name = "first", .zone = "a"});
  fleet.Add({.name = "second", .zone = "b"});
  fleet.Add({.name = "uncounted", .labels = {{"node.kubernetes.io/exclude-disruption", ""}}});
  fleet.RunPod({.name = "web", .node = "first", .tolerations = TolerateFailure(4)});
  Controller& controller = StartController();
  fleet["first"].SetCondition("Ready", "False");
  const Instant tainted = nodes.Await("first", kNotReadyNoExecute);

  fleet["second"].SetCondition("Ready", "False");
  nodes.AwaitNot("first", kNotReadyNoExecute);
  controller.AwaitMetric("node_lifecycle_all_zones_down", 1);
  SleepFor(tainted + 5s - MonotonicNow());
  EXPECT_EQ(nodes.EverHad(kNotReadyNoExecute), Names{"first"});
  EXPECT_EQ(pods.EverHad("terminating"), Names{});

  fleet["second"].SetCondition("Ready", "True");
  nodes.Await("first", kNotReadyNoExecute);
}

}  // namespace
}  // namespace nlc::e2e
