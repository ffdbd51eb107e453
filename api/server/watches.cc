#include "api/server/watches.h"

#include "api/answers/messages.h"

namespace nlc::api {

using model::NodeSnapshot;

void NodesWatch::Offer(const Batch& batch) {
  if (round_.to && batch.changed->empty()) {
    // Only heartbeats differ, so the older survey need not be kept alive.
    (next_.to ? next_.to : round_.to) = batch.survey;
    return;
  }
  next_.to = batch.survey;
  if (round_.to) next_.changes.push_back(batch.changed);
  next_.offered_at = std::min(next_.offered_at, MonotonicNow());
}

absl::StatusOr<std::optional<NodesWatch::Response>> NodesWatch::Next() {
  const bool was_synced = synced_;
  Response response;
  if (in_round()) ContinueRound(response);
  if (response.events().empty() && next_.to) {
    from_ = std::exchange(round_, std::exchange(next_, {})).to;
    cursor_.clear();
    ContinueRound(response);
  }
  // The message that first sets `synced` is sent even if it has no event.
  if (response.events().empty() && synced_ == was_synced) return std::nullopt;
  response.set_synced(synced_);
  *response.mutable_replica() = Presenter(caller_).Replica(round_.to->cluster());
  return response;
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
  round_ = {.to = round_.to};
}

const std::string* NodesWatch::NextName() const {
  if (!from_) {
    const auto it = std::ranges::partition_point(
        round_.to->nodes(), [&](const auto& node) { return node->node->name <= cursor_; });
    return it != round_.to->nodes().end() ? &(*it)->node->name : nullptr;
  }
  const std::string* first = nullptr;
  for (const auto& names : round_.changes) {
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
  const NodeSnapshot* after = round_.to->Find(name);
  const bool same = before != nullptr && after != nullptr && before->node->uid == after->node->uid;
  const bool matched = before != nullptr && filter_.Matches(*before, *from_);
  const bool matches = after != nullptr && filter_.Matches(*after, *round_.to);
  if (matched && !same) add(Response::Event::DELETED, *before, *from_);
  if (matched && same) {
    add(matches ? Response::Event::MODIFIED : Response::Event::DELETED, *after, *round_.to);
  } else if (matches) {
    add(Response::Event::ADDED, *after, *round_.to);
  }
  return bytes;
}

const NodeSnapshot* PodsWatch::FindIn(const Survey& survey) const {
  const NodeSnapshot* found = survey.Find(node_->name);
  return found != nullptr && found->node->uid == node_->uid ? found : nullptr;
}

void PodsWatch::Offer(const Batch& batch) {
  if (const NodeSnapshot* node = FindIn(*batch.survey)) {
    const auto gist = std::tie(node->pods, node->countdowns, node->blocked_pods, node->spared_pods);
    if (!unsent_ && gist == last_offered_) return;
    last_offered_ = gist;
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
