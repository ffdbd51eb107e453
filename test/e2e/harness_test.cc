// A fault that the harness failed to inject would let the other tests pass for nothing.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"

namespace nlc::e2e {
namespace {

using HarnessTest = ClusterTest;

TEST_F(HarnessTest, KubeletsBeatUntilStopped) {
  fleet.Add({.name = "leased"});
  fleet.Add({.name = "bare", .lease = false});
  fleet.RunPod({.name = "web", .node = "leased", .tolerations = TolerateFailure(1)});
  pods.Await("web", "Ready=True");
  const auto heartbeats = [&] {
    return Json::array({admin.Get(LeasePath("leased"))["spec"]["renewTime"],
                        ConditionOf(admin.Get(NodePath("bare")), "Ready")["lastHeartbeatTime"]});
  };
  const Json first = heartbeats();
  WaitFor("both to beat",
          [&] { return heartbeats()[0] != first[0] && heartbeats()[1] != first[1]; });
  EXPECT_FALSE(admin.Exists(LeasePath("bare")));

  fleet.Stop({"leased", "bare"});
  const Json last = heartbeats();
  EXPECT_TRUE(Consistently([&] { return heartbeats() == last; }, 1200ms));
}

TEST_F(HarnessTest, AuditsEachKindOfUser) {
  const Json map = {{"metadata", {{"generateName", "map-"}}}};
  Client(cluster.EndpointFor(kReplicaB)).Create(ConfigMapPath(), map);
  Client(cluster.EndpointWithCertificate("holder", {"controllers"})).Create(ConfigMapPath(), map);
  const Client robot(cluster.EndpointForServiceAccount("robots", "one"));
  EXPECT_EQ(robot.Send(CreateRequest(ConfigMapPath(), map)).code, 403);

  for (const char* user : {"replica-b", "holder", "system:serviceaccount:robots:one"}) {
    WaitFor(user, [&] { return cluster.Writes(user).size() == 1; });
    EXPECT_EQ(cluster.Writes(user)[0].resource, "configmaps");
  }
  cluster.Reset();
  EXPECT_TRUE(cluster.Writes(kReplicaB).empty());
}

TEST_F(HarnessTest, ProxyInjectsFaults) {
  FaultProxy proxy(cluster.EndpointFor(kReplicaA), "/clusters/one");
  const Client client(proxy.endpoint());
  const Request list = {.target = NodePath(), .timeout = 500ms};
  proxy.Refuse(Calls("GET"), 429, /*times=*/1);
  EXPECT_EQ(client.Send(list).code, 429);

  const Observer through_proxy(proxy.endpoint(), NodePath());
  proxy.Stall(Watches("nodes"));
  client.Create(NodePath(), NodeManifest({.name = "late"}));
  EXPECT_TRUE(Consistently([&] { return through_proxy.History("late").empty(); }, 500ms));
  proxy.Heal();
  through_proxy.Await("late", kNotReadyNoSchedule);

  EXPECT_EQ(proxy.Cut(Watches()), 1);
  WaitFor("a second watch", [&] { return proxy.Seen(Watches()).size() == 2; });
  proxy.BlackHole(Calls());
  EXPECT_EQ(client.Send(list).code, 0);
  proxy.Heal();
}

TEST_F(HarnessTest, RestoresTheStore) {
  fleet.Add({.name = "before"});
  cluster.SnapshotEtcd();
  admin.Create(NodePath(), NodeManifest({.name = "after"}));
  nodes.Await("after", kNotReadyNoSchedule);

  cluster.RestoreEtcd();
  nodes.Await("after", "deleted");
  EXPECT_TRUE(admin.Exists(NodePath("before")));
}

}  // namespace
}  // namespace nlc::e2e
