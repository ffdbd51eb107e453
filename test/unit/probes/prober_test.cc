#include "probes/prober.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "test/unit/probes/fake_network.h"
#include "test/unit/probes/fake_pods.h"

namespace nlc::probes {
namespace {

using model::Finding;
using State = FakeNetwork::State;

// Nodes are named by their machines' numbers. The replica runs on node 99.
class ProberTest : public testing::Test {
 protected:
  void Follow(int machine, const std::string& address, std::string_view zone = "a",
              bool deleted = false) {
    kube::Node node;
    node.name = std::to_string(machine);
    node.address = address;
    prober_.Follow(
        {.node = kube::NodeRef(std::move(node)), .zone = zone, .worker = true, .deleted = deleted});
  }

  // Nodes `first` to `last`, which then have time to settle.
  void Add(int first, int last, std::string_view zone = "a") {
    for (int machine = first; machine <= last; ++machine) Follow(machine, AddressOf(machine), zone);
    net_.Pass(10s);
  }

  // Machine 2 goes just before machine 1's probe asks it, and too late for its own probe to tell.
  void LoseAMachineAndItsWitness() {
    net_.Set(1, State::kSilent);
    net_.Pass(900ms);
    net_.Set(2, State::kSilent);
    net_.Pass(410ms);
  }

  int Count(Finding finding) const {
    return static_cast<int>(std::ranges::count_if(
        findings_, [&](const auto& entry) { return entry.second == finding; }));
  }

  void OnChange(const kube::Node& node, const model::ProbeState& state) {
    findings_[std::stoi(node.name)] = state.finding;
    states_[std::stoi(node.name)] = state;
    if (state.finding == Finding::kLost) ever_lost_.insert(std::stoi(node.name));
  }

