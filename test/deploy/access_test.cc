// What the chart's roles and admission policies let users and nodes do.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "test/deploy/fixture.h"

namespace nlc::deploy {
namespace {

using AccessTest = DeployTest;

constexpr std::string_view kDial = "exec?stdin=true&command=nlctl&command=dial-stdio";
constexpr std::string_view kSubjects =
    "access: {viewers: [{kind: User, name: viewer}], operators: [{kind: Group, name: on-call}]}\n";

Json Annotating(std::string_view key, const Json& value) {
  return {{"metadata", {{"annotations", {{key, value}}}}}};
}

// No such pod exists, so a request that is authorized and admitted finds nothing.
bool MayConnect(const Client& user, std::string_view pod, std::string_view how,
                const std::string& method = "POST") {
  const Response response = user.Send(
      {.method = method, .target = fmt::format("{}/{}", PodPath(pod, "kube-system"), how)});
  EXPECT_THAT(response.code, testing::AnyOf(403, 404)) << response.body;
  return response.code == 404;
}

TEST_F(AccessTest, UsersReachOnlyTheApiOfOurReplicasAndOnlyOperatorsWrite) {
  fleet.AddMany("node", 1);
  admin.Create(ConfigMapPath(""), {{"metadata", {{"name", kName}}}});
  const Client viewer(cluster.EndpointWithCertificate("viewer", {}));
  const Client on_call(cluster.EndpointWithCertificate("someone", {"on-call"}));
  const Client administrator(cluster.EndpointFor(kPeer));
  const std::string ours = fmt::format("{}-7d9c5b6f4-x2k9z", kName);
  const Release release(cluster, "kube-system");

  release.Apply(kDryRun, kSubjects);
  WaitFor("the roles and the policy", [&] {
    return MayConnect(viewer, ours, kDial) && !MayConnect(viewer, "etcd-node", kDial);
  });
  for (const Client* user : {&viewer, &on_call}) {
    EXPECT_TRUE(MayConnect(*user, ours, kDial, "GET")) << "as a WebSocket begins";
    EXPECT_TRUE(MayConnect(*user, ours, "portforward"));
    EXPECT_FALSE(MayConnect(*user, ours, "exec?stdout=true&command=nlctl&command=nodes", "GET"));
    EXPECT_FALSE(MayConnect(*user, ours, fmt::format("{}&command=--server=other", kDial)));
    EXPECT_FALSE(MayConnect(*user, ours, "attach?stdout=true"));
    for (const std::string& other : {std::string("coredns-7d9c5b6f4-x2k9z"), std::string(kName),
                                     fmt::format("{}-other-7d9c5b6f4-x2k9z", kName)}) {
      EXPECT_FALSE(MayConnect(*user, other, kDial)) << other;
      EXPECT_FALSE(MayConnect(*user, other, "portforward")) << other;
    }
    EXPECT_EQ(user->Send({.target = ConfigMapPath("another")}).code, 403);
  }
  EXPECT_TRUE(MayConnect(administrator, "etcd-node", "exec?stdout=true&command=etcdctl"));

  const Json pause = Annotating("node-lifecycle-controller/pause", "a test");
  for (const std::string& path : {NodePath("node-0"), ConfigMapPath(kName)}) {
    EXPECT_TRUE(viewer.Send({.target = path}).ok()) << path;
    EXPECT_EQ(viewer.Send(PatchRequest(path, pause)).code, 403) << path;
    EXPECT_TRUE(on_call.Send(PatchRequest(path, pause)).ok()) << path;
  }

  // The API server cuts the name of a pod short.
  const std::string longest(53, 'n');
  const std::string cut = longest + "-7d9cx2k9z";
  release.Apply(kAlone, fmt::format("{}fullnameOverride: {}", kSubjects, longest));
  WaitFor("the new roles and policy",
          [&] { return MayConnect(viewer, cut, kDial) && !MayConnect(viewer, ours, kDial); });
  EXPECT_FALSE(MayConnect(viewer, cut, "portforward")) << "on the host's network";
  release.Uninstall();
}

TEST_F(AccessTest, TheRolesAreEnoughForThePlugin) {
  fleet.AddMany("node", 1);
  const Release release(cluster, "kube-system");
  release.Apply(kAlone, fmt::format("{}nameOverride: other", kSubjects));
  const std::string viewer = cluster.WriteKubeconfig(cluster.EndpointWithCertificate("viewer", {}));
  const std::string on_call =
      cluster.WriteKubeconfig(cluster.EndpointWithCertificate("someone", {"on-call"}));
  const TempDir home;
  const std::string tools = std::filesystem::path(FindProgram("kubectl")).parent_path();
  const auto plugin = [&](const std::string& user, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     {BuiltProgram("kubectl-node_lifecycle"), "--kubeconfig", user});
    return Command{.arguments = arguments, .environment = {{"PATH", tools}, {"HOME", home.path()}}};
  };
  Controller& leader = StartController();

