// Silent nodes are found, and what is written about them is what upstream writes.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

using DetectionTest = ClusterTest;

void ExpectUnknownConditions(const Json& node, const char* reason, const char* message,
                             const Json& last_heartbeat_time) {
  for (const char* type : {"Ready", "MemoryPressure", "DiskPressure", "PIDPressure"}) {
    Json condition = ConditionOf(node, type);
    EXPECT_GT(condition["lastTransitionTime"], last_heartbeat_time) << type;
    condition.erase("lastTransitionTime");
    EXPECT_EQ(condition, Json({{"type", type},
                               {"status", "Unknown"},
                               {"reason", reason},
                               {"message", message},
                               {"lastHeartbeatTime", last_heartbeat_time}}));
  }
}

void ExpectNodeEvent(const Client& admin, const Json& node, const char* reason,
                     const char* message) {
  const std::string name = node["metadata"]["name"];
  Json event = AwaitEvent(admin, name, reason);
  EXPECT_EQ(event["message"], message);
  EXPECT_EQ(event["type"], "Normal");
  EXPECT_EQ(event["count"], 1);
  EXPECT_EQ(event["metadata"]["namespace"], "default");
  EXPECT_EQ(event["source"]["component"], "node-controller");
  EXPECT_EQ(event["reportingComponent"], "node-controller");
  EXPECT_EQ(event["involvedObject"], Json({{"apiVersion", "v1"},
                                           {"kind", "Node"},
                                           {"name", name},
                                           {"uid", node["metadata"]["uid"]}}));
}

TEST_F(DetectionTest, MarksASilentNodeAndLetsItRecover) {
  fleet.AddMany("live", 2);
  fleet.Add({.name = "dead"}).SetCondition("NetworkUnavailable", "False");
  StartController();
  fleet["dead"].Stop();
  Json before = admin.Get(NodePath("dead"));

  AwaitVerdict("dead");
  Json after = admin.Get(NodePath("dead"));
  ExpectUnknownConditions(after, "NodeStatusUnknown", "Kubelet stopped posting node status.",
                          ConditionOf(before, "Ready")["lastHeartbeatTime"]);
  EXPECT_EQ(ConditionOf(after, "NetworkUnavailable"), ConditionOf(before, "NetworkUnavailable"));
  EXPECT_EQ(after["status"]["images"], before["status"]["images"]);
  ExpectNodeEvent(admin, after, "NodeNotReady", "Node dead status is now: NodeNotReady");
  nodes.Await("dead", kUnreachableNoSchedule);
  nodes.Await("dead", kUnreachableNoExecute);

  fleet["dead"].Revive();
  WaitFor("the taints to go", [&] { return TaintsOf(admin.Get(NodePath("dead"))).empty(); });
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{"dead"});
}

TEST_F(DetectionTest, ANodeWithoutALeaseLivesOnItsStatus) {
  fleet.AddMany("bare", 3, {.lease = false});
  StartController();
  SleepFor(kGrace / 2);
  fleet["bare-0"].Stop();

  AwaitVerdict("bare-0");
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{"bare-0"});
}

TEST_F(DetectionTest, ANodeThatNeverPostedStatusGetsTheStartupGracePeriod) {
  fleet.Add({.name = "live"});
  StartController();
  fleet.Add({.name = "only-lease", .posts_status = false});
  fleet.Add({.name = "mute", .lease = false, .posts_status = false});

  AwaitVerdict("mute", kStartupGrace);
  const Json node = admin.Get(NodePath("mute"));
  ExpectUnknownConditions(node, "NodeStatusNeverUpdated", "Kubelet never posted node status.",
                          node["metadata"]["creationTimestamp"]);
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{"mute"});
}

TEST_F(DetectionTest, ADeletedLeaseIsNoHeartbeatAndAResumedOneNoRecovery) {
  fleet.AddMany("node", 2);
  StartController();
  fleet["node-0"].Stop();
  admin.Delete(LeasePath("node-0"));
  AwaitVerdict("node-0");
  nodes.Await("node-0", kUnreachableNoSchedule);

  admin.Create(LeasePath(), {{"metadata", {{"name", "node-0"}}}});
  const auto stays_marked = [&] {
    admin.Patch(LeasePath("node-0"), {{"spec", {{"renewTime", FormatMicroTime(WallClockNow())}}}});
    return nodes.Has("node-0", "Ready=Unknown") && nodes.Has("node-0", kUnreachableNoSchedule);
  };
  EXPECT_TRUE(Consistently(stays_marked, 1500ms));
}

