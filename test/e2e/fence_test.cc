// Only a fresh proof that a machine is off fences its node, and then nothing keeps its pods.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

class FenceTest : public ClusterTest {
 protected:
  static constexpr const char* kProof = "example.com/powered-off:NoSchedule";
  static constexpr const char* kOutOfService = "node.kubernetes.io/out-of-service:NoExecute";

  FenceTest() {
    fleet.Add({.name = "db"});
    fleet.Add({.name = "healthy"});
  }

  Controller& StartFencing() {
    return StartController(
        {PolicyFlag("eviction: {mode: Evict}, fencing: {taints: [example.com/powered-off]}")});
  }

  // Heartbeats and taints come by different watches, so one heartbeat could overtake the proof.
  void AddProofAndOutliveIt() {
    AddTaint(admin, "db", kProof);
    const Instant added = MonotonicNow();
    WaitFor("later heartbeats", [&] { return fleet["db"].last_heartbeat().sent > added + 1s; });
  }

  bool NotesAVoidProof() const {
    return AnnotationOf(admin.Get(NodePath("db")), "node-lifecycle-controller/void-proofs")
        .has_value();
  }

  // Once the node has had its zone's turn, at which a fence would come too.
  bool StaysUnfenced() const {
    nodes.Await("db", kUnreachableNoExecute);
    return Consistently([&] { return nodes.EverHad(kOutOfService).empty(); }, 2s);
  }
};

TEST_F(FenceTest, AProofOlderThanTheLastHeartbeatFencesNothing) {
  StartFencing();
  AddProofAndOutliveIt();
  fleet["db"].Stop();
  ASSERT_TRUE(StaysUnfenced());
  EXPECT_TRUE(NotesAVoidProof());

  RemoveTaint(admin, "db", kProof);
  WaitFor("the note to go with the proof", [&] { return !NotesAVoidProof(); });
  AddTaint(admin, "db", kProof);
  nodes.Await("db", kOutOfService);
}

TEST_F(FenceTest, ARestartDoesNotReviveAVoidProof) {
  Controller& first = StartFencing();
  AddProofAndOutliveIt();
  EXPECT_TRUE(Eventually([&] { return NotesAVoidProof(); }, 20s));
  EXPECT_EQ(first.Terminate(), 0);

  // The next leader never hears the node, so only the note tells it that the proof is void.
  fleet["db"].Stop();
  StartFencing();
  EXPECT_TRUE(StaysUnfenced());
}

TEST_F(FenceTest, ADisruptionBudgetDoesNotKeepAFencedNodesPods) {
  fleet.RunPod({"db-0", "db", TolerateFailure(0), {{"app", "db"}}});
  CreateExhaustedBudget(admin, "db");
  Controller& controller = StartFencing();
  fleet["db"].Stop();
  controller.AwaitPositive("node_lifecycle_withheld_nodes", {{"obstacle", "disruption_budget"}});
  EXPECT_FALSE(pods.Has("db-0", "terminating"));

  AddTaint(admin, "db", kProof);
  nodes.Await("db", kOutOfService);
  pods.Await("db-0", "terminating");
}

TEST_F(FenceTest, AnEventNamesTheProof) {
  StartFencing();
  fleet["db"].Stop();
  AwaitVerdict("db");
  AddTaint(admin, "db", kProof);
  nodes.Await("db", kOutOfService);

  const Json event = AwaitEvent(admin, "db", "Fenced");
  EXPECT_EQ(event["type"], "Warning");
  EXPECT_EQ(event["involvedObject"]["kind"], "Node");
  EXPECT_THAT(event.value("message", ""), testing::HasSubstr("example.com/powered-off"));
}

// The agent's only option is the name of a file that holds its exit code for "status".
class FenceAgentTest : public FenceTest {
 protected:
  FenceAgentTest() {
    const std::string agent = folder_.Write("fence_file", R"sh(#!/bin/sh
read -r plug
if grep -qx action=off; then echo 2 >"${plug#*=}"; else exit "$(cat "${plug#*=}")"; fi
)sh");
    std::filesystem::permissions(agent, std::filesystem::perms::owner_all);
    Wire("db", "0");
    RunOwnedPod({"db-0", "db"}, "StatefulSet", "db");
  }

  void Wire(const std::string& node, std::string_view code) const {
    folder_.Write(node, "plug=" + folder_.Write(node + ".code", code));
  }
  bool IsOff(const std::string& node) const {
    return ReadFile(folder_.Path(node + ".code")) == "2\n";
  }
  Flags AgentFlags() const {
    return {PolicyFlag("fencing: {agent: {name: fence_file, action: PowerOff}}"),
            "--fence-agents-dir=" + folder_.path(), "--fence-options-dir=" + folder_.path()};
  }

 private:
  TempDir folder_;
};

TEST_F(FenceAgentTest, SwitchesOffFencesAndCleansUp) {
  Controller& controller = StartController(AgentFlags());
  fleet["db"].Stop();
  nodes.Await("db", kOutOfService);
  EXPECT_TRUE(IsOff("db"));
  pods.Await("db-0", "deleted");
  AwaitEvent(admin, "db", "SwitchedOff");
  controller.AwaitMetric("node_lifecycle_switched_off_nodes", 1);
  ExpectShown(controller, {"status"}, "until you switch them on: db.");

  Wire("db", "0");
  fleet.Revive({"db"});
  WaitFor("all of our marks to go", [&] {
    return admin.Get(NodePath("db")).dump().find("node-lifecycle-controller/") == std::string::npos;
  });
}

TEST_F(FenceAgentTest, AFaultShowsBeforeItMattersAndBarsTheAgent) {
  Wire("db", "2");
  Controller& controller = StartController(AgentFlags());
  controller.AwaitMetric("node_lifecycle_fence_agent_faults", 2);
  ExpectShown(controller, {"status"}, "The fence agent fails its check for db, healthy.");
  ExpectShown(controller, {"explain", "db"}, "it reaches the wrong machine");
  ExpectShown(controller, {"explain", "healthy"}, "No such file");
  AwaitEvent(admin, "db", "FenceAgentFault");

  fleet["db"].Stop();
  EXPECT_TRUE(StaysUnfenced());
  Wire("healthy", "0");
  controller.AwaitMetric("node_lifecycle_fence_agent_faults", 1);
}

}  // namespace
}  // namespace nlc::e2e
