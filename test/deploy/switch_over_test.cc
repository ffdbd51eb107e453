// The steps of docs/tasks/act-alone.md, with the real kube-controller-manager.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <string_view>

#include "test/deploy/fixture.h"
#include "test/deploy/pod.h"
#include "test/harness/socket.h"

namespace nlc::deploy {
namespace {

constexpr std::string_view kKubeadmControllers = "*,bootstrapsigner,tokencleaner";
constexpr std::string_view kWithoutBuiltIn =
    ",-node-lifecycle-controller,-taint-eviction-controller";

class SlowSwitchOverTest : public DeployTest {
 protected:
  void RestartControllerManager(std::string_view appended) {
    if (manager_ != nullptr) manager_->Kill();
    const KeyPair serving = cluster.authority().IssueServer();
    manager_ = &LaunchPeer({fmt::format("--controllers={}{}", kKubeadmControllers, appended),
                            "--bind-address=127.0.0.1", fmt::format("--secure-port={}", port_),
                            "--tls-cert-file=" + serving.certificate_file,
                            "--tls-private-key-file=" + serving.key_file,
                            "--authorization-always-allow-paths=/metrics"});
    const auto started = [&] {
      return manager_->Log().find("Caches are synced") != std::string::npos;
    };
    WaitFor("kube-controller-manager", started, 3min);
  }

  // By the series that keeps NodeLifecycleControllerAbsent quiet.
  bool BuiltInRuns() const {
    const Client client({.url = "https://" + LoopbackAddress(port_),
                         .ca_file = cluster.authority().certificate_file()});
    const Response scrape = client.Send({.target = "/metrics"});
    EXPECT_TRUE(scrape.ok()) << scrape.body << scrape.error;
    return Metrics(scrape.body)
        .Find("workqueue_depth", {{"name", "node_lifecycle_controller"}})
        .has_value();
  }

 private:
  int port_ = FreePort();
  Process* manager_ = nullptr;
};

TEST_F(SlowSwitchOverTest, ComparesSwitchesOverAndRollsBack) {
  fleet.AddMany("node", 5);
  const Release release(cluster, "kube-system");
  const std::string values =
      ShortTimings() + fmt::format("grpc: {{port: {}}}\ncompanion: {{builtInGracePeriod: {}}}",
                                   FreePort(), FormatDuration(e2e::kGrace));
  std::optional<Pod> pod;

  RestartControllerManager("");
  WaitFor("the built-in controller", [&] { return BuiltInRuns(); });
  release.Apply(kDryRun, values);
  pod.emplace(release);
  // A silence that began before it listened is not compared.
  WaitFor("a heartbeat", [&] {
    return pod->Scrape()
        .Find("node_lifecycle_node_heartbeat_age_seconds",
              {{"node", "node-0"}, {"source", "lease"}})
        .has_value();
  });
  FailAndRecover("node-0");
  WaitFor("the verdicts to agree", [&] {
    return pod->Scrape().Find("node_lifecycle_dry_run_comparisons_total", {{"result", "agreed"}}) >
           0;
  });
  EXPECT_NE(pod->Exec({"nlctl", "nodes"}).find("node-0"), std::string::npos);
  EXPECT_TRUE(cluster.Writes(release.User()).empty());

  const auto change_mode = [&](std::string_view mode) {
    release.Apply(mode, values);
    pod.emplace(release);
    WaitFor("a leader", [&] { return pod->Scrape().Find("node_lifecycle_leading") == 1; });
  };
  change_mode(kCompanion);
  FailAndRecover("node-4");
  EXPECT_EQ(pod->Scrape().Value("node_lifecycle_rival_writes_total"), 0);

  change_mode(kAlone);
  RestartControllerManager(kWithoutBuiltIn);
  const double deletions = pod->Scrape().Value("taint_eviction_controller_pod_deletions_total");
  const double rival_writes = pod->Scrape().Value("node_lifecycle_rival_writes_total");
  FailAndRecover("node-1");
  WaitFor("the eviction to be ours", [&] {
    return pod->Scrape().Value("taint_eviction_controller_pod_deletions_total") > deletions;
  });
  EXPECT_EQ(pod->Scrape().Value("node_lifecycle_rival_writes_total"), rival_writes);
  EXPECT_FALSE(BuiltInRuns());
  ExpectNothingForbidden(release);

  // The roll-back comes in the middle of a failure, which the built-in controller must finish.
  fleet["node-2"].Stop();
  nodes.Await("node-2", kUnreachableNoExecute);
  RestartControllerManager("");
  change_mode(kCompanion);
  fleet["node-2"].Revive();
  nodes.AwaitNot("node-2", kUnreachableNoExecute);
  nodes.AwaitNot("node-2", kUnreachableNoSchedule);
  pod.reset();
  release.Uninstall();
  FailAndRecover("node-3");
}

}  // namespace
}  // namespace nlc::deploy
