#include "base/time.h"

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "base/backoff.h"
#include "base/scheduler.h"
#include "base/token_bucket.h"
#include "test/unit/base/manual_scheduler.h"

namespace nlc {
namespace {

TEST(TimeTest, AfterSaturates) {
  EXPECT_EQ(After(Instant(1s), 2s), Instant(3s));
  EXPECT_EQ(After(Instant(1s), Duration::max()), kNever);
  EXPECT_EQ(After(Instant(-1s), Duration::min()), kLongAgo);
  EXPECT_EQ(After(kNever, -1s), kNever);
  EXPECT_EQ(After(kLongAgo, 1s), kLongAgo);
  EXPECT_EQ(FromSeconds(1e300), 24h * 365 * 100);
}

TEST(TimeTest, DurationsUseGoSyntax) {
  EXPECT_EQ(ParseDuration("1m30s").value(), 90s);
  EXPECT_EQ(ParseDuration("1.5h").value(), 90min);
  EXPECT_EQ(ParseDuration("0").value(), 0s);
  EXPECT_EQ(ParseDuration("5\u00b5s").value(), 5us);
  for (const char* bad : {"", "5", "1d", "inf", "1 s", "999999999h"}) {
    EXPECT_FALSE(ParseDuration(bad).ok()) << bad;
  }
  EXPECT_EQ(FormatDuration(90s + 400us), "1m30s");
  EXPECT_EQ(FormatDuration(1us), "0s");
}

TEST(TimeTest, TimesAreRfc3339) {
  const WallTime time(1'700'000'000s + 120us);
  EXPECT_EQ(FormatTime(time), "2023-11-14T22:13:20Z");
  EXPECT_EQ(FormatMicroTime(time), "2023-11-14T22:13:20.000120Z");
  EXPECT_EQ(ParseTime("2023-11-14T23:13:20.00012+01:00"), time);
  for (const char* bad : {"", "2023-11-14", "infinite-future", "12023-11-14T22:13:20Z"}) {
    EXPECT_FALSE(ParseTime(bad)) << bad;
  }
}

TEST(BackoffTest, DoublesUpToItsLimit) {
  EXPECT_EQ(Backoff(1, 1s, 10s), 1s);
  EXPECT_EQ(Backoff(4, 1s, 10s), 8s);
  EXPECT_EQ(Backoff(1'000'000, 1s, 10s), 10s);
  EXPECT_EQ(Backoff(1, 1min, 10s), 10s);
}

TEST(TokenBucketTest, GivesABurstThenItsRate) {
  TokenBucket bucket(/*per_second=*/2, /*burst=*/3);
  const auto drain = [&](Duration now) {
    int taken = 0;
    while (bucket.TryTake(Instant(now))) ++taken;
    return taken;
  };
  EXPECT_EQ(drain(0s), 3);
  EXPECT_EQ(drain(499ms), 0);
  EXPECT_EQ(drain(500ms), 1);
  EXPECT_EQ(drain(1h), 3);
  bucket.Take(Instant(1h));
  EXPECT_EQ(bucket.ReadyAt(), Instant(1h + 1s));
}

TEST(TokenBucketTest, KeepsItsBurstAtARateThatDoesNotDivideASecond) {
  for (const double rate : {3.0, 7.0, 1500.0}) {
    TokenBucket bucket(rate, /*burst=*/30);
    int taken = 0;
    while (bucket.TryTake(Instant())) ++taken;
    EXPECT_EQ(taken, 30) << rate;
  }
}

TEST(SchedulerTest, FiresInOrderOfTimeThenOfArming) {
  ManualScheduler scheduler;
  std::string fired;
  Timer a(scheduler, [&] { fired += 'a'; });
  Timer b(scheduler, [&] { fired += 'b'; });
  Timer c(scheduler, [&] { fired += 'c'; });
  b.ArmIn(2s);
  a.ArmIn(2s);
  c.ArmBy(Instant(1s));
  c.ArmBy(Instant(5s));
  EXPECT_EQ(scheduler.NextTimer(), Instant(1s));
  scheduler.Advance(1s - 1ns);
  EXPECT_EQ(fired, "");
  scheduler.Advance(2s);
  EXPECT_EQ(fired, "cba");
  EXPECT_EQ(scheduler.NextTimer(), kNever);
}

TEST(SchedulerTest, ATimerMayRearmOrDestroyTimers) {
  ManualScheduler scheduler;
  int rounds = 0;
  std::unique_ptr<Timer> victim = std::make_unique<Timer>(scheduler, [] { FAIL(); });
  std::unique_ptr<Timer> timer;
  timer = std::make_unique<Timer>(scheduler, [&] {
    victim.reset();
    timer->ArmAt(kLongAgo);
    if (++rounds == 2) timer.reset();
  });
  timer->ArmIn(0s);
  victim->ArmIn(0s);
  for (const int expected : {1, 2, 2}) {
    scheduler.Advance(0s);
    EXPECT_EQ(rounds, expected);
  }
}

TEST(SchedulerTest, JitterFillsItsRangeAndFollowsTheSeed) {
  ManualScheduler one;
  ManualScheduler other;
  int upper_half = 0;
  for (int i = 0; i < 1000; ++i) {
    const Duration pause = one.Jitter(10s, 0.2);
    ASSERT_EQ(pause, other.Jitter(10s, 0.2));
    ASSERT_TRUE(pause >= 10s && pause <= 12s);
    upper_half += pause > 11s ? 1 : 0;
  }
  EXPECT_NEAR(upper_half, 500, 100);
}

}  // namespace
}  // namespace nlc
