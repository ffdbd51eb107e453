// When nearly every worker is silent, the path is doubted and pods are left alone.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

// The workers reach the API server through a load balancer that can fail.
class HoldTest : public ClusterTest {
 protected:
  HoldTest() {
    fleet.Add({.name = "control",
               .zone = "control",
               .labels = {{"node-role.kubernetes.io/control-plane", ""}}});
    for (const char* zone : {"a", "b"}) {
      const Names names = workers_.AddMany(zone, 3, {.zone = zone});
      fleet.RunPods(names, 1, {.tolerations = TolerateFailure(0)});
    }
  }

  void CutWorkersOff() {
    balancer_.Refuse(AnyRequest(), 502);
    WaitFor("every worker to be marked",
            [&] { return nodes.Having(kUnreachableNoSchedule).size() == 6; });
  }

  void Reconnect() { balancer_.Heal(); }
  Kubelet& Worker(const std::string& name) { return workers_[name]; }

  void ExpectPodsUntouched() const {
    EXPECT_EQ(pods.EverHad("Ready=False"), Names{});
    EXPECT_EQ(pods.EverHad("terminating"), Names{});
    EXPECT_EQ(nodes.EverHad(kUnreachableNoExecute), Names{});
  }

  void AwaitEveryEviction() const {
    WaitFor("every pod to be evicted", [&] { return pods.EverHad("terminating").size() == 6; });
  }

 private:
  FaultProxy balancer_{admin.endpoint()};
  Fleet workers_{balancer_.endpoint()};
};

TEST_F(HoldTest, SparesPodsWhileThePathIsDownAndThenFindsTheNodeThatDied) {
  Controller& controller = StartController();
  CutWorkersOff();
  controller.AwaitMetric("node_lifecycle_hold_state", 1, {{"state", "active"}});
  EXPECT_GT(controller.Scrape().Value("node_lifecycle_hold_remaining_seconds"), 14 * 60);
  AwaitEvent(admin, kElectionName, "HoldStarted");
  SleepFor(kGrace);
  ExpectPodsUntouched();

  Worker("a-0").Stop();
  const Instant reconnected = MonotonicNow();
  Reconnect();
  EXPECT_GE(ToSeconds(pods.Await("a-0-pod-0", "terminating") - reconnected), ToSeconds(kGrace));
  AwaitEvent(admin, kElectionName, "HoldEnded");
  for (const std::string& pod : pods.EverHad("Ready=False")) EXPECT_EQ(pod, "a-0-pod-0");
  EXPECT_EQ(pods.EverHad("terminating"), Names{"a-0-pod-0"});
  EXPECT_EQ(nodes.Having(kUnreachableNoSchedule), Names{"a-0"});
}

TEST_F(HoldTest, EndsAtItsTimeLimit) {
  StartController({"--hold-time-limit=8s"});
  const Instant cut = MonotonicNow();
  CutWorkersOff();
  AwaitEveryEviction();
  for (const std::string& pod : pods.EverHad("terminating")) {
    EXPECT_GE(ToSeconds(pods.Await(pod, "terminating") - cut), 8) << pod;
  }
}

TEST_F(HoldTest, SurvivesAChangeOfLeader) {
  Controller& leader = StartController();
  CutWorkersOff();
  EXPECT_EQ(leader.Terminate(), 0);

  StartController().AwaitMetric("node_lifecycle_hold_state", 1, {{"state", "active"}});
  SleepFor(kGrace + 1s);
  ExpectPodsUntouched();
}

TEST_F(HoldTest, CanBeTurnedOff) {
  Controller& controller = StartController({"--hold=false"});
  CutWorkersOff();
  AwaitEveryEviction();
  EXPECT_EQ(controller.Scrape().Value("node_lifecycle_holds_total"), 0);
}

}  // namespace
}  // namespace nlc::e2e
