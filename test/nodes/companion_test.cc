// What companion mode does for a workload, beside the real kube-controller-manager with its default
// timers.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>

#include "test/deploy/release.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/caller.h"
#include "test/nodes/cluster.h"
#include "test/nodes/measure.h"
#include "test/nodes/replicas.h"
#include "test/nodes/shared_cluster.h"
#include "test/nodes/web_service.h"

namespace nlc::nodes {
namespace {

using harness::kUnreachableNoExecute;
using harness::kUnreachableNoSchedule;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Le;
using testing::Not;

constexpr std::string_view kShielded = "node-lifecycle-controller/shielded:NoSchedule";
constexpr std::string_view kNamespace = "node-lifecycle";
constexpr int kManagedNodes = 6;
// The built-in controller looks every 5 s, both for a heartbeat and for the end of its 50 s.
constexpr Duration kBuiltInVerdictWithin = 60s;
constexpr Duration kPastTheBuiltInVerdict = kBuiltInVerdictWithin + 10s;

constexpr std::string_view kValues = R"({
  "replicas": 2,
  "apiServer": {"host": ""},
  "nodeSelector": {"topology.kubernetes.io/zone": "c"},
  "policy": {"pools": [
    {"name": "eager", "selector": "pool=eager", "probes": {"verdictAfter": "12s"}},
    {"name": "patient", "selector": "kubernetes.io/hostname=worker-2", "gracePeriod": "90s"},
    {"name": "fenced", "selector": "kubernetes.io/hostname=worker-3",
     "fencing": {"taints": ["node.cloudprovider.kubernetes.io/shutdown"]}}]}
})";

// Our replicas are on worker-4 and worker-5, and "web" has a pod on each worker.
struct ManagedCluster {
  ManagedCluster() {
    harness::Json restricted = {{"metadata", {{"name", kNamespace}}}};
    restricted["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] = "restricted";
    cluster.admin().Create("/api/v1/namespaces", restricted);
    Install();
  }

  void Install() { cluster.Install(deploy::kCompanion, harness::Json::parse(kValues)); }

  std::set<std::string> Workers() {
    std::set<std::string> names;
    for (const Host& host : cluster.hosts()) names.insert(host.name());
    return names;
  }

  void AwaitHealth() {
    for (const std::string& name : Workers()) {
      cluster.nodes().Await(name, "Ready=True");
      for (const auto taint : {kUnreachableNoSchedule, kUnreachableNoExecute, kShielded, kFence})
        cluster.nodes().AwaitNot(name, taint);
    }
    web.AwaitAnswers(cluster.worker(0), Workers());
    AwaitFinding(cluster, "answers", kManagedNodes);
    AwaitLeader(cluster);
  }

  Cluster cluster{{.worker_zones = {"a", "a", "b", "b", "c", "c"},
                   .release_namespace = std::string(kNamespace)}};
  WebService web{cluster, "web", kManagedNodes};
};

class SlowCompanionTest : public SharedClusterTest<ManagedCluster> {
 protected:
  // A null reason ends the pause.
  void SetPause(const Host& host, const harness::Json& reason) const {
    harness::Json patch;
    patch["metadata"]["annotations"]["node-lifecycle-controller/pause"] = reason;
    cluster_.admin().Patch(harness::NodePath(host.name()), patch);
  }

  static std::string VerdictOn(const Host& host) { return "patch nodes/status " + host.name(); }

  void ExpectNoFailureFor(Duration period) const {
    harness::SleepFor(period);
    EXPECT_THAT(NodesThatHad(kUnknown), IsEmpty());
    EXPECT_THAT(PodsThatLeft(), IsEmpty());
  }

  // Returns how long the host's pod stayed in its Service, in seconds.
  double LoseReplicaOn(Host& victim) const {
    const std::string pod = web_.PodOn(victim);
    const Instant cut = cluster_.CutPower(victim);
    const double seconds = Measured("out of its Service", AwaitExit(pod) - cut);
    // No pool asks for an early verdict, so the built-in controller gives its own.
    EXPECT_THAT(Measured("Unknown", Await(victim, kUnknown) - cut),
                AllOf(Ge(49), Le(ToSeconds(kBuiltInVerdictWithin) + 1)));
    EXPECT_THAT(OurWrites(), Not(Contains(VerdictOn(victim))));
    EXPECT_THAT(PodsThatLeft(), ElementsAre(pod));
    EXPECT_THAT(NodesThatHad(kUnknown), ElementsAre(victim.name()));
    victim.PowerOn();
    return seconds;
  }

  void ShieldDeadNode(Host& victim) const {
    SetPause(victim, "maintenance");
    victim.PowerOff();
    Await(victim, kShielded);
    const std::string shield = cluster_.LastHeartbeat(victim);
    harness::WaitFor("the shield's renewal",
                     [&] { return cluster_.LastHeartbeat(victim) != shield; });
  }

