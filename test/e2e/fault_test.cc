// Faults on the controller's side of the API server. Through each of them, no live node is blamed,
// and the dead one is still found.

#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <thread>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

constexpr Duration kFaultLength = kGrace + 2s;

class FaultTest : public ClusterTest {
 protected:
  FaultTest() {
    fleet.Add({.name = "dead"});
    fleet.Add({.name = "leased"});
    fleet.Add({.name = "bare", .lease = false});
    fleet.RunPods({"dead", "leased", "bare"}, 1, {.tolerations = TolerateFailure(0)});
  }

  void ExpectOnlyTheDeadToSuffer() {
    AwaitVerdict("dead");
    pods.Await("dead-pod-0", "terminating");
    // A false verdict would have been due at about the same time as the true one.
    SleepFor(1s);
    EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{"dead"});
    EXPECT_TRUE(pods.Has("leased-pod-0", "Ready=True"));
    EXPECT_TRUE(pods.Has("bare-pod-0", "Ready=True"));
    EXPECT_EQ(pods.EverHad("terminating"), Names{"dead-pod-0"});
  }

  // The node dies as the fault begins.
  void OutlastFault(const std::function<void(FaultProxy&)>& fault) {
    FaultProxy& proxy = StartProxy();
    StartController(proxy.endpoint());
    fleet["dead"].Stop();
    fault(proxy);
    SleepFor(kFaultLength);
    proxy.Heal();
    ExpectOnlyTheDeadToSuffer();
  }

  // The same, for a fault that does not end.
  void EndureFault(const std::function<void(FaultProxy&)>& fault) {
    FaultProxy& proxy = StartProxy();
    StartController(proxy.endpoint());
    fault(proxy);
    SleepFor(1s);
    fleet["dead"].Stop();
    ExpectOnlyTheDeadToSuffer();
  }
};

TEST_F(FaultTest, TheApiServerRestartsAndKubeletsReturnSlowly) {
  constexpr Duration kLongGrace = 8s;
  Controller& controller = StartController({"--node-monitor-grace-period=8s"});
  cluster.KillApiServer();
  fleet.Stop({"dead", "leased", "bare"});
  controller.AwaitMetric("node_lifecycle_outage", 1);
  SleepFor(kLongGrace / 2);
  EXPECT_EQ(controller.Get("/healthz").code, 200);

  // It serves some time before it says that it is ready, and the grace period runs from then.
  const std::jthread kubelets([&] {
    if (!Eventually([&] { return admin.Send({.target = NodePath()}).ok(); }, 3min)) return;
    SleepFor(kLongGrace / 4);
    fleet.Revive({"leased", "bare"});
  });
  cluster.StartApiServer();
  ExpectOnlyTheDeadToSuffer();
}

TEST_F(FaultTest, TheStoreFreezes) {
  Controller& controller = StartController();
  fleet["dead"].Stop();
  cluster.FreezeEtcd();
  controller.AwaitMetric("node_lifecycle_outage", 1);
  SleepFor(kGrace);
  const Instant thawed = MonotonicNow();
  cluster.ThawEtcd();

  ExpectOnlyTheDeadToSuffer();
  EXPECT_GE(ToSeconds(nodes.Await("dead", "Ready=Unknown") - thawed), ToSeconds(kGrace));
}

TEST_F(FaultTest, TheStoreIsRestoredFromASnapshot) {
  Controller& controller = StartController();
  fleet["dead"].Stop();
  cluster.SnapshotEtcd();
  admin.Create(NodePath(), NodeManifest({.name = "forgotten"}));
  // Versions run so far ahead that the restored etcd is slow to reach them again.
  ParallelFor(500, [&](std::size_t index) {
    admin.Patch(NodePath("forgotten"),
                {{"metadata", {{"labels", {{"edit", std::to_string(index)}}}}}});
  });
  pods.Await("dead-pod-0", "terminating");

  cluster.RestoreEtcd();
  nodes.Await("forgotten", "deleted");
  WaitFor("the verdict to be given again", [&] {
    return ConditionStatus(admin.Get(NodePath("dead")), "Ready") == "Unknown" &&
           admin.Get(PodPath("dead-pod-0"))["metadata"].contains("deletionTimestamp");
  });
  controller.AwaitMetric("node_lifecycle_cache_objects", 3, {{"resource", "nodes"}});
  EXPECT_FALSE(nodes.FirstSeen("leased", "Ready=Unknown"));
  EXPECT_FALSE(nodes.FirstSeen("bare", "Ready=Unknown"));
  EXPECT_EQ(pods.EverHad("terminating"), Names{"dead-pod-0"});
}

TEST_F(FaultTest, TheApiServerIsSlow) {
  OutlastFault([](FaultProxy& proxy) { proxy.Lag(AnyRequest(), kGrace * 2 / 3); });
}

TEST_F(FaultTest, TheApiServerShedsLoad) {
  OutlastFault([](FaultProxy& proxy) {
    proxy.Refuse(AnyRequest(), 429);
    proxy.Cut(Watches());
  });
}

TEST_F(FaultTest, WritesFail) {
  OutlastFault([](FaultProxy& proxy) { proxy.Refuse(Calls("PATCH"), 500); });
}

