#include "controller/node/machine.h"

#include <algorithm>
#include <utility>

namespace nlc::controller {

using model::Sight;

void Machine::OnFinding(const model::Finding& finding) {
  const bool newly_lost = finding.sight == Sight::kLost && finding_.sight != Sight::kLost;
  finding_ = finding;
  if (newly_lost && finding.since <= alive_at_) Distrust(alive_at_);
}

void Machine::OnTime(const Hearsay& hearsay, model::NodeGrace grace, Instant now) {
  hearsay_ = hearsay;
  if (is_distrusted() && finding_.sight == Sight::kAnswers &&
      now >= After(std::max(finding_.since, distrusted_at_), grace.distrust_lasts()))
    state_ = State::kTrusted;

  const bool lost = sight() == Sight::kLost;
  const bool lost_to_two = !is_distrusted() && !hearsay.address_is_shared &&
                           hearsay.sites_that_lost_it + (lost ? 1 : 0) >= 2;
  lost_to_two_since_ = lost_to_two ? std::min(lost_to_two_since_, now) : kNever;
  published_at_ = lost && hearsay.our_loss_is_published ? std::min(published_at_, now) : kNever;
  if (!lost && !lost_to_two) return;
  state_ = State::kLost;
  back_at_ = kNever;
}

void Machine::OnSignOfLife(Instant now) {
  alive_at_ = now;
  if (std::exchange(withdrawn_, false) || has_been_lost()) back_at_ = now;
  if (has_been_lost()) state_ = State::kTrusted;
  const bool still_lost = finding_.sight == Sight::kLost && finding_.since != kLongAgo;
  if (still_lost || lost_to_two_since_ != kNever) Distrust(now);
  lost_to_two_since_ = published_at_ = kNever;
}

void Machine::OnWithdrawal(Instant now) {
  withdrawn_ = true;
  // A return from an earlier loss refutes nothing, unless it only just overtook this write.
  if (After(back_at_, model::kWatchSkew) < now) back_at_ = kNever;
}

void Machine::Distrust(Instant now) {
  state_ = State::kDistrusted;
  distrusted_at_ = now;
}

void Machine::OnReboot() {
  // The loss was true, so heartbeats that come before the next try do not refute it.
  if (finding_.sight == Sight::kLost) finding_.since = kLongAgo;
  state_ = State::kTrusted;
  withdrawn_ = false;
  back_at_ = kNever;
}

Sight Machine::sight() const {
  if (hearsay_.address_is_shared) return Sight::kSharedAddress;
  const bool stale = finding_.sight == Sight::kLost && finding_.since <= alive_at_;
  return is_distrusted() || stale ? Sight::kPathAtFault : finding_.sight;
}

bool Machine::is_missing() const {
  const Sight seen = sight();
  return seen == Sight::kLost || (seen == Sight::kAnswers && finding_.in_doubt) ||
         lost_to_two_since_ != kNever;
}

Instant Machine::lost_unopposed_from() const {
  return hearsay_.answers_another ? kNever : After(published_at_, model::kObjectionWithin);
}

// A machine that answers again may have rebooted, and then readiness is its kubelet's to restore.
// By its next heartbeat, that kubelet has long posted its boot ID.
Instant Machine::withdrawal_void_from() const {
  return After(back_at_,
               finding_.sight == Sight::kLost ? model::kBootIdWithin : model::kKubeletPace);
}

}  // namespace nlc::controller
