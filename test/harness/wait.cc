#include "test/harness/wait.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <exception>
#include <thread>
#include <vector>

#include "test/harness/error.h"

namespace nlc::harness {
namespace {

std::atomic<int> interrupting_signal = 0;

void ThrowIfInterrupted() {
  if (interrupting_signal != 0) Fail("interrupted");
}

}  // namespace

bool Eventually(const std::function<bool()>& condition, Duration timeout) {
  const Instant deadline = After(MonotonicNow(), timeout);
  for (Duration pause = 2ms; !condition(); pause = std::min<Duration>(2 * pause, 100ms)) {
    ThrowIfInterrupted();
    const Duration left = deadline - MonotonicNow();
    if (left <= 0s) return false;
    std::this_thread::sleep_for(std::min(pause, left));
  }
  return true;
}

void WaitFor(std::string_view what, const std::function<bool()>& condition, Duration timeout) {
  if (!Eventually(condition, timeout)) Fail("waited {} for {}", FormatDuration(timeout), what);
}

bool Consistently(const std::function<bool()>& condition, Duration period) {
  return !Eventually([&] { return !condition(); }, period);
}

void SleepFor(Duration period) {
  Eventually([] { return false; }, period);
}

int RunInterruptibly(const std::function<void()>& body) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    std::signal(signal, [](int received) { interrupting_signal = received; });
  }
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    if (interrupting_signal != 0) return 128 + interrupting_signal;
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}

void ParallelFor(std::size_t count, const std::function<void(std::size_t)>& work) {
  constexpr std::size_t kThreads = 8;
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto take_work = [&] {
    try {
      for (std::size_t index = next++; index < count && !failed; index = next++) {
        ThrowIfInterrupted();
        work(index);
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  std::vector<std::jthread> threads(std::min(count, kThreads));
  for (std::jthread& thread : threads) thread = std::jthread(take_work);
  threads.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace nlc::harness