TEST_F(FaultTest, EveryConnectionIsHalfOpen) {
  OutlastFault([](FaultProxy& proxy) { proxy.BlackHole(AnyRequest()); });
}

TEST_F(FaultTest, TheLeaseWatchIsOpenButSilent) {
  EndureFault([](FaultProxy& proxy) { proxy.Stall(Watches("kube-node-lease")); });
}

TEST_F(FaultTest, TheNodeWatchIsOpenButSilent) {
  EndureFault([](FaultProxy& proxy) { proxy.Stall(Watches("/nodes")); });
}

TEST_F(FaultTest, EveryWatchIsOpenButSilent) {
  EndureFault([](FaultProxy& proxy) { proxy.Stall(Watches()); });
}

TEST_F(FaultTest, WatchesComeFromAServerThatLags) {
  EndureFault([](FaultProxy& proxy) { proxy.Lag(Watches(), kGrace + 1s); });
}

TEST_F(FaultTest, TheProcessIsPaused) {
  Controller& controller = StartController({"--leader-elect=false"});
  controller.Pause();
  fleet["dead"].Stop();
  SleepFor(kFaultLength);
  controller.Resume();

  ExpectOnlyTheDeadToSuffer();
  EXPECT_GE(controller.Scrape().Value("node_lifecycle_outages_total"), 1);
}

TEST_F(FaultTest, TheProcessIsStarved) {
  Controller& controller = StartController({"--leader-elect=false"});
  fleet["dead"].Stop();
  for (const Instant end = MonotonicNow() + kFaultLength; MonotonicNow() < end;) {
    controller.Pause();
    SleepFor(700ms);
    controller.Resume();
    SleepFor(5ms);
  }
  ExpectOnlyTheDeadToSuffer();
}

TEST_F(FaultTest, CredentialsExpire) {
  OutlastFault([](FaultProxy& proxy) {
    proxy.Refuse(AnyRequest(), 401);
    proxy.Cut(Watches());
  });
}

TEST_F(FaultTest, ASitePowersOnWithTheControllerFirstAndTheKubeletsLast) {
  cluster.KillApiServer();
  fleet.Stop({"dead", "leased", "bare"});
  Controller& controller =
      LaunchController(cluster.EndpointFor(kReplicaA), {"--node-monitor-grace-period=10s"});
  SleepFor(kGrace);
  cluster.StartApiServer();
  controller.AwaitReady();
  SleepFor(1s);
  fleet.Revive({"leased", "bare"});
  ExpectOnlyTheDeadToSuffer();
}

TEST_F(FaultTest, ANodeRecoversBehindASilentWatch) {
  fleet.RunPod({.name = "spared", .node = "dead", .tolerations = TolerateFailure(4)});
  FaultProxy& proxy = StartProxy();
  StartController(proxy.endpoint());
  fleet["dead"].Stop();
  const Instant tainted = nodes.Await("dead", kUnreachableNoExecute);

  proxy.Stall(Watches());
  fleet["dead"].Revive();
  nodes.AwaitNot("dead", kUnreachableNoExecute);
  SleepFor(tainted + 6s - MonotonicNow());
  EXPECT_FALSE(pods.FirstSeen("spared", "terminating"));
}

using LoneNodeTest = ClusterTest;

TEST_F(LoneNodeTest, OutlivesAFrozenStoreAndIsFoundWhenItDies) {
  Kubelet& kubelet = fleet.Add({.name = "only", .lease = false});
  StartController();
  cluster.FreezeEtcd();
  SleepFor(kFaultLength);
  cluster.ThawEtcd();
  SleepFor(kGrace / 2);
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{});

  kubelet.Stop();
  AwaitVerdict("only");
}

// Unlike a webhook's failure, a bare 500 may be etcd's, and no heartbeat shows otherwise.
TEST_F(LoneNodeTest, FailingWritesAreAnOutageOnlyIfATrialWriteFailsToo) {
  const Response failure = {.code = 500,
                            .headers = {{"content-type", "application/json"}},
                            .body = R"({"kind":"Status","message":"no space","code":500})"};
  const MetricLabels writes_fail = {{"cause", "writes_fail"}};
  fleet.Add({.name = "only"});
  FaultProxy& proxy = StartProxy();
  Controller& controller = StartController(proxy.endpoint(), {"--leader-elect=false"});
  nodes.AwaitNot("only", kNotReadyNoSchedule);
  const Match verdicts = Calls("PATCH", "/nodes/only/status");
  proxy.Answer(verdicts, failure);
  fleet["only"].Stop();
  WaitFor("the verdict to fail for some time", [&] { return proxy.Seen(verdicts).size() >= 6; });
  ASSERT_EQ(controller.Scrape().Value("node_lifecycle_outages_total", writes_fail), 0);
  WaitFor("a trial write", [&] {
    const Json control = admin.Get(ConfigMapPath(kElectionName));
    return AnnotationOf(control, "node-lifecycle-controller/write-check").has_value();
  });

  proxy.Answer(Calls("PATCH", "/configmaps/"), failure);
  controller.AwaitPositive("node_lifecycle_outages_total", writes_fail);
  proxy.Heal();
  AwaitVerdict("only");
}

}  // namespace
}  // namespace nlc::e2e
