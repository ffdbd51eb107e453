#include "probes/checker.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "test/unit/probes/fake_network.h"
#include "test/unit/probes/fake_pods.h"

namespace nlc::probes {
namespace {

using kube::ReadinessCheck;
using model::CheckResult;

// A pod's uid is its machine's number.
class CheckerTest : public testing::Test {
 protected:
  using enum FakeNetwork::State;

  static ReadinessCheck Usual() {
    return {.kind = ReadinessCheck::Kind::kTcp, .port = kPodPort, .period = 2s};
  }

  void Start(int machine, std::vector<ReadinessCheck> checks, const std::string& address = "") {
    kube::Pod pod;
    static_cast<kube::PodText&>(pod) = kube::PodText(
        "pod", std::to_string(machine), "1", address.empty() ? AddressOf(machine) : address);
    checker_.Start(kube::PodRef(std::move(pod)), std::move(checks));
  }

  CheckResult After(Duration time) {
    net_.Pass(time);
    return results_["1"];
  }

  FakeNetwork net_;
  FakePods pods_;
  std::map<std::string, CheckResult> results_;
  Checker checker_{net_.clock, net_, pods_, /*allow_loopback=*/false,
                   [this](const kube::Pod& pod, CheckResult result) {
                     results_[std::string(pod.uid())] = result;
                   }};
};

TEST_F(CheckerTest, FollowsThePodsPeriodAndThresholds) {
  ReadinessCheck check = Usual();
  check.success_threshold = 2;
  Start(1, {check});
  EXPECT_EQ(After(1s), CheckResult::kPassing);
  net_.Set(1, kRefuses);
  EXPECT_EQ(After(4s), CheckResult::kPassing) << "two failures of three";
  EXPECT_EQ(After(1500ms), CheckResult::kFailing);
  net_.Set(1, kListens);
  EXPECT_EQ(After(1s), CheckResult::kFailing) << "one success of two";
  EXPECT_EQ(After(1s), CheckResult::kPassing);
  EXPECT_EQ(net_.tries.size(), 6U);
}

TEST_F(CheckerTest, FailuresCountOnlyInARow) {
  Start(1, {Usual()});
  net_.Pass(1s);
  for (int round = 0; round < 3; ++round) {
    net_.Set(1, kRefuses);
    EXPECT_EQ(After(4s), CheckResult::kPassing);
    net_.Set(1, kListens);
    net_.Pass(2s);
  }
}

TEST_F(CheckerTest, APodThatCannotBeReachedFailsAtItsFirstTimeout) {
  net_.Set(1, kSilent);
  Start(1, {Usual()});
  EXPECT_EQ(After(900ms), CheckResult::kPending);
  EXPECT_EQ(After(200ms), CheckResult::kFailing);
  EXPECT_EQ(net_.open(), 1U) << "only its next check";
}

TEST_F(CheckerTest, APodThatFailsAtFirstDoesNotWaitAWholePeriodToPass) {
  ReadinessCheck slow = Usual();
  slow.period = 1min;
  net_.Set(1, kRefuses);
  net_.Set(2, kRefuses);
  Start(1, {slow});
  Start(2, {slow});
  EXPECT_EQ(After(2500ms), CheckResult::kFailing);
  net_.Set(1, kListens);
  EXPECT_EQ(After(1s), CheckResult::kPassing);
  net_.Pass(Checker::kUnsettledFor);
  net_.tries.clear();
  net_.Pass(2min);
  EXPECT_EQ(net_.TriesOf(2, slow.port), 2) << "then its period holds";
}

TEST_F(CheckerTest, AnInterchangeablePodIsTriedEverySecondAndComparedWithAPeer) {
  ReadinessCheck slow = Usual();
  slow.period = 10s;
  pods_.Add(2, "b");
  checker_.Start(pods_.Add(1, "a"), {slow});
  EXPECT_EQ(After(2500ms), CheckResult::kPassing);
  net_.Set(1, kRefuses);
  EXPECT_EQ(After(2s), CheckResult::kPassing) << "two failures of three";
  EXPECT_EQ(After(1s), CheckResult::kFailingAlone);
  net_.Set(2, kRefuses);
  EXPECT_EQ(After(1s), CheckResult::kFailing) << "its peer fails too";
  net_.Pass(5min);
  net_.Set(1, kListens);
  EXPECT_EQ(After(1100ms), CheckResult::kPassing);
  net_.tries.clear();
  net_.Pass(1min);
  EXPECT_EQ(net_.tries.size(), 6U) << "once it has settled, its period holds";
}

TEST_F(CheckerTest, WhereEveryPodFailsMostChecksNoneFailsAloneOrSoonerThanItsPeriodAllows) {
  ReadinessCheck slow = Usual();
  slow.period = 10s;
  pods_.Add(2, "b");
  checker_.Start(pods_.Add(1, "a"), {slow});
  net_.Pass(500ms);
  net_.Set(1, kRefuses);
  for (int second = 0; second < 19; ++second) {
    net_.Set(2, second % 3 == 0 ? kRefuses : kListens);
    EXPECT_EQ(After(1s), CheckResult::kPassing) << second;
  }
  net_.Set(2, kRefuses);
  EXPECT_EQ(After(3s), CheckResult::kFailing);
}

TEST_F(CheckerTest, AFirstFailureIsNotEnoughToFailAlone) {
  pods_.Add(2, "b");
  net_.Set(1, kRefuses);
  checker_.Start(pods_.Add(1, "a"), {Usual()});
  EXPECT_EQ(After(1500ms), CheckResult::kFailing);
  EXPECT_EQ(After(1s), CheckResult::kFailingAlone);
}

TEST_F(CheckerTest, HasteCrowdsOutNoPod) {
  ReadinessCheck slow = Usual();
  slow.period = 10s;
  for (int machine = 1; machine <= 2000; ++machine) {
    if (machine % 10 == 0) net_.Set(machine, kSilent);
    checker_.Start(pods_.Add(machine, "a"), {slow});
  }
  EXPECT_EQ(After(30s), CheckResult::kPassing);
  EXPECT_GT(net_.tries.size(), 3U * 2000) << "some checks were hurried";
  EXPECT_EQ(checker_.pods_given_up(), 0U);
}

TEST_F(CheckerTest, EveryContainerMustPass) {
  ReadinessCheck closed = Usual();
  closed.port = 80;
  Start(1, {Usual(), closed});
  EXPECT_EQ(After(1s), CheckResult::kFailing);
}

TEST_F(CheckerTest, MakesNoCheckThatIsNotOfThePodsOwnAddress) {
  ReadinessCheck elsewhere = Usual();
  elsewhere.host = AddressOf(9);
  Start(1, {elsewhere});
  Start(2, {{.kind = ReadinessCheck::Kind::kExec}});
  Start(3, {{.kind = ReadinessCheck::Kind::kHttp, .port = 0}});
  Start(4, {});
  Start(5, std::vector(17, Usual()));
  Start(6, {Usual()}, "127.0.0.1");
  net_.Pass(1min);
  ASSERT_EQ(results_.size(), 6U);
  for (const auto& [uid, result] : results_) EXPECT_EQ(result, CheckResult::kCannotCheck) << uid;
  EXPECT_TRUE(net_.tries.empty());
}

TEST_F(CheckerTest, StoppingAPodFreesItsPlace) {
  net_.Set(1, kSilent);
  for (int round = 0; round < 300; ++round) {
    Start(1, {Usual()});
    net_.Pass(10ms);
    checker_.Stop("1");
  }
  EXPECT_EQ(After(1min), CheckResult::kPending);
  EXPECT_EQ(net_.tries.size(), 300U);
  EXPECT_EQ(net_.open(), 0U);
}

TEST_F(CheckerTest, GivesUpThePodsForWhichItHasNoPlace) {
  ReadinessCheck slow = Usual();
  slow.timeout = 1h;
  for (int machine = 1; machine <= 300; ++machine) {
    net_.Set(machine, kSilent);
    Start(machine, {slow});
  }
  net_.Pass(4s);
  EXPECT_EQ(net_.open(), 256U);
  EXPECT_EQ(checker_.pods_given_up(), 44U);
  EXPECT_EQ(results_["300"], CheckResult::kCannotCheck);
  EXPECT_EQ(After(27s), CheckResult::kFailing) << "no timeout is longer than 30s";
}

TEST_F(CheckerTest, MakesAThousandChecksASecond) {
  ReadinessCheck eager = Usual();
  eager.period = 1s;
  for (int machine = 1; machine <= 2000; ++machine) Start(machine, {eager});
  net_.Pass(5s);
  EXPECT_GE(net_.tries.size(), 4500U);
  EXPECT_LE(net_.tries.size(), 5250U);
}

}  // namespace
}  // namespace nlc::probes
