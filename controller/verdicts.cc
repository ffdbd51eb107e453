#include "controller/verdicts.h"

#include <algorithm>
#include <utility>

#include "controller/events.h"

namespace nlc::controller {
namespace {

Duration GraceOf(const NodeRecord& record) {
  const bool has_reported = record.node->ready() != kube::ConditionStatus::kAbsent;
  return has_reported ? record.pool->grace_period : record.pool->startup_grace_period;
}

// Silence from before this may not have been the node's fault.
Instant ExcusedUntil(const Context& context, const NodeRecord& record) {
  return std::max({context.grace_restarted, context.outage.last_ended(), record.excused_at});
}

Action::Kind NextVerdictRequest(const Context& context, const NodeRecord& record) {
  // After a failure the node has had time to speak, so each try needs a confirmation of its own.
  const Instant needed = std::max(record.deadline, record.verdict.retry_at);
  if (!context.Confirms(record.lease_read, needed) &&
      !context.Confirms(context.lease_list, needed)) {
    return Action::Kind::kReadLease;
  }
  // The write's version guards against a status heartbeat. In dry-run only a read can do that.
  const bool unguarded = context.settings.dry_run && record.node_read.began < needed;
  return record.verdict.must_read || unguarded ? Action::Kind::kReadNode
                                               : Action::Kind::kMarkUnknown;
}

// In dry-run, the controller that acts has just given a verdict.
void CompareVerdict(Context& context, NodeRecord& record) {
  const Instant now = context.now.instant;
  const Instant ours = std::exchange(record.verdict_rehearsed_at, kNever);
  // Its silence began before we were listening, so there is nothing to compare.
  if (ours == kNever && record.heartbeats.source() == leases::Source::kFirstSight) return;
  // Both saw the same heartbeat at slightly different times, so theirs may just beat ours.
  const bool about_to =
      !context.outage.active() && record.deadline <= After(now, context.settings.grace_period / 10);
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

bool HeardSinceRestart(const Context& context, const NodeRecord& record) {
  return record.heartbeats.source() != leases::Source::kFirstSight &&
         record.heartbeats.last_heard() >= context.outage.last_ended();
}

void ReviewVerdict(Context& context, NodeRecord& record, Agenda& agenda) {
  const Instant heard = record.heartbeats.last_heard();
  const Instant silent_since = std::max(heard, ExcusedUntil(context, record));
  const Duration grace = GraceOf(record);
  const bool marked = record.node->ready() == kube::ConditionStatus::kUnknown;
  record.overdue = record.silent_since_verdict || agenda.Reached(After(silent_since, grace / 2));
  record.deadline = marked ? kNever : After(silent_since, grace);
  if (marked || !record.overdue) return record.verdict.Rest();

  const bool due = agenda.Reached(record.deadline);
  Obstacle obstacle = !due && silent_since > heard ? Obstacle::kFreshGrace : Obstacle::kNone;
  if (context.outage.active()) obstacle = Obstacle::kOutage;
  agenda.steps.push_back(
      {Step::kMarkUnknown, record.deadline, OrFailure(obstacle, record.verdict)});
  if (due && !context.outage.active() && record.verdict_rehearsed_at == kNever &&
      agenda.MayTry(record.verdict)) {
    agenda.offers[Lane::kVerdicts] = {NextVerdictRequest(context, record), Step::kMarkUnknown,
                                      record.deadline};
  }
}

void BeginVerdict(Context& context, NodeRecord& record, Action& action) {
  record.verdict.in_flight = true;
  if (action.is_read()) return;
  record.verdict_may_land = true;
  action.reason = fmt::format("no heartbeat for {}, with a grace period of {}",
                              FormatDuration(context.now.instant - record.heartbeats.last_heard()),
                              FormatDuration(GraceOf(record)));
}

void FinishVerdict(Context& context, NodeRecord& record, const Action& action,
                   const Outcome& outcome) {
  record.verdict.Finish(action, outcome, context.now.instant, context.settings.grace_period);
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
