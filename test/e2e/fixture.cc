#include "test/e2e/fixture.h"

#include <fmt/format.h>

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <sstream>

#include "test/harness/files.h"
#include "test/harness/objects.h"

namespace nlc::e2e {
namespace {

// A control plane takes seconds to start, so the tests of one process share it.
ControlPlane& EmptyControlPlane() {
  static ControlPlane shared;
  shared.Reset();
  return shared;
}

Flags WithShortTimings(const Flags& flags) {
  return WithDefaults(flags, {"--node-monitor-grace-period=" + FormatDuration(kGrace),
                              "--node-startup-grace-period=" + FormatDuration(kStartupGrace),
                              "--node-monitor-period=250ms", "--node-eviction-rate=10",
                              "--leader-elect-lease-duration=" + FormatDuration(kElectionLease),
                              "--leader-elect-renew-deadline=" + FormatDuration(kRenewDeadline),
                              "--leader-elect-retry-period=500ms"});
}

}  // namespace

ClusterTest::ClusterTest()
    : cluster(EmptyControlPlane()),
      admin(cluster.admin()),
      fleet(admin.endpoint()),
      nodes(admin.endpoint(), "/api/v1/nodes"),
      pods(admin.endpoint(), "/api/v1/pods") {}

void ClusterTest::TearDown() {
  cluster.ThawEtcd();  // or the fleet would wait for its heartbeats to time out
  if (!HasFailure() && std::getenv("E2E_VERBOSE") == nullptr) return;
  fmt::print("--- Nodes\n{}--- Pods\n{}", nodes.Timeline(started_), pods.Timeline(started_));
  for (const Controller& controller : controllers_) {
    fmt::print("--- Controller {}\n{}", controller.pid(), LastLines(controller.Log(), 80));
  }
  for (const std::unique_ptr<Process>& peer : peers_) {
    fmt::print("--- kube-controller-manager\n{}", LastLines(peer->Log(), 30));
  }
}

Controller& ClusterTest::StartController(const Flags& flags) {
  return StartController(cluster.EndpointFor(kReplicaA), flags);
}

Controller& ClusterTest::StartController(const Endpoint& endpoint, const Flags& flags) {
  Controller& controller = LaunchController(endpoint, flags);
  controller.AwaitLeading();
  return controller;
}

Controller& ClusterTest::StartStandby(const Flags& flags) {
  Controller& standby = LaunchController(cluster.EndpointFor(kReplicaB), flags);
  standby.AwaitReady();
  return standby;
}

Controller& ClusterTest::LaunchController(const Endpoint& endpoint, const Flags& flags) {
  return LaunchController(
      {.flags = WithDefaults(flags, {"--kubeconfig=" + cluster.WriteKubeconfig(endpoint)})});
}

Controller& ClusterTest::LaunchController(ControllerOptions options) {
  options.flags = WithShortTimings(options.flags);
  return controllers_.emplace_back(options);
}

Process& ClusterTest::LaunchPeer(const Flags& flags) {
  return *peers_.emplace_back(StartControllerManager(
      cluster.WriteKubeconfig(cluster.EndpointFor(kPeer)), WithShortTimings(flags)));
}

FaultProxy& ClusterTest::StartProxy(std::string_view user) {
  return proxies_.emplace_back(cluster.EndpointFor(user));
}

std::string ClusterTest::PolicyFlag(std::string_view settings) const {
  const std::string policy = fmt::format("pools: [{{name: all, selector: {{}}, {}}}]", settings);
  return "--policy-file=" + policy_dir_.Write("policy.yaml", policy);
}

Instant ClusterTest::AwaitVerdict(const std::string& node, Duration grace) {
  const Instant marked = nodes.Await(node, "Ready=Unknown");
  EXPECT_GE(ToSeconds(marked - fleet[node].last_heartbeat().sent), ToSeconds(grace))
      << node << " was marked early";
  return marked;
}

void ClusterTest::Annotate(const std::string& path, const Json& annotations) const {
  Json patch;
  for (const auto& [name, value] : annotations.items()) {
    patch["metadata"]["annotations"]["node-lifecycle-controller/" + name] = value;
  }
  admin.Patch(path, patch);
}

Endpoint ClusterTest::NobodyWith(const Json& rules) const {
  const std::string roles = "/apis/rbac.authorization.k8s.io/v1/clusterrole";
  admin.Create(roles + "s", {{"metadata", {{"name", "limited"}}}, {"rules", rules}});
  admin.Create(roles + "bindings", Json::parse(R"({"metadata": {"name": "limited"},
      "roleRef": {"kind": "ClusterRole", "name": "limited"},
      "subjects": [{"kind": "User", "name": "nobody"}]})"));
  return cluster.EndpointFor(kNobody);
}

void ClusterTest::RunOwnedPod(const PodSpec& pod, const std::string& kind,
                              const std::string& name) const {
  const bool deployed = kind == "Deployment";
  Json manifest = PodManifest(pod);
  manifest["metadata"]["labels"]["pod-template-hash"] = "5d4f8";
  manifest["metadata"]["ownerReferences"] = {{{"apiVersion", "apps/v1"},
                                              {"kind", deployed ? "ReplicaSet" : kind},
                                              {"name", deployed ? name + "-5d4f8" : name},
                                              {"uid", name},
                                              {"controller", true}}};
  admin.Create(PodPath("", pod.name_space), manifest);
  admin.Patch(PodPath(pod.name, pod.name_space) + "/status",
              {{"status", RunningPodStatus(WallClockNow())}});
}

Json ClusterTest::AskJson(const Controller& replica, Flags arguments) {
  arguments.emplace_back("--output=json");
  const CommandResult result = replica.Nlctl(arguments);
  EXPECT_EQ(result.exit_code, 0) << result.errors;
  return Json::parse(result.output);
}

void ClusterTest::ExpectShown(const Controller& controller, const Flags& arguments,
                              std::string_view text) {
  std::string shown;
  const bool found = Eventually([&] {
    const CommandResult result = controller.Nlctl(arguments);
    shown = result.output + result.errors;
    std::istringstream words(shown);
    std::string line;
    for (std::string word; words >> word;) line += word + " ";
    return line.find(text) != std::string::npos;
  });
  EXPECT_TRUE(found) << "nlctl does not say \"" << text << "\":\n" << shown;
  if (found && std::getenv("E2E_VERBOSE") != nullptr) fmt::print("--- nlctl\n{}", shown);
}

}  // namespace nlc::e2e
