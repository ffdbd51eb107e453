// Turning reviews into actions, and taking their outcomes back.

#include <algorithm>
#include <utility>

#include "controller/controller.h"
#include "controller/node/history.h"
#include "controller/node/node_edits.h"
#include "controller/node/pod_work.h"
#include "controller/node/taints.h"
#include "controller/node/verdicts.h"

namespace nlc::controller {

std::optional<Action> Controller::NextAction(Lane lane) {
  Settle();
  if (lane == Lane::kProbes) return NextProbe();
  if (!judging()) return std::nullopt;
  if (lane == Lane::kControl) return control_.NextAction();
  // A turn goes first, so that both of a failed node's taints arrive in one write.
  if (lane == Lane::kNodes && context_.zones.turns().first_time() <= context_.now.instant)
    return NextTurn();
  const auto first = [&] { return (lanes_[lane].size() > 0 ? lanes_ : retries_)[lane].first(); };
  while (NodeRecord* record = first()) {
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
  if (lane != Lane::kNodes || has_turn)
    action.send_by = context_.OutagesOf(record).proof_expires() - 1ns;
  Touch(record);
  return action;
}

// A probe reads the heartbeat that was heard last. That proves the store works, and as that node
// is the likeliest to be alive, it also shows whether the watch has fallen behind.
std::optional<Action> Controller::NextProbe() {
  OutageDetector& outage = context_.outage;
  if (context_.leading() && outage.NextTrialWrite() <= context_.now.instant) {
    outage.OnTrialWriteSent();
    return Action{
        .kind = Action::Kind::kTrialWrite, .lane = Lane::kProbes, .began = context_.now.instant};
  }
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
  outage.OnProbeSent();
  return probe;
}

void Controller::FinishProbe(const Action& action, const Outcome& outcome) {
  using enum Outcome::Result;
  if (action.kind == Action::Kind::kTrialWrite) {
    // What a success or a failure shows has been reported already, as for any write.
    if (outcome.result != kUncertain) context_.outage.OnTrialWriteRefused();
    return;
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

bool Controller::StillWants(const Action& action) {
  Settle();
  const NodeRecord* record = action.node != nullptr ? FindRecord(action.node->name) : nullptr;
  if (action.is_read() || record == nullptr || record->node == nullptr) return true;
  const bool silent = record->heartbeats.last_heard() < action.began;
  const bool held = context_.Holding(*record) != Obstacle::kNone;
  switch (action.step) {
    case Step::kMarkUnknown:
      return silent && !context_.OutagesOf(*record).active();
    case Step::kFence:
      return silent && !held;
    case Step::kTaint:
      return !held;
    case Step::kMarkPods:
      return record->node->ready() == kube::ConditionStatus::kUnknown && !held;
    case Step::kEvictPods:
      return std::ranges::any_of(record->countdowns, [&](const Countdown& countdown) {
        return !countdown.held && countdown.since <= action.began;
      });
    default:
      return true;
  }
}

// The watches may have missed anything. A run of short outages must not become a run of lists.
Instant Controller::NextReloadAfterOutage() const {
  const Duration grace = context_.settings.grace_period;
  const Instant ended = context_.outage.For(grace).past.last_ended();
  if (ended <= reloaded_after_outage_at_) return kNever;
  return std::max(ended, After(reloaded_after_outage_at_, grace));
}

Reloads Controller::TakeReloads() {
  Settle();
  const Instant now = context_.now.instant;
  if (NextReloadAfterOutage() <= now) {
    reloaded_after_outage_at_ = now;
    reloads_.nodes = reloads_.leases = reloads_.control = true;
  }
  reloads_.control |= control_.TakeDoubt();
  const Instant needed = context_.hold.needs_lists_since();
  if (needed != kNever && needed > lists_asked_at_) {
    lists_asked_at_ = now;
    reloads_.nodes = reloads_.leases = true;
  }
  // Once the backlog is a good share of the cluster, one list costs less than a read for each.
  // Whatever that list does not confirm is read.
  constexpr size_t kSmallestBacklog = 64;
  const size_t backlog = lanes_[Lane::kVerdicts].size();
  if (backlog >= std::max(kSmallestBacklog, records_.size() / 20) &&
      now >= After(bulk_confirmation_asked_at_, context_.settings.grace_period) &&
      (context_.leading() || context_.settings.dry_run)) {
    bulk_confirmation_asked_at_ = now;
    reloads_.leases = true;
  }
  return std::exchange(reloads_, {});
}

}  // namespace nlc::controller
