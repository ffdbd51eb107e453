#include "api/server/backlog.h"

#include <gtest/gtest.h>

#include <atomic>
#include <optional>

#include "test/harness/wait.h"

namespace nlc::api {
namespace {

TEST(BacklogTest, CancelsUnreadAnswersOnlyWhenCrowded) {
  constexpr size_t kCapacity = 1 << 20;
  std::atomic<int> cancelled = 0;
  Backlog backlog(kCapacity);
  const Backlog::Charge small(backlog, 1, [&] { ++cancelled; });
  EXPECT_TRUE(harness::Consistently([&] { return cancelled == 0; }, 1300ms));

  std::optional<Backlog::Charge> large;
  large.emplace(backlog, kCapacity, [&] { ++cancelled; });
  EXPECT_TRUE(backlog.full());
  harness::WaitFor("both to be cancelled", [&] { return cancelled == 2; });
  EXPECT_TRUE(backlog.full()) << "an answer counts until gRPC lets go of it";
  large.reset();
  EXPECT_FALSE(backlog.crowded());
}

TEST(BacklogTest, SparesWatchesThatHaveBeenReadUnlessTheyAreTheCrowd) {
  constexpr size_t kCapacity = 1 << 20;
  std::atomic<int> readers = 0;
  std::atomic<int> others = 0;
  Backlog backlog(kCapacity);
  const Backlog::Charge reader(backlog, 1, [&] { ++readers; }, /*has_read=*/true);
  const Backlog::Charge crowd(backlog, kCapacity, [&] { ++others; });
  harness::WaitFor("the crowd to be cancelled", [&] { return others == 1; });
  EXPECT_EQ(readers, 0) << "it was the older of the two";

  const Backlog::Charge large(backlog, kCapacity, [&] { ++readers; }, /*has_read=*/true);
  harness::WaitFor("both readers to be cancelled", [&] { return readers == 2; });
}

}  // namespace
}  // namespace nlc::api
