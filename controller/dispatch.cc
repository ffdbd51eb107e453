// Turning reviews into actions, and taking their outcomes back.

#include <algorithm>
#include <utility>

#include "controller/controller.h"
#include "controller/history.h"
#include "controller/node_edits.h"
#include "controller/pod_work.h"
#include "controller/verdicts.h"

namespace nlc::controller {

std::optional<Action> Controller::NextAction(Lane lane) {
  Settle();
  if (lane == Lane::kProbes) return NextProbe();
  if (!judging()) return std::nullopt;
  if (lane == Lane::kControl) return control_.NextAction();
  // A turn goes first, so that both of a failed node's taints arrive in one write.
  if (lane == Lane::kNodes && context_.zones.turns().first_time() <= context_.now.instant)
    return NextTurn();
  while (NodeRecord* record = lanes_[lane].first()) {
    // The review is repeated because a confirmation may have aged in the queue.
    const Agenda agenda = Review(*record);
    if (const std::optional<Agenda::Offer>& offer = agenda.offers[lane]) {
      return Begin(*record, lane, *offer, /*has_turn=*/false);
    }
  }
  return std::nullopt;
}

std::optional<Action> Controller::NextTurn() {
  NodeRecord& record = *context_.zones.turns().first()->line.first();
  return Begin(record, Lane::kNodes, {Action::Kind::kEditNode, Step::kTaint, record.failed_at},
               /*has_turn=*/true);
}

Action Controller::Begin(NodeRecord& record, Lane lane, const Agenda::Offer& offer, bool has_turn) {
  Action action{.kind = offer.kind,
                .lane = lane,
                .step = offer.step,
                .due = offer.due,
                .began = context_.now.instant,
                .node = record.node,
                .lease = record.lease};
  if (lane == Lane::kVerdicts) {
    BeginVerdict(context_, record, action);
  } else if (lane == Lane::kNodes) {
    BeginNodeEdit(context_, record, has_turn, action);
  } else {
    BeginPodWork(context_, record, offer.pod, action);
  }
  Touch(record);
  return action;
}

// A probe reads the heartbeat that was heard last. That proves the store works, and as that node
// is the likeliest to be alive, it also shows whether the watch has fallen behind.
std::optional<Action> Controller::NextProbe() {
  OutageDetector& outage = context_.outage;
  if (outage.NextProbe() > context_.now.instant) return std::nullopt;
  Action probe{.kind = Action::Kind::kReadLease,
               .lane = Lane::kProbes,
               .began = context_.now.instant,
               .fresh_connection = outage.probe_unanswered()};
  if (const NodeRecord* record = FindRecord(last_heard_);
      record != nullptr && record->node != nullptr) {
    probe.node = record->node;
    probe.lease = record->lease;
    if (record->heartbeats.source() == leases::Source::kStatus)
      probe.kind = Action::Kind::kReadNode;
  }
  // Reads and writes take turns, as the outage ends only when both work.
  probe_writes_next_ = !probe_writes_next_;
  if (outage.writes_fail() && context_.leading() && probe_writes_next_) {
    probe = {.kind = Action::Kind::kProbeWrites, .lane = Lane::kProbes, .began = probe.began};
  }
  outage.OnProbeSent();
  return probe;
}

void Controller::FinishProbe(const Action& action, const Outcome& outcome) {
  using enum Outcome::Result;
  if (action.kind == Action::Kind::kProbeWrites) {
    // A refusal says nothing about the store, but without a probe the outage could never end.
    outcome.result == kUncertain ? context_.outage.OnWriteFailed()
                                 : context_.outage.OnWriteStored();
  }
  context_.outage.OnProbeAnswered(outcome.result == kDone || outcome.result == kGone,
                                  outcome.retry_after, outcome.jitter);
}

void Controller::OnOutcome(const Action& action, const Outcome& outcome) {
  if (action.lane == Lane::kProbes) return FinishProbe(action, outcome);
  if (action.lane == Lane::kControl) return control_.Finish(action, outcome);
  Count(action, outcome);
  FinishTurn(context_, action, outcome);

  NodeRecord* record = FindRecord(action.node->name);
  if (record == nullptr || record->node == nullptr || record->node->uid != action.node->uid) return;
  Touch(*record);
  if (outcome.result == Outcome::Result::kDone && action.pod == nullptr) {
    Read& read = action.kind == Action::Kind::kReadLease ? record->lease_read : record->node_read;
    if (action.began >= read.began) read = {action.began, context_.now.instant};
  }
  if (outcome.result == Outcome::Result::kRehearsed && action.pod == nullptr) {
    AddToHistory(
        *record,
        {Transition::Kind::kRehearsed, context_.now.wall.latest,
         fmt::format("{}: {}", action.lane == Lane::kVerdicts ? "mark it Unknown" : "update it",
                     action.reason)});
  }
  if (action.lane == Lane::kVerdicts) {
    FinishVerdict(context_, *record, action, outcome);
  } else if (action.lane == Lane::kNodes) {
    FinishNodeEdit(context_, *record, action, outcome);
  } else {
    FinishPodWork(context_, *record, action, outcome);
  }
}

void Controller::Count(const Action& action, const Outcome& outcome) {
  using enum Outcome::Result;
  Stats& stats = context_.stats;
  if (outcome.result == kRejected || outcome.result == kUncertain) ++stats.failed[action.step];
  if (outcome.result == kRehearsed) ++stats.rehearsed[action.step];
  if (outcome.result == kDone && !action.is_read() && action.kind != Action::Kind::kTargetPod)
    ++stats.applied[action.step];
}

Reloads Controller::TakeReloads() {
  Settle();
  const Instant needed = context_.hold.needs_lists_since();
  if (needed != kNever && needed > lists_asked_at_) {
    lists_asked_at_ = context_.now.instant;
    reloads_.nodes = reloads_.leases = true;
  }
  // Once the backlog is a good share of the cluster, one list costs less than a read for each.
  constexpr size_t kSmallestBacklog = 64;
  const size_t backlog = lanes_[Lane::kVerdicts].size();
  if (backlog >= std::max(kSmallestBacklog, records_.size() / 20) && !bulk_confirmation_asked_ &&
      !context_.Confirms(context_.lease_list, kLongAgo) &&
      (context_.leading() || context_.settings.dry_run)) {
    bulk_confirmation_asked_ = reloads_.leases = true;
  }
  return std::exchange(reloads_, {});
}

}  // namespace nlc::controller
