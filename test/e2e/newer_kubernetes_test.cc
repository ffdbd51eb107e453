// What Kubernetes 1.35 and later can store, and rules of the API server that we rely on.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>

#include "test/e2e/fixture.h"
#include "test/harness/manifests.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

class NewerKubernetesTest : public ClusterTest {
 protected:
  NewerKubernetesTest() {
    fleet.Add({.name = "worker"});
    fleet.Add({.name = "healthy"});
  }

  // The server refuses to create such a pod, but serves one that it finds in etcd.
  void StorePod(const std::string& name, const Json& tolerations) const {
    Json pod = admin.Create(PodPath(), PodManifest({.name = name, .node = "worker"}));
    pod["metadata"].erase("resourceVersion");
    pod["spec"]["tolerations"] = tolerations;
    cluster.PutIntoEtcd("pods/default/" + name, pod);
    ASSERT_EQ(admin.Get(PodPath(name)).at("spec").at("tolerations"), tolerations);
  }
};

TEST_F(NewerKubernetesTest, HonoursGtAndLtAndEvictsForNoUnknownOperator) {
  const auto tolerates = [](const char* op, const char* value, const Json& seconds = nullptr) {
    Json toleration = {
        {"key", "example.com/sla"}, {"operator", op}, {"value", value}, {"effect", "NoExecute"}};
    if (!seconds.is_null()) toleration["tolerationSeconds"] = seconds;
    return Json::array({toleration});
  };
  StorePod("gt", tolerates("Gt", "99"));
  StorePod("lt", tolerates("Lt", "1000"));
  StorePod("unknown", tolerates("Between", "1-2", 0));
  StorePod("gt-equal", tolerates("Gt", "950"));
  StorePod("lt-below", tolerates("Lt", "99"));
  StorePod("gt-padded", tolerates("Gt", "099"));
  StorePod("gt-timed", tolerates("Gt", "99", 3));
  Controller& controller = StartController();

  const Instant before = MonotonicNow();
  AddTaint(admin, "worker", "example.com/sla:NoExecute", "950");

  EXPECT_GE(ToSeconds(pods.Await("gt-timed", "terminating") - before), 3);
  controller.AwaitMetric("taint_eviction_controller_pod_deletions_total", 4);
  for (const char* name : {"gt-equal", "gt-padded", "lt-below"}) pods.Await(name, "terminating");
  controller.AwaitMetric("node_lifecycle_waiting_pods", 0, {{"step", "evict_pods"}});
  EXPECT_EQ(pods.EverHad("terminating"), (Names{"gt-equal", "gt-padded", "gt-timed", "lt-below"}));
}

TEST_F(NewerKubernetesTest, ALifecycleConditionFencesNothing) {
  Controller& controller =
      StartController({PolicyFlag("fencing: {conditions: [Drained, PoweredOff]}")});
  controller.AwaitLog("A proof in the policy is ignored");
  const auto report = [&](const char* type) {
    const Json conditions = Json::array({{{"type", type}, {"status", "True"}}});
    admin.Patch(NodePath("worker") + "/status", {{"status", {{"conditions", conditions}}}});
  };
  const std::string fence = "node.kubernetes.io/out-of-service:NoExecute";
  fleet["worker"].Stop();
  nodes.Await("worker", kUnreachableNoExecute);

  report("Drained");
  EXPECT_TRUE(Consistently([&] { return nodes.EverHad(fence).empty(); }, 2s));
  report("PoweredOff");
  nodes.Await("worker", fence);
}

TEST_F(NewerKubernetesTest, AnEvictionSparesAPodThatGainedATolerationUnseen) {
  fleet.RunPod({.name = "web", .node = "worker"});
  FaultProxy& proxy = StartProxy();
  Controller& controller = StartController(
      proxy.endpoint(), {PolicyFlag("eviction: {mode: Evict}"), "--node-monitor-grace-period=10m"});
  proxy.Stall(Watches("/pods"));
  Json pod = admin.Get(PodPath("web"));
  pod["spec"]["tolerations"].push_back({{"key", "example.com/retired"}, {"operator", "Exists"}});
  admin.Replace(PodPath("web"), pod);

  AddTaint(admin, "worker", "example.com/retired:NoExecute");

  controller.AwaitLog("Cancelled an eviction");
  EXPECT_THAT(proxy.Seen(Calls("POST", "/eviction")), testing::SizeIs(1));
  EXPECT_FALSE(admin.Get(PodPath("web")).at("metadata").contains("deletionTimestamp"));
}

TEST_F(NewerKubernetesTest, PolicyCheckWarnsOfTheLabelsThatNodeRestrictionLetsAKubeletSet) {
  ControlPlane restricted({.api_server_flags = {"--enable-admission-plugins=NodeRestriction"}});
  restricted.admin().Create(NodePath(), NodeManifest({.name = "worker"}));
  const Client kubelet(restricted.EndpointWithCertificate(
      "system:node:worker", {"system:nodes", std::string(kControllersGroup)}));
  WaitFor("the kubelet to be let in",
          [&] { return kubelet.Send({.target = NodePath("worker")}).ok(); });
  const TempDir dir;
  int steerable = 0;
  for (const std::string label :
       {"spot", "example.com/role", "notkubernetes.io/a", "kubernetes.io/hostname",
        "topology.kubernetes.io/zone", "beta.kubernetes.io/instance-type", "node.kubernetes.io/a",
        "a.kubelet.kubernetes.io/b", "kubernetes.io/role", "node-role.kubernetes.io/worker",
        "node-restriction.kubernetes.io/a", "a.node-restriction.kubernetes.io/b", "a.k8s.io/b",
        "topology.kubernetes.io/rack"}) {
    const Json patch = {{"metadata", {{"labels", {{label, "chosen"}}}}}};
    const bool may_set = kubelet.Send(PatchRequest(NodePath("worker"), patch)).ok();
    const CommandResult check = RunCommand(
        {.arguments = {BuiltProgram("nlctl"), "policy", "check",
                       dir.Write("policy.yaml", "pools: [{name: a, selector: " + label + "}]")}});
    EXPECT_EQ(check.exit_code, 0) << check.errors;
    EXPECT_EQ(check.errors.find("a kubelet may set") != std::string::npos, may_set) << label;
    steerable += may_set ? 1 : 0;
  }
  EXPECT_EQ(steerable, 8);
}

}  // namespace
}  // namespace nlc::e2e
