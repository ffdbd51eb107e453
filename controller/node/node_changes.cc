#include "controller/node/node_changes.h"

#include <algorithm>
#include <utility>

#include "controller/node/history.h"
#include "controller/node/taints.h"
#include "controller/node/verdicts.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

// The running clock that a taint takes over, if it is the same taint or its swap.
const Countdown* FindClock(const NodeRecord& record, const kube::Change<kube::Node>& change,
                           const kube::Taint& taint) {
  const auto it = std::ranges::find_if(record.taint_clocks, [&](const Countdown& clock) {
    const bool same = IsFailureTaint(taint)
                          ? IsFailureTaint(clock.taint)
                          : clock.taint.key == taint.key && clock.taint.value == taint.value;
    // Across a gap in the watch, the taint may have come off and gone on again.
    return same && (change.watched ||
                    FirstAdded(*change.before, clock.taint) == FirstAdded(*change.after, taint));
  });
  return it == record.taint_clocks.end() ? nullptr : &*it;
}

void UpdateTaintClocks(Context& context, NodeRecord& record,
                       const kube::Change<kube::Node>& change) {
  const Now& now = context.now;
  // A recovery cancels the countdown even if the node fails again before the taint is off.
  const bool was_ready =
      change.before != nullptr && change.before->ready() == kube::ConditionStatus::kTrue;
  std::vector<Countdown> clocks;
  for (const kube::Taint& taint : record.node->taints) {
    if (*taint.effect != kube::kNoExecute) continue;
    const bool ours = IsOurs(taint);
    if (const Countdown* running = FindClock(record, change, taint)) {
      clocks.push_back({taint, ours && was_ready ? now.instant : running->since});
      continue;
    }
    const Instant since =
        context.nodes_loaded() ? now.instant : now.InstantOfStamp(FirstAdded(*record.node, taint));
    clocks.push_back({taint, since});
    // So that a new leader, or a restarted one, keeps to the same budget.
    if (ours) context.zones.SpendToken(*record.zone, since);
  }
  record.taint_clocks = std::move(clocks);
}

void NoticeRival(Context& context, const NodeRecord& record, std::string_view what) {
  // The previous leader's last writes may still be on their way to us.
  const Duration handover = std::min<Duration>(context.settings.grace_period / 5, 10s);
  if (context.now.instant < After(context.leading_since, handover)) return;
  ++context.stats.rival_writes;
  context.rival_seen = context.now.instant;
  context.rival_evidence = fmt::format("{} {}", what, record.name);
  context.journal.Warn("Another controller is doing this job, which defeats the safeguards",
                       {{"evidence", context.rival_evidence}});
}

void LookForRival(Context& context, const NodeRecord& record,
                  const kube::Change<kube::Node>& change) {
  if (!change.watched) return;
  const kube::NodeCondition* ready = record.node->FindCondition(kube::kReady);
  if (ready != nullptr && ready->status == kube::ConditionStatus::kUnknown &&
      change.before->ready() != ready->status && *ready->reason == kube::kNodeStatusUnknown &&
      !record.verdict_may_land) {
    return NoticeRival(context, record, "it gave a verdict on");
  }
  // We are usually first, but upstream then stamps the taint again. kubectl stamps nothing.
  const bool stamped = std::ranges::any_of(record.node->taints, [&](const kube::Taint& taint) {
    return IsFailureTaint(taint) && taint.time_added &&
           std::ranges::find(change.before->taints, taint) == change.before->taints.end();
  });
  if (stamped && !record.edit_may_land) NoticeRival(context, record, "it put a NoExecute taint on");
}

void ObserveReadiness(Context& context, NodeRecord& record, kube::ConditionStatus before) {
  const kube::ConditionStatus ready = record.node->ready();
  const Instant now = context.now.instant;
  if (ready == before) return;
  if (ready == kube::ConditionStatus::kTrue) {
    record.ready_since = now;
    record.failed_at = kNever;
    record.sent_back_at = kLongAgo;
  } else {
    record.ready_since = kNever;
    // By its deadline, so that the order of failures does not hang on the order of our writes.
    record.failed_at = std::min({record.failed_at, record.deadline, now});
    record.has_failed |= before == kube::ConditionStatus::kTrue;
  }
  record.unknown_since = ready == kube::ConditionStatus::kUnknown ? now : kNever;
  if (ready == kube::ConditionStatus::kUnknown) {
    OnMarkedUnknown(context, record, before);
  } else {
    record.silent_since_verdict = false;
  }
}

}  // namespace

void ObserveNewNode(Context& context, NodeRecord& record) {
  const kube::Node& node = *record.node;
  const Now& now = context.now;
  record.heartbeats.OnFirstSight(node, record.lease.get(), now.instant);
  record.silent_since_verdict = node.ready() == kube::ConditionStatus::kUnknown;

  // What happened before we saw the node can be read only from its stamps.
  const kube::NodeCondition* ready = node.FindCondition(kube::kReady);
  const std::optional<WallTime> changed = ready != nullptr ? ready->last_transition : std::nullopt;
  if (record.silent_since_verdict)
    record.unknown_since = std::min(now.instant, now.InstantOfStamp(changed));
  const kube::Taint* recovering = node.FindTaint(kube::kRecoveringTaint, kube::kNoSchedule);
  if (node.ready() == kube::ConditionStatus::kTrue) {
    record.ready_since =
        now.InstantOfStamp(recovering != nullptr ? recovering->time_added : std::nullopt);
    record.has_failed = recovering != nullptr || FindFailureTaint(node) != nullptr ||
                        node.FindTaint(kube::kUnreachableTaint, kube::kNoSchedule) != nullptr;
  } else {
    record.failed_at =
        std::min(now.instant, now.InstantOfStamp(context.nodes_loaded() ? std::nullopt : changed));
    const bool never_reported = ready == nullptr || *ready->reason == kube::kNodeStatusNeverUpdated;
    record.has_failed =
        !never_reported && (record.silent_since_verdict ||
                            changed > node.created + context.settings.startup_grace_period);
  }
  UpdateTaintClocks(context, record, {.after = record.node});
  RecordFirstSight(record, now.wall.latest);
}

void ObserveNodeUpdate(Context& context, NodeRecord& record,
                       const kube::Change<kube::Node>& change) {
  LookForRival(context, record, change);
  if (!record.edit.in_flight) record.edit_may_land = false;
  record.edit.rehearsed = false;
  ObserveReadiness(context, record, change.before->ready());
  UpdateTaintClocks(context, record, change);
  RecordTransitions(record, *change.before, context.now.wall.latest, context.journal);
}

}  // namespace nlc::controller
