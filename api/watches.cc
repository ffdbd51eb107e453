#include "api/watches.h"

#include <algorithm>
#include <set>

#include "api/messages.h"

namespace nlc::api {

using controller::NodeSnapshot;

void NodesWatch::Offer(const Batch& batch) {
  if (to_ && batch.changed->empty()) return;
  latest_ = batch.survey;
  changed_.push_back(batch.changed);
  offered_at_ = std::min(offered_at_, MonotonicNow());
}

absl::StatusOr<std::optional<NodesWatch::Response>> NodesWatch::Next() {
  constexpr int kMostEvents = 100;
  constexpr size_t kMostBytes = size_t{1} << 20U;
  if (events_.empty()) {
    from_ = nullptr;
    if (!latest_) return std::nullopt;
    BeginRound();
    if (events_.empty() && synced_) return std::nullopt;
  }
  const Presenter presenter(caller_);
  Response response;
  size_t bytes = 0;
  while (!events_.empty() && response.events_size() < kMostEvents && bytes < kMostBytes) {
    const Event& next = events_.front();
    Response::Event* event = response.add_events();
    event->set_type(next.type);
    *event->mutable_node() = presenter.Node(*next.node, *next.survey);
    bytes += event->ByteSizeLong();
    events_.pop_front();
  }
  synced_ = synced_ || events_.empty();
  response.set_synced(synced_);
  *response.mutable_replica() = presenter.Replica(to_->cluster());
  return response;
}

void NodesWatch::BeginRound() {
  from_ = std::exchange(to_, std::exchange(latest_, nullptr));
  round_offered_at_ = std::exchange(offered_at_, kNever);
  if (from_) {
    std::set<std::string_view> names;
    for (const auto& batch : changed_) names.insert(batch->begin(), batch->end());
    for (const std::string_view name : names) Compare(name);
  } else {
    for (const controller::NodeSnapshotRef& node : to_->nodes()) {
      if (filter_.Matches(*node, *to_)) {
        events_.push_back({Response::Event::ADDED, node.get(), to_.get()});
      }
    }
  }
  changed_.clear();
}

void NodesWatch::Compare(std::string_view name) {
  const NodeSnapshot* before = from_->Find(name);
  const NodeSnapshot* after = to_->Find(name);
  const bool same = before != nullptr && after != nullptr && before->node->uid == after->node->uid;
  const bool matched = before != nullptr && filter_.Matches(*before, *from_);
  const bool matches = after != nullptr && filter_.Matches(*after, *to_);
  if (matched && !same) events_.push_back({Response::Event::DELETED, before, from_.get()});
  if (matched && same) {
    events_.push_back(
        {matches ? Response::Event::MODIFIED : Response::Event::DELETED, after, to_.get()});
  } else if (matches) {
    events_.push_back({Response::Event::ADDED, after, to_.get()});
  }
}

const NodeSnapshot* PodsWatch::FindIn(const Survey& survey) const {
  const NodeSnapshot* found = survey.Find(node_->name);
  return found != nullptr && found->node->uid == node_->uid ? found : nullptr;
}

void PodsWatch::Offer(const Batch& batch) {
  if (const NodeSnapshot* node = FindIn(*batch.survey)) {
    if (!unsent_ && node->pods == pods_ && node->countdowns == countdowns_) return;
    pods_ = node->pods;
    countdowns_ = node->countdowns;
  }
  unsent_ = batch.survey;
  offered_at_ = std::min(offered_at_, MonotonicNow());
}

absl::StatusOr<std::optional<PodsWatch::Response>> PodsWatch::Next() {
  const SurveyRef survey = std::exchange(unsent_, nullptr);
  offered_at_ = kNever;
  if (!survey) return std::nullopt;
  const NodeSnapshot* node = FindIn(*survey);
  if (node == nullptr) return NoSuchNode(node_->name);
  const Presenter presenter(caller_);
  Response response;
  *response.mutable_pods() = presenter.Pods(*node);
  *response.mutable_replica() = presenter.Replica(survey->cluster());
  return response;
}

}  // namespace nlc::api
