// Each mode of the chart, and each change of mode, given nothing but the mode and an image.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "test/deploy/release.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/cluster.h"
#include "test/nodes/images.h"
#include "test/nodes/network.h"
#include "test/nodes/replicas.h"

namespace nlc::nodes {
namespace {

// Each mode follows each other mode once.
constexpr std::array kEveryChange = {deploy::kDryRun, deploy::kCompanion, deploy::kAlone,
                                     deploy::kDryRun, deploy::kAlone,     deploy::kCompanion,
                                     deploy::kDryRun};

// The built-in controllers stay on, as they are at every change of mode.
class SlowModesTest : public testing::Test {
 protected:
  // As on a real control-plane node, the API server answers on the node's own address.
  SlowModesTest() {
    for (const char* name : {"control-0", "control-1"}) {
      const Host& host = cluster_.host(name);
      host.Run(
          {"nft", fmt::format("add table ip api; "
                              "add chain ip api out {{ type nat hook output priority -100; }}; "
                              "add rule ip api out ip daddr {} tcp dport 6443 dnat to {}:{}",
                              host.address(), kControlPlaneAddress, release_.ApiServerPort())});
    }
  }

  void TearDown() override {
    if (HasFailure()) fmt::print("{}", cluster_.Report());
  }

  static std::string Choose(std::string_view mode) {
    return fmt::format("--set=mode={},image.repository={}", mode, kProductRepository);
  }

  void AwaitPods(size_t count) const {
    harness::WaitFor(fmt::format("{} pods", count), [&] {
      return cluster_.admin().List(harness::PodPath("", release_.name_space())).size() == count;
    });
  }

  void AwaitWriteOfALeader() const {
    const std::string ping = "node-lifecycle-controller/ping";
    const std::string node = harness::NodePath("worker-0");
    cluster_.admin().Patch(node, {{"metadata", {{"annotations", {{ping, "a test"}}}}}});
    harness::WaitFor("a leader to write", [&] {
      return harness::AnnotationOf(cluster_.admin().Get(node), ping) == "answered";
    });
  }

  void ExpectMode(std::string_view mode) {
    SCOPED_TRACE(mode);
    const bool acts = mode != deploy::kDryRun;
    cluster_.AwaitRollout(release_.DeploymentPath());
    AwaitPods(mode == deploy::kCompanion ? 3 : 2);
    if (acts) AwaitWriteOfALeader();
    AwaitFinding(cluster_, "answers", static_cast<int>(cluster_.hosts().size()));
    EXPECT_THAT(release_.Nlctl({"status"}),
                testing::ContainsRegex(fmt::format("Mode: +{}\n", acts ? mode : "dry run")));
    EXPECT_EQ(release_.May("delete pods"), acts);
    EXPECT_EQ(release_.May("create pods --subresource=eviction"), mode == deploy::kAlone);
    EXPECT_EQ(release_.May("patch leases --namespace=kube-node-lease"), mode == deploy::kCompanion);
  }

  Cluster cluster_{{.control_hosts = 2, .worker_zones = {"a", "a"}}};
  const deploy::Release& release_ = cluster_.release();
  const std::string name_{deploy::kName};
};

TEST_F(SlowModesTest, EachInstalls) {
  for (const std::string_view mode : {deploy::kDryRun, deploy::kCompanion, deploy::kAlone}) {
    release_.Helm({"install", name_, "./helm", Choose(mode), "--wait", "--timeout=2m"});
    ExpectMode(mode);
    release_.Uninstall();
    AwaitPods(0);
  }
}

TEST_F(SlowModesTest, EachChangeWorksByHelmUpgrade) {
  for (const std::string_view mode : kEveryChange) {
    release_.Helm({"upgrade", "--install", name_, "./helm", Choose(mode)});
    ExpectMode(mode);
  }
}

TEST_F(SlowModesTest, EachChangeWorksByKubectlApply) {
  for (const std::string_view mode : kEveryChange) {
    release_.KubectlApply(release_.Helm({"template", name_, "./helm", Choose(mode)}));
    ExpectMode(mode);
  }
}

}  // namespace
}  // namespace nlc::nodes
