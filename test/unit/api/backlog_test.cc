#include "api/backlog.h"

#include <gtest/gtest.h>

#include <atomic>
#include <optional>

#include "test/harness/wait.h"

namespace nlc::api {
namespace {

TEST(BacklogTest, CancelsUnreadAnswersOnlyWhenCrowdedAndThenUnclogs) {
  constexpr size_t kCapacity = 1 << 20;
  std::atomic<int> cancelled = 0;
  std::atomic<bool> unclogged = false;
  Backlog backlog(kCapacity, [&] { unclogged = true; });
  const Backlog::Charge small(backlog, 1, [&] { ++cancelled; });
  EXPECT_TRUE(harness::Consistently([&] { return cancelled == 0; }, 1300ms));

  std::optional<Backlog::Charge> large;
  large.emplace(backlog, kCapacity, [&] { ++cancelled; });
  EXPECT_TRUE(backlog.full());
  harness::WaitFor("both to be cancelled", [&] { return cancelled == 2 && unclogged; });
  EXPECT_TRUE(backlog.full()) << "an answer counts until gRPC lets go of it";
  large.reset();
  EXPECT_FALSE(backlog.crowded());
}

}  // namespace
}  // namespace nlc::api
