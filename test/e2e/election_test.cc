// Only the leader writes, whatever becomes of it.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

class ElectionTest : public ClusterTest {
 protected:
  static std::string ElectionPath() { return LeasePath(kElectionName, "kube-system"); }

  Json Election() const { return admin.Get(ElectionPath()).at("spec"); }
  std::string Holder() const { return Election().value("holderIdentity", ""); }

  // What `user` has written, since then, that only a leader may.
  Names LeaderWrites(std::string_view user, WallTime since = {}) const {
    Names writes;
    for (const AuditRecord& write : cluster.Writes(user)) {
      if (write.resource != "leases" && write.received >= since) writes.push_back(write.uri);
    }
    return writes;
  }
};

TEST_F(ElectionTest, OneReplicaLeadsAndTheOtherOnlyWatches) {
  fleet.AddMany("node", 2);
  StartController();
  Controller& standby = StartStandby();
  Json first = Election();
  EXPECT_EQ(first["leaseDurationSeconds"], kElectionLease / 1s);
  EXPECT_EQ(first.value("leaseTransitions", 0), 0);

  fleet["node-0"].Stop();
  nodes.Await("node-0", kUnreachableNoExecute);
  standby.AwaitMetric("node_lifecycle_nodes", 1, {{"ready", "unknown"}});
  EXPECT_FALSE(standby.Leads());
  EXPECT_TRUE(cluster.Writes(kReplicaB).empty());
  Json later = Election();
  EXPECT_EQ(later["holderIdentity"], first["holderIdentity"]);
  EXPECT_EQ(later["acquireTime"], first["acquireTime"]);
  EXPECT_GT(later["renewTime"], first["renewTime"]);
}

TEST_F(ElectionTest, SigtermHandsOverWithoutWaitingForExpiryOrRestartingATimer) {
  constexpr Duration kLongGrace = 14s;
  // Neither the Lease's expiry nor the standby's next look at it would come in time.
  const Flags flags = {"--node-monitor-grace-period=" + FormatDuration(kLongGrace),
                       "--leader-elect-lease-duration=5m", "--leader-elect-renew-deadline=4m",
                       "--leader-elect-retry-period=2m"};
  fleet.AddMany("node", 2);
  Controller& leader = StartController(flags);
  Controller& standby = StartStandby(flags);
  fleet["node-0"].Stop();
  SleepFor(kLongGrace * 2 / 3);

  const Instant handed_over = MonotonicNow();
  EXPECT_EQ(leader.Terminate(), 0);
  standby.AwaitLeading();
  EXPECT_EQ(Election()["leaseTransitions"], 1);
  EXPECT_LT(ToSeconds(AwaitVerdict("node-0", kLongGrace) - handed_over), ToSeconds(kLongGrace));
}

TEST_F(ElectionTest, AStandbyThatStopsLeavesTheLeaseAlone) {
  Controller& leader = StartController();
  EXPECT_EQ(StartStandby().Terminate(), 0);
  EXPECT_TRUE(cluster.Writes(kReplicaB).empty());

  EXPECT_EQ(leader.Terminate(), 0);
  EXPECT_EQ(Holder(), "");
}

TEST_F(ElectionTest, AfterSigkillTheStandbyWaitsForExpiryAndThenActsOnPassedDeadlines) {
  constexpr Duration kLongGrace = 8s;
  const Flags flags = {"--node-monitor-grace-period=" + FormatDuration(kLongGrace),
                       "--leader-elect-lease-duration=9s"};
  fleet.AddMany("node", 2);
  Controller& leader = StartController(flags);
  Controller& standby = StartStandby(flags);
  fleet["node-0"].Stop();
  leader.Kill();
  const WallTime renewed = ParseTime(Election().value("renewTime", "")).value();

  standby.AwaitLeading();
  const Instant took_over = MonotonicNow();
  const WallTime acquired = ParseTime(Election().value("acquireTime", "")).value();
  EXPECT_GE(ToSeconds(acquired - renewed), 9);
  EXPECT_LT(ToSeconds(AwaitVerdict("node-0", kLongGrace) - took_over), ToSeconds(kLongGrace / 2));
}

