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

  CommandResult Plugin(const Flags& arguments, std::string_view user = kPeer) {
    const std::filesystem::path kubectl = FindProgram("kubectl");
    const std::filesystem::path plugin = BuiltProgram("kubectl-node_lifecycle");
    Flags command = {kubectl, "node-lifecycle", "--kubeconfig",
                     cluster.WriteKubeconfig(cluster.EndpointFor(user))};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return RunCommand(
        {command,
         {{"PATH", kubectl.parent_path().string() + ":" + plugin.parent_path().string()},
          {"HOME", home_.path()}}});
  }

  void Expect(const Flags& arguments, int exit_code, const std::string& text) {
    const CommandResult result = Plugin(arguments);
    EXPECT_EQ(result.exit_code, exit_code) << arguments.front();
    EXPECT_THAT(result.output + result.errors, HasSubstr(text));
  }

 private:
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
  const CommandResult status = Plugin({"status"});
  EXPECT_THAT(status.output, testing::ContainsRegex("Acting: +NOBODY"));
  EXPECT_THAT(status.output, HasSubstr("2 Ready, 1 Unknown"));
  EXPECT_THAT(status.output, HasSubstr("The cluster has a pause"));
  Expect({"workloads"}, 3, "no replica is running");
  Expect({"check", "--wait=1s"}, 3, "no leader wrote");
  EXPECT_FALSE(AnnotationOf(admin.Get(NodePath("dead")), "node-lifecycle-controller/ping"));
  EXPECT_THAT(Plugin({"resume"}, kNobody).errors, HasSubstr("forbidden"));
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
