#include "fencing/agents.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "base/status.h"
#include "test/harness/files.h"
#include "test/harness/wait.h"
#include "test/unit/base/manual_scheduler.h"

namespace nlc::fencing {
namespace {

using testing::HasSubstr;
using Verb = Agents::Verb;

class AgentsTest : public testing::Test {
 protected:
  AgentsTest() { folder_.Write("node", "ip=bmc"); }

  void UseAgent(const std::string& script) const {
    std::filesystem::permissions(
        folder_.Write("fence_test", "#!/bin/sh\ncd \"${0%/*}\"\n" + script + "\n"),
        std::filesystem::perms::owner_all);
  }

  void Start(Verb verb, const std::string& node = "node") {
    answer_.reset();
    run_ = agents_->Start("fence_test", node, verb, [this](const auto& power) {
      answer_ = std::string(Message(power.status()));
      if (power.ok()) answer_ = *power == model::Power::kOn ? "on" : "off";
      run_.reset();
    });
    EXPECT_FALSE(answer_);
  }

  // "on", "off", or the error.
  std::string Ask(Verb verb, const std::string& node = "node") {
    Start(verb, node);
    while (!answer_) {
      std::this_thread::sleep_for(2ms);
      time_.Advance(2ms);
    }
    return answer_.value_or("");
  }

  // Starts an agent that hangs in a program of its own, and returns that program's folder in /proc.
  std::string Hang() {
    UseAgent("sleep 600 & echo $! >pid.new; mv pid.new pid; wait");
    Start(Verb::kOff);
    harness::WaitFor("the agent", [&] { return std::filesystem::exists(folder_.Path("pid")); });
    return "/proc/" + std::to_string(std::stoi(harness::ReadFile(folder_.Path("pid"))));
  }

  harness::TempDir folder_;
  ManualScheduler time_;
  std::unique_ptr<Agents> agents_ = MakeProgramAgents(time_, {folder_.path(), folder_.path()});
  std::unique_ptr<fencing::Run> run_;
  std::optional<std::string> answer_;
};

TEST_F(AgentsTest, OnlyExitCodeTwoOfAStatusMeansOff) {
  UseAgent("exit 0");
  EXPECT_EQ(Ask(Verb::kStatus), "on");
  UseAgent("exit 2");
  EXPECT_EQ(Ask(Verb::kStatus), "off");
  EXPECT_EQ(Ask(Verb::kOff), "fence_test: it exited with code 2");
  UseAgent("kill -2 $$");
  EXPECT_EQ(Ask(Verb::kStatus), "fence_test: it was ended by signal 2");
}

TEST_F(AgentsTest, TheDefaultsComeFirstAndOurActionLast) {
  UseAgent("cat >input; echo $# >arguments");
  folder_.Write("_defaults", "\xEF\xBB\xBFpassword=$(x) 'y'\r\naction=reboot");
  Ask(Verb::kOff);
  EXPECT_EQ(harness::ReadFile(folder_.Path("input")),
            "password=$(x) 'y'\r\naction=reboot\nip=bmc\naction=off\n");
  EXPECT_EQ(harness::ReadFile(folder_.Path("arguments")), "0\n");
}

TEST_F(AgentsTest, AnErrorHoldsNothingThatTheAgentPrinted) {
  UseAgent("cat; echo password=secret >&2; head -c 1000000 /dev/zero; exit 1");
  EXPECT_EQ(Ask(Verb::kStatus), "fence_test: it exited with code 1");
}

TEST_F(AgentsTest, RunsNothingWithoutTheNodesOwnFile) {
  EXPECT_THAT(Ask(Verb::kStatus), HasSubstr("fence_test: cannot start it"));
  UseAgent("touch ran");
  folder_.Write("_defaults", "ip=shared");
  EXPECT_THAT(Ask(Verb::kOff, "other"), HasSubstr("other\": No such file"));
  EXPECT_THAT(Ask(Verb::kOff, "./node"), HasSubstr("./node"));
  folder_.Write("node", std::string("\xFF\xFEi\0p\0", 6));
  EXPECT_THAT(Ask(Verb::kOff), HasSubstr("is not UTF-8"));
  folder_.Write("node", std::string(100'000, 'x'));
  EXPECT_THAT(Ask(Verb::kOff), HasSubstr("larger than the limit"));
  EXPECT_FALSE(std::filesystem::exists(folder_.Path("ran")));
}

TEST_F(AgentsTest, AnAgentThatHangsIsKilledWithItsChildren) {
  const std::string child = Hang();
  time_.Advance(59s);
  EXPECT_FALSE(answer_);
  time_.Advance(2s);
  EXPECT_EQ(answer_, "fence_test: it did not finish in 1m");
  EXPECT_TRUE(harness::Eventually([&] { return harness::ReadFile(child + "/cmdline").empty(); }));
}

TEST_F(AgentsTest, ACancelledAgentIsKilledAndGivesNoAnswer) {
  const std::string child = Hang();
  run_.reset();
  EXPECT_TRUE(harness::Eventually([&] { return harness::ReadFile(child + "/cmdline").empty(); }));
  time_.Advance(2min);
  EXPECT_FALSE(answer_);
}

}  // namespace
}  // namespace nlc::fencing
