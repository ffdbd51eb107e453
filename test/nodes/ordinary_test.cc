// Each ordinary failure of a node, as a workload sees it. The bounds leave room for a busy machine,
// and are still well below the 40 s that the built-in controller needs. scripts/bench has the
// times.

#include "test/nodes/ordinary.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/caller.h"

namespace nlc::nodes {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Ge;
using testing::IsEmpty;
using testing::Le;
using testing::Not;

constexpr const char* kPodNetworkGauge = "node_lifecycle_pod_network_down_nodes";

// Its methods are the cases that run in both modes.
class SlowOrdinaryTest : public OrdinaryFixture {
 protected:
  static void SetUpTestSuite() { Choose(deploy::kAlone, 7); }

  void LosePower(Host& victim) {
    const std::string pod = web_.PodOn(victim);
    const std::string url = web_.PodUrlOn(victim);
    Caller caller(client_, web_.url());
    const Instant cut = cluster_.CutPower(victim);

    // The next heartbeat is not even due.
    EXPECT_LE(Measured("out of its Service", AwaitExit(pod) - cut), 8);
    EXPECT_FALSE(client_.Get(url).ok());
    web_.AwaitAnswers(client_, WorkersBut({&victim}));
    const Calls calls = caller.Stop();
    ASSERT_GT(calls.failed, 0);
    Measured("the last failed call", calls.last_failure - cut);
    EXPECT_THAT(PodsThatLeft(), ElementsAre(pod));
    victim.PowerOn();
  }

  void HangAndThaw(Host& victim) {
    const std::string pod = web_.PodOn(victim);
    AwaitPodsTried(cluster_, victim);
    // Its calls fill the hung server's queue, and then the kernel ignores new connections.
    Caller caller(client_, web_.url());
    cluster_.AwaitHeartbeat(victim);
    const Instant hung = MonotonicNow();
    victim.Hang();
    EXPECT_FALSE(Serves(web_, victim));

    EXPECT_LE(Measured("out of its Service", AwaitExit(pod) - hung), 28);
    AwaitFinding(cluster_, "answers", OrdinaryCluster::workers + 2);  // its kernel does
    web_.AwaitAnswers(client_, WorkersBut({&victim}));
    EXPECT_GT(caller.Stop().failed, 0);
    // As long as a broken pod network may take to be noticed.
    harness::SleepFor(hung + 21s - MonotonicNow());
    victim.Wake();
    const Instant thawed = MonotonicNow();
    harness::WaitFor(pod + " to return", [&] { return cluster_.endpoints().Has(pod); });
    EXPECT_LE(Measured("back in its Service", MonotonicNow() - thawed), 8);
    cluster_.AwaitHeartbeat(victim);
    EXPECT_THAT(PodsThatLeft(), ElementsAre(pod));
    for (const auto fact : {kUnknown, kPodNetworkDown})
      EXPECT_THAT(NodesThatHad(fact), IsEmpty()) << fact;
  }

  void EvictFromABrokenPodNetwork(Host& victim) {
    const WebService guarded(cluster_, "guarded", 2, {.host = victim.name()});
    const WebService primary(cluster_, "primary", 1, {.host = victim.name(), .stateful = true});
    const std::string budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
    cluster_.admin().Create(budgets, harness::Json::parse(R"({"metadata": {"name": "guarded"},
        "spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "guarded"}}}})"));
    const std::string pod = web_.PodOn(victim);
    const std::string guarded_pod = guarded.PodOn(victim);
    const std::string primary_pod = primary.PodOn(victim);
    cluster_.SetPool(victim, "strict");
    AwaitPodsTried(cluster_, victim);
    const Instant broken = MonotonicNow();
    victim.BreakPodNetwork();
    EXPECT_FALSE(Serves(web_, victim));

    EXPECT_LE(Measured("out of its Service", AwaitExit(pod) - broken), 35);
    web_.AwaitAnswers(client_, WorkersBut({&victim}));
    harness::WaitFor("a refused eviction", [&] {
      return testing::Value(OurWrites(), Contains("create pods/eviction " + guarded_pod));
    });
    EXPECT_FALSE(IsDeleted(guarded_pod));

    cluster_.admin().Patch(budgets + "/guarded", {{"spec", {{"minAvailable", 1}}}});
    AwaitExit(guarded_pod);
    for (const std::string& evicted : {pod, guarded_pod}) {
      EXPECT_THAT(OurWrites(), Contains("create pods/eviction " + evicted));
      EXPECT_THAT(OurWrites(), Not(Contains("delete pods " + evicted)));
    }
    EXPECT_EQ(PodsThatLeft(), (std::set{pod, guarded_pod}));
    EXPECT_FALSE(IsDeleted(primary_pod));

    victim.Mend();
    const Instant mended = MonotonicNow();
    EXPECT_LE(Measured("the taint gone",
                       cluster_.nodes().AwaitNot(victim.name(), kPodNetworkTaint) - mended),
              30);
    cluster_.admin().Delete(budgets + "/guarded");
    for (const WebService* service : {&guarded, &primary}) service->Delete();
  }

