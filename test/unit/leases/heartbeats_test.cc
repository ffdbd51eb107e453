#include "leases/heartbeats.h"

#include <gtest/gtest.h>

#include <optional>
#include <string>

#include "kube/objects/names.h"

namespace nlc::leases {
namespace {

TEST(Pulse, HearsAnyNewValueButNotAnEcho) {
  Pulse pulse;
  EXPECT_TRUE(pulse.Observe(WallTime(100s), "1"));
  EXPECT_FALSE(pulse.Observe(WallTime(100s), "2")) << "some other field changed";
  EXPECT_FALSE(pulse.Observe(std::nullopt, "3"));
  EXPECT_TRUE(pulse.Observe(WallTime(110s), "4"));
  EXPECT_FALSE(pulse.Observe(WallTime(100s), "1")) << "a lagging server";
  EXPECT_FALSE(pulse.Observe(WallTime(110s), "4")) << "and then a current one";
  EXPECT_TRUE(pulse.Observe(WallTime(50s), "5")) << "the node's clock stepped back";
  EXPECT_TRUE(pulse.Observe(WallTime(100s), "6")) << "and reached a recent value again";
  EXPECT_TRUE(pulse.Observe(WallTime(120s), "2")) << "the store was restored";
}

TEST(Pulse, DoesNotTakeAnotherWriteToARestoredObjectForAHeartbeat) {
  Pulse pulse;
  EXPECT_TRUE(pulse.Observe(WallTime(100s), "1"));
  EXPECT_TRUE(pulse.Observe(WallTime(110s), "4"));
  EXPECT_FALSE(pulse.Observe(WallTime(100s), "1")) << "the store was restored";
  EXPECT_FALSE(pulse.Observe(WallTime(100s), "5")) << "and somebody cordoned the node";
}

TEST(Heartbeats, TakesEitherSourceButNotAVerdictsOwnWrite) {
  const auto node = [](kube::ConditionStatus status, std::string_view reason, WallTime beat) {
    kube::Node result;
    result.conditions = {{"Ready", status, reason, "", beat}};
    return result;
  };
  using enum kube::ConditionStatus;
  kube::Lease lease{.renew_time = WallTime(1s)};
  Heartbeats heard;
  heard.OnFirstSight({}, &lease, Instant(10s));
  EXPECT_FALSE(heard.OnLease(lease, Instant(11s), true));
  EXPECT_FALSE(heard.OnStatus(node(kUnknown, kube::kNodeStatusNeverUpdated, WallTime(2s)),
                              Instant(12s), true));
  EXPECT_EQ(heard.last_heard(), Instant(10s));
  EXPECT_EQ(heard.source(), Source::kFirstSight);

  EXPECT_TRUE(heard.OnStatus(node(kFalse, "", WallTime(3s)), Instant(13s), true));
  EXPECT_FALSE(
      heard.OnStatus(node(kUnknown, kube::kNodeStatusUnknown, WallTime(3s)), Instant(14s), true));
  EXPECT_EQ(heard.last_heard(), Instant(13s));
  EXPECT_EQ(heard.source(), Source::kStatus);

  lease.renew_time = WallTime(4s);
  EXPECT_TRUE(heard.OnLease(lease, Instant(15s), true));
  EXPECT_EQ(heard.last_heard(), Instant(15s));
  EXPECT_EQ(heard.source(), Source::kLease);
}

TEST(Heartbeats, PaceIsTheMedianOfTheLastFiveIntervalsThatAWatchDelivered) {
  Heartbeats heard;
  kube::Lease lease;
  Instant now;
  const auto renew = [&](Duration after, bool watched = true) {
    lease.renew_time =
        WallTime(std::chrono::floor<std::chrono::seconds>((now += after) - Instant()));
    heard.OnLease(lease, now, watched);
    return heard.pace();
  };
  EXPECT_EQ(renew(1s), std::nullopt);
  EXPECT_EQ(renew(10s), std::nullopt);
  EXPECT_EQ(renew(12s), 12s);
  EXPECT_EQ(renew(11s), 11s);
  // A read found this one, at a time that says nothing of the kubelet's.
  EXPECT_EQ(renew(300s, /*watched=*/false), 11s);
  EXPECT_EQ(renew(1s), 11s);
  renew(2s);
  EXPECT_EQ(renew(2s), 10s);
  EXPECT_EQ(renew(2s), 2s);
}

}  // namespace
}  // namespace nlc::leases
