// Only a fresh proof that a machine is off fences its node, and then nothing keeps its pods.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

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

}  // namespace
}  // namespace nlc::e2e
