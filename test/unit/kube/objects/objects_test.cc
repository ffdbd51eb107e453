#include "kube/objects/objects.h"

#include <gtest/gtest.h>

#include <compare>
#include <string_view>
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
  for (const Toleration& toleration : std::vector<Toleration>{{"", kExists},
                                                              {"k", kExists, "", "NoExecute"},
                                                              {"k", kEqual, "v"},
                                                              {"", kEqual, "v"},
                                                              {"k", kOther, "w"}}) {
    EXPECT_TRUE(toleration.Tolerates(taint));
  }
  for (const Toleration& toleration : std::vector<Toleration>{
           {"j", kExists}, {"k", kExists, "", "NoSchedule"}, {"k", kEqual}, {"j", kOther}}) {
    EXPECT_FALSE(toleration.Tolerates(taint));
  }
}

TEST(Objects, ComparesOnlyPlainDecimals) {
  using enum Toleration::Operator;
  const auto matches = [](std::string_view taint, Toleration::Operator op, std::string_view bound) {
    return Toleration{"k", op, bound}.Tolerates({"k", taint, "NoExecute"});
  };
  EXPECT_TRUE(matches("10", kGreater, "9"));
  EXPECT_TRUE(matches("9", kLess, "10"));
  EXPECT_TRUE(matches("0", kGreater, "-9223372036854775808"));
  EXPECT_TRUE(matches("0", kLess, "9223372036854775807"));
  EXPECT_FALSE(matches("9", kGreater, "10"));
  EXPECT_FALSE(matches("10", kLess, "9"));
  for (const char* text : {"5", "", "06", "+6", "-0", "6.0", "6x", " 6", "9223372036854775808"}) {
    for (const Toleration::Operator op : {kGreater, kLess})
      EXPECT_FALSE(matches(text, op, "5") || matches("5", op, text)) << text;
  }
}

}  // namespace
}  // namespace nlc::kube
