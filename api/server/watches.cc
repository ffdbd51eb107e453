#include "api/server/watches.h"

#include "api/answers/messages.h"

namespace nlc::api {

using model::NodeSnapshot;

void NodesWatch::Offer(const Batch& batch) {
  if (to_ && batch.changed->empty()) {
    // Only heartbeats differ, so the older survey need not be kept alive.
    (latest_ ? latest_ : to_) = batch.survey;
    return;
  }
  latest_ = batch.survey;
  if (to_) changes_.push_back(batch.changed);
  offered_at_ = std::min(offered_at_, MonotonicNow());
}

absl::StatusOr<std::optional<NodesWatch::Response>> NodesWatch::Next() {
  const bool was_synced = synced_;
  Response response;
  if (in_round()) ContinueRound(response);
  if (response.events().empty() && latest_) {
    BeginRound();
    ContinueRound(response);
  }
  // The message that first sets `synced` is sent even if it has no event.
  if (response.events().empty() && synced_ == was_synced) return std::nullopt;
  response.set_synced(synced_);
  *response.mutable_replica() = Presenter(caller_).Replica(to_->cluster());
  return response;
}

void NodesWatch::BeginRound() {
  from_ = std::exchange(to_, std::exchange(latest_, nullptr));
  round_changes_ = std::exchange(changes_, {});
  round_offered_at_ = std::exchange(offered_at_, kNever);
  cursor_.clear();
}

void NodesWatch::ContinueRound(Response& response) {
  constexpr int kMostEvents = 100;
  constexpr size_t kMostBytes = 16 << 10;
  size_t bytes = 0;
  while (const std::string* name = NextName()) {
    // A Node that was recreated under its name takes two events: deleted, then added.
    if (response.events_size() + 2 > kMostEvents || bytes >= kMostBytes) return;
    bytes += Compare(*name, response);
    cursor_ = *name;
  }
  synced_ = true;
  from_ = nullptr;
  round_changes_.clear();
  round_offered_at_ = kNever;
}

const std::string* NodesWatch::NextName() const {
  if (!from_) {
    const auto it = std::ranges::partition_point(
        to_->nodes(), [&](const auto& node) { return node->node->name <= cursor_; });
    return it != to_->nodes().end() ? &(*it)->node->name : nullptr;
  }
  const std::string* first = nullptr;
  for (const auto& names : round_changes_) {
    const auto it = std::ranges::upper_bound(*names, cursor_);
    if (it != names->end() && (first == nullptr || *it < *first)) first = &*it;
  }
  return first;
}

size_t NodesWatch::Compare(std::string_view name, Response& response) const {
  size_t bytes = 0;
  const auto add = [&](Response::Event::Type type, const NodeSnapshot& node, const Survey& survey) {
    Response::Event* event = response.add_events();
    event->set_type(type);
    *event->mutable_node() = Presenter(caller_).Node(node, survey);
    bytes += event->ByteSizeLong();
  };
  const NodeSnapshot* before = from_ ? from_->Find(name) : nullptr;
  const NodeSnapshot* after = to_->Find(name);
  const bool same = before != nullptr && after != nullptr && before->node->uid == after->node->uid;
  const bool matched = before != nullptr && filter_.Matches(*before, *from_);
  const bool matches = after != nullptr && filter_.Matches(*after, *to_);
  if (matched && !same) add(Response::Event::DELETED, *before, *from_);
  if (matched && same) {
    add(matches ? Response::Event::MODIFIED : Response::Event::DELETED, *after, *to_);
  } else if (matches) {
    add(Response::Event::ADDED, *after, *to_);
  }
  return bytes;
}

const NodeSnapshot* PodsWatch::FindIn(const Survey& survey) const {
  const NodeSnapshot* found = survey.Find(node_->name);
  return found != nullptr && found->node->uid == node_->uid ? found : nullptr;
}

void PodsWatch::Offer(const Batch& batch) {
  if (const NodeSnapshot* node = FindIn(*batch.survey)) {
    if (!unsent_ && node->pods == pods_ && node->countdowns == countdowns_ &&
        node->blocked_pods == blocked_pods_ && node->spared_pods == spared_pods_)
      return;
    pods_ = node->pods;
    countdowns_ = node->countdowns;
    blocked_pods_ = node->blocked_pods;
    spared_pods_ = node->spared_pods;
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
