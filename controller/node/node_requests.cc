// What sending a request, and its outcome, change in a NodeState.

#include <algorithm>
#include <variant>

#include "base/overloaded.h"
#include "controller/node/changes.h"
#include "controller/node/node_state.h"

namespace nlc::controller {

void NodeState::OnSent(const Action& action, const ForNode& work, Journal& journal) {
  const bool evicts = work.step == Step::kEvictPods && !IsRead(action.request);
  if (evicts && !HasBegunToEvict(work.task.pod))
    journal.Record({Fact::Kind::kEvictionBegun, object_, work.task.pod});
  attempts_.Open(work.task).OnSent(action);
  if (std::holds_alternative<MarkUnknown>(action.request)) readiness_.OnVerdictSent();
  if (std::holds_alternative<EditNode>(action.request)) taints_.OnEditSent();
  if (work.step == Step::kPowerOff && !IsRead(action.request))
    work.has_turn ? claim_.OnSent() : claim_.OnUsed();
}

bool NodeState::HasBegunToEvict(const kube::PodRef& pod) const {
  return attempts_[{Task::Kind::kEviction, pod}].has_written() ||
         attempts_[{Task::Kind::kDeletion, pod}].has_written();
}

void NodeState::OnOutcome(const Action& action, const ForNode& work, const Outcome& outcome,
                          const ClusterState& cluster, Journal& journal) {
  const Instant now = cluster.now.instant;
  // For orphans, the read that confirms is the one that finds no Node.
  if (leaves_orphans() && std::holds_alternative<ReadNode>(action.request)) {
    if (outcome.done()) orphaned_at_ = kNever;
    if (outcome.result == Outcome::Result::kGone) {
      node_read_ = {action.began, now};
      return attempts_.Forget(work.task);
    }
  }
  const model::FlagGrace flag = cluster.settings.grace();
  Attempt::Limits limits{flag.longest_retry(), flag.longest_retry_after()};
  if (work.step == Step::kMarkUnknown) {
    limits.longest_retry =
        model::NodeGrace{std::min(flag.period, grace().period)}.longest_verdict_retry();
  }
  Attempt& attempt = attempts_.Open(work.task);
  attempt.OnOutcome(action, outcome, now, limits);
  if (work.step == Step::kMarkUnknown) OnVerdictOutcome(action, outcome, now, journal);
  if (work.has_turn && !outcome.done() && attempt.has_failed()) taints_.OnTurnFailed(now);

  if (std::holds_alternative<CallAgent>(action.request)) agent_.OnOutcome(action, outcome, now);
  if (work.step == Step::kPowerOff && work.token) {
    claim_.OnOutcome(outcome, now);
    if (claim_.rehearsed()) journal.Info("Would switch a machine off", {{"node", name_}});
  } else if (outcome.result == Outcome::Result::kDryRun && work.has_turn) {
    attempts_.Open({Task::Kind::kTurn}).OnOutcome(action, outcome, now, limits);
    if (work.step == Step::kFence) {
      journal.Record(
          {Fact::Kind::kFenced, object_, nullptr, ReasonToFence(*this), Actor::kThisReplica});
    }
  }
  if (!outcome.done()) return;

  // The answer to a patch is as good as a read.
  const auto note = [&](Read& read) {
    if (action.began >= read.began) read = {action.began, now};
  };
  const auto record = [&](Fact::Kind kind, const kube::PodRef& pod) {
    journal.Record({kind, object_, pod, action.reason, Actor::kThisReplica});
  };
  const auto evicted = [&] {
    journal.stats.deletion_lateness.Observe(now - work.due);
    attempt.VerifyAt(After(now, flag.deletion_shown_within()));
  };
  std::visit(Overloaded{[&](const ReadLease&) { note(lease_read_); },
                        [&](const ReadNode&) { note(node_read_); },
                        [&](const MarkUnknown&) { note(node_read_); },
                        [&](const EditNode&) {
                          note(node_read_);
                          taints_.OnEditSettled();
                        },
                        [&](const RemovePod& removal) {
                          attempt.VerifyAt(After(now, flag.deletion_shown_within()));
                          record(Fact::Kind::kPodRemoved, removal.pod);
                        },
                        [&](const EvictPod&) { evicted(); },
                        [&](const DeletePod& deletion) {
                          evicted();
                          if (deletion.overrides_budget)
                            record(Fact::Kind::kBudgetOverridden, deletion.pod);
                        },
                        [](const auto&) {}},
             action.request);
  // Forget a read that succeeded, so that its failures do not add to the backoff of the write.
  // Forget a shield too, so that the next renewal does not count as a retry.
  if (work.task.kind == Task::Kind::kReadLease || work.task.kind == Task::Kind::kReadNode ||
      work.task.kind == Task::Kind::kAskPower || work.task.kind == Task::Kind::kShield)
    attempts_.Forget(work.task);
}

void NodeState::OnVerdictOutcome(const Action& action, const Outcome& outcome, Instant now,
                                 Journal& journal) {
  using enum Outcome::Result;
  const bool heard_meanwhile = liveness_.last_heard() >= action.began;
  if (IsRead(action.request)) {
    if (heard_meanwhile) journal.Record({Fact::Kind::kVerdictAverted, object_});
    return;
  }
  if (std::get<MarkUnknown>(action.request).grounds == kube::Grounds::kMachineLost &&
      (outcome.done() || outcome.result == kDryRun))
    ++journal.stats.early_verdicts;
  // A conflict may be with an earlier try of our own, whose answer was lost.
  const bool earlier_try =
      outcome.result == kConflict && attempts_[{Task::Kind::kVerdict}].has_failed();
  if (outcome.result != kUncertain && !earlier_try) readiness_.OnVerdictSettled();
  if (outcome.result != kDryRun || heard_meanwhile) return;
  comparison_.OnOurVerdict(now);
  journal.Record(
      {Fact::Kind::kVerdictRehearsed, object_, nullptr, action.reason, Actor::kThisReplica});
}

}  // namespace nlc::controller
