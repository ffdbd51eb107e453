#include "api/server/feed.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/shedding.h"
#include "base/strings.h"

namespace nlc::api {
namespace {

// A batch costs a pass over all nodes, so changes gather for this long after each.
constexpr Duration kBatchInterval = 100ms;
constexpr Duration kSlowBatchInterval = 2s;
constexpr Duration kResumeInterval = 250ms;

absl::Status ShuttingDown() { return absl::UnavailableError("this replica is shutting down"); }

// The names of the nodes that share a machine identity, in order.
std::vector<std::string> ClonesIn(const Survey& survey) {
  std::vector<std::string> names;
  for (const model::NodeSnapshotRef& node : survey.nodes()) {
    if (!survey.Clones(*node, 1).empty()) names.push_back(node->node->name);
  }
  return names;
}

}  // namespace

Feed::Feed(model::SnapshotBoard& board, const Limits& limits)
    : board_(board), limits_(limits), thread_([this](const std::stop_token& stop) {
        for (bool watched = false; AwaitRing(stop, watched ? kResumeInterval : 1h);) {
          watched = Attend();
          std::this_thread::sleep_for(kBatchInterval);
        }
      }) {}

absl::Status Feed::Subscribe(Subscriber& subscriber, const Caller& caller) {
  const MutexLock lock(subscribers_mutex_);
  if (thread_.get_stop_token().stop_requested()) return ShuttingDown();
  if (subscribers_.size() >= limits_.streams) {
    NoteShed(ShedReason::kWatchLimit);
    return absl::ResourceExhaustedError(
        fmt::format("this replica already serves {} watches", limits_.streams));
  }
  const auto same_node = [&](const auto& other) { return other.second.node() == caller.node(); };
  if (!caller.is_operator() &&
      std::cmp_greater_equal(std::ranges::count_if(subscribers_, same_node),
                             limits_.streams_per_node)) {
    NoteShed(ShedReason::kWatchLimit);
    return absl::ResourceExhaustedError(fmt::format(
        "node {} already has {} watches", Quoted(caller.node()), limits_.streams_per_node));
  }
  if (subscribers_.empty()) {
    board_.SetListener([this](uint64_t revision, const auto& update) { Note(revision, update); });
  }
  subscribers_.emplace(&subscriber, caller);
  const MutexLock inbox_lock(inbox_mutex_);
  rung_ = true;
  bell_.notify_one();
  return absl::OkStatus();
}

void Feed::Unsubscribe(Subscriber& subscriber) {
  const MutexLock lock(subscribers_mutex_);
  subscribers_.erase(&subscriber);
  if (subscribers_.empty()) board_.SetListener(nullptr);
}

void Feed::Close() {
  const MutexLock lock(subscribers_mutex_);
  thread_.request_stop();
  for (const auto& [subscriber, caller] : subscribers_) subscriber->End(ShuttingDown());
}

void Feed::Note(uint64_t revision, const model::SnapshotBoard::Update& update) {
  const MutexLock lock(inbox_mutex_);
  for (const model::NodeChange& change : update.nodes) {
    if (!change.heartbeat_only) inbox_.push_back({revision, change.snapshot->node});
  }
  if (!inbox_.empty()) bell_.notify_one();
}

bool Feed::AwaitRing(const std::stop_token& stop, Duration timeout) {
  const MutexLock lock(inbox_mutex_);
  bell_.wait_for(inbox_mutex_, stop, timeout, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(inbox_mutex_) {
    return rung_ || !inbox_.empty();
  });
  return !stop.stop_requested();
}

bool Feed::HasNews() {
  const MutexLock lock(inbox_mutex_);
  return std::exchange(rung_, false) || !inbox_.empty();
}

std::vector<std::string> Feed::TakeChanges(uint64_t up_to_revision) {
  std::vector<Change> changes;
  {
    const MutexLock lock(inbox_mutex_);
    changes.swap(inbox_);
    // Changes newer than this survey's revision stay in the inbox for the next survey.
    const auto later = std::ranges::upper_bound(changes, up_to_revision, {}, &Change::revision);
    inbox_.assign(later, changes.end());
    changes.erase(later, changes.end());
  }
  std::vector<std::string> names;
  names.reserve(changes.size());
  for (const Change& change : changes) names.push_back(change.node->name);
  return names;
}

bool Feed::Attend() {
  // Held from before the view is taken, so that nobody gets a view older than their subscription.
  const MutexLock lock(subscribers_mutex_);
  CutOffSlow();
  // A slow subscriber keeps its survey alive until it lags too far, so fewer are made meanwhile.
  const bool slowed = RetainsTooMuch();
  const bool may_survey = !slowed || After(distributed_at_, kSlowBatchInterval) < MonotonicNow();
  if (may_survey && HasNews()) {
    if (slowed) NoteShed(ShedReason::kWatchSlowed);
    Distribute();
  }
  return !subscribers_.empty();
}

bool Feed::RetainsTooMuch() {
  std::erase_if(surveys_, [](const auto& survey) { return survey.expired(); });
  size_t nodes = 0;
  for (size_t i = 0; i + 1 < surveys_.size(); ++i) {  // all but the newest
    if (const SurveyRef survey = surveys_[i].lock()) nodes += survey->nodes().size();
  }
  return nodes > limits_.retained_nodes;
}

void Feed::CutOffSlow() {
  const Instant now = MonotonicNow();
  std::erase_if(subscribers_, [&](const auto& entry) {
    Subscriber& subscriber = *entry.first;
    if (After(subscriber.Resume(), limits_.lag) >= now) return false;
    NoteShed(ShedReason::kWatchLag);
    subscriber.End(absl::ResourceExhaustedError(
        fmt::format("this watch fell more than {} behind; read faster, and watch again",
                    FormatDuration(limits_.lag))));
    return true;
  });
}

void Feed::Distribute() {
  model::SnapshotBoard::View view = board_.All();
  auto changed = std::make_shared<std::vector<std::string>>(TakeChanges(view.revision));
  const SurveyRef survey = std::make_shared<Survey>(std::move(view));
  // A node gains or loses SharedIdentity when another node changes.
  const std::vector<std::string> clones_before = std::exchange(clones_, ClonesIn(*survey));
  std::ranges::set_symmetric_difference(clones_before, clones_, std::back_inserter(*changed));
  std::ranges::sort(*changed);

  surveys_.push_back(survey);
  distributed_at_ = MonotonicNow();
  const Batch batch{survey, std::move(changed)};
  for (const auto& [subscriber, caller] : subscribers_) subscriber->Offer(batch);
}

}  // namespace nlc::api
