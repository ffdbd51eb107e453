// The policy and the annotations, used as the manual describes them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "test/e2e/fixture.h"
#include "test/harness/files.h"
#include "test/harness/objects.h"

namespace nlc::e2e {
namespace {

class PolicyTest : public ClusterTest {
 protected:
  static constexpr std::string_view kRecovering = "node-lifecycle-controller/recovering:NoSchedule";
  static constexpr std::string_view kFence = "node.kubernetes.io/out-of-service:NoExecute";
  static constexpr const char* kControl = "configmap/node-lifecycle-controller";

  // In a zone of its own, it keeps all zones from being down, and is no worker.
  PolicyTest() {
    fleet.Add({.name = "healthy",
               .zone = "control",
               .labels = {{"node-role.kubernetes.io/control-plane", ""}}});
  }

  // Lays the file out as a kubelet mounts a ConfigMap, and updates it in the same way.
  void Mount(const std::string& policy) {
    const std::string version = "..version-" + std::to_string(++versions_);
    std::filesystem::create_directory(mount_.Path(version));
    mount_.Write(version + "/policy.yaml", policy);
    std::filesystem::create_symlink(version, mount_.Path("..next"));
    std::filesystem::rename(mount_.Path("..next"), mount_.Path("..data"));
    if (versions_ == 1) {
      std::filesystem::create_symlink("..data/policy.yaml", mount_.Path("policy.yaml"));
    }
  }

  // A policy with these settings for the nodes that AddMember adds.
  static std::string PoolWith(std::string_view settings) {
    return fmt::format("pools:\n- {{name: special, selector: special, {}}}\n", settings);
  }

  Controller& StartWith(const std::string& policy) {
    Mount(policy);
    return StartController({"--policy-file=" + mount_.Path("policy.yaml")});
  }

  // Each adds a node with one pod of the same name.
  void AddMember(const std::string& name, const Labels& pod_labels = {}) {
    fleet.Add({.name = name, .labels = {{"special", ""}}});
    fleet.RunPod({name, name, TolerateFailure(1), pod_labels});
  }
  void AddOutsider(const std::string& name) {
    fleet.Add({.name = name});
    fleet.RunPod({name, name, TolerateFailure(1)});
  }

  // Needs a disruption controller.
  void CreateBudget(const std::string& app, int min_available) {
    const std::string path = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
    admin.Create(
        path,
        {{"metadata", {{"name", app}}},
         {"spec",
          {{"minAvailable", min_available}, {"selector", {{"matchLabels", {{"app", app}}}}}}}});
    WaitFor("the budget's status", [&] {
      return admin.Get(path + "/" + app)["status"].value("currentHealthy", 0) == min_available;
    });
  }

  std::string Kubectl(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     {FindProgram("kubectl"), "--kubeconfig=" + kubeconfig_,
                      "--cache-dir=" + mount_.Path("cache"), "--namespace=kube-system"});
    const CommandResult result = RunCommand({.arguments = arguments});
    EXPECT_EQ(result.exit_code, 0) << result.errors;
    return result.output;
  }

  // The node's row in the list of marks that the manual gives for going back to upstream.
  std::string Marks(const std::string& node) {
    const std::string manual = ReadFile("docs/tasks/install.md");
    const size_t start = manual.find("'NODE:") + 1;
    const std::string columns = manual.substr(start, manual.find('\'', start) - start);
    return Kubectl({"get", "node", node, "--no-headers", "--output=custom-columns=" + columns});
  }

  void AwaitControlMap() {
    WaitFor("the control ConfigMap", [&] { return admin.Exists(ConfigMapPath(kElectionName)); });
  }

  bool ControlMapMentions(std::string_view text) {
    return Kubectl({"describe", kControl}).find(text) != std::string::npos;
  }

  Controller& StartStandby() {
    Controller& standby = LaunchController(cluster.EndpointFor(kReplicaB));
    standby.AwaitReady();
    return standby;
  }

  static void AwaitGauge(const Controller& controller, std::string_view name, double value,
                         const Labels& labels = {}) {
    WaitFor(fmt::format("{} to be {}", name, value),
            [&] { return controller.Scrape().Find(name, labels) == value; });
  }

  static void AwaitObstacle(const Controller& controller, const std::string& obstacle) {
    WaitFor("a step withheld for " + obstacle, [&] {
      return controller.Scrape().Value("node_lifecycle_withheld_nodes", {{"obstacle", obstacle}}) >
             0;
    });
  }

  // For longer than the pods tolerate a taint.
  bool StaysHarmless() {
    return Consistently(
        [&] {
          return nodes.EverHad(kUnreachableNoExecute).empty() &&
                 pods.Having("Ready=False").empty() && pods.EverHad("terminating").empty();
        },
        2s);
  }