  void ExpectBuiltInTakesOver(const Host& victim, Instant stopped) const {
    EXPECT_THAT(Measured("Unknown, from our end", Await(victim, kUnknown) - stopped),
                AllOf(Ge(35), Le(ToSeconds(kBuiltInVerdictWithin))));
    EXPECT_LE(Measured("out of its Service", AwaitExit(web_.PodOn(victim)) - stopped),
              ToSeconds(kBuiltInVerdictWithin) + 3);
    Await(victim, kUnreachableNoExecute);
    EXPECT_THAT(OurWrites(), Not(Contains(VerdictOn(victim))));
  }

  const WebService& web_ = shared().web;
  const Host& client_ = worker(0);
};

TEST_F(SlowCompanionTest, AtRestNothingIsWritten) {
  BeginAtRest();
  ExpectNoFailureFor(3 * kHeartbeat);
  EXPECT_THAT(OurWrites(), IsEmpty());
  AwaitMetric(cluster_, "node_lifecycle_write_refused", 0);
  AwaitMetric(cluster_, "node_lifecycle_unattended_nodes", 0);
}

TEST_F(SlowCompanionTest, APowerLossGetsAnEarlyVerdictWhereThePoolAsks) {
  Host& victim = worker(1);
  cluster_.SetPool(victim, "eager");
  const std::string pod = web_.PodOn(victim);
  const Instant cut = cluster_.CutPower(victim);

  EXPECT_LE(Measured("out of its Service", AwaitExit(pod) - cut), 5);
  EXPECT_THAT(Measured("Unknown", Await(victim, kUnknown) - cut), AllOf(Ge(12), Le(17)));
  Await(victim, kUnreachableNoSchedule);
  Measured("NoExecute", Await(victim, kUnreachableNoExecute) - cut);
  EXPECT_FALSE(cluster_.endpoints().Has(pod));

  victim.PowerOn();
  shared().AwaitHealth();
  EXPECT_THAT(PodsThatLeft(), ElementsAre(pod));
  EXPECT_THAT(OurWrites(), Contains(VerdictOn(victim)));
  // The taints came and went by the built-in controller's hand.
  EXPECT_THAT(OurWrites(), Each(Not(HasSubstr(" nodes "))));
  AwaitMetric(cluster_, "node_lifecycle_rival_writes_total", 0);
  cluster_.SetPool(victim, nullptr);
}

// Any verdict brings the built-in controller's NoExecute taint, and so the end of such a pod.
TEST_F(SlowCompanionTest, ABlipDeletesNoPodWithAShortToleration) {
  Host& victim = worker(1);
  const WebService hasty(cluster_, "hasty", 2, {.host = victim.name(), .toleration = 2s});
  const std::string pod = hasty.PodOn(victim);
  cluster_.AwaitHeartbeat(victim);
  victim.Unplug();
  AwaitExit(pod);
  harness::SleepFor(2 * kHeartbeat);
  victim.Mend();

  cluster_.AwaitHeartbeat(victim);
  ASSERT_FALSE(cluster_.pods().FirstSeen(pod, "terminating"));
  EXPECT_THAT(NodesThatHad(kUnknown), IsEmpty());
  EXPECT_TRUE(harness::Eventually([&] { return cluster_.endpoints().Has(pod); }));
  hasty.Delete();
}

// One replica withdraws no pod until the node has missed a heartbeat.
TEST_F(SlowCompanionTest, TheStandbyIsOnTheNodeThatDies) {
  EXPECT_LE(LoseReplicaOn(worker(AwaitLeader(cluster_) == "worker-4" ? 5 : 4)), 17);
}

// That also takes an election, after the leader's Lease of 15 s.
TEST_F(SlowCompanionTest, TheLeaderIsOnTheNodeThatDies) {
  EXPECT_LE(LoseReplicaOn(cluster_.host(AwaitLeader(cluster_))), 25);
}

TEST_F(SlowCompanionTest, APauseKeepsADeadNodeReadyUntilItEnds) {
  Host& victim = worker(1);
  SetPause(victim, "maintenance");
  victim.PowerOff();
  ExpectNoFailureFor(kPastTheBuiltInVerdict);
  EXPECT_THAT(cluster_.nodes().Having(kShielded), ElementsAre(victim.name()));
  EXPECT_THAT(cluster_.release().Nlctl({"explain", victim.name()}), HasSubstr("maintenance"));

  const Instant ended = MonotonicNow();
  SetPause(victim, nullptr);
  EXPECT_LE(Measured("out of its Service, from the end", AwaitExit(web_.PodOn(victim)) - ended), 5);
  EXPECT_LE(Measured("Unknown, from the end", Await(victim, kUnknown) - ended), 5);
  cluster_.nodes().AwaitNot(victim.name(), kShielded);
  victim.PowerOn();
}

TEST_F(SlowCompanionTest, APoolGetsItsLongerGracePeriod) {
  Host& patient = worker(2);
  Host& ordinary = worker(1);
  cluster_.AwaitHeartbeat(patient);
  const Instant silent = MonotonicNow();
  patient.FreezeKubelet();
  ordinary.FreezeKubelet();

  EXPECT_LE(Measured("outside the pool: Unknown", Await(ordinary, kUnknown) - silent),
            ToSeconds(kBuiltInVerdictWithin));
  ordinary.ThawKubelet();
  EXPECT_THAT(Measured("in the pool: Unknown", Await(patient, kUnknown) - silent),
              AllOf(Ge(89), Le(95)));
  EXPECT_THAT(Measured("out of its Service", AwaitExit(web_.PodOn(patient)) - silent),
              AllOf(Ge(89), Le(95)));
  EXPECT_THAT(NodesThatHad(kShielded), ElementsAre(patient.name()));
  cluster_.nodes().AwaitNot(patient.name(), kShielded);
  patient.ThawKubelet();
}

TEST_F(SlowCompanionTest, AHoldKeepsEveryPodServingAndThenEnds) {
  Caller caller(client_, web_.url());
  // As if the kubelets' load balancer had failed. Pods come from addresses of their own.
  for (Host& host : cluster_.hosts())
    host.Drop(fmt::format("ip saddr {} {}", host.address(), cluster_.ToApiServer()));
  ExpectNoFailureFor(kPastTheBuiltInVerdict);
  EXPECT_THAT(cluster_.nodes().Having(kShielded), testing::SizeIs(kManagedNodes));
  const Calls calls = caller.Stop();
  EXPECT_GT(calls.made, 0);
  EXPECT_EQ(calls.failed, 0);

  Host& still_silent = worker(1);
  const Instant mended = MonotonicNow();
  for (Host& host : cluster_.hosts()) {
    if (&host != &still_silent) host.Mend();
  }
  harness::WaitFor("the other shields to go",
                   [&] { return cluster_.nodes().Having(kShielded).size() == 1; });
  const Instant heard = MonotonicNow();
  Measured("the others heard, and without shields", heard - mended);
  // The hold outlasts its cause by a grace period, for the stragglers.
  const Instant verdict = Await(still_silent, kUnknown);
  EXPECT_GE(Measured("a straggler Unknown", verdict - mended), 39);
  EXPECT_LE(verdict - heard, 55s);
  const std::string pod = web_.PodOn(still_silent);
  EXPECT_LE(AwaitExit(pod) - verdict, 3s);
  cluster_.nodes().AwaitNot(still_silent.name(), kShielded);
  EXPECT_THAT(NodesThatHad(kUnknown), ElementsAre(still_silent.name()));
  EXPECT_THAT(PodsThatLeft(), ElementsAre(pod));
  still_silent.Mend();
}

TEST_F(SlowCompanionTest, AFenceMovesAStatefulSet) {
  Host& victim = worker(3);
  const WebService database(cluster_, "database", 1, {.host = victim.name(), .stateful = true});
  database.AwaitAnswers(client_, {victim.name()});
  cluster_.CutPower(victim);
  const Instant proof = MonotonicNow();
  harness::AddTaint(cluster_.admin(), victim.name(), kProof);

  const Instant fence = Await(victim, kFence);
  EXPECT_THAT(Measured("fenced", fence - proof), AllOf(Ge(39), Le(63)));
  // The pod garbage collector sweeps every 20 s.
  EXPECT_LE(Measured("serving elsewhere, from the fence",
                     database.AwaitAnswerNotFrom(client_, {victim.name()}) - fence),
            35);

  harness::RemoveTaint(cluster_.admin(), victim.name(), kProof);
  victim.PowerOn();
  shared().AwaitHealth();
  EXPECT_THAT(NodesThatHad(kFence), ElementsAre(victim.name()));
  cluster_.admin().Delete("/apis/apps/v1/namespaces/default/statefulsets/database");
  cluster_.pods().Await("database-0", "deleted");
}

TEST_F(SlowCompanionTest, TheBuiltInControllerTakesOverWhenWeLoseTheApiServer) {
  Host& victim = worker(1);
  ShieldDeadNode(victim);
  for (const int site : {4, 5})
    worker(site).Drop(fmt::format("ip saddr {} {}", PodRange(site), cluster_.ToApiServer()));
  ExpectBuiltInTakesOver(victim, MonotonicNow());

  SetPause(victim, nullptr);
  victim.PowerOn();
  for (const int site : {4, 5}) worker(site).Mend();
  shared().AwaitHealth();
}

TEST_F(SlowCompanionTest, TheBuiltInControllerTakesOverWhenWeAreUninstalled) {
  Host& victim = worker(1);
  ShieldDeadNode(victim);
  cluster_.release().Uninstall();
  ExpectBuiltInTakesOver(victim, MonotonicNow());

  // Our taint stays behind, until we are back or someone removes it.
  EXPECT_THAT(cluster_.nodes().Having(kShielded), ElementsAre(victim.name()));
  SetPause(victim, nullptr);
  victim.PowerOn();
  shared().Install();
  shared().AwaitHealth();
}

}  // namespace
}  // namespace nlc::nodes
