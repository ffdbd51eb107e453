#include "controller/node/node_edits.h"

#include <algorithm>

#include "controller/events.h"
#include "controller/node/taints.h"
#include "controller/node/verdicts.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

bool NeedsFailureTaint(const kube::Node& node) {
  const kube::ConditionStatus ready = node.ready();
  return (ready == kube::ConditionStatus::kFalse || ready == kube::ConditionStatus::kUnknown) &&
         FindFailureTaint(node) == nullptr;
}

// kNever unless the node is Unknown and has a fresh proof.
Instant FenceDue(const Context& context, const NodeRecord& record) {
  const Proofs::Proof* proof = record.proofs.fresh();
  if (proof == nullptr || record.node->ready() != kube::ConditionStatus::kUnknown ||
      record.node->HasTaintKey(kube::kOutOfServiceTaint))
    return kNever;
  const OutageHistory& outages = context.OutagesOf(record).past;
  // A proof that we did not see appear may be old, so the node gets a grace period to refute it.
  const Instant silent_since =
      std::max(SilentSince(context, record), proof->version.empty() ? proof->since : kLongAgo);
  return outages.PutOff(std::max(After(silent_since, record.pool->grace_period), proof->since));
}

bool NeedsFence(const Context& context, const NodeRecord& record) {
  return FenceDue(context, record) <= context.now.instant;
}

bool IsBackButFenced(const kube::Node& node) {
  return std::ranges::any_of(node.taints, IsOurFence) &&
         node.ready() == kube::ConditionStatus::kTrue;
}

Obstacle ObstacleToUnfencing(const Context& context, const NodeRecord& record) {
  if (!context.pods_listed_consistently) return Obstacle::kLoading;
  const bool old_pods = std::ranges::any_of(
      *record.pods, [](const BoundPod& bound) { return bound.pod->terminating; });
  return old_pods ? Obstacle::kOldPods : Obstacle::kNone;
}

// kLongAgo if the node has no recovery delay to serve.
Instant RecoveryEnds(const Context& context, const NodeRecord& record) {
  if (!record.has_failed || record.ready_since == kNever) return kLongAgo;
  // Without a policy the delay is not known, so a taint that is there stays.
  if (context.policy_missing && record.node->HasTaintKey(kube::kRecoveringTaint)) return kNever;
  return record.pool->recovery_delay > 0s ? After(record.ready_since, record.pool->recovery_delay)
                                          : kLongAgo;
}

Edit PlanFor(const Context& context, const NodeRecord& record, bool has_turn) {
  const kube::Node& node = *record.node;
  Edit edit = PlanEdit(node,
                       {.add_failure = has_turn,
                        .swap_failure = context.Holding(record) == Obstacle::kNone,
                        .remove_failure = context.zones.all_down(),
                        .add_fence = has_turn && NeedsFence(context, record),
                        .remove_fence = IsBackButFenced(node) &&
                                        ObstacleToUnfencing(context, record) == Obstacle::kNone,
                        .recovering = RecoveryEnds(context, record) > context.now.instant},
                       context.now.Stamp());
  record.pause.RemoveIfExpired(edit.annotations);
  const std::string void_proofs = record.proofs.VoidNames();
  if (void_proofs != kube::Find(node.annotations, kube::kVoidProofsAnnotation).value_or("")) {
    edit.annotations.emplace_back(kube::kVoidProofsAnnotation,
                                  void_proofs.empty() ? std::nullopt : std::optional(void_proofs));
  }
  return edit;
}

// The most notable thing that an edit does.
Step StepOf(const kube::Node& node, const Edit& edit, bool has_turn) {
  if (!edit.taints) return Step::kUpdateNode;
  const auto change = [&](auto matches) {
    return std::ranges::count_if(*edit.taints, matches) -
           std::ranges::count_if(node.taints, matches);
  };
  if (change(IsOurFence) != 0) return change(IsOurFence) > 0 ? Step::kFence : Step::kUnfence;
  if (has_turn) return Step::kTaint;
  const bool recovered =
      change([](const kube::Taint& taint) { return *taint.key == kube::kRecoveringTaint; }) < 0;
  return recovered && node.ready() == kube::ConditionStatus::kTrue ? Step::kEndRecovery
                                                                   : Step::kUpdateNode;
}

void ReviewWaiting(const Context& context, NodeRecord& record, Agenda& agenda) {
  const bool needs_taint = NeedsFailureTaint(*record.node);
  const Instant fence_due = FenceDue(context, record);
  const bool needs_fence = agenda.Reached(fence_due);
  if (!needs_fence && fence_due != kNever)
    agenda.steps.push_back({Step::kFence, fence_due, Obstacle::kFreshGrace});
  record.waiting = needs_taint || needs_fence;
  if (!record.waiting) {
    record.turn_rehearsed = false;
    return;
  }
  Obstacle obstacle = context.Holding(record);
  if (obstacle == Obstacle::kNone && context.zones.all_down()) obstacle = Obstacle::kAllZonesDown;
  // A node whose write hangs, or waits to be retried, steps aside so as not to block its zone.
  const bool hangs = record.edit.in_flight && agenda.Reached(After(record.edit.began, kHangsAfter));
  agenda.in_line = obstacle == Obstacle::kNone && !record.turn_rehearsed && !hangs &&
                   agenda.Reached(record.edit.retry_at);
  obstacle = OrFailure(obstacle, record.edit);
  if (obstacle == Obstacle::kNone) obstacle = Obstacle::kZoneQueue;
  if (needs_taint) agenda.steps.push_back({Step::kTaint, record.failed_at, obstacle});
  if (needs_fence) agenda.steps.push_back({Step::kFence, record.failed_at, obstacle});
}

}  // namespace

