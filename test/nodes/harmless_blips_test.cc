// A machine that is away for seconds: which pods leave their Services, and when they are back.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <string>

#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/harmless.h"
#include "test/nodes/refusal.h"

namespace nlc::nodes {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* kWithdraw = "node-lifecycle-controller/withdraw";

TEST_F(SlowHarmlessTest, APauseOverAHeartbeatDeletesNothingInASpotPool) {
  cluster_.SetPool(victim_, "spot");
  const std::string pod = web_.PodOn(victim_);
  cluster_.AwaitHeartbeat(victim_);
  const Instant heard = MonotonicNow();
  harness::SleepFor(8s);
  const Instant resumed = victim_.Pause(8s);
  ASSERT_GT(Measured("silent for", resumed - heard), 15) << "a heartbeat must be missed";

  ExpectPromptReturn(pod, resumed);
  for (int beats = 0; beats < 2; ++beats) cluster_.AwaitHeartbeat(victim_);
  EXPECT_THAT(AbsencesOf(pod), testing::SizeIs(1));
  EXPECT_FALSE(IsDeleted(pod));
  EXPECT_THAT(NodesThatHad(kUnknown), IsEmpty());
  EXPECT_THAT(PodsThatLeft(), ElementsAre(pod));
}

TEST_F(SlowHarmlessTest, APatientPoolKeepsItsPodsInThroughABlip) {
  cluster_.SetPool(victim_, "patient");
  victim_.Unplug();
  AwaitFinding(cluster_, "lost", 1);
  harness::SleepFor(2 * kHeartbeat);
  EXPECT_FALSE(Serves(web_, victim_));
  victim_.Mend();

  cluster_.AwaitHeartbeat(victim_);
  EXPECT_THAT(PodsThatLeft(), IsEmpty());
  EXPECT_THAT(NodesThatHad(kUnknown), IsEmpty());
}

TEST_F(SlowHarmlessTest, OnlyInterchangeablePodsLeaveAndTheyComeBackOnceAfterAnEarlyVerdict) {
  const std::string& host = victim_.name();
  const WebService primary(cluster_, "primary", 2, {.host = host, .stateful = true});
  const WebService opted_in(cluster_, "opted-in", 2,
                            {.host = host, .stateful = true, .annotations = {{kWithdraw, "true"}}});
  const WebService opted_out(cluster_, "opted-out", 2,
                             {.host = host, .annotations = {{kWithdraw, "false"}}});
  const std::set<std::string> interchangeable = {web_.PodOn(victim_), opted_in.PodOn(victim_)};
  cluster_.AwaitHeartbeat(victim_);
  const Instant cut = MonotonicNow();
  victim_.Unplug();

  for (const std::string& pod : interchangeable)
    EXPECT_LE(Measured("out of its Service", AwaitExit(pod) - cut), 5) << pod;
  EXPECT_LE(Measured("Unknown", Await(victim_, kUnknown) - cut), 17);
  EXPECT_THAT(cluster_.release().Nlctl({"pods", host}),
              testing::ContainsRegex(primary.PodOn(victim_) + " +Ready,NotInterchangeable"));
  EXPECT_FALSE(Serves(primary, victim_));
  EXPECT_FALSE(Serves(opted_out, victim_));
  harness::SleepFor(cut + 22s - MonotonicNow());
  victim_.Mend();
  const Instant mended = MonotonicNow();

  for (const std::string& pod : interchangeable) ExpectPromptReturn(pod, mended);
  Await(victim_, "Ready=True");
  cluster_.AwaitHeartbeat(victim_);
  for (const std::string& pod : interchangeable) EXPECT_THAT(AbsencesOf(pod), testing::SizeIs(1));
  EXPECT_EQ(PodsThatLeft(), interchangeable);
  EXPECT_THAT(NodesThatHad(harness::kUnreachableNoExecute), IsEmpty());
  for (const WebService* service : {&primary, &opted_in, &opted_out}) service->Delete();
}

TEST_F(SlowHarmlessTest, APodReturnsThoughItsKubeletIsDown) {
  const std::string pod = web_.PodOn(victim_);
  cluster_.AwaitHeartbeat(victim_);
  victim_.Unplug();
  victim_.CrashKubelet();
  AwaitExit(pod);
  const std::string last_heartbeat = cluster_.LastHeartbeat(victim_);
  victim_.Mend();

  ExpectPromptReturn(pod, MonotonicNow());
  EXPECT_TRUE(Serves(web_, victim_));
  // Past a missed heartbeat.
  harness::SleepFor(kHeartbeat + 3s);
  EXPECT_THAT(AbsencesOf(pod), testing::SizeIs(1));
  EXPECT_EQ(cluster_.LastHeartbeat(victim_), last_heartbeat);
  victim_.StartKubelet();
  // A kubelet that starts may itself call its pods unready, until it has checked them.
  for (int beats = 0; beats < 2; ++beats) cluster_.AwaitHeartbeat(victim_);
}

TEST_F(SlowHarmlessTest, ADeathSoonAfterAPauseIsSeenAndAFastRebootPutsNoDeadPodBack) {
  const std::string pod = web_.PodOn(victim_);
  const auto boot_id = [&]() -> std::string {
    return cluster_.admin().Get(harness::NodePath(victim_.name()))["status"]["nodeInfo"]["bootID"];
  };
  const std::string first_boot = boot_id();
  ExpectPromptReturn(pod, victim_.Pause(7s));

  const Instant cut = cluster_.CutPower(victim_);
  Begin();
  // A kubelet that has booted may renew its Lease long before its Node shows the new boot ID.
  RefuseKubelet(cluster_.admin(), victim_, "nodes/status");
  EXPECT_LE(Measured("out of its Service", AwaitExit(pod) - cut), 5);
  victim_.PowerOn();
  victim_.Drop("ip daddr " + victim_.pod_range());  // its pods do not come to life
  for (int beats = 0; beats < 2; ++beats) cluster_.AwaitHeartbeat(victim_);

  EXPECT_EQ(boot_id(), first_boot);
  EXPECT_FALSE(Serves(web_, victim_));
  EXPECT_THAT(AbsencesOf(pod), ElementsAre(testing::Field(&Absence::back, kNever)));
  AllowKubelet(cluster_.admin(), victim_);
  harness::WaitFor("the new boot ID", [&] { return boot_id() != first_boot; });
  victim_.Mend();
  const Instant rebooted = MonotonicNow();
  // The probe was right, so it is not ignored for a grace period.
  AwaitFinding(cluster_, "answers", EverydayCluster::kNodeCount);
  EXPECT_LT(MonotonicNow() - rebooted, 5s);
}

}  // namespace
}  // namespace nlc::nodes
