// What becomes of the pods of a failed or tainted node.

#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

constexpr std::string_view kMaintenance = "example.com/maintenance:NoExecute";

class EvictionTest : public ClusterTest {
 protected:
  EvictionTest() {
    fleet.Add({.name = "failing"});
    fleet.Add({.name = "healthy"});
  }

  void RunTolerating(const std::string& name, std::optional<int> seconds) {
    fleet.RunPod({.name = name, .node = "failing", .tolerations = TolerateFailure(seconds)});
  }

  // Seconds from the second in which the taint was added to the one in which the pod was condemned.
  double SecondsTolerated(const std::string& pod, const Json& taint) {
    pods.Await(pod, "terminating");
    const Json condition = ConditionOf(admin.Get(PodPath(pod)), "DisruptionTarget");
    return ToSeconds(ParseTime(condition.value("lastTransitionTime", "")).value() -
                     ParseTime(taint.value("timeAdded", "")).value());
  }

  Json AwaitTaint(std::string_view taint) {
    nodes.Await("failing", taint);
    return TaintOf(admin.Get(NodePath("failing")), taint);
  }
};

TEST_F(EvictionTest, MarksThePodsOfASilentNodeAndEvictsThemWhenTheirTolerationEnds) {
  RunTolerating("brief", 2);
  RunTolerating("daemon", std::nullopt);
  fleet.RunPod({.name = "elsewhere", .node = "healthy", .tolerations = TolerateFailure(0)});
  Controller& controller = StartController();
  fleet["failing"].Stop();

  EXPECT_GE(SecondsTolerated("brief", AwaitTaint(kUnreachableNoExecute)), 2);
  Json pod = admin.Get(PodPath("brief"));
  EXPECT_EQ(pod["metadata"]["deletionGracePeriodSeconds"], 30);
  Json target = ConditionOf(pod, "DisruptionTarget");
  EXPECT_EQ(target["status"], "True");
  EXPECT_EQ(target["reason"], "DeletionByTaintManager");
  EXPECT_EQ(target["message"], "Taint manager: deleting due to NoExecute taint");
  Json event = AwaitEvent(admin, "brief", "TaintManagerEviction");
  EXPECT_EQ(event["message"], "Marking for deletion Pod default/brief");
  EXPECT_EQ(event["source"]["component"], "taint-eviction-controller");
  EXPECT_EQ(event["involvedObject"]["uid"], pod["metadata"]["uid"]);
  controller.AwaitMetric("taint_eviction_controller_pod_deletions_total", 1);

  pods.Await("daemon", "Ready=False");
  EXPECT_EQ(ConditionOf(admin.Get(PodPath("daemon")), "Ready")["reason"], "NodeUnreachable");
  EXPECT_TRUE(pods.Has("daemon", "ContainersReady=True"));
  event = AwaitEvent(admin, "daemon", "NodeNotReady");
  EXPECT_EQ(event["type"], "Warning");
  EXPECT_EQ(event["message"], "Node is not ready");
  EXPECT_EQ(pods.EverHad("terminating"), Names{"brief"});
  EXPECT_FALSE(pods.FirstSeen("elsewhere", "Ready=False"));
}

TEST_F(EvictionTest, RecoveryCancelsTheCountdown) {
  RunTolerating("spared", 5);
  StartController();
  fleet["failing"].SetCondition("Ready", "False");
  const Instant tainted = nodes.Await("failing", kNotReadyNoExecute);
  fleet["failing"].SetCondition("Ready", "True");

  EXPECT_EQ(AwaitEvent(admin, "spared", "TaintManagerEviction")["message"],
            "Cancelling deletion of Pod default/spared");
  SleepFor(tainted + 6s - MonotonicNow());
  EXPECT_EQ(pods.EverHad("terminating"), Names{});
  EXPECT_EQ(pods.EverHad("Ready=False"), Names{});
}

TEST_F(EvictionTest, TheCountdownSurvivesASwapAndARestart) {
  RunTolerating("waiting", 14);
  Controller& first = StartController();
  fleet["failing"].SetCondition("Ready", "False");
  const Json taint = AwaitTaint(kNotReadyNoExecute);
  fleet["failing"].Stop();
  nodes.Await("failing", kUnreachableNoExecute);
  pods.Await("waiting", "Ready=False");
  AwaitEvent(admin, "failing", "NodeNotReady");
  EXPECT_TRUE(admin.Get(NodePath("failing"))["metadata"]["annotations"].contains(
      "node-lifecycle-controller/tainted-since"));

  EXPECT_EQ(first.Terminate(), 0);
  StartController();
  const double tolerated = SecondsTolerated("waiting", taint);
  EXPECT_GE(tolerated, 14);
  EXPECT_LT(tolerated, 14 + ToSeconds(kGrace)) << "the countdown began again";

  // From the first taint on, it had exactly one of the two, and was never schedulable.
  bool tainted = false;
  for (const auto& [time, facts] : nodes.History("failing")) {
    tainted |= facts.contains(kNotReadyNoExecute);
    if (!tainted) continue;
    EXPECT_NE(facts.contains(kNotReadyNoExecute), facts.contains(kUnreachableNoExecute));
    EXPECT_NE(facts.contains(kNotReadyNoSchedule), facts.contains(kUnreachableNoSchedule));
  }
}

