// An upgrade from the previous release, in the middle of two failures.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "test/deploy/release.h"
#include "test/harness/files.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/cluster.h"
#include "test/nodes/images.h"
#include "test/nodes/measure.h"
#include "test/nodes/network.h"
#include "test/nodes/replicas.h"
#include "test/nodes/web_service.h"

namespace nlc::nodes {
namespace {

using harness::kUnreachableNoExecute;
using testing::AllOf;
using testing::ElementsAre;
using testing::Ge;
using testing::Le;

constexpr std::string_view kPrevious = "build/previous";
constexpr std::string_view kPreviousRepository = "test.invalid/previous";

class SlowUpgradeTest : public testing::Test {
 protected:
  void TearDown() override {
    if (HasFailure()) fmt::print("{}", cluster_.Report());
  }

  void InstallPrevious() {
    const ImageArchive image = {std::string(kPreviousRepository), scratch_.Path("previous.tar")};
    deploy::Succeed({.arguments = {fmt::format("{}/scripts/image", kPrevious),
                                   fmt::format("{}/build/bin", kPrevious), image.path}});
    for (const char* name : {"control-0", "control-1"}) cluster_.host(name).ImportImage(image);
    cluster_.release().Helm(
        {"install", std::string(deploy::kName), fmt::format("{}/helm", kPrevious),
         fmt::format("--values={}/helm/values-active.yaml", kPrevious), own_values_,
         fmt::format("--set=image.repository={}", kPreviousRepository)});
    cluster_.AwaitRollout(deployment_);
  }

  // The standby is replaced first, and the leader only once the new replica has been ready so long.
  void BeginUpgrade(Duration side_by_side) const {
    const std::string leader = AwaitLeader(cluster_);
    for (const harness::Json& pod : admin_.List(harness::PodPath("", "kube-system"))) {
      harness::Json patch;
      patch["metadata"]["annotations"]["controller.kubernetes.io/pod-deletion-cost"] =
          pod.at("spec").at("nodeName") == leader ? "1" : "0";
      admin_.Patch(
          harness::PodPath(pod.at("metadata").at("name").get<std::string>(), "kube-system"), patch);
    }
    // The changelog's step: `mode` in place of the profile.
    cluster_.release().Helm({"upgrade", std::string(deploy::kName), "./helm", "--set=mode=alone",
                             own_values_,
                             fmt::format("--set=image.repository={}", kProductRepository)});
    admin_.Patch(deployment_, {{"spec", {{"minReadySeconds", side_by_side / 1s}}}});
  }

  // Whether each node's ready replica is of the new version.
  std::map<std::string, bool> Upgraded() const {
    std::map<std::string, bool> upgraded;
    for (const harness::Json& pod : admin_.List(harness::PodPath("", "kube-system"))) {
      if (pod.at("metadata").contains("deletionTimestamp")) continue;
      if (harness::ConditionStatus(pod, "Ready") != "True") continue;
      const std::string image = pod.at("spec").at("containers").at(0).at("image");
      upgraded[pod.at("spec").at("nodeName")] = image.starts_with(kProductRepository);
    }
    return upgraded;
  }

  harness::Json NoExecuteTaintOf(const Host& host) const {
    return harness::TaintOf(admin_.Get(harness::NodePath(host.name())), kUnreachableNoExecute);
  }

  Cluster cluster_{
      {.control_hosts = 2, .worker_zones = {"a", "b", "c"}, .built_in_controllers = false}};
  const harness::Client& admin_ = cluster_.admin();
  const std::string deployment_ = cluster_.release().DeploymentPath();
  const std::string own_values_ =
      fmt::format("--set=image.pullPolicy=Never,apiServer.host={},apiServer.port={}",
                  kControlPlaneAddress, cluster_.release().ApiServerPort());
  const harness::TempDir scratch_;
};

TEST_F(SlowUpgradeTest, RestartsNoTimerAndEvictsNothingEarly) {
  ASSERT_TRUE(std::filesystem::exists(kPrevious)) << "run test/nodes/build-previous.sh";
  InstallPrevious();
  const WebService web(cluster_, "web", 3, {.toleration = 120s});
  Host& first = cluster_.worker(1);
  Host& second = cluster_.worker(2);
  const std::string first_pod = web.PodOn(first);
  const std::string second_pod = web.PodOn(second);
  const Instant first_cut = cluster_.CutPower(first);
  const Instant tainted = cluster_.nodes().Await(first.name(), kUnreachableNoExecute, kPodPatience);
  const harness::Json taint = NoExecuteTaintOf(first);

  const std::string old_leader = AwaitLeader(cluster_);
  const std::string standby = old_leader == "control-0" ? "control-1" : "control-0";
  BeginUpgrade(/*side_by_side=*/35s);
  const std::map<std::string, bool> mixed = {{old_leader, false}, {standby, true}};
  harness::WaitFor("both versions", [&] { return Upgraded() == mixed; });
  const Instant both_present = MonotonicNow();
  // Its machine answers, so the new version's probes do not bring the verdict forward.
  cluster_.AwaitHeartbeat(second);
  const Instant second_silent = MonotonicNow();
  second.CrashKubelet();
  ASSERT_EQ(AwaitLeader(cluster_), old_leader);

  harness::WaitFor("the new version to lead", [&] { return AwaitLeader(cluster_) == standby; });
  EXPECT_GE(Measured("both versions present for", MonotonicNow() - both_present), 30);
  // So the old version began both countdowns, and the new one has to end them.
  ASSERT_FALSE(cluster_.nodes().Has(second.name(), kUnknown));
  ASSERT_FALSE(cluster_.pods().Has(first_pod, "terminating"));

  EXPECT_THAT(Measured("a grace period of 50 s took",
                       cluster_.nodes().Await(second.name(), kUnknown) - second_silent),
              AllOf(Ge(49), Le(55)));
  // A taint's time is rounded down to the second.
  EXPECT_THAT(Measured("a toleration of 120 s took",
                       cluster_.pods().Await(first_pod, "terminating", kPodPatience) - tainted),
              AllOf(Ge(118.5), Le(125)));
  cluster_.AwaitRollout(deployment_);
  EXPECT_THAT(Upgraded(),
              ElementsAre(testing::Pair("control-0", true), testing::Pair("control-1", true)));
  EXPECT_EQ(NoExecuteTaintOf(first), taint);
  EXPECT_FALSE(cluster_.pods().Has(second_pod, "terminating"));
  EXPECT_THAT(cluster_.endpoints().PodsThatLeft(first_cut), ElementsAre(first_pod));
  EXPECT_THAT(cluster_.nodes().EverHad(kUnknown), ElementsAre(first.name(), second.name()));
}

}  // namespace
}  // namespace nlc::nodes
