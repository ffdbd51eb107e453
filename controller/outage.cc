#include "controller/outage.h"

#include <algorithm>

#include "base/backoff.h"

namespace nlc::controller {

OutageDetector::OutageDetector(Duration grace_period, Instant now, Journal& journal, Stats& stats)
    : grace_(grace_period),
      now_(now),
      journal_(journal),
      stats_(stats),
      state_{.last_proof = now},
      last_heartbeat_(now),
      last_probe_(now) {}

void OutageDetector::Advance(Instant now) {
  now_ = now;
  Update();
}

void OutageDetector::OnHeartbeat() {
  last_heartbeat_ = state_.last_proof = now_;
  OnWriteStored();
}

void OutageDetector::OnConsistentRead(Instant began) {
  if (now_ - began >= grace_ / 4) return;  // too slow to say anything about the present
  state_.last_proof = now_;
  Update();
}

void OutageDetector::OnWriteStored() {
  failed_writes_ = 0;
  writes_fail_until_ = kLongAgo;
  Update();
}

void OutageDetector::OnWriteFailed() {
  // One failure is a scattered error, and heartbeats show that others can write.
  if (++failed_writes_ < 2 || now_ - last_heartbeat_ < grace_ / 4) return;
  // A leader's probes renew this. A standby that no longer tries to write lets it lapse.
  writes_fail_until_ = After(now_, grace_);
  Update();
}

void OutageDetector::OnStoreWentBack() {
  if (!active()) Begin(OutageCause::kStoreWentBack);
  Update();
}

void OutageDetector::Begin(OutageCause cause) {
  state_.since = cause == OutageCause::kNoProof ? state_.last_proof : now_;
  state_.cause = cause;
  ++stats_.outages[cause];
  journal_.Warn("Outage began: no node is judged until it ends",
                {{"cause", kOutageCauseNames[static_cast<size_t>(cause)]},
                 {"last_proof_ago", now_ - state_.last_proof}});
}

void OutageDetector::Update() {
  const bool unproven = now_ - state_.last_proof >= grace_ / 4;
  if ((unproven || writes_fail()) == active()) return;
  if (!active()) return Begin(unproven ? OutageCause::kNoProof : OutageCause::kWritesFail);
  journal_.Info("Outage ended: every node gets a fresh grace period",
                {{"lasted", now_ - state_.since}});
  state_.since = kNever;
  state_.last_ended = now_;
}

Instant OutageDetector::NextProbe() const {
  // Even while heartbeats flow, an occasional read shows whether they are old news.
  const Instant wanted = std::min(After(state_.last_proof, grace_ / 10),
                                  After(last_probe_, writes_fail() ? grace_ / 10 : grace_ / 2));
  return std::max(wanted, probe_not_before_);
}

void OutageDetector::OnProbeSent() {
  ++probes_in_flight_;
  last_probe_ = now_;
  // A probe that hangs gets company in time to avert an outage.
  probe_not_before_ = After(now_, active() ? grace_ / 10 : grace_ / 16);
}

void OutageDetector::OnProbeAnswered(bool succeeded, Duration retry_after, double jitter) {
  --probes_in_flight_;
  failed_probes_ = succeeded ? 0 : failed_probes_ + 1;
  if (succeeded) return;
  // The first retries come quickly, so that scattered errors do not add up to an outage.
  const Duration backoff =
      FromSeconds(ToSeconds(Backoff(failed_probes_, grace_ / 200, grace_ / 10)) * jitter);
  probe_not_before_ =
      After(now_, active() ? std::clamp(retry_after, backoff, grace_ / 5) : backoff);
}

Instant OutageDetector::NextWake() const {
  if (writes_fail()) return writes_fail_until_;
  return active() ? kNever : After(state_.last_proof, grace_ / 4);
}

}  // namespace nlc::controller