TEST_F(EvictionTest, AnyNoExecuteTaintEvictsAndTheCountdownFollowsEdits) {
  const auto run = [&](const char* name, const Toleration& toleration) {
    fleet.RunPod({.name = name, .node = "failing", .tolerations = {toleration}});
  };
  run("intolerant", {.key = "example.com/maintenance", .value = "firmware"});
  run("tolerant", {.key = "example.com/maintenance", .value = "kernel"});
  run("centuries", {.key = "example.com/maintenance", .seconds = 10'000'000'000'000});
  run("shortened", {.key = "example.com/maintenance", .seconds = 3600});
  StartController();
  AddTaint(admin, "failing", kMaintenance, "kernel");
  pods.Await("intolerant", "terminating");
  EXPECT_EQ(pods.EverHad("terminating"), Names{"intolerant"});

  Json tolerations = admin.Get(PodPath("shortened"))["spec"]["tolerations"];
  tolerations[0]["tolerationSeconds"] = 1;
  admin.Patch(PodPath("shortened"), {{"spec", {{"tolerations", tolerations}}}});
  pods.Await("shortened", "terminating");
  EXPECT_EQ(pods.EverHad("terminating"), (Names{"intolerant", "shortened"}));
}

TEST_F(EvictionTest, APodBoundLaterIsMarkedAndGetsItsWholeToleration) {
  StartController();
  fleet["failing"].Stop();
  nodes.Await("failing", kUnreachableNoExecute);
  SleepFor(2s);

  const Instant bound = MonotonicNow();
  RunTolerating("late", 3);
  pods.Await("late", "Ready=False");
  EXPECT_GE(ToSeconds(pods.Await("late", "terminating") - bound), 3);
}

TEST_F(EvictionTest, ASuccessorMarksThePodsThatItsPredecessorCouldNot) {
  RunTolerating("missed", std::nullopt);
  FaultProxy& proxy = StartProxy();
  proxy.Refuse(Calls("PATCH", "/pods/"), 403);
  Controller& first = StartController(proxy.endpoint());
  fleet["failing"].Stop();
  first.AwaitPositive("node_lifecycle_actions_total",
                      {{"step", "mark_pods"}, {"result", "failed"}});
  EXPECT_EQ(first.Terminate(), 0);
  ASSERT_TRUE(pods.Has("missed", "Ready=True"));

  StartController();
  pods.Await("missed", "Ready=False");
}

TEST_F(EvictionTest, RetriesUntilThePodIsGone) {
  RunTolerating("stubborn", 0);
  FaultProxy& proxy = StartProxy();
  proxy.Refuse(Calls("DELETE"), 403, /*times=*/6);
  StartController(proxy.endpoint());
  AddTaint(admin, "failing", kMaintenance);

  pods.Await("stubborn", "terminating");
  EXPECT_GE(proxy.Seen(Calls("DELETE")).size(), 7);
}

TEST_F(EvictionTest, ADeleteThatArrivesLateSparesANamesake) {
  RunTolerating("database-0", 0);
  FaultProxy& proxy = StartProxy();
  proxy.Delay(Calls("DELETE"), 3s);
  StartController(proxy.endpoint(), {"--node-monitor-grace-period=1m"});
  AddTaint(admin, "failing", kMaintenance);
  WaitFor("the DELETE to be sent", [&] { return !proxy.Seen(Calls("DELETE")).empty(); });

  admin.Delete(PodPath("database-0") + "?gracePeriodSeconds=0");
  fleet.RunPod({.name = "database-0", .node = "healthy"});
  WaitFor("the server to refuse it", [&] {
    const std::vector<AuditRecord> writes = cluster.Writes(kReplicaA);
    return std::any_of(writes.begin(), writes.end(), [](const AuditRecord& write) {
      return write.verb == "delete" && (write.code == 409 || write.code == 404);
    });
  });
  EXPECT_FALSE(admin.Get(PodPath("database-0"))["metadata"].contains("deletionTimestamp"));
}

TEST_F(EvictionTest, AfterAPowerCutNodesGetAGracePeriodToReportIn) {
  constexpr Duration kLongGrace = 8s;
  fleet.Add({.name = "returning"});
  RunTolerating("lost", 5);
  fleet.RunPod({.name = "spared", .node = "returning", .tolerations = TolerateFailure(5)});
  Controller& before = StartController();
  fleet.Stop({"failing", "returning"});
  nodes.Await("failing", kUnreachableNoExecute);
  nodes.Await("returning", kUnreachableNoExecute);
  before.Kill();
  SleepFor(7s);

  const Instant power_returned = MonotonicNow();
  StartController(
      {"--leader-elect=false", "--node-monitor-grace-period=" + FormatDuration(kLongGrace)});
  SleepFor(1s);
  fleet["returning"].Revive();
  EXPECT_GE(ToSeconds(pods.Await("lost", "terminating") - power_returned), ToSeconds(kLongGrace));
  EXPECT_EQ(pods.EverHad("terminating"), Names{"lost"});
}

}  // namespace
}  // namespace nlc::e2e
