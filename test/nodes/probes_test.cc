// What probes do for a workload under each fault, on real kubelets.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <string>
#include <vector>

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
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Le;
using testing::Not;
using testing::UnorderedElementsAre;

constexpr int kWorkers = 6;
constexpr int kNodes = kWorkers + 2;

harness::Json ProbingWith(int replicas) {
  return {{"replicas", replicas}, {"probes", {{"enabled", true}}}};
}

// For the seconds from a heartbeat to what follows the grace period of 50 s.
auto IsAtTheEndOfGrace() { return AllOf(Ge(49), Le(55)); }

// For the seconds from a power cut: the loss is found within 5 s, and must last for 12 s.
auto IsAnEarlyVerdict() { return AllOf(Ge(12), Le(17)); }

std::string FromReplicas() {
  return fmt::format("ip saddr {{ {}, {} }}", HostAddress(0), HostAddress(1));
}

// "web" has a pod on each worker. The replicas have never reached worker-0, as if behind NAT.
struct ProbedCluster {
  static const deploy::Release& Install(Cluster& cluster) {
    cluster.worker(0).Drop(FromReplicas());
    return cluster.Install(deploy::kAlone, ProbingWith(2));
  }

  void AwaitHealth() {
    std::set<std::string> workers;
    for (const Host& host : cluster.hosts()) {
      cluster.nodes().Await(host.name(), "Ready=True");
      cluster.nodes().AwaitNot(host.name(), kUnreachableNoSchedule);
      cluster.nodes().AwaitNot(host.name(), kUnreachableNoExecute);
      if (host.name().starts_with("worker")) workers.insert(host.name());
    }
    web.AwaitAnswers(cluster.worker(0), workers);
    tcp.AwaitAnswers(cluster.worker(0), {"worker-4"});
    lone.AwaitAnswers(cluster.worker(0), {"worker-1"});
    exec.AwaitAnswers(cluster.worker(0), {"worker-2"});
    AwaitLeader(cluster);
    AwaitFinding(cluster, "answers", kNodes - 1);
  }

  Cluster cluster{{.control_hosts = 2,
                   .worker_zones = {"a", "a", "a", "a", "b", "b"},
                   .built_in_controllers = false}};
  const deploy::Release& release = Install(cluster);
  WebService web{cluster, "web", kWorkers};
  WebService lone{cluster, "lone", 1, {.host = "worker-1"}};
  WebService exec{cluster, "exec", 1, {.host = "worker-2", .readiness = Readiness::kExec}};
  WebService tcp{cluster, "tcp", 1, {.host = "worker-4", .readiness = Readiness::kTcpSocket}};
};

class SlowProbesTest : public SharedClusterTest<ProbedCluster> {
 protected:
  void ExpectNodesUntouched() const {
    EXPECT_THAT(OurWrites(), Each(Not(HasSubstr(" nodes"))));
    EXPECT_THAT(NodesThatHad(kUnknown), IsEmpty());
    EXPECT_THAT(NodesThatHad(kUnreachableNoSchedule), IsEmpty());
    EXPECT_THAT(NodesThatHad(kUnreachableNoExecute), IsEmpty());
  }

  void ExpectNothingHappened() const {
    ExpectNodesUntouched();
    EXPECT_THAT(PodsThatLeft(), IsEmpty());
    EXPECT_THAT(OurWrites(), Each(Not(HasSubstr(" pods"))));
    Measured("nothing happened for", MonotonicNow() - began_);
  }

  // A kubelet names the peer of each connection that it complains of.
  std::vector<std::string> LinesAboutReplicas(const Host& host) const {
    std::vector<std::string> lines;
    std::istringstream log(host.KubeletLog());
    for (std::string line; std::getline(log, line);) {
      const auto names = [&](int number) {
        return line.find(HostAddress(number) + ":") != std::string::npos;
      };
      if (names(0) || names(1)) lines.push_back(line);
    }
    return lines;
  }

  const WebService& web_ = shared().web;
  const Host& client_ = worker(0);
};

