// `kubectl node-lifecycle`, run by the real kubectl. No pod runs here, so test/nodes/ has the tests
// in which it reaches a replica.

#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"

namespace nlc::e2e {
namespace {

using testing::HasSubstr;

class PluginTest : public ClusterTest {
 protected:
  PluginTest() {
    admin.Create(kDeployments, Json::parse(R"({
        "metadata": {"name": "nlc", "labels": {"app.kubernetes.io/component": "node-lifecycle-controller"}},
        "spec": {"selector": {"matchLabels": {"app": "nlc"}}, "template": {
          "metadata": {"labels": {"app": "nlc"}},
          "spec": {"containers": [{"name": "controller", "image": "nlc", "args": ["--dry-run=false", "--leader-elect-resource-namespace=kube-system"]}]}}}})"));
  }
  ~PluginTest() override { admin.Send({.method = "DELETE", .target = kDeployments}); }

  // With no kubeconfig.
  Command PluginCommand(const Flags& arguments) const {
    const std::filesystem::path kubectl = FindProgram("kubectl");
    const std::filesystem::path plugin = BuiltProgram("kubectl-node_lifecycle");
    Flags command = {kubectl, "node-lifecycle"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return {command,
            {{"PATH", kubectl.parent_path().string() + ":" + plugin.parent_path().string()},
             {"HOME", home_.path()}}};
  }

  CommandResult Plugin(Flags arguments, std::string_view user = kPeer) {
    arguments.insert(arguments.begin(),
                     {"--kubeconfig", cluster.WriteKubeconfig(cluster.EndpointFor(user))});
    return RunCommand(PluginCommand(arguments));
  }

  // With the files and variables that a kubelet gives a pod.
  CommandResult InAPod(const Endpoint& endpoint, const Flags& arguments) const {
    const TempDir account;
    account.Write("token", endpoint.token);
    account.Write("ca.crt", ReadFile(endpoint.ca_file));
    Command command = PluginCommand(arguments);
    command.arguments.insert(
        command.arguments.begin(),
        {FindProgram("bwrap"), "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/run",
         "--ro-bind", account.path(), "/run/secrets/kubernetes.io/serviceaccount"});
    command.environment["KUBERNETES_SERVICE_HOST"] = "127.0.0.1";
    command.environment["KUBERNETES_SERVICE_PORT"] =
        endpoint.url.substr(endpoint.url.rfind(':') + 1);
    return RunCommand(command);
  }

  void Expect(const Flags& arguments, int exit_code, const std::string& text) {
    const CommandResult result = Plugin(arguments);
    EXPECT_EQ(result.exit_code, exit_code) << arguments.front();
    EXPECT_THAT(result.output + result.errors, HasSubstr(text));
  }

  static constexpr const char* kDeployments = "/apis/apps/v1/namespaces/kube-public/deployments";
  TempDir home_;
};

TEST_F(PluginTest, PausesResumesAndEvacuatesAndAnswersFromWhatIsStored) {
  fleet.AddMany("live", 2);
  fleet.Add({.name = "dead"});
  fleet.RunPod({.name = "web", .node = "dead"});
  Controller& leader = StartController();
  Expect({"check"}, 0, "A leader is alive");
  Expect({"evacuate", "dead", "--reason=x"}, 1, "is Ready; use kubectl drain");
  Expect({"pause", "", "--reason=x"}, 2, "it is empty");
  Expect({"pause", "nowhere", "--reason=x"}, 1, "not found");
  Expect({"status", "-n", "default"}, 1, "namespace default: no release");
  Expect({"pause", "dead", "--evictions", "--for=1h", R"(--reason=a "quoted" $(reason))"}, 0,
         "Paused the evictions of node dead until 20");
  fleet["dead"].Stop();
  pods.Await("web", "Ready=False");
  Expect({"evacuate", "dead", "--reason=the disk is gone", "-ojson"}, 0, "the disk is gone");
  ExpectShown(leader, {"explain", "dead"}, "$(reason)");
  EXPECT_FALSE(pods.Has("web", "terminating"));
  Expect({"resume", "dead"}, 0, "Resumed node dead.");
  pods.Await("web", "terminating");

  Expect({"pause", "--reason=routers"}, 0, "Paused the cluster until it is resumed.");
  ExpectShown(leader, {"status"}, "routers");
  WaitFor("the timeline to be stored",
          [&] { return Plugin({"timeline"}).output.find("routers") != std::string::npos; });
  EXPECT_EQ(leader.Terminate(), 0);
  Expect({"timeline", "dead"}, 0, "1 pod evicted");
  Expect({"report", "-ojson"}, 0, "default/Pod/web");
  Expect({"status"}, 3,
         "no replica is running; see kubectl -n kube-public describe pods -l app=nlc");
  Expect({"evacuate", "dead", "--reason=again", "--wait=1s"}, 3, "no leader wrote");
  EXPECT_FALSE(AnnotationOf(admin.Get(NodePath("dead")), "node-lifecycle-controller/evacuate"));
  Expect({"workloads"}, 3, "no replica is running");
  Expect({"check", "--wait=1s"}, 3, "no leader wrote");
  EXPECT_FALSE(AnnotationOf(admin.Get(NodePath("dead")), "node-lifecycle-controller/ping"));
  EXPECT_THAT(Plugin({"resume"}, kNobody).errors, HasSubstr("forbidden"));
}

TEST_F(PluginTest, GivesNoOrdersToADryRun) {
  fleet.Add({.name = "worker"});
  Json deployment = admin.Get(std::string(kDeployments) + "/nlc");
  deployment["spec"]["template"]["spec"]["containers"][0]["args"][0] = "--dry-run=true";
  admin.Replace(std::string(kDeployments) + "/nlc", deployment);
  for (const char* order : {"pause", "evacuate"})
    Expect({order, "worker", "--reason=an order"}, 1, "is a dry run");
  EXPECT_THAT(admin.Get(NodePath("worker")).dump(), testing::Not(HasSubstr("an order")));
}

TEST_F(PluginTest, TakesKubectlsFlagsForWhoAsks) {
  fleet.Add({.name = "worker"});
  Expect({"resume", "worker", "--as=someone"}, 1, R"(User "someone" cannot)");
  Expect({"resume", "worker", "--as=someone", "--as-group", "system:masters", "--as-group=others"},
         0, "no pause");
  Expect({"resume", "worker", "--cluster=elsewhere"}, 3, "elsewhere");
  Expect({"resume", "worker", "--user=stranger"}, 3, "stranger");
  EXPECT_EQ(
      Plugin({"resume", "worker", "--token", cluster.EndpointFor(kPeer).token}, kNobody).exit_code,
      0);
}

// A kubectl before 1.34 reads no kuberc.
TEST_F(PluginTest, WorksWithAKubercAndInAPod) {
  fleet.Add({.name = "worker"});
  const CommandResult in_pod = InAPod(cluster.EndpointFor(kPeer), {"resume", "worker"});
  EXPECT_THAT(in_pod.output, HasSubstr("no pause")) << in_pod.errors;

  std::filesystem::create_directories(home_.Path(".kube"));
  home_.Write(".kube/kuberc", R"(
apiVersion: kubectl.config.k8s.io/v1beta1
kind: Preference
defaults:
  - {command: get, options: [{name: output, default: wide}, {name: show-labels, default: "true"}]}
  - {command: patch, options: [{name: dry-run, default: server}]}
)");
  Expect({"pause", "worker", "--reason=firmware"}, 0, "Paused");
  Expect({"resume", "worker"}, 0, "Resumed");
}

TEST_F(PluginTest, ReleasesAHoldButNotAheadOfIt) {
  const Names workers = fleet.AddMany("worker", 6);
  fleet.RunPod({.name = "web", .node = "worker-0"});
  StartController();
  Expect({"release-hold", "--reason=x"}, 1, "there is no hold");
  fleet.Stop(workers);
  nodes.Await("worker-0", "Ready=Unknown");
  AwaitEvent(admin, kElectionName, "HoldStarted");
  EXPECT_FALSE(pods.Has("web", "Ready=False"));
  Expect({"release-hold", "--reason=the racks are gone"}, 0, "Released the hold.");
  pods.Await("web", "Ready=False");
}

}  // namespace
}  // namespace nlc::e2e
