// Upgrades and rollbacks with the real helm, from this chart and from the last release's.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <exception>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "test/deploy/fixture.h"

namespace nlc::deploy {
namespace {

using testing::HasSubstr;
using testing::Not;
using UpgradeTest = DeployTest;

void ExpectRefusal(const Release& release, std::vector<std::string> options, std::string_view why) {
  const Json before = release.PodTemplate();
  options.insert(options.begin(), {"upgrade", std::string(kName), "./helm"});
  EXPECT_THAT([&] { release.Helm(options); },
              testing::ThrowsMessage<std::exception>(HasSubstr(why)));
  EXPECT_EQ(release.PodTemplate(), before);
}

TEST_F(UpgradeTest, OneThatForgetsTheModeFailsAndChangesNothing) {
  const Release release(cluster, "kube-system");
  release.Apply(kAlone);
  ExpectRefusal(release, {"--set=image.tag=7"}, "set mode to");
  EXPECT_TRUE(release.May("patch nodes"));

  release.Helm({"upgrade", std::string(kName), "./helm", "--reuse-values", "--set=mode=companion"});
  const Json pod = release.PodTemplate().at("spec");
  EXPECT_THAT(pod.dump(), HasSubstr("--companion"));
  EXPECT_FALSE(pod.value("hostNetwork", false)) << "the earlier mode's defaults must not stay";
  release.Uninstall();
}

class LastReleaseTest : public DeployTest {
 protected:
  void SetUp() override {
    const CommandResult archived =
        RunCommand({.arguments = {FindProgram("git"), "archive", "-o", old_.Path("chart.tar"),
                                  "5886b9b", "helm"}});
    if (archived.exit_code != 0) {
      GTEST_SKIP() << "NOT TESTED: this needs a Git checkout that has commit 5886b9b, the release "
                   << "0.2.0. Try `git fetch --unshallow`. Git said: " << archived.errors;
    }
    Succeed({.arguments = {FindProgram("tar"), "-xf", old_.Path("chart.tar"), "-C", old_.path()}});
  }

  // Returns the option that chose the profile.
  std::string InstallLastRelease(std::string_view profile) const {
    std::string values = fmt::format("--values={}/helm/values-{}.yaml", old_.path(), profile);
    release_.Helm({"upgrade", "--install", std::string(kName), old_.Path("helm"), values});
    return values;
  }

  const TempDir old_;
  const Release release_{cluster, "kube-system"};
};

using SlowLastReleaseTest = LastReleaseTest;

TEST_F(LastReleaseTest, ItsValuesAreRefusedAndOneLineReplacesThem) {
  const std::string profile = InstallLastRelease("active");
  const Json old_pod = release_.PodTemplate();
  ExpectRefusal(release_, {"--reuse-values", "--set=mode=alone"}, "dryRun is replaced by mode");
  ExpectRefusal(release_, {profile}, "dryRun is replaced by mode");

  release_.Apply(kAlone);
  EXPECT_THAT(release_.PodTemplate().dump(),
              testing::AllOf(HasSubstr("--dry-run=false"), HasSubstr("--probe-nodes"),
                             Not(HasSubstr(":0.2.0"))));
  release_.Helm({"rollback", std::string(kName)});
  EXPECT_EQ(release_.PodTemplate(), old_pod);
  release_.Uninstall();
}

// The pods of 0.2.0 let no other replica onto their nodes, so a third finds none until one has
// left.
TEST_F(SlowLastReleaseTest, ACompanionOnTwoWorkersIsUpgraded) {
  const std::vector<std::string> workers = fleet.AddMany("worker", 2);
  LaunchPeer({"--controllers=deployment,replicaset,node-lifecycle-controller"});
  const Process scheduler(SchedulerCommand(cluster));
  const auto await_rollout = [&](int replicas) {
    WaitFor("the rollout", [&] {
      for (const std::string& node : workers) fleet[node].SyncPods();
      return RolledOut(admin.Get(release_.DeploymentPath()));
    });
    EXPECT_EQ(admin.Get(release_.DeploymentPath()).at("status").at("readyReplicas"), replicas);
  };
  InstallLastRelease("companion");
  await_rollout(2);
  for (const char* values : {"", "image: {tag: newer}"}) {
    release_.Apply(kCompanion, values);
    await_rollout(3);
    EXPECT_THAT(Placement(release_), testing::IsSupersetOf(workers));
  }
  release_.Uninstall();
}

}  // namespace
}  // namespace nlc::deploy