  void DeleteALostMachinesNode(Host& victim) {
    const WebService only(cluster_, "only", 1, {.host = victim.name()});
    only.AwaitAnswers(client_, {victim.name()});
    const std::set<std::string> pods = {only.PodOn(victim), web_.PodOn(victim)};
    const Instant cut = cluster_.CutPower(victim);
    AwaitFinding(cluster_, "lost", 1);
    EXPECT_FALSE(client_.Get(only.url()).ok());
    cluster_.admin().Delete(harness::NodePath(victim.name()));
    const Instant deleted = MonotonicNow();

    EXPECT_LE(Measured("a replacement serving, from the deletion",
                       only.AwaitAnswerNotFrom(client_, {victim.name()}) - deleted),
              30);
    for (const std::string& pod : pods) {
      // A machine that only pauses is back sooner.
      EXPECT_GE(Measured("a pod removed", cluster_.pods().Await(pod, "deleted") - cut), 12);
      EXPECT_THAT(OurWrites(), Contains("delete pods " + pod));
    }
    EXPECT_EQ(PodsThatLeft(), pods);
    victim.PowerOn();
    only.Delete();
  }

  std::set<std::string> WorkersBut(const std::vector<Host*>& victims) const {
    std::set<std::string> names;
    for (int index = 0; index < OrdinaryCluster::workers; ++index)
      names.insert(worker(index).name());
    for (const Host* victim : victims) names.erase(victim->name());
    return names;
  }
};

TEST_F(SlowOrdinaryTest, ANodeLosesPower) { LosePower(worker(0)); }

TEST_F(SlowOrdinaryTest, ARackLosesPower) {
  const std::vector<Host*> rack = {&worker(1), &worker(2), &worker(3)};
  std::set<std::string> pods;
  for (const Host* host : rack) pods.insert(web_.PodOn(*host));
  cluster_.AwaitHeartbeat(*rack[0]);
  const Instant cut = MonotonicNow();
  harness::ParallelFor(rack.size(), [&](std::size_t index) { rack[index]->PowerOff(); });
  EXPECT_FALSE(Serves(web_, *rack[0]));

  // A switch may only be blinking, so not at once; but before the first misses its heartbeat.
  for (const std::string& pod : pods)
    EXPECT_THAT(Measured("out of its Service", AwaitExit(pod) - cut), AllOf(Ge(4), Le(12)));
  web_.AwaitAnswers(client_, WorkersBut(rack));
  EXPECT_EQ(PodsThatLeft(), pods);
  for (Host* host : rack) host->PowerOn();
}

TEST_F(SlowOrdinaryTest, AMachineHangsAndThaws) { HangAndThaw(worker(4)); }

TEST_F(SlowOrdinaryTest, AMachineShutsDownAndReboots) {
  Host& victim = worker(5);
  const std::string pod = web_.PodOn(victim);
  cluster_.AwaitHeartbeat(victim);
  victim.CrashKubelet();
  web_.KillServer(victim);
  const Instant stopped = MonotonicNow();
  EXPECT_FALSE(Serves(web_, victim));

  // Its kernel still answers, and no heartbeat has been missed.
  EXPECT_LE(Measured("out of its Service", AwaitExit(pod) - stopped), 11);
  web_.AwaitAnswers(client_, WorkersBut({&victim}));
  Caller caller(client_, web_.url());
  victim.PowerOff();
  victim.PowerOn();
  shared().AwaitHealth();
  EXPECT_EQ(caller.Stop().failed, 0) << "the pod was back in its Service before it served";
  EXPECT_THAT(PodsThatLeft(), ElementsAre(pod));
}

TEST_F(SlowOrdinaryTest, ABrokenPodNetworkIsReportedUntilItWorks) {
  Host& victim = worker(6);
  AwaitPodsTried(cluster_, victim);
  const Instant broken = MonotonicNow();
  victim.BreakPodNetwork();
  EXPECT_FALSE(Serves(web_, victim));

  for (const auto fact : {kPodNetworkDown, kPodNetworkTaint})
    EXPECT_THAT(Measured(fact, Await(victim, fact) - broken), AllOf(Ge(10), Le(30)));
  harness::AwaitEvent(cluster_.admin(), victim.name(), "PodNetworkDown");
  AwaitMetric(cluster_, kPodNetworkGauge, 1);
  const WebService newcomer(cluster_, "newcomer", 1, {.host = victim.name()});
  newcomer.AwaitAnswerNotFrom(client_, {victim.name()});
  // Heartbeats do not lift it.
  for (int beats = 0; beats < 2; ++beats) cluster_.AwaitHeartbeat(victim);
  EXPECT_LE(Await(victim, kPodNetworkTaint) - broken, 30s);

  victim.Mend();
  const Instant mended = MonotonicNow();
  for (const auto fact : {kPodNetworkDown, kPodNetworkTaint}) {
    EXPECT_LE(Measured("gone", cluster_.nodes().AwaitNot(victim.name(), fact) - mended), 25);
    EXPECT_THAT(NodesThatHad(fact), ElementsAre(victim.name()));
  }
  harness::AwaitEvent(cluster_.admin(), victim.name(), "PodNetworkRestored");
  AwaitMetric(cluster_, kPodNetworkGauge, 0);
  EXPECT_THAT(PodsThatLeft(), IsEmpty());
  EXPECT_THAT(NodesThatHad(kUnknown), IsEmpty());
  newcomer.Delete();
}

TEST_F(SlowOrdinaryTest, PodsLeaveABrokenPodNetworkAsTheirBudgetsAllow) {
  EvictFromABrokenPodNetwork(worker(0));
}

TEST_F(SlowOrdinaryTest, ALostMachinesNodeIsDeleted) { DeleteALostMachinesNode(worker(1)); }

TEST_F(SlowOrdinaryTest, ARacksSwitchOnlyBlinks) {
  const std::vector<Host*> rack = {&worker(4), &worker(5), &worker(6)};
  harness::ParallelFor(rack.size(), [&](std::size_t index) {
    const std::int64_t dropped = rack[index]->DroppedPackets();
    rack[index]->Pause(2s);
    EXPECT_GT(rack[index]->DroppedPackets(), dropped);
  });
  for (const Host* host : rack) cluster_.AwaitHeartbeat(*host);
  EXPECT_THAT(PodsThatLeft(), IsEmpty());
}

class SlowOrdinaryCompanionTest : public SlowOrdinaryTest {
 protected:
  static void SetUpTestSuite() { Choose(deploy::kCompanion, 4); }
};

TEST_F(SlowOrdinaryCompanionTest, ANodeLosesPower) { LosePower(worker(0)); }

TEST_F(SlowOrdinaryCompanionTest, AMachineHangsAndThaws) { HangAndThaw(worker(1)); }

TEST_F(SlowOrdinaryCompanionTest, PodsLeaveABrokenPodNetworkAsTheirBudgetsAllow) {
  EvictFromABrokenPodNetwork(worker(2));
}

TEST_F(SlowOrdinaryCompanionTest, ALostMachinesNodeIsDeleted) {
  DeleteALostMachinesNode(worker(3));
}

}  // namespace
}  // namespace nlc::nodes