TEST_F(SlowProbesTest, AtRestNoKubeletLogsALineAndNothingIsWritten) {
  BeginAtRest();
  AwaitFinding(cluster_, "never_answered", 1);
  std::vector<std::vector<std::string>> before;
  for (const Host& host : cluster_.hosts()) before.push_back(LinesAboutReplicas(host));
  harness::SleepFor(2 * kHeartbeat);
  for (std::size_t index = 0; index < before.size(); ++index) {
    EXPECT_EQ(LinesAboutReplicas(cluster_.hosts()[index]), before[index]);
  }
  EXPECT_THAT(OurWrites(), IsEmpty());
  ExpectNothingHappened();

  // A probe that opened and closed connections would have shown.
  const std::size_t lines = LinesAboutReplicas(worker(1)).size();
  cluster_.host("control-0")
      .Run({"bash", "-c", fmt::format(": </dev/tcp/{}/{}", worker(1).address(), kKubeletPort)});
  EXPECT_TRUE(harness::Eventually([&] { return LinesAboutReplicas(worker(1)).size() > lines; }));
}

TEST_F(SlowProbesTest, OneNodeLosesPower) {
  Host& victim = worker(1);
  const std::string pod = web_.PodOn(victim);
  const std::string last_pod = shared().lone.PodOn(victim);
  Caller caller(client_, web_.url());
  const Instant cut = cluster_.CutPower(victim);

  EXPECT_LE(Measured("out of its Service", AwaitExit(pod) - cut), 5);
  EXPECT_THAT(Measured("Unknown", Await(victim, kUnknown) - cut), IsAnEarlyVerdict());
  const Calls calls = caller.Stop();
  ASSERT_GT(calls.failed, 0);
  // kube-proxy may take a second more.
  EXPECT_LE(Measured("the last failed call", calls.last_failure - cut), 6);
  EXPECT_THAT(Measured("a last ready pod out", AwaitExit(last_pod) - cut), IsAtTheEndOfGrace());
  EXPECT_THAT(Measured("NoExecute", Await(victim, kUnreachableNoExecute) - cut),
              IsAtTheEndOfGrace());
  EXPECT_FALSE(cluster_.endpoints().Has(pod));

  const Instant restored = MonotonicNow();
  victim.PowerOn();
  shared().AwaitHealth();
  Measured("serving again, without taints", MonotonicNow() - restored);
  EXPECT_EQ(web_.PodOn(victim), pod);
  EXPECT_THAT(PodsThatLeft(), UnorderedElementsAre(pod, last_pod));
  EXPECT_THAT(NodesThatHad(kUnknown), ElementsAre(victim.name()));
}

TEST_F(SlowProbesTest, AWholeZoneLosesPower) {
  const std::set<std::string> pods = {web_.PodOn(worker(4)), web_.PodOn(worker(5))};
  const std::vector<Host*> zone = {&worker(4), &worker(5)};
  const Instant cut = MonotonicNow();
  harness::ParallelFor(zone.size(), [&](std::size_t index) { zone[index]->PowerOff(); });
  for (const std::string& pod : pods) {
    EXPECT_LE(Measured("out of its Service", AwaitExit(pod) - cut), 10);
  }
  web_.AwaitAnswers(client_, {"worker-0", "worker-1", "worker-2", "worker-3"});
  EXPECT_EQ(PodsThatLeft(), pods);
  for (const Host* host : zone)
    EXPECT_THAT(Measured("Unknown", Await(*host, kUnknown) - cut), IsAnEarlyVerdict());

  for (Host* host : zone) host->PowerOn();
  shared().AwaitHealth();
  EXPECT_THAT(NodesThatHad(kUnknown), ElementsAre("worker-4", "worker-5"));
  EXPECT_THAT(NodesThatHad(kUnreachableNoExecute), IsEmpty());
}

