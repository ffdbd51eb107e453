#include "base/event_loop.h"

#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include <csignal>
#include <optional>
#include <thread>

namespace nlc {
namespace {

UniqueFd ReadyDescriptor() { return UniqueFd(eventfd(1, EFD_CLOEXEC)); }

void RunFor(EventLoop& loop, Duration period) {
  Timer stop(loop, [&] { loop.Stop(); });
  stop.ArmIn(period);
  loop.Run();
}

TEST(EventLoopTest, TimersAreNeverEarly) {
  EventLoop loop;
  for (Duration delay = 0s; delay < 3ms; delay += 170us) {
    const Instant start = loop.Now();
    RunFor(loop, delay);
    EXPECT_GE(loop.Now() - start, delay);
  }
}

TEST(EventLoopTest, SleepsWhileIdle) {
  class CountingLoop : public EventLoop {
   public:
    Instant Now() const override {
      ++clock_readings;
      return EventLoop::Now();
    }
    mutable int clock_readings = 0;
  } loop;
  RunFor(loop, 1ms);  // neither a spent alarm nor an earlier Stop may keep it awake
  loop.clock_readings = 0;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(200ms);
    loop.Stop();
  });
  loop.Run();
  EXPECT_LE(loop.clock_readings, 4);
}

TEST(EventLoopTest, RunsPostedTasksInOrder) {
  constexpr int kTasks = 2000;
  EventLoop loop;
  int next = 0;
  const std::jthread poster([&] {
    for (int i = 0; i < kTasks; ++i) loop.Post([&next, i] { EXPECT_EQ(next++, i); });
    loop.Post([&] { loop.Post([&] { loop.Stop(); }); });
  });
  loop.Run();
  EXPECT_EQ(next, kTasks);
}

TEST(EventLoopTest, ADestroyedWatchIsNotCalledThoughItWasReady) {
  EventLoop loop;
  const UniqueFd a = ReadyDescriptor();
  const UniqueFd b = ReadyDescriptor();
  std::optional<FdWatch> watch_a;
  std::optional<FdWatch> watch_b;
  int calls = 0;
  const auto destroy_both = [&](FdWatch::Events) {
    watch_a.reset();
    watch_b.reset();
    ++calls;
  };
  watch_a.emplace(loop, a.get(), FdWatch::Events{.read = true}, destroy_both);
  watch_b.emplace(loop, b.get(), FdWatch::Events{.read = true}, destroy_both);
  RunFor(loop, 1ms);
  EXPECT_EQ(calls, 1);
}

TEST(EventLoopTest, ReportsOnlyWhatIsWantedAndBeforeTimers) {
  EventLoop loop;
  const UniqueFd fd = ReadyDescriptor();
  FdWatch::Events seen;
  FdWatch watch(loop, fd.get(), {}, [&](FdWatch::Events events) { seen = events; });
  for (const FdWatch::Events wanted : {FdWatch::Events{.read = true}, {.write = true}, {}}) {
    seen = {};
    watch.Want(wanted);
    Timer check(loop, [&] {
      EXPECT_EQ(seen, wanted);
      loop.Stop();
    });
    check.ArmAt(kLongAgo);
    loop.Run();
  }
}

TEST(EventLoopTest, HandlesSignalsOnTheLoop) {
  // The mask is the thread's own, and ends with it.
  const std::jthread thread([] {
    EventLoop loop;
    int received = 0;
    loop.OnSignals({SIGUSR1, SIGUSR2}, [&](int number) {
      received = number;
      loop.Stop();
    });
    ASSERT_EQ(raise(SIGUSR2), 0);
    EXPECT_EQ(received, 0);
    loop.Run();
    EXPECT_EQ(received, SIGUSR2);
  });
}

}  // namespace
}  // namespace nlc
