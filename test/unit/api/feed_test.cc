#include "api/server/feed.h"

#include <gtest/gtest.h>

#include <atomic>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "api/answers/survey.h"
#include "model/snapshot_board.h"

namespace nlc::api {
namespace {

// Counts the batches in which it can read the node that is being published.
class CountingSubscriber : public Subscriber {
 public:
  void Offer(const Batch& batch) override {
    if (batch.survey->Find("worker") == nullptr) return;
    ++batches_;
    batches_.notify_all();
  }
  Instant Resume() override { return kNever; }
  void End(const absl::Status& /*status*/) override {}

  int AwaitBatches(int wanted) const {
    for (int seen = batches_; seen < wanted; seen = batches_) batches_.wait(seen);
    return batches_;
  }

 private:
  std::atomic<int> batches_ = 0;
};

model::SnapshotBoard::Update WorkerInVersion(int version) {
  kube::Node node;
  node.name = "worker";
  node.version = std::to_string(version);
  node.system.boot_id = node.version;
  auto snapshot = std::make_shared<model::NodeSnapshot>();
  snapshot->node = kube::NodeRef(node);
  auto cluster = std::make_shared<model::ClusterSnapshot>();
  cluster->loaded = true;
  return {cluster, {{.snapshot = snapshot}}};
}

TEST(FeedTest, SubscribersMayComeAndGoWhileTheLoopPublishes) {
  model::SnapshotBoard board;
  Feed feed(board, {});
  const std::jthread loop([&](const std::stop_token& stop) {
    for (int version = 0; !stop.stop_requested(); ++version) {
      board.TryPublish([&] { return WorkerInVersion(version); });
      std::this_thread::sleep_for(1ms);
    }
  });

  const auto come_and_go = [&] {
    for (int round = 0; round < 3; ++round) {
      CountingSubscriber subscriber;
      ASSERT_TRUE(feed.Subscribe(subscriber, {}).ok());
      // The second batch shows that changes arrive, and not only the first snapshot.
      EXPECT_GE(subscriber.AwaitBatches(2), 2);
      feed.Unsubscribe(subscriber);
    }
  };
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) caller = std::jthread(come_and_go);
}

}  // namespace
}  // namespace nlc::api
