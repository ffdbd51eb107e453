#include "controller/node/verdicts.h"

#include <algorithm>
#include <utility>

#include "controller/events.h"

namespace nlc::controller {
namespace {

Duration GraceOf(const NodeRecord& record) {
  const bool has_reported = record.node->ready() != kube::ConditionStatus::kAbsent;
  return has_reported ? record.pool->grace_period : record.pool->startup_grace_period;
}

// A kubelet's, unless it is configured otherwise.
constexpr Duration kUsualPace = 10s;

Duration PaceOf(const NodeRecord& record) {
  return record.heartbeats.pace().value_or(std::min(kUsualPace, record.pool->grace_period / 2));
}

Action::Kind NextVerdictRequest(const Context& context, const NodeRecord& record) {
  // Long enough that a write which failed can be tried a few times on the same read.
  const Duration lifetime = std::min<Duration>(record.pool->grace_period / 5, 3s);
  if (!context.ConfirmsSilence(record, record.deadline, lifetime)) return Action::Kind::kReadLease;
  // The write's version guards against a status heartbeat. In dry-run only a read can do that.
  const bool unguarded = context.settings.dry_run && record.node_read.began < record.deadline;
  return record.verdict.must_read || unguarded ? Action::Kind::kReadNode
                                               : Action::Kind::kMarkUnknown;
}

// Overdue is on one clock for all pools, so that a slow pool cannot put off the hold.
void ReviewOverdue(const Context& context, NodeRecord& record, Agenda& agenda) {
  const Outages& common = context.outage.common();
  const Instant heard = SilentSince(context, record);
  const Instant verdict_due = context.OutagesOf(record).past.SilentFor(heard, GraceOf(record));
  const auto has_missed = [&](Duration pace) {
    const Duration wait = std::max(common.grace_period / 2, pace + pace / 4);
    return record.silent_since_verdict ||
           agenda.Reached(std::min(common.past.SilentFor(heard, wait), verdict_due));
  };
  record.overdue = has_missed(PaceOf(record));
  // A pace that is only assumed may be shorter than a healthy kubelet's, and so begins no hold.
  record.silent = record.overdue && has_missed(record.heartbeats.pace().value_or(kUsualPace));
  record.heartbeat_due = kLongAgo;
  record.leftover = false;
  if (!record.overdue) return;

  record.heartbeat_due = std::max(
      heard + 1ns, std::min({After(heard, PaceOf(record)), record.unknown_since, agenda.now}));
  const Instant stale_at = After(record.unknown_since, 2 * record.pool->grace_period);
  record.leftover = stale_at < context.SilenceBegan();
  if (record.heartbeat_due > context.heard_since) {
    agenda.awaits_heard_since = record.heartbeat_due;
  } else if (!record.leftover && !context.hold.engaged() && agenda.Reached(After(stale_at, 1ns))) {
    agenda.awaits_heard_since = stale_at + 1ns;
  }
}

// In dry-run, the controller that acts has just given a verdict.
void CompareVerdict(Context& context, NodeRecord& record) {
  const Instant now = context.now.instant;
  const Instant ours = std::exchange(record.verdict_rehearsed_at, kNever);
  // Its silence began before we were listening, so there is nothing to compare.
  if (ours == kNever && record.heartbeats.source() == leases::Source::kFirstSight) return;
  // Both saw the same heartbeat at slightly different times, so theirs may just beat ours.
  const bool about_to = !context.OutagesOf(record).active() &&
                        record.deadline <= After(now, context.settings.grace_period / 10);
  if (ours != kNever || about_to) {
    const Duration lead = now - std::min(ours, now);
    ++context.stats.comparisons[Comparison::kAgreed];
    context.stats.verdict_lead.Observe(lead);
    context.journal.Info("The acting controller agreed with our verdict",
                         {{"node", record.name}, {"ours_earlier_by", lead}});
  } else {
    ++context.stats.comparisons[Comparison::kOnlyTheirs];
    context.journal.Warn(
        "The acting controller gave a verdict that we would not have",
        {{"node", record.name}, {"last_heard_ago", now - record.heartbeats.last_heard()}});
  }
}

}  // namespace

void OnHeard(Context& context, NodeRecord& record) {
  record.silent_since_verdict = false;
  if (std::exchange(record.verdict_rehearsed_at, kNever) != kNever) {
    ++context.stats.comparisons[Comparison::kOnlyOurs];
    context.journal.Info(
        "A node that we would have marked came back before the acting controller did",
        {{"node", record.name}});
  }
}

void OnMarkedUnknown(Context& context, NodeRecord& record, kube::ConditionStatus before) {
  const Instant now = context.now.instant;
  record.silent_since_verdict = true;
  if (context.settings.dry_run) return CompareVerdict(context, record);
  if (!std::exchange(record.verdict_may_land, false)) return;
  context.stats.verdict_lateness.Observe(now - std::min(record.deadline, now));
  if (before != kube::ConditionStatus::kAbsent)
    context.journal.events.push_back(events::NodeNotReady(*record.node));
}

Instant SilentSince(const Context& context, const NodeRecord& record) {
  return std::max({record.heartbeats.last_heard(), context.judging_since, record.excused_at});
}

void ReviewVerdict(Context& context, NodeRecord& record, Agenda& agenda) {
  const Outages& outages = context.OutagesOf(record);
  const bool marked = record.node->ready() == kube::ConditionStatus::kUnknown;
  ReviewOverdue(context, record, agenda);
  record.deadline =
      marked ? kNever : outages.past.SilentFor(SilentSince(context, record), GraceOf(record));
  if (marked || !record.overdue) {
    record.confirmation.Rest();
    return record.verdict.Rest();
  }

  const bool due = agenda.Reached(record.deadline);
  const bool put_off = record.deadline > After(record.heartbeats.last_heard(), GraceOf(record));
  Obstacle obstacle = !due && put_off ? Obstacle::kFreshGrace : Obstacle::kNone;
  if (outages.active()) obstacle = Obstacle::kOutage;
  obstacle = OrFailure(OrFailure(obstacle, record.verdict), record.confirmation);
  agenda.steps.push_back({Step::kMarkUnknown, record.deadline, obstacle});
  if (due && !outages.active() && record.verdict_rehearsed_at == kNever &&
      agenda.MayTry(record.verdict) && agenda.MayTry(record.confirmation)) {
    agenda.offers[Lane::kVerdicts] = {
        NextVerdictRequest(context, record), Step::kMarkUnknown, record.deadline, nullptr,
        std::max(RetryTime(record.verdict), RetryTime(record.confirmation))};
  }
}

void BeginVerdict(Context& context, NodeRecord& record, Action& action) {
  const bool confirms = action.kind == Action::Kind::kReadLease;
  (confirms ? record.confirmation : record.verdict).Begin(context.now.instant);
  if (action.is_read()) return;
  record.verdict_may_land = true;
  action.reason = fmt::format("no heartbeat for {}, with a grace period of {}",
                              FormatDuration(context.now.instant - record.heartbeats.last_heard()),
                              FormatDuration(GraceOf(record)));
}

void FinishVerdict(Context& context, NodeRecord& record, const Action& action,
                   const Outcome& outcome) {
  // The read and the write back off separately, so that the failures of both do not add up.
  const bool confirms = action.kind == Action::Kind::kReadLease;
  (confirms ? record.confirmation : record.verdict)
      .Finish(action, outcome, context.now.instant,
              std::min(context.settings.grace_period, record.pool->grace_period) / 2);
  if (confirms && outcome.result == Outcome::Result::kDone) record.confirmation.Rest();
  const bool heard_meanwhile = record.heartbeats.last_heard() >= action.began;
  if (action.is_read()) {
    if (!heard_meanwhile) return;
    ++context.stats.verdicts_averted;
    context.journal.notes.push_back(
        {log::Level::kDebug, "The confirming read found a heartbeat", {{"node", record.name}}});
    return;
  }
  // A conflict may be with an earlier try of our own, whose answer was lost.
  const bool earlier_try =
      outcome.result == Outcome::Result::kConflict && !record.verdict.error.empty();
  if (outcome.result != Outcome::Result::kUncertain && !earlier_try)
    record.verdict_may_land = false;
  if (outcome.result == Outcome::Result::kRehearsed && !heard_meanwhile)
    record.verdict_rehearsed_at = context.now.instant;
}

}  // namespace nlc::controller