TEST_F(SlowProbesTest, PodsOfASilentKubeletStayWhileTheyPassTheirChecks) {
  Host& crashed = worker(2);
  Host& cut_off = worker(4);
  const std::string exec_pod = shared().exec.PodOn(crashed);
  cluster_.AwaitHeartbeat(crashed);
  const Instant silent = MonotonicNow();
  crashed.CrashKubelet();
  cut_off.Drop(cluster_.ToApiServer());

  const Instant verdict = Await(crashed, kUnknown);
  EXPECT_THAT(Measured("crashed: Unknown", verdict - silent), IsAtTheEndOfGrace());
  // Its last heartbeat was up to a period earlier.
  EXPECT_THAT(Measured("cut off: Unknown", Await(cut_off, kUnknown) - silent),
              AllOf(Ge(39), Le(55)));
  EXPECT_THAT(Measured("an exec-probe pod out, from the verdict", AwaitExit(exec_pod) - verdict),
              AllOf(Ge(-1), Le(3)));
  for (const Host* host : {&crashed, &cut_off}) {
    EXPECT_LE(Await(*host, kUnreachableNoSchedule) - silent, 55s);
    EXPECT_LE(Await(*host, kUnreachableNoExecute) - silent, 55s);
  }
  // Longer than a pod may wait for its first check.
  harness::SleepFor(12s);
  EXPECT_THAT(PodsThatLeft(), ElementsAre(exec_pod));
  EXPECT_THAT(web_.Answers(client_), testing::IsSupersetOf({crashed.name(), cut_off.name()}));

  const std::set<std::string> failing = {web_.PodOn(crashed), shared().tcp.PodOn(cut_off)};
  cut_off.Drop("ip daddr " + shared().tcp.PodAddressOn(cut_off));
  crashed.Drop("ip daddr " + web_.PodAddressOn(crashed));
  // The soonest that it can be: if a check begins just now, and each takes its second to fail.
  const Instant threshold = MonotonicNow() + (kFailureThreshold - 1) * kReadinessPeriod + 1s;
  for (const std::string& pod : failing) {
    EXPECT_THAT(Measured("a failing pod out, from its threshold", AwaitExit(pod) - threshold),
                AllOf(Ge(-2), Le(5)));
  }
  EXPECT_THAT(PodsThatLeft(), testing::SizeIs(1 + failing.size()));

  crashed.Mend();
  crashed.StartKubelet();
  cut_off.Mend();
  shared().AwaitHealth();
  EXPECT_THAT(NodesThatHad(kUnknown), ElementsAre(crashed.name(), cut_off.name()));
}

TEST_F(SlowProbesTest, NothingFollowsAShortSilenceAFirewallOrNat) {
  Host& behind_nat = worker(0);
  Host& frozen = worker(1);
  Host& firewalled = worker(3);
  Host& restarted = worker(5);
  const auto heartbeats = [&] {
    return std::vector{cluster_.LastHeartbeat(behind_nat), cluster_.LastHeartbeat(frozen),
                       cluster_.LastHeartbeat(restarted)};
  };
  firewalled.Drop(fmt::format("tcp dport {}", kKubeletPort));
  // After a freeze of 25 s, a kubelet may itself report that its runtime is down. So this one is
  // shorter, and begins late enough in the heartbeat for the node to become overdue.
  cluster_.AwaitHeartbeat(frozen);
  restarted.CrashKubelet();
  harness::SleepFor(7s);
  behind_nat.FreezeKubelet();
  frozen.FreezeKubelet();
  harness::SleepFor(2s);  // for renewals in flight
  const std::vector<std::string> last = heartbeats();
  harness::SleepFor(18s);
  EXPECT_EQ(heartbeats(), last);
  behind_nat.ThawKubelet();
  frozen.ThawKubelet();
  EXPECT_THAT(PodsThatLeft(), IsEmpty());

  restarted.StartKubelet();
  EXPECT_GT(firewalled.DroppedPackets(), 0);
  EXPECT_GT(behind_nat.DroppedPackets(), 0);
  firewalled.Mend();
  cluster_.AwaitHeartbeat(restarted);
  // A kubelet that starts may itself call its pods unready, until it has checked them.
  harness::Eventually([&] { return !PodsThatLeft().empty(); }, 2 * kHeartbeat);
  shared().AwaitHealth();
  ExpectNodesUntouched();
  EXPECT_THAT(PodsThatLeft(), testing::IsSubsetOf({web_.PodOn(restarted)}));
  EXPECT_THAT(OurWrites(), Each(Not(HasSubstr(" pods"))));
}

