#include "probes/pod_probe.h"

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <utility>

#include "kube/objects/names.h"
#include "probes/prober.h"
#include "test/unit/probes/fake_network.h"
#include "test/unit/probes/fake_pods.h"

namespace nlc::probes {
namespace {

using model::PodsFinding;

// Nodes 1 to 3 each have a pod of "web", at 11 to 13. The replica runs on node 3.
class PodProbeTest : public testing::Test {
 protected:
  using enum FakeNetwork::State;

  PodProbeTest() {
    for (const int node : {1, 2, 3}) {
      Follow(node);
      web_[node] = pods_.Add(10 + node, std::to_string(node));
    }
  }

  void Follow(int machine, bool marked = false) {
    kube::Node node;
    node.name = std::to_string(machine);
    node.address = AddressOf(machine);
    if (marked) node.conditions.push_back({kube::kPodNetworkDown, kube::ConditionStatus::kTrue});
    prober_.Follow({.node = kube::NodeRef(std::move(node)), .worker = true});
  }

  PodsFinding After(Duration time) {
    net_.Pass(time);
    return findings_["1"];
  }

  FakeNetwork net_;
  FakePods pods_;
  std::map<int, kube::PodRef> web_;
  std::map<std::string, PodsFinding> findings_;
  bool ever_silent_ = false;
  Prober prober_{
      net_.clock,
      net_,
      pods_,
      {.own_node = "3"},
      {.on_change = [](const kube::Node&, const model::ProbeState&) {},
       .on_pods_change =
           [this](const kube::Node& node, const model::PodProbeState& state) {
             findings_[node.name] = state.finding;
             ever_silent_ |= state.finding == PodsFinding::kSilent;
           },
       .pods_of = [](const kube::Node&, size_t) { return std::vector<model::Endpoint>(); }}};
};

TEST_F(PodProbeTest, AtRestOnePodOfANodeGetsAShortConnectionEveryEightSeconds) {
  pods_.Add(21, "1", "api");
  pods_.Add(23, "3", "api");
  EXPECT_EQ(After(20s), PodsFinding::kAnswer);
  net_.tries.clear();
  net_.Pass(80s);
  const int web = net_.TriesOf(11, kPodPort);
  const int api = net_.TriesOf(21, kPodPort);
  EXPECT_EQ(web + api, 10);
  EXPECT_EQ(web * api, 0) << "it stays with one pod";
  EXPECT_EQ(net_.TriesOf(13, kPodPort), 0) << "that pod is on the replica's own node";
  net_.Pass(100ms);
  EXPECT_EQ(net_.open(), 3U) << "only those to the kubelets";
}

TEST_F(PodProbeTest, FindsABreakAfterTenToEighteenSecondsAndSeesItsEnd) {
  net_.Pass(20s);
  for (Duration offset = 0s; offset < PodProbe::kInterval; offset += 700ms) {
    net_.Pass(offset);
    net_.Set(11, kSilent);
    EXPECT_NE(After(9900ms), PodsFinding::kSilent);
    EXPECT_EQ(After(8200ms), PodsFinding::kSilent);
    net_.Set(11, kListens);
    EXPECT_EQ(After(8100ms), PodsFinding::kAnswer);
  }
}

TEST_F(PodProbeTest, AWorkloadThatIsClosedToUsEverywhereShowsNothing) {
  net_.Pass(20s);
  for (const int pod : {11, 12, 13}) net_.Set(pod, kSilent);
  EXPECT_EQ(After(10min), PodsFinding::kUnknown);
  EXPECT_FALSE(ever_silent_);
}

TEST_F(PodProbeTest, APodThatWasNeverReachedShowsNothing) {
  net_.Set(11, kSilent);
  EXPECT_EQ(After(10min), PodsFinding::kUnknown);
  EXPECT_FALSE(ever_silent_);
  EXPECT_LE(net_.TriesOf(11, kPodPort), 25) << "tries that are always denied become rare";
}

TEST_F(PodProbeTest, AnyOtherPodOfTheNodeRefutesABreak) {
  net_.Pass(20s);
  pods_.Add(21, "1", "api");
  net_.Set(11, kSilent);
  net_.Set(21, kRefuses);
  EXPECT_NE(After(10min), PodsFinding::kSilent);
  EXPECT_FALSE(ever_silent_);
}

TEST_F(PodProbeTest, PodsFromBeforeALossMustBeReachedAgain) {
  net_.Pass(20s);
  for (const int machine : {1, 11}) net_.Set(machine, kSilent);
  net_.Pass(5s);
  net_.Set(1, kRefuses);
  EXPECT_EQ(After(10min), PodsFinding::kUnknown);
  EXPECT_FALSE(ever_silent_);
}

TEST_F(PodProbeTest, TheConditionVouchesForPodsThatThisReplicaNeverReached) {
  net_.Set(11, kSilent);
  Follow(1, /*marked=*/true);
  EXPECT_EQ(After(30s), PodsFinding::kSilent);
  pods_.Remove(web_[1]);
  EXPECT_EQ(After(10s), PodsFinding::kUnknown) << "no pod is left to try";
}

}  // namespace
}  // namespace nlc::probes
