#include "controller/node/readiness.h"

#include <algorithm>
#include <optional>

#include "controller/journal.h"
#include "controller/node/edit.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

bool IsShuttingDown(const kube::Node& node) {
  return node.ready() == kube::ConditionStatus::kFalse &&
         (*node.FindCondition(kube::kReady)->message).find(kube::kShuttingDownMessage) !=
             std::string_view::npos;
}

}  // namespace

void Readiness::OnFirstSight(const kube::Node& node, bool is_new, Duration startup_grace_period,
                             const Now& now) {
  if (node.ready() == kube::ConditionStatus::kTrue) {
    const kube::Taint* recovering = node.FindTaint(kube::kRecoveringTaint, kube::kNoSchedule);
    const bool has_failed = recovering != nullptr || FindFailureTaint(node) != nullptr ||
                            node.FindTaint(kube::kUnreachableTaint, kube::kNoSchedule) != nullptr;
    state_ = has_failed ? State::kRecovering : State::kReady;
    since_ = now.InstantOfStamp(recovering != nullptr ? recovering->time_added : std::nullopt);
    return;
  }
  const kube::NodeCondition* ready = node.FindCondition(kube::kReady);
  const std::optional<WallTime> stamp = ready != nullptr ? ready->last_transition : std::nullopt;
  const Instant changed = std::min(now.instant, now.InstantOfStamp(stamp));
  const bool unknown = node.ready() == kube::ConditionStatus::kUnknown;
  const bool has_reported = ready != nullptr && *ready->reason != kube::kNodeStatusNeverUpdated;
  const bool has_failed = has_reported && (unknown || stamp > node.created + startup_grace_period);
  state_ = has_failed ? State::kFailed : State::kStarting;
  if (has_failed && IsShuttingDown(node)) state_ = State::kShutDown;
  since_ = is_new ? now.instant : changed;
  if (unknown) unknown_since_ = changed;
}

void Readiness::OnChange(const kube::Node& node, Instant deadline, Instant now) {
  const kube::ConditionStatus ready = node.ready();
  unknown_since_ = ready == kube::ConditionStatus::kUnknown ? now : kNever;
  if (ready == kube::ConditionStatus::kTrue) {
    Require(!is_ready(), "a node becomes Ready only from another state");
    state_ = state_ == State::kFailed ? State::kRecovering : State::kReady;
    since_ = now;
    return;
  }
  // By its deadline, so that the order of failures does not hang on the order of our writes.
  since_ = std::min({failed_at(), deadline, now});
  // A reboot does not excuse a node from the rest of its recovery delay.
  if (is_ready())
    state_ = IsShuttingDown(node) && !is_recovering() ? State::kShutDown : State::kFailed;
}

}  // namespace nlc::controller
