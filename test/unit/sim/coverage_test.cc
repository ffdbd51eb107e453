#include "test/sim/coverage.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>

namespace nlc::sim {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// The check hot-loop usually applies in every seed.
bool FallsShort(int seeds, const std::function<void(int seed, Coverage&)>& play) {
  Coverage run;
  for (int seed = 0; seed < seeds; ++seed) {
    Coverage one;
    play(seed, one);
    run.Add(one);
  }
  return testing::Value(run.Shortfalls(Family::kCore, seeds), Contains(HasSubstr("[hot-loop]")));
}

TEST(CoverageTest, ACheckMustApplyInAQuarterOfItsUsualSeeds) {
  const auto in_the_first = [](int count) {
    return [count](int seed, Coverage& coverage) {
      if (seed < count) coverage.Judge("hot-loop", true);
    };
  };
  EXPECT_FALSE(FallsShort(100, in_the_first(25)));
  EXPECT_TRUE(FallsShort(100, in_the_first(24)));
}

TEST(CoverageTest, OneBusySeedDoesNotMakeUpForTheRest) {
  EXPECT_TRUE(FallsShort(100, [](int seed, Coverage& coverage) {
    for (int i = 0; seed == 0 && i < 1000; ++i) coverage.Judge("hot-loop", true);
  }));
}

TEST(CoverageTest, AnExcusedCheckHasNotApplied) {
  EXPECT_TRUE(FallsShort(100, [](int, Coverage& coverage) { coverage.Excuses("hot-loop", true); }));
}

TEST(CoverageTest, AFewSeedsHaveNoFloor) {
  EXPECT_THAT(Coverage().Shortfalls(Family::kCore, 19), IsEmpty());
  EXPECT_THAT(Coverage().Shortfalls(Family::kCore, 20), Not(IsEmpty()));
}

TEST(CoverageTest, ABreachNamesItsCheck) {
  Coverage coverage;
  EXPECT_THAT([&] { coverage.Require("fence", false, "node {} ran", "n1"); },
              testing::ThrowsMessage<Violation>("[fence] node n1 ran"));
}

}  // namespace
}  // namespace nlc::sim
