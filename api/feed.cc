#include "api/feed.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/strings.h"

namespace nlc::api {
namespace {

// A batch costs a pass over all nodes, so changes gather for this long after each.
constexpr Duration kBatchInterval = 100ms;

absl::Status ShuttingDown() { return absl::UnavailableError("this replica is shutting down"); }

}  // namespace

Feed::Feed(controller::SnapshotBoard& board, const WatchLimits& limits)
    : board_(board), limits_(limits), thread_([this] {
        while (AwaitRing()) {
          Distribute();
          std::this_thread::sleep_for(kBatchInterval);
        }
      }) {}

Feed::~Feed() {
  Close();
  thread_.join();
}

absl::Status Feed::Subscribe(Subscriber& subscriber, const Caller& caller) {
  const MutexLock lock(subscribers_mutex_);
  if (closed_) return ShuttingDown();
  if (subscribers_.size() >= limits_.streams) {
    return absl::ResourceExhaustedError(
        fmt::format("this replica already serves {} watches", limits_.streams));
  }
  const auto same_node = [&](const auto& other) { return other.second.node() == caller.node(); };
  if (!caller.is_operator() &&
      std::cmp_greater_equal(std::count_if(subscribers_.begin(), subscribers_.end(), same_node),
                             limits_.streams_per_node)) {
    return absl::ResourceExhaustedError(fmt::format(
        "node {} already has {} watches", Quoted(caller.node()), limits_.streams_per_node));
  }
  if (subscribers_.empty()) {
    board_.SetListener([this](uint64_t revision, const auto& update) { Note(revision, update); });
  }
  subscribers_.emplace(&subscriber, caller);
  Ring();
  return absl::OkStatus();
}

void Feed::Unsubscribe(Subscriber& subscriber) {
  const MutexLock lock(subscribers_mutex_);
  if (subscribers_.erase(&subscriber) > 0 && subscribers_.empty()) board_.SetListener(nullptr);
}

void Feed::Close() {
  const MutexLock lock(subscribers_mutex_);
  closed_ = true;
  for (const auto& [subscriber, caller] : subscribers_) subscriber->End(ShuttingDown());
  const MutexLock inbox_lock(inbox_mutex_);
  stopping_ = true;
  bell_.notify_one();
}

void Feed::Note(uint64_t revision, const controller::SnapshotBoard::Update& update) {
  const MutexLock lock(inbox_mutex_);
  for (const controller::NodeChange& change : update.nodes) {
    if (!change.heartbeat_only) inbox_.push_back({revision, change.snapshot->node});
  }
  if (!inbox_.empty()) bell_.notify_one();
}

void Feed::Ring() {
  const MutexLock lock(inbox_mutex_);
  rung_ = true;
  bell_.notify_one();
}

bool Feed::AwaitRing() {
  const MutexLock lock(inbox_mutex_);
  while (!stopping_ && !rung_ && inbox_.empty()) bell_.wait(inbox_mutex_);
  rung_ = false;
  return !stopping_;
}

std::vector<std::string> Feed::TakeChanges(uint64_t up_to_revision) {
  std::vector<Change> changes;
  {
    const MutexLock lock(inbox_mutex_);
    changes.swap(inbox_);
    // What came after the survey belongs to the next one.
    const auto later = std::partition_point(changes.begin(), changes.end(), [&](const Change& c) {
      return c.revision <= up_to_revision;
    });
    inbox_.assign(later, changes.end());
    changes.erase(later, changes.end());
  }
  std::vector<std::string> names;
  names.reserve(changes.size());
  for (const Change& change : changes) names.push_back(change.node->name);
  return names;
}

void Feed::Distribute() {
  // Held from before the view is taken, so that nobody gets a view older than their subscription.
  const MutexLock lock(subscribers_mutex_);
  controller::SnapshotBoard::View view = board_.All();
  auto changed = std::make_shared<std::vector<std::string>>(TakeChanges(view.revision));
  const Batch batch{std::make_shared<Survey>(std::move(view)), std::move(changed)};
  for (const auto& [subscriber, caller] : subscribers_) subscriber->Offer(batch);
}

}  // namespace nlc::api
