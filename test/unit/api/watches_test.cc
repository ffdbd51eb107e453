#include <gmock/gmock.h>

#include <functional>
#include <future>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/shedding.h"
#include "test/harness/wait.h"
#include "test/unit/api/fixture.h"

namespace nlc::api {
namespace {

using Event = v1::WatchNodesResponse::Event;
using WatchesTest = ServerTest;

std::string Transcript(const v1::WatchNodesResponse& response) {
  std::string text;
  for (const Event& event : response.events()) {
    text += fmt::format("{} {}, ", Event::Type_Name(event.type()), event.node().uid());
  }
  return text + (response.synced() ? "synced" : "more");
}

// More than the buffers between server and client can hold.
std::vector<Draft> HugeNodes() {
  std::vector<Draft> nodes;
  for (int i = 0; i < 40; ++i) {
    nodes.emplace_back(fmt::format("node-{}", i)).object.labels = {
        {"big", std::string(1 << 19, 'x')}};
  }
  return nodes;
}

TEST_F(WatchesTest, SendsASnapshotAndThenChanges) {
  const Draft dead("b", kube::ConditionStatus::kUnknown);
  Draft namesake("a");
  namesake.object.uid = "new";
  Publish({Draft("a"), dead, Draft("c")});
  v1::WatchNodesRequest request;
  request.mutable_filter()->add_states(v1::Node::READY);

  // What is expected, and what then happens.
  const std::vector<std::pair<std::string, std::function<void()>>> script = {
      {"ADDED uid-a, ADDED uid-c, synced",
       [&] {
         Publish({Draft("a")}, {.heartbeat_only = true});
         Publish({Draft("b"), Draft("c")});
       }},
      {"ADDED uid-b, MODIFIED uid-c, synced", [&] { Publish({namesake, dead}); }},
      {"DELETED uid-a, ADDED new, DELETED uid-b, synced",
       [&] { Publish({dead, Draft("c")}, {.deleted = true}); }},
      {"DELETED uid-c, synced", [] {}},
  };
  size_t step = 0;
  const absl::Status status = Connect().Watch(request, [&](const auto& response) {
    EXPECT_EQ(Transcript(response), script[step].first);
    script[step].second();
    return ++step < script.size();
  });
  EXPECT_EQ(status, absl::OkStatus());
}

TEST_F(WatchesTest, SubscribersConvergeOnTheBoardUnderChurn) {
  constexpr int kNodes = 150;  // more than one message holds
  std::vector<std::future<std::map<std::string, std::string>>> subscribers;
  const auto subscribe = [client = Connect()] {
    std::map<std::string, std::string> uids;
    const auto apply = [&](const v1::WatchNodesResponse& response) {
      for (const Event& event : response.events()) {
        const v1::Node& node = event.node();
        EXPECT_EQ(uids.erase(node.name()) == 0, event.type() == Event::ADDED);
        if (event.type() != Event::DELETED) uids[node.name()] = node.uid();
      }
      return !uids.contains("the-last");
    };
    EXPECT_EQ(client.Watch(v1::WatchNodesRequest(), apply), absl::OkStatus());
    return uids;
  };

  std::mt19937 random(1);
  std::map<std::string, std::string> expected;
  for (int i = 0; i < 2000; ++i) {
    if (i % 250 == 0) subscribers.push_back(std::async(std::launch::async, subscribe));
    Draft node(fmt::format("node-{}", random() % kNodes));
    node.object.uid = std::to_string(random() % 3);
    const bool deleted = random() % 5 == 0;
    Publish({node}, {.deleted = deleted});
    expected[node.object.name] = node.object.uid;
    if (deleted) expected.erase(node.object.name);
    std::this_thread::sleep_for(200us);  // spreads the changes over several batches
  }
  Publish({Draft("the-last")});
  expected["the-last"] = "uid-the-last";
  for (auto& subscriber : subscribers) EXPECT_EQ(subscriber.get(), expected);
}

TEST_F(WatchesTest, CutsOffASlowSubscriberAndNoOther) {
  Publish(HugeNodes());
  Serve({.bind_address = "127.0.0.1:0"}, nullptr, {.lag = 2s});

  v1::WatchNodesRequest small;
  small.mutable_filter()->set_label_selector("!big");
  bool stalled = false;
  const absl::Status status = Connect().Watch(v1::WatchNodesRequest(), [&](const auto&) {
    if (std::exchange(stalled, true)) return true;
    const Instant until = MonotonicNow() + 2500ms;
    const auto keep_up = [&](const v1::WatchNodesResponse&) {
      Publish({Draft("small")});
      return MonotonicNow() < until;
    };
    EXPECT_EQ(Connect().Watch(small, keep_up), absl::OkStatus());
    return true;
  });
  EXPECT_THAT(status.ToString(),
              testing::StartsWith("RESOURCE_EXHAUSTED: this watch fell more than 2s behind"));
}

TEST_F(WatchesTest, LimitsTheNumberOfWatches) {
  Serve({.bind_address = "127.0.0.1:0"}, nullptr, {.streams = 1});
  const nlctl::Client client = Connect();
  const auto glance = [&] {
    return client.Watch(v1::WatchNodesRequest(), [](auto&) { return false; });
  };
  const absl::Status first = client.Watch(v1::WatchNodesRequest(), [&](const auto&) {
    EXPECT_EQ(glance().ToString(), "RESOURCE_EXHAUSTED: this replica already serves 1 watches");
    return false;
  });
  EXPECT_EQ(first, absl::OkStatus());
  harness::WaitFor("its place to be free", [&] { return glance().ok(); });
}

TEST_F(WatchesTest, MakesFewerViewsWhileAStalledSubscriberKeepsOldOnesAlive) {
  Publish(HugeNodes());
  Serve({.bind_address = "127.0.0.1:0"}, nullptr, {.retained_nodes = 10});
  const uint64_t before = ShedCount(ShedReason::kWatchSlowed);
  v1::WatchNodesRequest small;
  small.mutable_filter()->set_label_selector("!big");
  Instant previous = kNever;
  const auto keep_up = [&](const v1::WatchNodesResponse&) {
    if (ShedCount(ShedReason::kWatchSlowed) > before) return false;
    previous = MonotonicNow();
    Publish({Draft("small")});
    return true;
  };
  const absl::Status status = Connect().Watch(v1::WatchNodesRequest(), [&](const auto&) {
    EXPECT_EQ(Connect().Watch(small, keep_up), absl::OkStatus());
    return false;
  });
  EXPECT_EQ(status, absl::OkStatus());
  EXPECT_GT(MonotonicNow(), After(previous, 1s));
}

TEST_F(WatchesTest, FollowsAMarkThatDependsOnAnotherNode) {
  Draft original("a");
  Draft clone("b");
  original.object.system.machine_id = clone.object.system.machine_id = "same";
  Publish({original});
  v1::WatchNodesRequest request;
  request.mutable_filter()->add_marks(v1::NodeFilter::SHARED_IDENTITY);
  std::vector<std::string> seen;
  const absl::Status status = Connect().Watch(request, [&](const auto& response) {
    seen.push_back(Transcript(response));
    Publish({clone}, {.deleted = seen.size() > 1});
    return seen.size() < 3;
  });
  EXPECT_EQ(status, absl::OkStatus());
  EXPECT_THAT(seen, testing::ElementsAre("synced", "ADDED uid-a, ADDED uid-b, synced",
                                         "DELETED uid-a, DELETED uid-b, synced"));
}

TEST_F(WatchesTest, EndsWatchesWhenTheServerStops) {
  const absl::Status status = Connect().Watch(v1::WatchNodesRequest(), [&](const auto&) {
    server.reset();
    return true;
  });
  EXPECT_TRUE(absl::IsUnavailable(status)) << status;
}

TEST_F(WatchesTest, SendsAllPodsAtEachChangeUntilTheNodeIsDeleted) {
  Draft node("a");
  Publish({node});
  std::string transcript;
  const auto receive = [&](const v1::WatchBoundPodsResponse& response) {
    transcript += "[";
    for (const v1::BoundPod& pod : response.pods()) {
      transcript += pod.name() + (pod.has_eviction() ? "!" : "");
    }
    transcript += "]";
    const bool last = !node.countdowns.empty();
    if (node.bound.size() == 2) node.countdowns = {{.taint = {"k", "", kube::kNoExecute}}};
    if (node.bound.size() < 2) node.AddPod(node.bound.empty() ? "x" : "y", 5);
    Publish({Draft("other")});
    Publish({node}, {.deleted = last});
    return true;
  };
  EXPECT_TRUE(absl::IsNotFound(Connect().Watch(About<v1::WatchBoundPodsRequest>("a"), receive)));
  EXPECT_EQ(transcript, "[][x][xy][x!y!]");
}

TEST_F(WatchesTest, APodWatchEndsWhenANamesakeReplacesItsNode) {
  Draft node("a");
  Publish({node});
  const auto replace = [&](const v1::WatchBoundPodsResponse& response) {
    node.object.uid = "another";
    node.AddPod("x", 5);
    Publish({node});
    return response.pods().empty();
  };
  EXPECT_TRUE(absl::IsNotFound(Connect().Watch(About<v1::WatchBoundPodsRequest>("a"), replace)));
}

}  // namespace
}  // namespace nlc::api
