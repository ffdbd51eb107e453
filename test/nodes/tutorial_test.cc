// The tutorial's commands as they are written, with a registry of the test's own.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "test/harness/wait.h"
#include "test/nodes/cluster.h"
#include "test/nodes/web_service.h"

namespace nlc::nodes {
namespace {

using testing::HasSubstr;

class SlowTutorialTest : public testing::Test {
 protected:
  SlowTutorialTest() {
    std::filesystem::create_directories(home_.Path(".config/containers"));
    home_.Write(".config/containers/registries.conf",
                fmt::format("[[registry]]\nlocation = '{}'\ninsecure = true\n", kRegistryAddress));
  }

  void TearDown() override {
    if (HasFailure()) fmt::print("{}", cluster_.Report());
  }

  // Runs the next section's commands, as in the shell of the earlier ones, and returns their
  // output.
  std::string FollowSection() {
    std::string script = exports_;
    bool is_command = false;
    const std::string& section = sections_.at(++sections_done_);
    for (const std::string& line : std::vector<std::string>(absl::StrSplit(section, '\n'))) {
      if (line.starts_with("```")) {
        is_command = line == "```sh";
      } else if (is_command) {
        script += line + "\n";
        if (line.starts_with("export ")) exports_ += line + "\n";
      }
    }
    const std::string tools = std::filesystem::path(harness::FindProgram("kubectl")).parent_path();
    const std::string output =
        deploy::Succeed({.arguments = {harness::FindProgram("bash"), "-euc", script},
                         .environment = {{"HOME", home_.path()},
                                         {"PATH", fmt::format("{}:{}", tools, std::getenv("PATH"))},
                                         {"KUBECONFIG", kubeconfig_},
                                         {"REGISTRY", std::string(kRegistryAddress)},
                                         {"NODE", victim_.name()}}});
    fmt::print("## {}\n{}\n", section.substr(0, section.find('\n')), output);
    return output;
  }

  const std::vector<std::string> sections_ =
      absl::StrSplit(harness::ReadFile("docs/start/tutorial.md"), "\n## ");
  size_t sections_done_ = 0;
  std::string exports_;
  harness::TempDir home_;
  Cluster cluster_{{.worker_zones = {"a", "a", "a"}}};
  Host& victim_ = cluster_.worker(0);
  std::string kubeconfig_ = cluster_.control_plane().WriteKubeconfig(cluster_.admin().endpoint());
  harness::Process registry_{
      {.arguments = {harness::FindProgram("docker-registry"), "serve",
                     home_.Write("registry.yaml",
                                 fmt::format("version: 0.1\nhttp: {{addr: '{}'}}\n"
                                             "storage: {{filesystem: {{rootdirectory: '{}'}}}}\n",
                                             kRegistryAddress, home_.Path("registry")))}}};
};

TEST_F(SlowTutorialTest, LeadsFromNothingToACompanionsFirstReport) {
  const WebService web(cluster_, "web", 3);
  FollowSection();
  EXPECT_THAT(FollowSection(), HasSubstr("3 Ready"));
  EXPECT_THAT(FollowSection(), HasSubstr("Deployment/web"));

  const std::string pod = web.PodOn(victim_);
  const Instant cut = cluster_.CutPower(victim_);
  // If the leader ran there, the others first wait for its Lease.
  EXPECT_LT(ToSeconds(cluster_.endpoints().AwaitExit(pod, cut) - cut), 25);
  cluster_.nodes().Await(victim_.name(), "Ready=Unknown", kPodPatience);
  EXPECT_THAT(FollowSection(), HasSubstr("default/Deployment/web: degraded"));

  victim_.PowerOn();
  cluster_.nodes().Await(victim_.name(), "Ready=True", kPodPatience);
  EXPECT_THAT(FollowSection(), HasSubstr("marked unready sooner"));
  EXPECT_THAT(harness::ReadFile(home_.Path("report.html")), HasSubstr("Deployment/web"));
  EXPECT_EQ(sections_done_ + 1, sections_.size());
}

}  // namespace
}  // namespace nlc::nodes
