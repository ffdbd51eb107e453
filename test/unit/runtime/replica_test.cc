// How a whole replica spends the API server's time. What it decides is in test/timelines/.

#include "runtime/replica.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "kube/objects/names.h"
#include "test/unit/kube/client/fixture.h"

namespace nlc::runtime {
namespace {

using model::EventFate;

std::string ReadyStatus(unsigned conditions_field, std::string_view ready) {
  using encode::Field;
  return Field(3, Field(conditions_field, Field(1, kube::kReady) + Field(2, ready)));
}

std::string EncodedNode(const std::string& name, std::string_view version, std::string_view ready) {
  return encode::Meta(name, "uid-" + name, version) + ReadyStatus(4, ready);
}

std::string Tainted(std::string_view key, std::string_view value) {
  using encode::Field;
  return Field(2, Field(5, Field(1, key) + Field(2, value) + Field(3, kube::kNoExecute)));
}

std::string EncodedPod(const std::string& name, std::string_view node) {
  return encode::Meta(name, "uid-" + name, "1", encode::Field(3, "ns")) +
         encode::Field(2, encode::Field(10, node)) + ReadyStatus(2, "True");
}

struct ReplicaTest : ClientFixture {
  void Load(const std::vector<std::string>& nodes, const std::vector<std::string>& pods = {}) {
    Await("/configmaps?").Succeed(encode::Page("9", {encode::Meta("control", "uid", "1")}));
    Await("/pods?limit=").Succeed(encode::Page("9", pods));
    Await("/leases?limit=").Succeed(encode::Page("9", {}));
    Await("/nodes?limit=").Succeed(encode::Page("9", nodes));
    RunFor(20ms);
  }
  auto CountOpen(std::string_view text) const {
    return std::ranges::count_if(
        requests, [&](const auto& request) { return request->open() && request->Has(text); });
  }

