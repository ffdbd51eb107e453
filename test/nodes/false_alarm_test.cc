// What resembles an ordinary failure of a node, and is none. We must touch no pod and no Node.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/caller.h"
#include "test/nodes/ordinary.h"

namespace nlc::nodes {
namespace {

// Longer than we need to act on any of the failures, and shorter than the grace period.
constexpr Duration kLongEnough = 23s;

class SlowFalseAlarmTest : public OrdinaryFixture {
 protected:
  static void SetUpTestSuite() { Choose(deploy::kAlone, 4); }

  // In this pool, a false alarm about the pod network would cost pods.
  void SetUp() override {
    OrdinaryFixture::SetUp();
    OnEachWorker([&](Host& host) { cluster_.SetPool(host, "strict"); });
    harness::ParallelFor(OrdinaryCluster::workers, [&](auto index) {
      AwaitPodsTried(cluster_, worker(static_cast<int>(index)));
    });
    Begin();
  }

  void OnEachWorker(const std::function<void(Host&)>& act) const {
    for (int index = 0; index < OrdinaryCluster::workers; ++index) act(worker(index));
  }

  // As a NetworkPolicy would select it: from the replicas to those pods.
  std::string OurTrafficTo(const std::string& pods) const {
    return fmt::format("ip saddr {{ {} }} ip daddr {}", fmt::join(ReplicaAddresses(cluster_), ", "),
                       pods);
  }

  std::int64_t DroppedPackets() const {
    std::int64_t packets = 0;
    for (const Host& host : cluster_.hosts()) packets += host.DroppedPackets();
    return packets;
  }

  void ExpectNoAlarm() const {
    using testing::HasSubstr;
    EXPECT_THAT(
        OurWrites(),
        testing::Each(testing::Not(testing::AnyOf(HasSubstr(" pods"), HasSubstr(" nodes")))));
    for (const auto fact : {kUnknown, kPodNetworkDown, kPodNetworkTaint})
      EXPECT_THAT(NodesThatHad(fact), testing::IsEmpty()) << fact;
  }

  // For a fault that drops packets. One kubelet is down meanwhile, so that we also make its pods'
  // own checks. The other nodes are heard, so that their pod networks are in question.
  void OutlastTheDrops() const {
    const std::int64_t dropped = DroppedPackets();
    cluster_.AwaitHeartbeat(victim_);
    victim_.CrashKubelet();
    harness::SleepFor(kLongEnough);
    EXPECT_GT(DroppedPackets(), dropped);
    EXPECT_THAT(PodsThatLeft(), testing::IsEmpty());
    for (Host& host : cluster_.hosts()) host.Mend();
    StartKubeletAndSettle();
    ExpectNoAlarm();
  }

  void OutlastRejections(std::string_view answer) const {
    OnEachWorker([&](Host& host) {
      host.Reject(OurTrafficTo(host.pod_range()) + " meta l4proto tcp", answer);
    });
    EXPECT_FALSE(Serves(web_, victim_));
    OutlastTheDrops();
  }

  // A kubelet that starts may itself call its pods unready, until it has checked them.
  void StartKubeletAndSettle() const {
    const std::string last = cluster_.LastHeartbeat(victim_);
    victim_.StartKubelet();
    harness::WaitFor("a heartbeat", [&] { return cluster_.LastHeartbeat(victim_) != last; });
    cluster_.AwaitHeartbeat(victim_);
  }