TEST_F(SlowProbesTest, NothingFollowsWhenTheReplicasLoseTheirWayToTheNodes) {
  const std::vector<Host*> sites = {&cluster_.host("control-0"), &cluster_.host("control-1")};
  for (Host* site : sites) {
    site->Drop(fmt::format("ip daddr {{ {}-{}, 10.244.0.0/16 }}", worker(0).address(),
                           worker(kWorkers - 1).address()));
  }
  AwaitFinding(cluster_, "blind", kWorkers - 1);
  harness::SleepFor(kHeartbeat + 3s);
  for (Host* site : sites) site->Mend();
  AwaitFinding(cluster_, "answers", kNodes - 1);
  harness::SleepFor(5s);
  ExpectNothingHappened();
}

TEST_F(SlowProbesTest, OneReplicaWithdrawsAtTheFirstMissedHeartbeat) {
  Host& victim = worker(3);
  const std::string pod = web_.PodOn(victim);
  cluster_.Install(deploy::kAlone, ProbingWith(1));
  shared().AwaitHealth();
  const Instant cut = cluster_.CutPower(victim);

  // Two replicas would not wait for that.
  EXPECT_THAT(Measured("out of its Service", AwaitExit(pod) - cut), AllOf(Ge(10), Le(17)));
  EXPECT_THAT(Measured("Unknown", Await(victim, kUnknown) - cut), IsAnEarlyVerdict());
  EXPECT_THAT(PodsThatLeft(), ElementsAre(pod));

  victim.PowerOn();
  cluster_.Install(deploy::kAlone, ProbingWith(2));
}

// It comes last, as the replicas then ignore that probe for a grace period.
TEST_F(SlowProbesTest, ACutPathToOneNodeCostsOneHeartbeatOnce) {
  Host& victim = worker(1);
  const std::string pod = web_.PodOn(victim);
  const WebService primary(cluster_, "primary", 2, {.host = victim.name(), .stateful = true});
  primary.PodOn(victim);  // throws if it has none there
  Caller last_pods_caller(client_, shared().lone.url());
  cluster_.AwaitHeartbeat(victim);
  const Instant cut = MonotonicNow();
  victim.Drop(FromReplicas());
  AwaitFinding(cluster_, "path_at_fault", 1);
  harness::SleepFor(2 * kHeartbeat);
  victim.Mend();

  const std::vector<Absence> absences = cluster_.endpoints().Absences(began_);
  ASSERT_THAT(absences, ElementsAre(testing::Field(&Absence::pod, pod)));
  ASSERT_NE(absences[0].back, kNever);
  // After the next heartbeat, one more try must fail.
  EXPECT_LE(Measured("back in its Service", absences[0].back - cut), ToSeconds(kHeartbeat + 4s));
  const Calls calls = last_pods_caller.Stop();
  EXPECT_GT(calls.made, 0);
  EXPECT_EQ(calls.failed, 0);
  ExpectNodesUntouched();
}

// Its bounds leave room for a busy machine, and are still far below the grace period of 50 s.
struct SmallProbedCluster {
  void AwaitHealth() {
    web.AwaitAnswers(cluster.worker(0), {"worker-0", "worker-1"});
    AwaitLeader(cluster);
    AwaitFinding(cluster, "answers", 4);
  }

  Cluster cluster{{.control_hosts = 2,
                   .worker_zones = {"a", "b"},
                   .built_in_controllers = false,
                   .heartbeat = 6s}};
  const deploy::Release& release = cluster.Install(deploy::kAlone, ProbingWith(2));
  WebService web{cluster, "web", 2};
};

using ProbesTest = SharedClusterTest<SmallProbedCluster>;

TEST_F(ProbesTest, ADeadPodIsWithdrawnAndTheVerdictIsEarly) {
  Host& victim = worker(1);
  const std::string pod = shared().web.PodOn(victim);
  const Instant cut = cluster_.CutPower(victim);

  EXPECT_LE(Measured("out of its Service", AwaitExit(pod) - cut), 15);
  EXPECT_LE(Measured("Unknown", Await(victim, kUnknown) - cut), 25);
  harness::AwaitEvent(cluster_.admin(), pod, "Withdrawn");
  shared().web.AwaitAnswers(worker(0), {"worker-0"});
  EXPECT_THAT(PodsThatLeft(), ElementsAre(pod));
  EXPECT_THAT(NodesThatHad(kUnreachableNoExecute), IsEmpty());
}

}  // namespace
}  // namespace nlc::nodes