TEST_F(DetectionTest, AKubeletsClockDoesNotMatter) {
  fleet.Add({.name = "ahead", .clock_offset = 24h});
  fleet.Add({.name = "behind", .clock_offset = -24h});
  fleet.Add({.name = "steps"});
  fleet.Add({.name = "steps-bare", .lease = false});
  StartController();
  fleet["steps"].SetClockOffset(-1h);
  fleet["steps-bare"].SetClockOffset(-1h);
  SleepFor(kGrace / 2);
  fleet["ahead"].Stop();

  AwaitVerdict("ahead");
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{"ahead"});
}

TEST_F(DetectionTest, ANamesakeInheritsNothing) {
  fleet.Add({.name = "live"});
  StartController();
  fleet.Add({.name = "reborn"});
  const Json first = admin.Get(NodePath("reborn"));
  ExpectNodeEvent(admin, first, "RegisteredNode",
                  "Node reborn event: Registered Node reborn in Controller");
  fleet["reborn"].Stop();
  SleepFor(kGrace / 2);

  fleet.Remove("reborn");
  fleet.Add({.name = "reborn", .lease = false}).Stop();
  ExpectNodeEvent(admin, first, "RemovingNode",
                  "Node reborn event: Removing Node reborn from Controller");
  AwaitVerdict("reborn");
}

TEST_F(DetectionTest, NoScheduleTaintsFollowConditionsAndLeaveOtherTaintsAlone) {
  Kubelet& kubelet = fleet.Add({.name = "node"});
  AddTaint(admin, "node", "example.com/dedicated:NoSchedule", "batch");
  AddTaint(admin, "node", "node.kubernetes.io/disk-pressure:NoSchedule");
  StartController();
  const auto await_taints = [&](const Names& taints) {
    WaitFor(taints.back(), [&] { return TaintsOf(admin.Get(NodePath("node"))) == taints; });
  };
  const std::string foreign = "example.com/dedicated:NoSchedule";
  await_taints({foreign});

  const std::map<std::string, std::string> taint_by_condition = {
      {"MemoryPressure", "node.kubernetes.io/memory-pressure:NoSchedule"},
      {"DiskPressure", "node.kubernetes.io/disk-pressure:NoSchedule"},
      {"PIDPressure", "node.kubernetes.io/pid-pressure:NoSchedule"},
      {"NetworkUnavailable", "node.kubernetes.io/network-unavailable:NoSchedule"}};
  for (const auto& [condition, taint] : taint_by_condition) {
    kubelet.SetCondition(condition, "True");
    await_taints({foreign, taint});
    EXPECT_TRUE(TaintOf(admin.Get(NodePath("node")), taint).contains("timeAdded"));
    kubelet.SetCondition(condition, "False");
    await_taints({foreign});
  }
  admin.Patch(NodePath("node"), {{"spec", {{"unschedulable", true}}}});
  await_taints({foreign, "node.kubernetes.io/unschedulable:NoSchedule"});
  EXPECT_EQ(TaintOf(admin.Get(NodePath("node")), foreign)["value"], "batch");
}

TEST_F(DetectionTest, WritesNothingToAClusterAtRest) {
  const Names names = fleet.AddMany("node", 3);
  fleet.RunPods(names, 1);
  StartController({"--leader-elect=false"});
  for (const std::string& name : names) {
    nodes.AwaitNot(name, kNotReadyNoSchedule);
    AwaitEvent(admin, name, "RegisteredNode");
  }
  WaitFor("the first timeline, which is the last write of a start", [&] {
    return std::ranges::any_of(cluster.Writes(kReplicaA), [](const AuditRecord& write) {
      return write.name.ends_with("-timeline");
    });
  });

  const std::size_t writes = cluster.Writes(kReplicaA).size();
  SleepFor(kGrace + 1s);
  EXPECT_EQ(cluster.Writes(kReplicaA).size(), writes);
}

}  // namespace
}  // namespace nlc::e2e
