// A power cut as a Service's client sees it.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "test/deploy/release.h"
#include "test/harness/objects.h"
#include "test/nodes/cluster.h"
#include "test/nodes/web_service.h"

namespace nlc::nodes {
namespace {

constexpr Duration kShortGrace = 10s;
constexpr Duration kShortHeartbeat = 2s;

class PowerLossTest : public testing::Test {
 protected:
  void TearDown() override {
    if (HasFailure() && cluster_) fmt::print("{}", cluster_->Report());
  }

  // Whichever controller acts must take the dead pod out of its Service, and let it back in.
  void CutAndRestorePower(Duration grace, Duration heartbeat) {
    const harness::Observer& nodes = cluster_->nodes();
    const Host& client = cluster_->host("worker-0");
    Host& victim = cluster_->host("worker-1");
    const WebService web(*cluster_, "web", 2);
    const std::string pod = web.PodOn(victim);
    web.AwaitAnswers(client, {"worker-0", "worker-1"});

    const Instant cut = MonotonicNow();
    victim.PowerOff();
    EXPECT_THAT(web.Answers(client), testing::Contains(WebService::kFailure));
    const Instant verdict = nodes.Await(victim.name(), "Ready=Unknown", kPodPatience);
    // The last heartbeat came before the cut, and on a busy machine may have been the one before.
    EXPECT_GT(verdict - cut, grace - 2 * heartbeat);
    cluster_->pods().Await(pod, "Ready=False");
    web.AwaitAnswers(client, {"worker-0"});
    fmt::print("Unknown after {:.1f} s, and out of the Service after {:.1f} s\n",
               (verdict - cut) / 1.0s, (MonotonicNow() - cut) / 1.0s);
    nodes.Await(victim.name(), harness::kUnreachableNoExecute);

    victim.PowerOn();
    nodes.Await(victim.name(), "Ready=True");
    nodes.AwaitNot(victim.name(), harness::kUnreachableNoExecute);
    nodes.AwaitNot(victim.name(), harness::kUnreachableNoSchedule);
    web.AwaitAnswers(client, {"worker-0", "worker-1"});
    EXPECT_EQ(web.PodOn(victim), pod);
    EXPECT_THAT(nodes.EverHad("Ready=Unknown"), testing::ElementsAre(victim.name()));
  }

  std::optional<Cluster> cluster_;
};

using SlowPowerLossTest = PowerLossTest;

TEST_F(PowerLossTest, OurReplicaTakesTheDeadPodOutAndLetsItBack) {
  cluster_.emplace(ClusterOptions{.control_hosts = 1,
                                  .worker_zones = {"a", "a"},
                                  .built_in_controllers = false,
                                  .heartbeat = kShortHeartbeat});
  const deploy::Release& release = cluster_->Install(
      deploy::kAlone, {{"replicas", 1},
                       {"probes", {{"enabled", false}}},
                       {"flags", {{"node-monitor-grace-period", FormatDuration(kShortGrace)}}}});
  CutAndRestorePower(kShortGrace, kShortHeartbeat);
  EXPECT_THAT(release.Nlctl({"nodes"}), testing::HasSubstr("worker-1"));
}

TEST_F(SlowPowerLossTest, SoDoTwoReplicasWithDefaultTimers) {
  cluster_.emplace(ClusterOptions{
      .control_hosts = 2, .worker_zones = {"a", "a"}, .built_in_controllers = false});
  cluster_->Install(deploy::kAlone, {{"probes", {{"enabled", false}}}});
  CutAndRestorePower(50s, 10s);
}

// The dry run is on the pod network, and finds the API server through the `kubernetes` Service.
TEST_F(SlowPowerLossTest, SoDoesTheBuiltInControllerBesideADryRun) {
  cluster_.emplace(
      ClusterOptions{.control_hosts = 1,
                     .worker_zones = {"a", "a"},
                     .manager_flags = {"--node-monitor-grace-period=" + FormatDuration(kShortGrace),
                                       "--node-monitor-period=1s"},
                     .heartbeat = kShortHeartbeat});
  const deploy::Release& release = cluster_->Install(deploy::kDryRun, harness::Json::parse(R"({
      "replicas": 1, "apiServer": {"host": ""},
      "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}],
      "nodeSelector": {"kubernetes.io/hostname": "control-0"}})"));
  CutAndRestorePower(kShortGrace, kShortHeartbeat);
  EXPECT_FALSE(cluster_->control_plane().Requests(release.User()).empty());
  EXPECT_TRUE(cluster_->control_plane().Writes(release.User()).empty());
}

}  // namespace
}  // namespace nlc::nodes