  Host& victim_ = worker(1);
};

TEST_F(SlowFalseAlarmTest, APolicyBeginsToDropOurChecksOfOneWorkload) {
  // The replicas stay with the pods of "web", which they have reached already.
  const WebService open(cluster_, "open", OrdinaryCluster::workers);
  OnEachWorker([&](Host& host) { host.Drop(OurTrafficTo(web_.PodAddressOn(host))); });
  EXPECT_FALSE(Serves(web_, victim_));
  EXPECT_TRUE(Serves(open, victim_));
  OutlastTheDrops();
  open.Delete();
}

TEST_F(SlowFalseAlarmTest, APolicyBeginsToRejectAllOurChecksWithResets) {
  OutlastRejections("tcp reset");
}

TEST_F(SlowFalseAlarmTest, APolicyBeginsToRejectAllOurChecksByIcmp) {
  OutlastRejections("icmp admin-prohibited");
}

TEST_F(SlowFalseAlarmTest, APolicyDropsAllOurChecksFromTheStart) {
  // The replicas are on their hosts' network, so the new ones have the same addresses.
  OnEachWorker([&](Host& host) { host.Drop(OurTrafficTo(host.pod_range())); });
  RestartReplicas(cluster_);
  AwaitFinding(cluster_, "answers", OrdinaryCluster::workers + 2);
  OutlastTheDrops();
}

TEST_F(SlowFalseAlarmTest, ThePodNetworkIsDownOnEveryNode) {
  OnEachWorker([](Host& host) { host.BreakPodNetwork(); });
  EXPECT_FALSE(client_.Get(web_.url()).ok());
  OutlastTheDrops();
}

TEST_F(SlowFalseAlarmTest, TheLeaderReachesNoPodAndTheStandbyMissesOneNodes) {
  const bool first_leads = AwaitLeader(cluster_) == "control-0";
  cluster_.host(first_leads ? "control-0" : "control-1").Drop("ip saddr 10.244.0.0/16");
  cluster_.host(first_leads ? "control-1" : "control-0").Drop("ip saddr " + worker(2).pod_range());
  EXPECT_FALSE(Serves(web_, worker(2)));
  OutlastTheDrops();
}

TEST_F(SlowFalseAlarmTest, OneWorkloadFailsEverywhereAndAnotherIsSlow) {
  const WebService failing(cluster_, "failing", OrdinaryCluster::workers);
  cluster_.AwaitHeartbeat(victim_);
  victim_.CrashKubelet();
  // The victim comes last. A pod that fails alone for its whole threshold is rightly withdrawn.
  for (const int index : {0, 2, 3, 1}) {
    failing.RunInPod(worker(index), {"busybox", "rm", "/srv/index.html"});
    web_.FreezeServer(worker(index));
  }
  EXPECT_EQ(client_.Get(failing.PodUrlOn(victim_)).code, 404);
  EXPECT_FALSE(Serves(web_, victim_));
  harness::SleepFor(kLongEnough);

  // The other kubelets have marked their own pods.
  for (const WebService* service : {&failing, &web_}) {
    EXPECT_FALSE(cluster_.endpoints().Has(service->PodOn(worker(0))));
    EXPECT_TRUE(cluster_.endpoints().Has(service->PodOn(victim_)));
  }
  for (const int index : {1, 0, 2, 3}) web_.ThawServer(worker(index));
  StartKubeletAndSettle();
  ExpectNoAlarm();
  failing.Delete();
}

TEST_F(SlowFalseAlarmTest, AKubeletAndANetworkPluginRestart) {
  Host& replugged = worker(2);
  victim_.CrashKubelet();
  const std::int64_t dropped = DroppedPackets();
  replugged.BreakPodNetwork();
  EXPECT_FALSE(Serves(web_, replugged));
  harness::SleepFor(7s);
  replugged.Mend();
  EXPECT_GT(DroppedPackets(), dropped);
  EXPECT_THAT(PodsThatLeft(), testing::IsEmpty());

  Caller caller(client_, web_.url());
  StartKubeletAndSettle();
  EXPECT_EQ(caller.Stop().failed, 0);
  ExpectNoAlarm();
}

TEST_F(SlowFalseAlarmTest, TheReplicasStall) {
  // The second is longer than the leader's Lease.
  for (const Duration stall : {Duration(3s), Duration(16s)}) {
    StallReplicas(cluster_, stall);
    cluster_.AwaitHeartbeat(victim_);
  }
  shared().AwaitHealth();
  AwaitPodsTried(cluster_, victim_);
  EXPECT_THAT(PodsThatLeft(), testing::IsEmpty());
  ExpectNoAlarm();
}

TEST_F(SlowFalseAlarmTest, ANodeIsDeletedWhileItsMachineRuns) {
  const std::string pod = web_.PodOn(victim_);
  // Without heartbeats, only the probes know that it runs.
  victim_.CrashKubelet();
  cluster_.admin().Delete(harness::NodePath(victim_.name()));
  Await(victim_, "deleted");

  EXPECT_TRUE(harness::Consistently([&] { return !IsDeleted(pod); }, kLongEnough));
  EXPECT_TRUE(Serves(web_, victim_));
  ExpectNoAlarm();
  StartKubeletAndSettle();
}

TEST_F(SlowFalseAlarmTest, ALostMachinesNodeIsMadeAgainAtOnce) {
  const std::string pod = web_.PodOn(victim_);
  harness::Json node = cluster_.admin().Get(harness::NodePath(victim_.name()));
  for (const char* field : {"uid", "resourceVersion"}) node["metadata"].erase(field);
  cluster_.AwaitHeartbeat(victim_);
  victim_.Unplug();
  AwaitFinding(cluster_, "lost", 1);
  cluster_.admin().Delete(harness::NodePath(victim_.name()));
  cluster_.admin().Create(harness::NodePath(), node);

  EXPECT_TRUE(harness::Consistently([&] { return !IsDeleted(pod); }, kLongEnough));
  EXPECT_FALSE(Serves(web_, victim_));
  victim_.Mend();
  shared().AwaitHealth();
  EXPECT_EQ(web_.PodOn(victim_), pod);
}

}  // namespace
}  // namespace nlc::nodes
