// Starting the program: bad input, and a server that is not ready for it.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "test/e2e/fixture.h"
#include "test/harness/files.h"
#include "test/harness/objects.h"
#include "test/harness/socket.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

using StartupTest = ClusterTest;

void ExpectRefusal(Controller& controller, std::string_view cause) {
  EXPECT_THAT(controller.Wait(), testing::AllOf(testing::Gt(0), testing::Lt(128))) << cause;
  const std::string log = controller.Log();
  EXPECT_THAT(log, testing::HasSubstr(std::string(cause)));
  EXPECT_EQ(std::count(log.begin(), log.end(), '\n'), 1) << log;
}

TEST_F(StartupTest, BadInputGivesOneLineThatNamesTheCause) {
  const TempDir dir;
  const Socket taken = Socket::Listen();
  const std::string address = LoopbackAddress(taken.port());
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--no-such-flag", "--no-such-flag"},
      {"--node-monitor-grace-period=soon", "--node-monitor-grace-period"},
      {"--node-monitor-grace-period=0s", "--node-monitor-grace-period"},
      {"--node-eviction-rate=-1", "--node-eviction-rate"},
      {"--hold-threshold=1.5", "--hold-threshold"},
      {"--leader-elect-renew-deadline=1m", "--leader-elect-lease-duration"},
      {"--leader-elect-retry-period=1m", "--leader-elect-renew-deadline"},
      {"--logging-format=xml", "--logging-format"},
      {"--context=elsewhere", "elsewhere"},
      {"--kubeconfig=" + dir.Path("absent"), dir.Path("absent")},
      {"--kubeconfig=" + dir.Write("broken", "clusters: [{"), dir.Path("broken")},
      {"--metrics-bind-address=" + address, address},
      {"--grpc-bind-address=" + address, address}};
  for (const auto& [flag, cause] : cases) {
    SCOPED_TRACE(flag);
    ExpectRefusal(LaunchController(cluster.EndpointFor(kReplicaA), {flag}), cause);
  }
  EXPECT_TRUE(cluster.Writes(kReplicaA).empty());
}

TEST_F(StartupTest, NamesAMissingPermissionAndGoesOnOnceItIsGranted) {
  fleet.Add({.name = "node"});
  Controller& controller = LaunchController(cluster.EndpointFor(kNobody));
  controller.AwaitLog("A permission is missing");
  controller.AwaitLog("list nodes");
  EXPECT_EQ(controller.Get("/healthz").code, 200);
  EXPECT_EQ(controller.Get("/readyz").code, 503);

  admin.Create("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", Json::parse(R"({
    "metadata": {"name": "nobody"},
    "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
    "subjects": [{"kind": "User", "name": "nobody"}]})"));
  nodes.AwaitNot("node", kNotReadyNoSchedule);
}

TEST_F(StartupTest, KeepsTryingAServerThatIsNotThere) {
  Controller& controller = LaunchController({.url = "http://" + LoopbackAddress(FreePort())}, {});
  WaitFor("it to be alive", [&] { return controller.Get("/healthz").ok(); });
  WaitFor("retries", [&] {
    return controller.Scrape().Find("node_lifecycle_api_requests_total", {{"code", "none"}}) > 10;
  });
  EXPECT_EQ(controller.Get("/readyz").code, 503);
  EXPECT_EQ(controller.Terminate(), 0);
}

TEST_F(StartupTest, ReadsAKubeconfigAsAWindowsEditorSavesIt) {
  fleet.Add({.name = "node"});
  const Endpoint server = cluster.EndpointWithCertificate("holder", {"controllers"});
  const TempDir dir;
  dir.Write("ca.crt", "\uFEFF" + ReadFile(server.ca_file));
  const Names lines = {"\xEF\xBB\xBF# Our cluster",
                       "current-context: ours",
                       "preferences: null",
                       "contexts:",
                       "- {name: ours, context: {cluster: ours, user: us}}",
                       "clusters:",
                       "- name: ours",
                       "  cluster:",
                       "    server: " + server.url,
                       "    certificate-authority: ca.crt  # beside this file",
                       "users:",
                       "- name: us",
                       "  user:",
                       "    client-certificate: " + server.client_certificate.certificate_file,
                       "    client-key: " + server.client_certificate.key_file};
  const std::string path = dir.Write("config", fmt::format("{}\r\n", fmt::join(lines, "\r\n")));

  LaunchController({.environment = {{"KUBECONFIG", dir.Path("absent") + ":" + path}}});
  nodes.AwaitNot("node", kNotReadyNoSchedule);
}

TEST_F(StartupTest, ReachesTheServerUnderAPathPrefix) {
  fleet.Add({.name = "node"});
  const FaultProxy proxy(cluster.EndpointFor(kReplicaA), "/clusters/one");
  LaunchController({.flags = {"--master=" + proxy.endpoint().url}});
  nodes.AwaitNot("node", kNotReadyNoSchedule);
}

TEST_F(StartupTest, JudgesNothingUntilEveryCacheIsComplete) {
  fleet.AddMany("node", 2);
  fleet["node-0"].Stop();
  FaultProxy& proxy = StartProxy();
  proxy.Refuse(Calls("GET", "kube-node-lease/leases?"), 500);
  Controller& controller = LaunchController(proxy.endpoint());
  SleepFor(kGrace + 2s);
  EXPECT_EQ(controller.Get("/readyz").code, 503);
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{});

  proxy.Heal();
  AwaitVerdict("node-0");
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{"node-0"});
}

}  // namespace
}  // namespace nlc::e2e
