// What the API server makes of the chart.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "test/deploy/fixture.h"

namespace nlc::deploy {
namespace {

using InstallTest = DeployTest;
using SlowSchedulingTest = DeployTest;

Response TryToCreatePod(const Client& admin, const Release& release) {
  Json pod = release.PodTemplate();
  pod["metadata"]["name"] = "trial";
  return admin.Send(CreateRequest(PodPath("", release.name_space()) + "?dryRun=All", pod));
}

TEST_F(InstallTest, InstallsUpgradesAndUninstalls) {
  const Release release(cluster, RestrictedNamespace());

  EXPECT_THAT(release.Apply(kDryRun, R"(
flowSchema: {enabled: true}
dashboard: {enabled: true}
networkPolicy: {enabled: true, metricsFrom: [{namespaceSelector: {}}]}
)"),
              testing::HasSubstr("DRY-RUN"));
  const Response admitted = TryToCreatePod(admin, release);
  EXPECT_TRUE(admitted.ok()) << admitted.body;
  EXPECT_TRUE(release.May("watch nodes"));
  EXPECT_FALSE(release.May("patch nodes"));

  const std::string control = ConfigMapPath(kName, "strict");
  admin.Create(ConfigMapPath("", "strict"), {{"metadata", {{"name", kName}}}});
  EXPECT_THAT(release.Apply(kAlone), testing::HasSubstr("BEFORE you uninstall"));
  EXPECT_THAT(TryToCreatePod(admin, release).body, testing::HasSubstr("hostNetwork=true"));
  EXPECT_TRUE(release.May("patch nodes"));
  EXPECT_FALSE(release.May("get configmaps/another"));
  EXPECT_FALSE(release.May("update leases/kube-scheduler"));
  EXPECT_FALSE(release.May("patch leases --namespace=kube-node-lease"));
  EXPECT_TRUE(release.May("create pods --subresource=eviction"));

  release.Uninstall();
  EXPECT_FALSE(admin.Exists(release.DeploymentPath()));
  EXPECT_FALSE(release.May("watch nodes"));
  EXPECT_TRUE(admin.Exists(control)) << "a pause must outlive every change of the release";
}

// The FlowSchema that the API server chooses for the release's request.
std::string FlowSchemaOf(const Release& release, const std::string& path) {
  ControlPlane& cluster = release.cluster();
  const Client client(cluster.EndpointForServiceAccount(release.name_space(), std::string(kName)));
  const std::string uid =
      client.Send({.target = path}).headers.at("x-kubernetes-pf-flowschema-uid");
  for (const Json& schema :
       cluster.admin().List("/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas")) {
    if (schema.at("metadata").at("uid") == uid) return schema.at("metadata").at("name");
  }
  return "";
}

TEST_F(InstallTest, ReadsOfHeartbeatsDoNotCompeteWithTheControlPlanesElections) {
  const Release release(cluster, "kube-system");
  const auto reads_go_to = [&](std::string_view schema) {
    WaitFor(schema, [&] { return FlowSchemaOf(release, LeasePath("node")).ends_with(schema); });
  };
  release.Apply(kAlone);
  reads_go_to(fmt::format("heartbeats.{}.kube-system", kName));
  EXPECT_THAT(FlowSchemaOf(release, LeasePath(kName, "kube-system")),
              testing::HasSubstr("election"));
  release.Uninstall();
  reads_go_to("-leader-election");
}

TEST_F(InstallTest, ACompanionIsRestrictedAndEachChangeOfModeIsOneUpgrade) {
  const Release release(cluster, RestrictedNamespace());
  const std::string shield = "patch leases --namespace=kube-node-lease";

  EXPECT_THAT(release.Apply(kCompanion), testing::HasSubstr("COMPANION"));
  const Json companion = release.PodTemplate();
  const Response admitted = TryToCreatePod(admin, release);
  EXPECT_TRUE(admitted.ok()) << admitted.body;
  EXPECT_TRUE(release.May(shield));
  EXPECT_FALSE(release.May("delete leases --namespace=kube-node-lease"));
  EXPECT_TRUE(release.May("delete pods"));
  EXPECT_FALSE(release.May("patch configmaps/another"));
  const std::string flow = fmt::format("{}.{}", kName, release.name_space());
  WaitFor("the FlowSchemas to apply", [&] {
    return FlowSchemaOf(release, NodePath()) == flow &&
           FlowSchemaOf(release, LeasePath(kName, release.name_space())) == "election." + flow;
  });

  release.Apply(kAlone);
  EXPECT_THAT(release.PodTemplate().dump(), testing::Not(testing::HasSubstr("--companion")));
  EXPECT_FALSE(release.May(shield));

  release.Apply(kCompanion);
  EXPECT_EQ(release.PodTemplate(), companion);

  release.Apply(kDryRun);
  EXPECT_FALSE(release.May(shield));
  release.Uninstall();
}

TEST_F(SlowSchedulingTest, CompanionsGoToWorkersInDifferentZones) {
  const std::vector<std::string> workers = fleet.AddMany("crowded", 6, {.zone = "a"});
  fleet.Add({.name = "lone", .zone = "b"});
  fleet.Add({.name = "control", .zone = "c"});
  AddTaint(admin, "control", "node-role.kubernetes.io/control-plane:NoSchedule");
  LaunchPeer({"--controllers=deployment,replicaset,node-lifecycle-controller"});
  WaitFor("the nodes to take pods", [&] {
    return nodes.Having("Ready=True").size() == 8 && nodes.Having(kNotReadyNoSchedule).empty();
  });
  const Process scheduler(SchedulerCommand(cluster));

  const Release release(cluster, RestrictedNamespace());
  release.Apply(kCompanion);
  WaitFor("the replicas to be placed", [&] {
    const std::multiset<std::string> placement = Placement(release);
    return placement.size() == 3 && !placement.contains("(pending)");
  });
  const std::multiset<std::string> placement = Placement(release);
  EXPECT_THAT(placement, testing::ElementsAre(testing::AnyOfArray(workers),
                                              testing::AnyOfArray(workers), "lone"));
  EXPECT_EQ(placement.count(*placement.begin()), 1);
  release.Uninstall();
}

// No node lifecycle controller runs here, so every node keeps the not-ready taint of its birth.
TEST_F(SlowSchedulingTest, StartsOnTaintedControlPlaneNodesRollsAndLeavesADeadOne) {
  const NodeSpec control_plane = {.labels = {{"node-role.kubernetes.io/control-plane", ""}}};
  const std::multiset<std::string> both = {"control-0", "control-1"};
  fleet.AddMany("worker", 2);
  for (const std::string& node : fleet.AddMany("control", 2, control_plane)) {
    nodes.Await(node, kNotReadyNoSchedule);
    AddTaint(admin, node, kNotReadyNoExecute);
    AddTaint(admin, node, "node-role.kubernetes.io/control-plane:NoSchedule");
  }
  LaunchPeer({"--controllers=deployment,replicaset"});
  const Process scheduler(SchedulerCommand(cluster));
  const Release release(cluster, "kube-system");

  for (const char* values : {"image: {tag: old}", "image: {tag: new}"}) {
    release.Apply(kAlone, values);
    WaitFor(fmt::format("the rollout of {}", values), [&] {
      for (const std::string& node : both) fleet[node].SyncPods();
      return RolledOut(admin.Get(release.DeploymentPath()));
    });
    EXPECT_EQ(Placement(release), both);
  }

  // As the surviving replica would evict it. With no kubelet, the pod stays terminating.
  fleet["control-0"].Stop();
  admin.Delete(PodPath("", "kube-system") + "?fieldSelector=spec.nodeName=control-0");
  WaitFor("the scheduler to refuse the dead node",
          [&] { return !pods.Having("PodScheduled=False").empty(); });
  fleet.AddMany("spare", 1, control_plane);
  const std::multiset<std::string> moved = {"control-1", "spare-0"};
  WaitFor("the replacement", [&] { return Placement(release) == moved; });
}

}  // namespace
}  // namespace nlc::deploy