 private:
  TempDir mount_;
  int versions_ = 0;
  std::string kubeconfig_ = cluster.WriteKubeconfig(admin.endpoint());
};

TEST_F(PolicyTest, APoolsGracePeriodsFollowLabelsAndReloads) {
  Controller& controller = StartWith(PoolWith("gracePeriod: 1h, startupGracePeriod: 1h"));
  AddMember("member");
  AddMember("leaver");
  fleet.Add({.name = "unborn", .labels = {{"special", ""}}, .posts_status = false}).Stop();
  fleet.Add({.name = "unborn-outsider", .posts_status = false}).Stop();
  fleet.Stop({"member", "leaver"});
  nodes.Await("unborn-outsider", "Ready=Unknown");
  EXPECT_THAT(nodes.EverHad("Ready=Unknown"), testing::ElementsAre("unborn-outsider"));

  Kubectl({"label", "node", "leaver", "special-"});
  nodes.Await("leaver", "Ready=Unknown");

  Mount(PoolWith("gracePeriod: soon"));
  AwaitGauge(controller, "node_lifecycle_policy_rejected", 1);
  controller.AwaitLog("line 2: gracePeriod");
  EXPECT_TRUE(Consistently([&] { return nodes.Has("member", "Ready=True"); }, 1s));

  Mount(PoolWith("gracePeriod: 5s, startupGracePeriod: 5s"));
  nodes.Await("member", "Ready=Unknown");
  nodes.Await("unborn", "Ready=Unknown");
  AwaitGauge(controller, "node_lifecycle_policy_rejected", 0);
}

TEST_F(PolicyTest, ABadPolicyAtStartUpWithholdsWhatIsDestructive) {
  AddOutsider("dead");
  const Controller& controller = StartWith("pools: 7");
  fleet["dead"].Stop();
  nodes.Await("dead", kUnreachableNoSchedule);
  AwaitObstacle(controller, "policy_missing");
  EXPECT_EQ(controller.Scrape().Value("node_lifecycle_policy_missing"), 1);
  EXPECT_TRUE(StaysHarmless());

  Mount("pools: []");
  pods.Await("dead", "terminating");
}

TEST_F(PolicyTest, ARecoveredNodeStaysUnschedulableForTheDelay) {
  StartWith(PoolWith("recoveryDelay: 3s"));
  fleet.Add({.name = "flapper", .labels = {{"special", ""}}});
  nodes.Await("flapper", "Ready=True");
  nodes.AwaitNot("flapper", kNotReadyNoSchedule);
  EXPECT_FALSE(nodes.FirstSeen("flapper", kRecovering)) << "a new node is not delayed";
  fleet["flapper"].Stop();
  nodes.Await("flapper", kUnreachableNoExecute);

  const Instant revived = MonotonicNow();
  fleet["flapper"].Revive();
  nodes.AwaitNot("flapper", kUnreachableNoExecute);
  nodes.Await("flapper", kRecovering);
  EXPECT_GE(nodes.AwaitNot("flapper", kRecovering) - revived, 3s);
}

TEST_F(PolicyTest, NeverKeepsPodsFromOurTaintsOnly) {
  const Controller& controller = StartWith(PoolWith("eviction: {mode: Never}"));
  AddMember("member");
  AddOutsider("outsider");
  fleet.Stop({"member", "outsider"});
  nodes.Await("member", kUnreachableNoExecute);
  pods.Await("member", "Ready=False");
  pods.Await("outsider", "terminating");
  AwaitObstacle(controller, "policy_never");
  EXPECT_TRUE(Consistently([&] { return !pods.Has("member", "terminating"); }, 2s));

  AddTaint(admin, "member", "example.com/retired:NoExecute");
  pods.Await("member", "terminating");
}

TEST_F(PolicyTest, EvictHonoursADisruptionBudget) {
  LaunchPeer({"--controllers=disruption-controller"});
  AddMember("db-0", {{"app", "db"}});
  CreateBudget("db", 1);
  const Controller& controller = StartWith(PoolWith("eviction: {mode: Evict}"));
  fleet["db-0"].Stop();
  AwaitObstacle(controller, "disruption_budget");
  EXPECT_FALSE(pods.Has("db-0", "terminating"));

  AddMember("db-1", {{"app", "db"}});
  pods.Await("db-0", "terminating");
  for (const AuditRecord& write : cluster.Writes(kReplicaA)) EXPECT_NE(write.verb, "delete");
}

TEST_F(PolicyTest, EvictOverridesTheBudgetAfterTheLongestWait) {
  LaunchPeer({"--controllers=disruption-controller"});
  AddMember("db-0", {{"app", "db"}});
  CreateBudget("db", 1);
  StartWith(PoolWith("eviction: {mode: Evict, maxWait: 3s}"));
  fleet["db-0"].Stop();
  EXPECT_GE(pods.Await("db-0", "terminating") - fleet["db-0"].last_heartbeat().sent, kGrace + 4s);
}

TEST_F(PolicyTest, FencingLetsTheGarbageCollectorFreeAPod) {
  const std::string shutdown = "node.cloudprovider.kubernetes.io/shutdown";
  LaunchPeer({"--controllers=pod-garbage-collector-controller"});
  StartWith(PoolWith("fencing: {taints: [" + shutdown + "]}"));
  for (const char* name : {"off", "silent", "running", "theirs"}) AddMember(name);
  AddTaint(admin, "running", shutdown + ":NoSchedule");
  AddTaint(admin, "theirs", kFence, "nodeshutdown");
  pods.Await("theirs", "terminating");
  fleet["theirs"].SyncPods();
  fleet.Stop({"off", "silent"});
  pods.Await("off", "terminating");
  pods.Await("silent", "terminating");

  AddTaint(admin, "off", shutdown + ":NoSchedule");
  nodes.Await("off", kFence);
  EXPECT_THAT(Marks("off"), testing::HasSubstr("NoExecute"));
  EXPECT_THAT(Marks("theirs"), testing::Not(testing::HasSubstr("NoExecute")));
  pods.Await("off", "deleted");
  EXPECT_FALSE(pods.Has("silent", "deleted"));

  fleet["off"].Revive();
  nodes.AwaitNot("off", kFence);
  EXPECT_THAT(nodes.EverHad(kFence), testing::ElementsAre("off", "theirs"));
  EXPECT_TRUE(nodes.Has("theirs", kFence));
}

TEST_F(PolicyTest, ANodesPauseLastsUntilItsExpiry) {
  AddOutsider("paused");
  Kubectl({"annotate", "node", "paused", "node-lifecycle-controller/pause=switch upgrade",
           "node-lifecycle-controller/pause-until=tomorrow"});
  const Controller& controller = StartController();
  fleet["paused"].Stop();
  nodes.Await("paused", kUnreachableNoSchedule);
  AwaitObstacle(controller, "node_pause");
  EXPECT_THAT(Marks("paused"), testing::HasSubstr("switch upgrade"));
  EXPECT_TRUE(StaysHarmless());

  const Instant start = MonotonicNow();
  Kubectl({"annotate", "--overwrite", "node", "paused",
           "node-lifecycle-controller/pause-until=" + FormatTime(WallClockNow() + 4s)});
  EXPECT_GE(nodes.Await("paused", kUnreachableNoExecute) - start, 3s);
  pods.Await("paused", "terminating");
}

TEST_F(PolicyTest, TheClustersPauseCoversEveryTaintAndOutlivesTheLeader) {
  AddOutsider("dead");
  fleet.Add({.name = "drained"});
  fleet.RunPod({"drained", "drained", {{.key = "example.com/retired", .seconds = 1}}});
  Controller& leader = StartController();
  Controller& standby = StartStandby();
  AwaitControlMap();
  Kubectl({"annotate", kControl, "node-lifecycle-controller/pause=core router swap"});
  AwaitGauge(leader, "node_lifecycle_cluster_paused", 1);

  AddTaint(admin, "drained", "example.com/retired:NoExecute");
  fleet["dead"].Stop();
  nodes.Await("dead", kUnreachableNoSchedule);
  EXPECT_EQ(leader.Terminate(), 0);
  standby.AwaitLeading();
  EXPECT_TRUE(StaysHarmless());

  Kubectl({"annotate", kControl, "node-lifecycle-controller/pause-"});
  pods.Await("drained", "terminating");
  pods.Await("dead", "terminating");
}

TEST_F(PolicyTest, AHoldIsReadAndReleasedWithKubectlAcrossLeaders) {
  const std::vector<std::string> workers = fleet.AddMany("worker", 5);
  const std::vector<std::string> names =
      fleet.RunPods(workers, 1, {.tolerations = TolerateFailure(1)});
  Controller& first = StartController();
  Controller& second = StartStandby();
  AwaitControlMap();
  fleet.Stop(workers);
  for (const std::string& worker : workers) nodes.Await(worker, kUnreachableNoSchedule);
  WaitFor("the hold to show", [&] { return ControlMapMentions("controller/hold-until"); });
  first.Terminate();
  second.AwaitLeading();
  EXPECT_TRUE(StaysHarmless());

  Kubectl({"annotate", kControl, "node-lifecycle-controller/release-hold=the racks are gone"});
  for (const std::string& name : names) pods.Await(name, "terminating");
  second.Terminate();
  const Controller& third = StartController();
  AwaitGauge(third, "node_lifecycle_hold_state", 1, {{"state", "spent"}});

  fleet.Revive(workers);
  WaitFor("the release to be cleared", [&] { return !ControlMapMentions("release-hold"); });
}

}  // namespace
}  // namespace nlc::e2e
