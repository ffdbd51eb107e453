#include "kube/objects/objects.h"

#include <gtest/gtest.h>

#include <compare>
#include <vector>

namespace nlc::kube {
namespace {

TEST(Objects, OrdersVersionsAsNumbers) {
  EXPECT_TRUE(CompareVersions("9", "10") < 0);
  EXPECT_TRUE(CompareVersions("100000000000000000000001", "100000000000000000000000") > 0);
  EXPECT_TRUE(CompareVersions("x", "x") == 0);
  EXPECT_TRUE(CompareVersions("1", "") == std::partial_ordering::unordered);
  EXPECT_TRUE(CompareVersions("1", "x") == std::partial_ordering::unordered);
}

TEST(Objects, MatchesTolerationsAsUpstreamDoes) {
  using enum Toleration::Operator;
  const Taint taint{"k", "v", "NoExecute"};
  for (const Toleration& toleration : std::vector<Toleration>{
           {"", kExists}, {"k", kExists, "", "NoExecute"}, {"k", kEqual, "v"}, {"", kEqual, "v"}}) {
    EXPECT_TRUE(toleration.Tolerates(taint));
  }
  for (const Toleration& toleration : std::vector<Toleration>{
           {"j", kExists}, {"k", kExists, "", "NoSchedule"}, {"k", kEqual}, {"k", kOther, "v"}}) {
    EXPECT_FALSE(toleration.Tolerates(taint));
  }
}

}  // namespace
}  // namespace nlc::kube
