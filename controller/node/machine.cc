#include "controller/node/machine.h"

#include <algorithm>
#include <utility>

#include "model/policy.h"

namespace nlc::controller {

using model::Finding;

void Machine::OnSignOfLife(Instant now) {
  if (After(std::exchange(alive_at_, now), 2 * model::kKubeletPace) < now) back_at_ = now;
  if (state_ == State::kLost) state_ = State::kTrusted;
}

void Machine::OnTime(const Context& context, model::NodeGrace grace, Instant now,
                     Evidence& evidence) {
  const bool shared = context.address_is_shared;
  if (!shared) UpdateTrust(grace, now, evidence);
  // A blind replica's tries fail too, and it may have withdrawn pods on the word of two others.
  if (context.has_withdrawn_pods && probe_.finding == Finding::kBlind &&
      probe_.since <= alive_at_ &&
      evidence.Reached(After(alive_at_, model::kBlindTryEndsWithin), now))
    refuted_at_ = alive_at_;
  const Finding finding = shared ? Finding::kSharedAddress : TrustedFinding();
  const bool lost = finding == Finding::kLost;
  const bool answered_last = finding == Finding::kAnswers;

  // Reports wait for a try of ours that is under way, as only its witnesses show a wider loss.
  // A heartbeat makes reports stale at once. After any other sign of life, the other replicas need
  // a moment to take their reports back.
  const bool lost_to_two =
      context.sites_that_lost_it + (lost ? 1 : 0) >= (context.counts_twice ? 1 : 2) &&
      !answered_last && !shared && state_ != State::kDistrusted &&
      evidence.Reached(After(alive_at_, model::kObjectionWithin), now);
  if (lost || lost_to_two) state_ = State::kLost;
  reported_at_ = lost && context.our_loss_is_reported ? std::min(reported_at_, now) : kNever;

  const bool was_lost_to_anyone =
      std::exchange(lost_to_anyone_, lost || context.sites_that_lost_it > 0);
  if (lost_to_anyone_ && !was_lost_to_anyone && !context.has_withdrawn_pods)
    loss_began_ = lost ? probe_.since : now;

  const Instant lost_to_two_since =
      lost_to_two ? std::min(evidence.machine.lost_to_two_since, now) : kNever;
  // If a lost machine's address has gone to another machine, so has the connection.
  const Instant connected_since =
      shared && state_ == State::kLost ? kNever : probe_.connected_since;
  const bool kubelet_is_back =
      IsHeardAfter(probe_.port_closed_at) || probe_.connected_since != kNever;
  evidence.machine = {
      .finding = finding,
      .answers = answered_last && !probe_.in_doubt,
      .may_run = !shared && (context.answers_another || MayRun(now, evidence)),
      .is_missing = lost || lost_to_two || context.sites_that_lost_it >= 2 ||
                    (answered_last && probe_.in_doubt),
      .has_been_lost = state_ == State::kLost,
      .outlived_loss =
          loss_began_ != kLongAgo && !lost && !lost_to_two &&
          ((connected_since < loss_began_ && !probe_.in_doubt) || refuted_at_ >= loss_began_),
      .lost_since = std::min(lost ? probe_.since : kNever, lost_to_two_since),
      .lost_to_two_since = lost_to_two_since,
      .lost_unopposed_from =
          context.answers_another ? kNever : After(reported_at_, model::kObjectionWithin),
      .connected_since = connected_since,
      .awaits_try_after = std::min(AwaitsTryAfter(), NextTryForPods(context, now)),
      .port_closed_at = kubelet_is_back ? kNever : probe_.port_closed_at,
      .alive_at = alive_at_};
}

// A machine that has paused or rebooted is heard before a try finds it, so only a try that began
// after the heartbeat can show that our path is at fault.
void Machine::UpdateTrust(model::NodeGrace grace, Instant now, Evidence& evidence) {
  if (probe_.finding == Finding::kLost && IsHeardAfter(probe_.since) &&
      probe_.last_failed_try >= alive_at_) {
    state_ = State::kDistrusted;
    refuted_at_ = alive_at_;
  } else if (state_ == State::kDistrusted && probe_.finding == Finding::kAnswers &&
             evidence.Reached(After(probe_.since, grace.distrust_lasts()), now)) {
    state_ = State::kTrusted;
  }
}

// A heartbeat that was on its way at `when` can arrive a moment later.
bool Machine::IsHeardAfter(Instant when) const {
  return After(when, model::kWatchSkew) <= alive_at_;
}

bool Machine::MayRun(Instant now, Evidence& evidence) const {
  if (probe_.finding == Finding::kLost)
    return !evidence.Reached(After(probe_.since, model::kVerdictAfterLoss), now);
  return probe_.finding == Finding::kAnswers || probe_.finding == Finding::kHangsUp ||
         probe_.finding == Finding::kBlind;
}

Instant Machine::AwaitsTryAfter() const {
  Instant heard = kNever;
  if (probe_.finding == Finding::kLost) heard = alive_at_;
  if (probe_.finding == Finding::kNeverAnswered) heard = back_at_;
  return probe_.last_failed_try < heard ? heard : kNever;
}

// A machine that has never answered is tried only now and then, as a firewall may hide it. If an
// earlier leader has withdrawn its pods, they wait for its first answer, so each try follows the
// last.
Instant Machine::NextTryForPods(const Context& context, Instant now) const {
  const bool waits = context.has_withdrawn_pods && probe_.finding == Finding::kNeverAnswered &&
                     now < After(probe_.since, model::kDefaultToleration);
  return waits ? After(probe_.last_failed_try, 1ns) : kNever;
}

Finding Machine::TrustedFinding() const {
  if (state_ == State::kDistrusted) return Finding::kPathAtFault;
  if (probe_.finding == Finding::kNeverAnswered && back_at_ == kNever)
    return Finding::kSilentSinceStart;
  return AwaitsTryAfter() != kNever ? Finding::kNotYetTried : probe_.finding;
}

}  // namespace nlc::controller