TEST_F(ElectionTest, ADeposedLeaderStopsWritingAndGoesOnAsAStandby) {
  fleet.AddMany("node", 2);
  Controller& controller = StartController();
  admin.Patch(ElectionPath(),
              {{"spec", {{"holderIdentity", "usurper"}, {"leaseDurationSeconds", 3600}}}});
  controller.AwaitMetric("node_lifecycle_leading", 0);

  fleet["node-0"].Stop();
  fleet.Add({.name = "new"});
  SleepFor(kGrace + 1s);
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{});
  EXPECT_TRUE(nodes.Has("new", kNotReadyNoSchedule));
  EXPECT_EQ(Holder(), "usurper");

  admin.Patch(ElectionPath(), {{"spec", {{"holderIdentity", ""}}}});
  AwaitVerdict("node-0");
  nodes.AwaitNot("new", kNotReadyNoSchedule);
}

TEST_F(ElectionTest, ALeaderThatWakesFromAPauseDropsTheWritesThatItHadQueued) {
  const Names names = fleet.AddMany("node", 12);
  Controller& leader = StartController({"--kube-api-qps=2", "--kube-api-burst=2"});
  WaitFor("the first write", [&] { return !LeaderWrites(kReplicaA).empty(); });
  leader.Pause();
  // Another holder, which does not do the work, so that all of it is still wanted.
  admin.Patch(ElectionPath(),
              {{"spec", {{"holderIdentity", "usurper"}, {"leaseDurationSeconds", 3600}}}});
  SleepFor(kElectionLease);
  ASSERT_FALSE(nodes.Having(kNotReadyNoSchedule).empty());

  const WallTime woke = WallClockNow();
  leader.Resume();
  leader.AwaitMetric("node_lifecycle_leading", 0);
  SleepFor(2s);
  EXPECT_EQ(LeaderWrites(kReplicaA, woke), Names{});
}

TEST_F(ElectionTest, ALeaderThatCannotRenewStopsBeforeItsSuccessorStarts) {
  fleet.AddMany("node", 2);
  FaultProxy& proxy = StartProxy();
  Controller& leader = StartController(proxy.endpoint());
  Controller& standby = StartStandby();

  // It can still write everything else, and new nodes keep giving it reason to.
  proxy.BlackHole([](const Request& request) {
    return request.target.find("kube-system/leases") != std::string::npos;
  });
  int added = 0;
  WaitFor("the standby to lead", [&] {
    fleet.Add({.name = fmt::format("new-{}", ++added)});
    SleepFor(300ms);
    return standby.Leads();
  });
  fleet.Add({.name = "last"});
  nodes.AwaitNot("last", kNotReadyNoSchedule);

  const WallTime acquired = ParseTime(Election().value("acquireTime", "")).value();
  EXPECT_EQ(LeaderWrites(kReplicaA, acquired), Names{});
  EXPECT_FALSE(leader.Leads());
}

TEST_F(ElectionTest, TakesTurnsWithKubeControllerManagerOnOneLease) {
  fleet.Add({.name = "node"});
  Controller& first = StartController();
  const std::string ours = Holder();
  Process& peer = LaunchPeer(
      {"--leader-elect=true", fmt::format("--leader-elect-resource-name={}", kElectionName)});
  WaitFor("the peer to stand by",
          [&] { return peer.Log().find("to acquire leader") != std::string::npos; });
  EXPECT_TRUE(Consistently([&] { return Holder() == ours; }, kElectionLease + 1s));

  EXPECT_EQ(first.Terminate(), 0);
  WaitFor("the peer to lead", [&] { return !Holder().empty(); });
  const std::string theirs = Holder();
  Controller& second = StartStandby();
  EXPECT_TRUE(Consistently([&] { return Holder() == theirs; }, kElectionLease + 1s));
  EXPECT_TRUE(cluster.Writes(kReplicaB).empty());

  peer.Kill();
  second.AwaitLeading();
  EXPECT_EQ(Election()["leaseTransitions"], 2);
}

}  // namespace
}  // namespace nlc::e2e