  FakeNetwork net_;
  std::map<int, Finding> findings_;
  std::map<int, model::ProbeState> states_;
  std::set<int> ever_lost_;
  std::vector<model::Endpoint> pods_;
  FakePods no_pods_;
  Prober prober_{net_.clock,
                 net_,
                 no_pods_,
                 {.own_node = "99"},
                 {.on_change = std::bind_front(&ProberTest::OnChange, this),
                  .on_pods_change = [](const kube::Node&, const model::PodProbeState&) {},
                  .pods_of = [this](const kube::Node&, size_t) { return pods_; }}};
};

TEST_F(ProberTest, AtRestEachKubeletGetsOneConnection) {
  Add(1, 5);
  net_.Pass(5h);
  EXPECT_EQ(Count(Finding::kAnswers), 5);
  for (int machine = 1; machine <= 5; ++machine) EXPECT_EQ(net_.TriesOf(machine), 1);
  EXPECT_EQ(net_.open(), 5U);
}

TEST_F(ProberTest, FindsAPowerLossInAboutASecondAndSeesTheReturn) {
  Add(1, 3);
  net_.Set(1, State::kSilent);
  net_.Pass(1310ms);
  EXPECT_EQ(ever_lost_, std::set{1});
  net_.Set(1, State::kRefuses);
  net_.Pass(1100ms);
  EXPECT_EQ(findings_[1], Finding::kAnswers);
}

TEST_F(ProberTest, OneLostKeepAliveTroublesNoWitnessAndEndsNoVeto) {
  Add(1, 3);
  const Instant opened = states_[1].connected_since;
  net_.tries.clear();
  net_.Set(1, State::kSilent);
  net_.Pass(kLateAfter - 1ms);
  net_.Heal(1);
  net_.Pass(100ms);
  EXPECT_EQ(net_.TriesOf(1), 1);
  EXPECT_EQ(net_.TriesOf(2) + net_.TriesOf(3), 0);
  EXPECT_EQ(states_[1].connected_since, opened);
  EXPECT_TRUE(ever_lost_.empty());
}

TEST_F(ProberTest, APathThatWasLateGetsMorePatienceForAWhile) {
  Add(1, 3);
  const auto is_lost_in_a_blink = [&] {
    ever_lost_.clear();
    net_.Set(1, State::kSilent);
    net_.Pass(1400ms);
    net_.Set(1, State::kListens);
    net_.Pass(10s);
    return !ever_lost_.empty();
  };
  EXPECT_TRUE(is_lost_in_a_blink());
  for (int blink = 0; blink < 5; ++blink) EXPECT_FALSE(is_lost_in_a_blink()) << blink;
  net_.Pass(30s);
  EXPECT_TRUE(is_lost_in_a_blink());
  net_.Set(1, State::kSilent);
  net_.Pass(3600ms);
  EXPECT_EQ(findings_[1], Finding::kLost) << "a death is still found";
}

TEST_F(ProberTest, AWitnessThatDoesNotAnswerIsInDoubtWhenTheFirstMachineIsLost) {
  Add(1, 4);
  LoseAMachineAndItsWitness();
  EXPECT_EQ(ever_lost_, std::set{1});
  EXPECT_TRUE(states_[2].in_doubt);
  EXPECT_FALSE(states_[3].in_doubt);
}

TEST_F(ProberTest, ASilentWitnessOnAPathThatWasLateStaysInDoubtUntilItIsLost) {
  Add(1, 4);
  net_.Set(2, State::kSilent);
  net_.Pass(kLateAfter + 1ms);
  net_.Heal(2);
  net_.Pass(5s);
  ASSERT_TRUE(ever_lost_.empty());
  LoseAMachineAndItsWitness();
  ASSERT_EQ(ever_lost_, std::set{1});
  for (int look = 0; look < 50 && !ever_lost_.contains(2); ++look) {
    EXPECT_TRUE(states_[2].in_doubt) << "at look " << look;
    net_.Pass(100ms);
  }
  EXPECT_EQ(ever_lost_, (std::set{1, 2}));
}

TEST_F(ProberTest, ASilentWitnessWhosePortHadClosedIsInDoubtToo) {
  Add(1, 4);
  net_.Set(2, State::kRefuses);
  net_.Pass(5s);
  LoseAMachineAndItsWitness();
  EXPECT_EQ(ever_lost_, std::set{1});
  EXPECT_TRUE(states_[2].in_doubt);
}

TEST_F(ProberTest, APortThatWasNeverOpenHasNotClosed) {
  net_.Set(2, State::kRefuses);
  Add(1, 2);
  const Instant crash = net_.clock.Now();
  net_.Set(1, State::kRefuses);
  net_.Pass(1min);
  EXPECT_GT(states_[1].port_closed_at, crash);
  EXPECT_LT(states_[1].port_closed_at, crash + 200ms);
  EXPECT_EQ(states_[2].port_closed_at, kLongAgo);
}

TEST_F(ProberTest, OnlyAMachineThatRanThroughALossHasAConnectionFromBeforeIt) {
  Add(1, 4);
  const Instant began = net_.clock.Now();
  for (const int machine : {1, 2}) net_.Set(machine, State::kSilent);
  net_.Pass(20300ms);
  ASSERT_EQ(ever_lost_, (std::set{1, 2}));
  EXPECT_EQ(states_[1].connected_since, kNever);
  net_.Set(1, State::kListens);
  net_.Set(2, State::kRefuses);
  net_.Pass(2s);
  net_.Set(2, State::kListens);
  net_.Pass(2s);
  EXPECT_EQ(Count(Finding::kAnswers), 4);
  EXPECT_LT(states_[1].connected_since, began);
  EXPECT_GT(states_[2].connected_since, began);
  EXPECT_EQ(net_.open(), 4U);
}

TEST_F(ProberTest, TriesAgainAtOnceWhenANodeIsHeard) {
  net_.Set(1, State::kSilent);
  Add(1, 3);
  net_.Pass(1h);
  net_.Set(1, State::kListens);
  net_.tries.clear();
  prober_.TryAgain("1");
  prober_.TryAgain("2");
  net_.Pass(10ms);
  EXPECT_EQ(findings_[1], Finding::kAnswers);
  EXPECT_EQ(net_.TriesOf(2), 0) << "it answers already";
}

TEST_F(ProberTest, ACrashedKubeletsMachineAnswersUntilItLosesPower) {
  Add(1, 3);
  net_.Set(1, State::kRefuses);
  net_.Pass(1min);
  EXPECT_EQ(Count(Finding::kAnswers), 3);
  EXPECT_TRUE(ever_lost_.empty());
  net_.Set(1, State::kSilent);
  net_.Pass(4s);
  EXPECT_EQ(findings_[1], Finding::kLost);
}

TEST_F(ProberTest, APodAnswersForAMachineWhosePortIsFirewalled) {
  pods_ = {{"169.254.0.201", 80}, {AddressOf(200), 0}};
  Add(1, 3);
  net_.Set(1, State::kSilent);
  net_.Pass(1min);
  EXPECT_TRUE(ever_lost_.empty());
  EXPECT_EQ(net_.TriesOf(201, 80), 0) << "its address is forbidden";
  net_.Set(200, State::kSilent);
  net_.Pass(4s);
  EXPECT_EQ(findings_[1], Finding::kLost);
}

TEST_F(ProberTest, AMachineThatNeverAnsweredIsNotLostAndIsTriedSeldom) {
  net_.Set(1, State::kSilent);
  Add(1, 3);
  net_.Pass(1h);
  EXPECT_EQ(findings_[1], Finding::kNeverAnswered);
  EXPECT_TRUE(ever_lost_.empty());
  EXPECT_LE(net_.TriesOf(1), 70);
}

TEST_F(ProberTest, IsBlindWhenOnlyItsOwnNodeAnswers) {
  Add(96, 99);
  for (const int machine : {96, 97, 98}) net_.Set(machine, State::kSilent);
  net_.Pass(1min);
  EXPECT_EQ(Count(Finding::kBlind), 3);
  for (const int machine : {96, 97, 98}) {
    net_.Set(machine, State::kListens);
    net_.Pass(300ms);
  }
  net_.Pass(5s);
  EXPECT_EQ(Count(Finding::kAnswers), 4);
  EXPECT_TRUE(ever_lost_.empty());
}

TEST_F(ProberTest, AWholeZoneIsLostOnTheWordOfAFewWitnessesInAnother) {
  Add(100, 199, "a");
  Add(200, 209, "b");
  net_.tries.clear();
  for (int machine = 100; machine < 200; ++machine) net_.Set(machine, State::kSilent);
  net_.Pass(5s);
  EXPECT_EQ(Count(Finding::kLost), 100);
  int witnesses = 0;
  for (int machine = 200; machine < 210; ++machine) witnesses += net_.TriesOf(machine);
  EXPECT_GE(witnesses, 1);
  EXPECT_LE(witnesses, 15);
}

TEST_F(ProberTest, AKubeletThatHangsUpGetsAConnectionAnHour) {
  Add(1, 3);
  net_.Set(1, State::kHangsUp);
  net_.Pass(1min);
  EXPECT_EQ(findings_[1], Finding::kHangsUp);
  EXPECT_LE(net_.TriesOf(1), 4);
  net_.tries.clear();
  net_.Pass(10h);
  EXPECT_EQ(net_.TriesOf(1), 10);
  EXPECT_TRUE(ever_lost_.empty());
}

TEST_F(ProberTest, AProxyMakesEveryFindingUnknownUntilItIsGone) {
  for (const int machine : {1, 2, 3}) net_.Set(machine, State::kProxied);
  Add(1, 3);
  EXPECT_EQ(Count(Finding::kProxy), 3);
  for (const int machine : {1, 2, 3}) net_.Set(machine, State::kListens);
  net_.Pass(1min);
  EXPECT_EQ(Count(Finding::kAnswers), 3);
}

TEST_F(ProberTest, OneNodeThatListensOnEveryPortIsNoProxy) {
  net_.Set(1, State::kProxied);
  Add(1, 3);
  for (int half_minutes = 0; half_minutes < 10; ++half_minutes) {
    EXPECT_EQ(Count(Finding::kAnswers), 3) << half_minutes;
    net_.Pass(30s);
  }
  EXPECT_GE(net_.TriesOf(1, /*port=*/4), 2);
}

TEST_F(ProberTest, AProxyIsFoundWithOnlyOneOtherNodeToAsk) {
  for (const int machine : {98, 99}) net_.Set(machine, State::kProxied);
  Add(98, 99);
  EXPECT_EQ(Count(Finding::kProxy), 2);
}

TEST_F(ProberTest, ALackOfDescriptorsIsNoLoss) {
  Add(1, 3);
  net_.Set(1, State::kNoDescriptor);
  net_.Pass(1min);
  EXPECT_EQ(findings_[1], Finding::kNoRoom);
  EXPECT_TRUE(ever_lost_.empty());
}

TEST_F(ProberTest, ANodeBeyondItsCapacityWaitsForAnotherToGo) {
  net_.room = 2;
  Add(1, 3);
  EXPECT_EQ(findings_[3], Finding::kNoRoom);
  EXPECT_EQ(net_.TriesOf(3), 0);
  Follow(1, AddressOf(1), "a", /*deleted=*/true);
  net_.Pass(1s);
  EXPECT_EQ(findings_[3], Finding::kAnswers);
  EXPECT_EQ(net_.open(), 2U);
}

TEST_F(ProberTest, TriesNoAddressThatIsMissingOrForbidden) {
  Follow(1, "");
  Follow(2, "127.0.0.2");
  net_.Pass(5min);
  EXPECT_EQ(findings_,
            (std::map<int, Finding>{{1, Finding::kNoAddress}, {2, Finding::kForbiddenAddress}}));
  EXPECT_TRUE(net_.tries.empty());
}

TEST_F(ProberTest, ANewAddressHasNeverAnswered) {
  Add(1, 3);
  net_.Set(7, State::kSilent);
  Follow(1, AddressOf(7));
  net_.Pass(1min);
  EXPECT_EQ(findings_[1], Finding::kNeverAnswered);
}

TEST_F(ProberTest, BeginsWithAThousandTriesASecond) {
  Add(1, 5000);
  EXPECT_EQ(Count(Finding::kAnswers), 5000);
  std::map<int64_t, int> by_second;
  for (const FakeNetwork::Try& made : net_.tries) ++by_second[made.time.time_since_epoch() / 1s];
  for (const auto& [second, tries] : by_second) EXPECT_LE(tries, 1201) << second;
}

}  // namespace
}  // namespace nlc::probes
