// A kubelet that returns does not always notice that its pods were marked.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

class UnreadyPodsTest : public ClusterTest {
 protected:
  UnreadyPodsTest() {
    fleet.Add({.name = "flaky"});
    fleet.Add({.name = "healthy"});
    fleet.RunPod({.name = "stuck", .node = "flaky"});
  }

  void SetPodCondition(const std::string& pod, const char* type, const char* reason) const {
    Json patch;
    patch["status"]["conditions"].push_back(
        {{"type", type}, {"status", "False"}, {"reason", reason}});
    admin.Patch(PodPath(pod) + "/status", patch);
  }

  // Returns when the node came back, once all its pods had been marked.
  Instant FailAndReturn() {
    fleet["flaky"].Stop();
    nodes.Await("flaky", "Ready=Unknown");
    WaitFor("the pods to be marked", [&] { return pods.Having("Ready=True").empty(); });
    const Instant returned = MonotonicNow();
    fleet["flaky"].Revive();
    return returned;
  }
};

TEST_F(UnreadyPodsTest, AreReportedAndLeftAsTheyAreIfRepairIsOff) {
  Controller& controller = StartController({"--repair-pod-readiness=false"});
  const Instant returned = FailAndReturn();

  controller.AwaitMetric("node_lifecycle_pods_left_unready", 1);
  EXPECT_GE(ToSeconds(MonotonicNow() - returned), ToSeconds(2 * kGrace));
  controller.AwaitLog("still unready");
  EXPECT_TRUE(Consistently([&] { return pods.Has("stuck", "Ready=False"); }, 1s));

  fleet["flaky"].SyncPods();
  controller.AwaitMetric("node_lifecycle_pods_left_unready", 0);
}

TEST_F(UnreadyPodsTest, RepairUndoesOnlyOurOwnMarkAndRespectsGates) {
  fleet.RunPod({.name = "gated", .node = "flaky", .readiness_gates = {"example.com/registered"}});
  fleet.RunPod({.name = "crashing", .node = "flaky"});
  fleet.RunPod({.name = "not-ours", .node = "flaky"});
  SetPodCondition("not-ours", "Ready", "Quarantined");
  StartController();
  FailAndReturn();
  SetPodCondition("gated", "example.com/registered", "Deregistered");
  SetPodCondition("crashing", "ContainersReady", "ContainersNotReady");

  pods.Await("stuck", "Ready=True");
  EXPECT_FALSE(ConditionOf(admin.Get(PodPath("stuck")), "Ready").contains("reason"));
  SleepFor(1s);
  EXPECT_EQ(pods.Having("Ready=True"), Names{"stuck"});
}

}  // namespace
}  // namespace nlc::e2e