  model::SnapshotBoard board;
  Replica replica{time,
                  *this,
                  board,
                  {.identity = "a",
                   .client = {.qps = 1e6},
                   .controller = {.startup_grace_period = 1s},
                   .election = {.enabled = false, .name_space = "kube-system"}}};
};

TEST_F(ReplicaTest, OnlyTheFirstTryAtThePodsMayComeFromTheServersCache) {
  replica.SetPolicy(model::Policy{{{.name = "slow", .grace_period = 5min}}});
  for (const char* resource : {"/nodes?", "/leases?", "/configmaps?"})
    EXPECT_FALSE(Await(resource).Has("resourceVersion")) << resource;
  EXPECT_TRUE(Await("/pods?").Has("&resourceVersion=0"));
  Await("/pods?").Fail(504);
  EXPECT_FALSE(Await("/pods?").Has("resourceVersion"));
}

TEST_F(ReplicaTest, APolicyThatUsesEvictionsStartsFromAConsistentListOfPods) {
  replica.SetPolicy(model::Policy{{{.eviction = model::EvictionMode::kEvict}}});
  EXPECT_FALSE(Await("/pods?").Has("resourceVersion"));
}

TEST_F(ReplicaTest, AnEvictionWaitsForAConsistentListOfPods) {
  const std::string node = EncodedNode("n", "1", "True") + Tainted("example.com/drain", "");
  const model::Policy evict{{{.eviction = model::EvictionMode::kEvict}}};
  Load({node}, {EncodedPod("p", "n")});
  replica.SetPolicy(evict);
  RunFor(100ms);
  EXPECT_EQ(CountOpen("/nodes/n") + CountOpen("/pods/p"), 0);

  EXPECT_FALSE(Await("/pods?limit=").Has("resourceVersion"));
  Await("/pods?limit=").Succeed(encode::Page("10", {EncodedPod("p", "n")}));
  Await("/nodes/n").Succeed(encode::Envelope(node));
  replica.SetPolicy(evict);
  RunFor(100ms);
  EXPECT_EQ(CountOpen("/pods/p/eviction"), 1);
  EXPECT_EQ(CountOpen("/pods?limit="), 0);
}

TEST_F(ReplicaTest, AFenceStaysUntilAConsistentListOfPodsWhateverThePolicy) {
  Load({EncodedNode("n", "1", "True") + Tainted(kube::kOutOfServiceTaint, kube::kFenceValue)});
  EXPECT_EQ(CountOpen("/nodes/n"), 0);
  EXPECT_FALSE(Await("/pods?limit=").Has("resourceVersion"));
  Await("/pods?limit=").Succeed(encode::Page("10", {}));
  EXPECT_NE(Await("/nodes/n").http.body.find(R"("taints":null)"), std::string::npos);
}

TEST_F(ReplicaTest, AServerThatLagsHasThePodsListedConsistently) {
  Load({EncodedNode("n", "1", "Unknown")});
  Await("/nodes/n").Succeed(encode::Envelope(EncodedNode("n", "20", "True")));
  // The Node watch never gets to that version.
  EXPECT_FALSE(Await("/pods?limit=").Has("resourceVersion"));
  EXPECT_LT(elapsed(), 11s);
}

TEST_F(ReplicaTest, AnnouncingThousandsOfNodesNeitherDelaysNorDropsOtherEvents) {
  constexpr size_t kNodes = runtime::EventRecorder::kQueueLimit + 10;
  std::vector<std::string> nodes;
  while (nodes.size() < kNodes)
    nodes.push_back(EncodedNode(fmt::format("n{:04}", nodes.size()), "1", "True"));
  Load(nodes);
  const HeldRequest& watch = Await("/nodes?watch=");
  watch.Accept();
  watch.Data(encode::Frame("DELETED", EncodedNode("n0001", "10", "True")));
  RunFor(1ms);

  for (const char* message : {"Registered Node n0000", "Removing Node n0001",
                              "Registered Node n0002", "Registered Node n0003"}) {
    EXPECT_NE(Await("/events").http.body.find(message), std::string::npos) << message;
    Await("/events").Succeed("");
  }
  RunFor(1s);
  EXPECT_EQ(board.Cluster()->replica.writer.events[EventFate::kQueueFull], 0U);
}

TEST_F(ReplicaTest, PodWritesMakeWayWhileVerdictsAreComing) {
  std::vector<std::string> pods;
  while (pods.size() < 40) pods.push_back(EncodedPod(fmt::format("p{}", pods.size()), "dead"));
  // A node without status is due after its short start-up grace period.
  Load({EncodedNode("dead", "1", "Unknown"), encode::Meta("new", "uid-new", "1"),
        EncodedNode("well", "1", "True")},
       pods);
  Await("/leases/new");
  // Its taints, and the read that must come before its pods.
  while (HeldRequest* request = FindOpen("/nodes/dead"))
    request->Succeed(encode::Envelope(EncodedNode("dead", "1", "Unknown")));
  RunFor(500ms);
  EXPECT_EQ(CountOpen("/pods/"), 2);

  Await("/leases/new").Fail(403, /*retry_after=*/10s);
  RunFor(200ms);
  EXPECT_EQ(CountOpen("/pods/"), 2);
  RunFor(100ms);
  EXPECT_EQ(CountOpen("/pods/"), 12);
}

TEST_F(ReplicaTest, AWriteThatLeftJustBeforeItsConnectionWasFoundDeadIsGivenUp) {
  Load({EncodedNode("dead", "1", "Unknown"), encode::Meta("new", "uid-new", "1"),
        EncodedNode("well", "1", "True")},
       {EncodedPod("web", "dead")});
  HeldRequest& read = Await("/leases/new");
  while (HeldRequest* request = FindOpen("/nodes/dead"))
    request->Succeed(encode::Envelope(EncodedNode("dead", "1", "Unknown")));
  const HeldRequest& write = Await("/pods/web");
  RunFor(100ms);
  ASSERT_TRUE(read.open());
  read.End(absl::DeadlineExceededError("timed out"));
  RunFor(1200ms);
  EXPECT_FALSE(write.open());
}

}  // namespace
}  // namespace nlc::runtime
