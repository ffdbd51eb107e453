// Upgrades and rollbacks with the real helm, from this chart and from the last release's.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <exception>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "test/deploy/fixture.h"

namespace nlc::deploy {
namespace {

using testing::HasSubstr;
using testing::Not;
using UpgradeTest = DeployTest;

constexpr std::string_view kAlarm = "THIS RELEASE HAS STOPPED ACTING";

bool Acts(const Release& release) {
  return release.PodTemplate().dump().find("--dry-run=false") != std::string::npos;
}

TEST_F(UpgradeTest, SaysLoudlyWhenAReleaseStopsActing) {
  const Release release(cluster, "kube-system");
  const std::string name(kName);
  EXPECT_THAT(release.Apply(kDryRun), Not(HasSubstr(kAlarm)));
  EXPECT_THAT([&] { release.Apply(kActive, ReadFile("helm/values.yaml")); },
              testing::ThrowsMessage<std::exception>(HasSubstr("would not take effect")));
  EXPECT_THAT(release.Apply(kActive), Not(HasSubstr(kAlarm)));

  const std::string slip = release.Helm({"upgrade", name, "./helm", "--set=image.tag=7"});
  EXPECT_FALSE(Acts(release));
  EXPECT_THAT(slip, HasSubstr(kAlarm));
  EXPECT_THAT(slip, HasSubstr(fmt::format("helm rollback {} 2 -n kube-system", kName)));
  release.Helm({"rollback", name, "2"});
  EXPECT_TRUE(Acts(release));
  EXPECT_TRUE(release.May("patch nodes"));

  const auto change = [&](const std::string& values) {
    return release.Helm({"upgrade", name, "./helm", "--reuse-values", "--set=" + values});
  };
  EXPECT_THAT(change("image.tag=7"), Not(HasSubstr(kAlarm)));
  EXPECT_THAT(change("dryRun=true"), HasSubstr(kAlarm));
  EXPECT_THAT(change("image.tag=8"), HasSubstr("override these of values-active.yaml: dryRun."));
  change("dryRun=false");
  EXPECT_THAT(change("replicas=0"), HasSubstr(kAlarm));
  change("replicas=1");
  EXPECT_THAT(release.Apply(kCompanion), HasSubstr("STOPPED ACTING ALONE"));
  EXPECT_THAT(release.Apply(kDryRun), HasSubstr("built-in controllers now act alone"));
  release.Uninstall();
}

TEST_F(UpgradeTest, TakesTheValuesOfTheLastRelease) {
  const TempDir old;
  const CommandResult archived =
      RunCommand({.arguments = {FindProgram("git"), "archive", "-o", old.Path("chart.tar"),
                                "383d76a", "helm"}});
  if (archived.exit_code != 0) {
    GTEST_SKIP() << "NOT TESTED: this needs a Git checkout that has commit 383d76a, the release "
                 << "0.1.0. Try `git fetch --unshallow`. Git said: " << archived.errors;
  }
  Succeed({.arguments = {FindProgram("tar"), "-xf", old.Path("chart.tar"), "-C", old.path()}});
  const std::string defaults = "--values=" + old.Path("helm/values.yaml");
  const std::string active = "--values=" + old.Path("helm/values-active.yaml");
  const Release release(cluster, "kube-system");
  const std::string name(kName);
  const std::string timeline = fmt::format("patch configmaps/{}-timeline", kName);

  release.Helm({"install", name, old.Path("helm"), active, "--set=flags.hold-time-limit=30m"});
  const std::string old_image = release.PodTemplate().at("spec").at("containers").at(0).at("image");
  EXPECT_THAT(release.Helm({"upgrade", name, "./helm", "--reuse-values"}), HasSubstr("is ACTING"));
  EXPECT_THAT(release.PodTemplate().dump(),
              testing::AllOf(HasSubstr("--hold-time-limit=30m"), Not(HasSubstr(old_image))));
  EXPECT_TRUE(release.May(timeline));

  // Such a release still lacks the defaults of the new values.
  std::string added = "--set=probes.enabled=true,serviceAccount.name=other,dashboard.enabled=true";
  if (HasAdmissionPolicies()) {
    added += ",admissionPolicy.enabled=true,access.viewers[0].kind=User,access.viewers[0].name=a";
  }
  release.Helm({"upgrade", name, "./helm", "--reuse-values", added});
  EXPECT_EQ(release.PodTemplate().at("spec").at("serviceAccountName"), "other");
  release.Helm({"upgrade", name, "./helm", defaults, active});
  EXPECT_TRUE(Acts(release));

  release.Helm({"rollback", name, "1"});
  EXPECT_THAT(release.PodTemplate().dump(), HasSubstr(old_image));
  EXPECT_THAT(release.Helm({"upgrade", name, "./helm", defaults}), HasSubstr(kAlarm));
  release.Uninstall();
}

}  // namespace
}  // namespace nlc::deploy
