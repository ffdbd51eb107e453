// The image, run as the installed chart says.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "test/deploy/fixture.h"
#include "test/deploy/pod.h"
#include "test/deploy/prometheus.h"
#include "test/harness/socket.h"

namespace nlc::deploy {
namespace {

namespace fs = std::filesystem;

using ImageTest = DeployTest;
using SlowImageTest = DeployTest;

TEST_F(ImageTest, HoldsOnlyTheTwoProgramsAndIsNotRoot) {
  std::vector<std::string> programs;
  for (const auto& entry : fs::recursive_directory_iterator(ImageRoot() + "/usr")) {
    const fs::path& path = entry.path();
    if (path.parent_path().string().ends_with("bin")) programs.push_back(path.filename());
    EXPECT_NE(entry.status().permissions() & fs::perms::others_read, fs::perms::none) << path;
  }
  EXPECT_THAT(programs, testing::UnorderedElementsAre(kName, "nlctl"));
  EXPECT_FALSE(fs::exists(ImageRoot() + "/bin"));
  EXPECT_EQ(ImageConfig().at("User"), "65532:65532");
}

std::vector<std::string> DashboardQueries() {
  const Json dashboard = Json::parse(ReadFile("helm/files/dashboard.json"));
  std::vector<std::string> queries;
  for (const Json& panel : dashboard.at("panels")) {
    for (const Json& target : panel.value("targets", Json::array())) {
      queries.push_back(
          absl::StrReplaceAll(target.at("expr").get<std::string>(), {{"$job", std::string(kName)},
                                                                     {"$namespace", "kube-system"},
                                                                     {"$__rate_interval", "5m"}}));
    }
  }
  return queries;
}

// A misspelt metric or label would make a rule quiet for ever, so each selector must find a series.
void ExpectSelectorsToMatch(const Prometheus& prometheus, const std::string& query) {
  for (std::size_t end = query.find('}'); end != std::string::npos;
       end = query.find('}', end + 1)) {
    const std::size_t begin = query.find_last_of(" (", query.rfind('{', end)) + 1;
    const std::string selector = query.substr(begin, end + 1 - begin);
    // This one is kube-controller-manager's, and the test of switching over checks it.
    if (selector.starts_with("workqueue_depth")) continue;
    EXPECT_FALSE(prometheus.Query(selector).empty()) << selector;
  }
}

TEST_F(ImageTest, TwoReplicasActWithTheChartsPermissionsAndAreMonitored) {
  const std::vector<std::string> workers = fleet.AddMany("node", 6);
  const Release release(cluster, "kube-system");
  release.Apply(kAlone, ShortTimings());
  const Pod first(release);
  const Pod second(release);
  const Prometheus prometheus({first.metrics_address(), second.metrics_address()}, "kube-system");

  nodes.AwaitNot("node-0", kNotReadyNoSchedule);
  FailAndRecover("node-0");
  AwaitEvent(admin, "node-0", "NodeNotReady");
  EXPECT_THAT(second.Exec({"nlctl", "nodes"}), testing::HasSubstr("node-5"));
  EXPECT_EQ(prometheus.Query("ALERTS{alertstate='firing'}"), Json::array());

  fleet.Stop(workers);
  const std::string hold = "ALERTS{alertname='NodeLifecycleHoldActive', alertstate='firing'}";
  WaitFor("one alert from two replicas", [&] { return prometheus.Query(hold).size() == 1; });
  WaitFor("the hold to show on the control ConfigMap", [&] {
    return admin.Get(ConfigMapPath(kName)).dump().find("controller/hold") != std::string::npos;
  });
  const std::string timeline = ConfigMapPath(fmt::format("{}-timeline", kName));
  WaitFor("the timeline to be stored, and then changed", [&] {
    return std::ranges::any_of(cluster.Writes(release.User()), [&](const AuditRecord& write) {
      return write.uri.starts_with(timeline) && write.code == 200;
    });
  });
  ExpectNothingForbidden(release);
  release.Apply(kDryRun);
  EXPECT_TRUE(admin.Exists(timeline)) << "it must outlive every change of the release";
}

// A companion with probes exports every series.
void ExpectRulesAndPanelsToFindData(const Prometheus& prometheus) {
  const Json rules = prometheus.Rules();
  ASSERT_FALSE(rules.empty());
  for (const Json& rule : rules) {
    EXPECT_EQ(rule.at("health"), "ok") << rule;
    ExpectSelectorsToMatch(prometheus, rule.at("query"));
  }
  ASSERT_FALSE(DashboardQueries().empty());
  for (const std::string& query : DashboardQueries()) {
    EXPECT_TRUE(Eventually([&] { return !prometheus.Query(query).empty(); })) << query;
    ExpectSelectorsToMatch(prometheus, query);
  }
}

// The nodes have no addresses, so nothing is probed.
TEST_F(ImageTest, ACompanionActsWithTheChartsPermissionsAndIsMonitored) {
  fleet.AddMany("node", 4);
  const std::string victim = fleet.RunPods({"node-0"}, 1).front();
  RunOwnedPod({"db-0", "node-0"}, "StatefulSet", "db");
  LaunchPeer({"--node-monitor-grace-period=1h"});  // so that the verdict is ours
  const Release release(cluster, RestrictedNamespace());
  release.Apply(kCompanion, fmt::format(R"(
companion: {{builtInGracePeriod: {}}}
grpc: {{port: {}}}
policy: {{pools: [{{name: all, selector: {{}}, eviction: {{after: 0s}}}}]}}
)",
                                        FormatDuration(e2e::kGrace), FreePort()));
  const std::string stale = "node-lifecycle-controller/findings-0";
  const std::string findings = fmt::format("{}-findings", kName);
  admin.Create(ConfigMapPath("", release.name_space()),
               {{"metadata", {{"name", findings}, {"annotations", {{stale, "gone\nnode-1\n"}}}}}});
  const Pod pod(release);
  const Prometheus prometheus({pod.metrics_address()}, "kube-system");
  WaitFor("a predecessor's findings to be removed", [&] {
    return !AnnotationOf(admin.Get(ConfigMapPath(findings, release.name_space())), stale);
  });

