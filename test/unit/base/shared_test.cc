#include "base/shared.h"

#include <gtest/gtest.h>

#include <memory>
#include <thread>
#include <utility>
#include <vector>

namespace nlc {
namespace {

// Each test shares a std::shared_ptr, whose count tells whether the value is still alive.
using SharedToken = Shared<std::shared_ptr<int>>;

TEST(SharedTest, TheValueLivesUntilItsLastOwnerLetsGo) {
  const auto token = std::make_shared<int>();
  SharedToken first(token);
  SharedToken second = first;
  EXPECT_EQ(first, second);
  EXPECT_NE(first, SharedToken(token));

  first = nullptr;
  EXPECT_EQ(first.get(), nullptr);
  EXPECT_EQ(*second, token);
  first = std::exchange(second, nullptr);
  EXPECT_EQ(token.use_count(), 2);
  first = SharedToken();
  EXPECT_EQ(token.use_count(), 1);
}

TEST(SharedTest, OwnersMayComeAndGoOnAnyThread) {
  const auto token = std::make_shared<int>(7);
  std::vector<std::jthread> threads(4);
  {
    const SharedToken original(token);
    for (std::jthread& thread : threads) {
      thread = std::jthread([owner = original] {
        for (int i = 0; i < 1000; ++i) EXPECT_EQ(**SharedToken(owner), 7);
      });
    }
  }
  threads.clear();
  EXPECT_EQ(token.use_count(), 1);
}

}  // namespace
}  // namespace nlc