void ReviewNodeEdits(Context& context, NodeRecord& record, Agenda& agenda) {
  const Instant recovery_ends = RecoveryEnds(context, record);
  if (!agenda.Reached(recovery_ends)) {
    agenda.steps.push_back({Step::kEndRecovery, recovery_ends,
                            recovery_ends == kNever ? Obstacle::kPolicyMissing : Obstacle::kNone});
  } else if (record.ready_since != kNever) {
    record.has_failed = false;
  }

  const Edit edit = PlanFor(context, record, /*has_turn=*/false);
  if (!edit.empty()) {
    const Step step = StepOf(*record.node, edit, /*has_turn=*/false);
    // It keeps its place in the lane for as long as it is wanted.
    const auto known = std::ranges::find(record.steps, step, &PendingStep::step);
    const Instant due = known != record.steps.end() ? std::min(known->due, agenda.now) : agenda.now;
    agenda.steps.push_back({step, due, OrFailure(Obstacle::kNone, record.edit)});
    // A verdict in flight is about to change both the version and what is wanted.
    if (agenda.MayTry(record.edit) && !record.verdict.in_flight) {
      agenda.offers[Lane::kNodes] = {Action::Kind::kEditNode, step, due, nullptr,
                                     RetryTime(record.edit)};
    }
  }
  if (IsBackButFenced(*record.node)) {
    const Obstacle obstacle = ObstacleToUnfencing(context, record);
    if (obstacle != Obstacle::kNone)
      agenda.steps.push_back({Step::kUnfence, record.ready_since, obstacle});
  }
  ReviewWaiting(context, record, agenda);
  if (edit.empty() && !record.waiting) record.edit.Rest();
}

void BeginNodeEdit(Context& context, NodeRecord& record, bool has_turn, Action& action) {
  record.edit.Begin(context.now.instant);
  if (record.edit.must_read) {
    action.kind = Action::Kind::kReadNode;
    return;
  }
  if (has_turn && NeedsFence(context, record) &&
      !context.ConfirmsSilence(record, FenceDue(context, record))) {
    action.kind = Action::Kind::kReadLease;
    return;
  }
  record.edit_may_land = true;
  action.edit = PlanFor(context, record, has_turn);
  action.step = StepOf(*record.node, action.edit, has_turn);
  action.reason = fmt::format("Ready is {}{}: {}", kube::Name(record.node->ready()),
                              context.zones.all_down() ? " and all zones are down" : "",
                              Describe(*record.node, action.edit));
  if (has_turn) {
    action.turn_of_zone = record.zone->key;
    action.token_spent_before = record.zone->token_spent;
    context.zones.SpendToken(*record.zone, action.began);
  }
  if (action.step == Step::kFence) action.proof = record.proofs.fresh()->name;
}

void FinishNodeEdit(Context& context, NodeRecord& record, const Action& action,
                    const Outcome& outcome) {
  record.edit.Finish(action, outcome, context.now.instant, context.settings.grace_period);
  if (outcome.result == Outcome::Result::kDone && !action.is_read()) record.edit_may_land = false;
  if (outcome.result == Outcome::Result::kRehearsed && action.turn_of_zone)
    record.turn_rehearsed = true;
  if (outcome.result == Outcome::Result::kDone && !action.proof.empty())
    context.journal.events.push_back(events::Fenced(*action.node, action.proof));
  const bool had_turn = action.step == Step::kTaint || action.step == Step::kFence;
  if (had_turn && outcome.result != Outcome::Result::kDone && record.edit.has_failed())
    record.sent_back_at = context.now.instant;
}

void FinishTurn(Context& context, const Action& action, const Outcome& outcome) {
  Zone* zone = action.turn_of_zone ? context.zones.Find(*action.turn_of_zone) : nullptr;
  if (zone == nullptr) return;
  context.zones.Touch(*zone);
  using enum Outcome::Result;
  if (outcome.result == kDone && FindFailureTaint(*action.node) == nullptr) ++zone->taints_added;
  // A write that certainly changed nothing costs the zone nothing.
  const bool spent =
      outcome.result == kDone || outcome.result == kUncertain || outcome.result == kRehearsed;
  if (!spent && zone->token_spent == action.began) zone->token_spent = action.token_spent_before;
}

}  // namespace nlc::controller
