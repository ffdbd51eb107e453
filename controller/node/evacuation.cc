#include "controller/node/evacuation.h"

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/strings.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

std::optional<std::string_view> ReasonToEvacuate(const kube::Node& node) {
  return kube::Find(node.annotations, kube::kEvacuateAnnotation);
}

// Nothing while the node is Ready.
std::optional<std::string> FailureOf(const kube::Node& node) {
  if (node.ready() == kube::ConditionStatus::kTrue) return std::nullopt;
  const kube::NodeCondition* ready = node.FindCondition(kube::kReady);
  return FormatTime(ready != nullptr ? ready->last_transition.value_or(node.created)
                                     : node.created);
}

}  // namespace

void Evacuation::OnNode(const kube::Change<kube::Node>& change, Instant now, Journal& journal) {
  const kube::Node& node = *change.after;
  const State before = std::exchange(state_, StateAfter(change));
  if (state_ == before) return;
  since_ = active() ? now : kNever;

  if (active()) {
    constexpr size_t kLongestReason = 512;
    const std::string_view reason = ReasonToEvacuate(node).value_or("").substr(0, kLongestReason);
    journal.Record(
        {.kind = Fact::Kind::kEvacuationStarted, .node = change.after, .reason = Quoted(reason)});
  } else if (state_ == State::kVoid) {
    journal.Record({.kind = Fact::Kind::kEvacuationVoid,
                    .node = change.after,
                    .reason = FailureOf(node) ? "it may be meant for an earlier failure"
                                              : "the node is Ready"});
  }
}

Evacuation::State Evacuation::StateAfter(const kube::Change<kube::Node>& change) const {
  const auto& [before, after, watched] = change;
  if (!ReasonToEvacuate(*after)) return State::kNone;
  const std::optional<std::string> failure = FailureOf(*after);
  if (!failure) return State::kVoid;
  if (failure == kube::Find(after->annotations, kube::kEvacuateForAnnotation))
    return State::kActive;
  if (before == nullptr) return State::kVoid;

  // A watch shows that False became Unknown, or the reverse, with no recovery in between.
  const bool same_failure =
      watched ? FailureOf(*before).has_value() : FailureOf(*before) == failure;
  const bool asked = active() || ReasonToEvacuate(*before) != ReasonToEvacuate(*after);
  return same_failure && asked ? State::kActive : State::kVoid;
}

void Evacuation::UpdateAnnotations(const kube::Node& node, MapEdit& annotations) const {
  if (state_ == State::kVoid) annotations.emplace_back(kube::kEvacuateAnnotation, std::nullopt);
  std::optional<std::string> failure = active() ? FailureOf(node) : std::nullopt;
  if (failure != kube::Find(node.annotations, kube::kEvacuateForAnnotation))
    annotations.emplace_back(kube::kEvacuateForAnnotation, std::move(failure));
}

}  // namespace nlc::controller