  const auto set_pause = [&](const Json& reason) {
    admin.Patch(NodePath("node-0"),
                {{"metadata", {{"annotations", {{"node-lifecycle-controller/pause", reason}}}}}});
  };
  set_pause("a test");
  fleet["node-0"].Stop();
  nodes.Await("node-0", "node-lifecycle-controller/shielded:NoSchedule");
  set_pause(nullptr);
  pods.Await(victim, "Ready=False");
  nodes.Await("node-0", kUnreachableNoExecute);
  pods.Await(victim, "terminating");

  WaitFor("an alert that names the workload", [&] {
    return !prometheus.Query(R"(ALERTS{workload="default/StatefulSet/db"})").empty();
  });

  // One panel shows only what is held back just now.
  Annotate(NodePath("node-1"), {{"pause", "for the dashboard"}});
  fleet["node-1"].Stop();
  ExpectNothingForbidden(release);
  ExpectRulesAndPanelsToFindData(prometheus);
  release.Uninstall();
}

Json SecretOf(const KeyPair& pair, const std::string& authority) {
  return {{"metadata", {{"name", "grpc"}}},
          {"stringData",
           {{"tls.crt", ReadFile(pair.certificate_file)},
            {"tls.key", ReadFile(pair.key_file)},
            {"ca.crt", ReadFile(authority)}}}};
}

TEST_F(SlowImageTest, HeartbeatsAndAPolicyThatEvictsGetTheirPermissions) {
  fleet.AddMany("node", 3);
  fleet.Add({.name = "agent", .lease = false});
  CertificateAuthority authority;
  admin.Create("/api/v1/namespaces/kube-system/secrets",
               SecretOf(authority.IssueServer(), authority.certificate_file()));
  const int port = FreePort();
  const std::string values =
      ShortTimings() +
      fmt::format("grpc: {{port: {}, tlsSecretName: grpc, heartbeat: true}}\n", port);
  const Release release(cluster, "kube-system");
  release.Apply(kAlone, values);
  const Pod pod(release);

  const KeyPair agent = authority.IssueClient("system:node:agent", {"system:nodes"});
  Succeed(
      {.arguments = {FindProgram("grpcurl"), "-cacert", authority.certificate_file(), "-cert",
                     agent.certificate_file, "-key", agent.key_file, "-d", R"({"node": "agent"})",
                     LoopbackAddress(port), "nodelifecycle.v1.NodeLifecycle/Heartbeat"}});
  EXPECT_TRUE(admin.Exists(LeasePath("agent")));

  const Json before = release.PodTemplate();
  release.Apply(kAlone, values + R"(
policy:
  pools:
    - {name: gentle, selector: kubernetes.io/os=linux, eviction: {mode: Evict}}
)");
  EXPECT_EQ(release.PodTemplate(), before) << "a new policy must restart nothing";
  pod.SyncVolumes();
  WaitFor("the policy to be reloaded",
          [&] { return pod.Scrape().Find("node_lifecycle_pool_nodes", {{"pool", "gentle"}}) > 0; });
  FailAndRecover("node-0");
  WaitFor("an eviction in the audit log", [&] {
    return std::ranges::count(cluster.Writes(release.User()), "pods/eviction",
                              &AuditRecord::resource) > 0;
  });
  ExpectNothingForbidden(release);
}

}  // namespace
}  // namespace nlc::deploy