  Succeed(plugin(on_call, {"check"}));
  Succeed(plugin(on_call, {"pause", "--reason", "a rehearsal"}));
  EXPECT_THAT(RunCommand(plugin(viewer, {"status"})).errors,
              testing::HasSubstr("no replica is running"));
  Succeed(plugin(viewer, {"timeline"}));
  EXPECT_THAT(RunCommand(plugin(viewer, {"resume"})).errors, testing::HasSubstr("forbidden"));
  Succeed(plugin(on_call, {"resume"}));

  leader.Kill();
  EXPECT_NE(admin.Get(LeasePath(kName, "kube-system")).at("spec").at("holderIdentity"), "");
  EXPECT_NE(RunCommand(plugin(on_call, {"check", "--wait", "1s"})).exit_code, 0);
  release.Uninstall();
}

TEST_F(AccessTest, ANodeCannotChangeOurAnnotations) {
  const std::string pause = "node-lifecycle-controller/pause";
  admin.Create("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", Json::parse(R"({
    "metadata": {"name": "kubelets"},
    "roleRef": {"kind": "ClusterRole", "name": "system:node"},
    "subjects": [{"kind": "Group", "name": "system:nodes"}]})"));
  const Client node(cluster.EndpointWithCertificate("system:node:worker", {"system:nodes"}));
  const Client administrator(cluster.EndpointFor(kPeer));
  const auto refuses = [&](const Request& request) {
    const Response response = node.Send(request);
    return response.code == 403 && response.body.find("a node may not") != std::string::npos;
  };
  Json paused = Annotating(pause, "by itself");
  paused["metadata"]["name"] = "worker";
  const Request registers_paused = CreateRequest(NodePath() + "?dryRun=All", paused);
  WaitFor("a node to pause itself, unguarded", [&] { return node.Send(registers_paused).ok(); });

  const Release release(cluster, "kube-system");
  release.Apply(kCompanion);
  WaitFor("the policy", [&] { return refuses(registers_paused); });
  node.Create(NodePath(), {{"metadata", {{"name", "worker"}}}});
  for (const std::string& path : {NodePath("worker"), NodePath("worker") + "/status"}) {
    SCOPED_TRACE(path);
    EXPECT_TRUE(refuses(PatchRequest(path, Annotating(pause, "by itself"))));
    administrator.Patch(NodePath("worker"), Annotating(pause, "by an operator"));
    EXPECT_TRUE(refuses(PatchRequest(path, Annotating(pause, "changed"))));
    EXPECT_TRUE(refuses(PatchRequest(path, Annotating(pause, nullptr))));
    EXPECT_TRUE(refuses(PatchRequest(path, {{"metadata", {{"annotations", nullptr}}}})));
    // A kubelet's own work goes on.
    node.Patch(path, Annotating("example.com/own", path));
    node.Patch(path, {{"status", {{"conditions", {{{"type", "Ready"}, {"status", "True"}}}}}}});
    administrator.Patch(NodePath("worker"), Annotating(pause, nullptr));
  }
  release.Uninstall();
}

}  // namespace
}  // namespace nlc::deploy
