#include "controller/cluster/outage.h"

#include <algorithm>
#include <utility>

#include "base/backoff.h"
#include "controller/events.h"

namespace nlc::controller {

OutageDetector::OutageDetector(Duration grace_period, Instant now, Journal& journal, Stats& stats)
    : grace_period_(grace_period),
      now_(now),
      journal_(journal),
      stats_(stats),
      last_heartbeat_(now),
      last_write_stored_(now),
      last_probe_(now) {
  by_grace_period_[grace_period] = {
      .grace_period = grace_period, .last_proof = now, .past = OutageHistory(grace_period)};
}

void OutageDetector::AddNode(Duration grace_period) {
  const auto [entry, added] = by_grace_period_.try_emplace(grace_period, For(grace_period_));
  Outages& outages = entry->second;
  if (added) {
    // It goes on from what is known for the flag's grace period.
    outages.grace_period = grace_period;
    outages.nodes = 0;
    outages.past = outages.past.WithGracePeriod(grace_period);
    Update();
  }
  ++outages.nodes;
}

void OutageDetector::RemoveNode(Duration grace_period) {
  if (--by_grace_period_.at(grace_period).nodes == 0 && grace_period != grace_period_)
    by_grace_period_.erase(grace_period);
}

const Outages& OutageDetector::common() const {
  for (const auto& [grace_period, outages] : by_grace_period_) {
    if (outages.nodes > 0) return outages;
  }
  return shortest();
}

void OutageDetector::Advance(Instant now) {
  now_ = now;
  Update();
}

void OutageDetector::OnHeartbeat() {
  last_heartbeat_ = now_;
  for (auto& [grace_period, outages] : by_grace_period_) outages.last_proof = now_;
  OnWriteStored();
}

void OutageDetector::OnConsistentRead(Instant began) {
  for (auto& [grace_period, outages] : by_grace_period_) {
    // A slower one says nothing about the present.
    if (now_ - began < grace_period / 4) outages.last_proof = now_;
  }
  Update();
}

void OutageDetector::OnWriteStored() {
  failed_writes_ = 0;
  last_write_stored_ = now_;
  for (auto& [grace_period, outages] : by_grace_period_) outages.writes_fail_until = kLongAgo;
  Update();
}

void OutageDetector::OnWriteFailed(bool to_own_object) {
  // One failure is a scattered error, and heartbeats show that others can write.
  if (++failed_writes_ < 2 || !to_own_object) return;
  for (auto& [grace_period, outages] : by_grace_period_) {
    // A leader's trial writes renew this. A standby that no longer tries to write lets it lapse.
    if (now_ - last_heartbeat_ >= grace_period / 4)
      outages.writes_fail_until = After(now_, grace_period_);
  }
  Update();
}

void OutageDetector::OnStoreWentBack() {
  for (auto& [grace_period, outages] : by_grace_period_) {
    if (!outages.active()) Begin(outages, OutageCause::kStoreWentBack);
    outages.past.ExcuseAll(now_);
  }
  Update();
}

void OutageDetector::Begin(Outages& outages, OutageCause cause) {
  ++changes_;
  outages.since = cause == OutageCause::kNoProof ? outages.last_proof : now_;
  // The store may have refused every heartbeat since the last write that it is known to have taken.
  if (cause == OutageCause::kWritesFail) outages.since = last_write_stored_;
  outages.cause = cause;
  if (&outages != &shortest()) return;
  ++stats_.outages[cause];
  journal_.Warn("Outage began: no node is judged until it ends",
                {{"cause", kOutageCauseNames[static_cast<size_t>(cause)]},
                 {"last_proof_ago", now_ - outages.last_proof},
                 {"grace_period", outages.grace_period}});
}

void OutageDetector::End(Outages& outages) {
  ++changes_;
  const Instant began = std::exchange(outages.since, kNever);
  outages.past.Add(began, now_);
  if (&outages != &shortest()) return;
  journal_.Info("Outage ended: every node gets a fresh grace period", {{"lasted", now_ - began}});
  if (outages.cause == OutageCause::kWritesFail) {
    journal_.events.push_back(events::AboutCluster(
        /*warning=*/true, "WritesFailed",
        "Writes failed while no heartbeat arrived. Every node now gets a fresh grace period."));
  }
}

void OutageDetector::Update() {
  for (auto& [grace_period, outages] : by_grace_period_) {
    const bool unproven = now_ >= outages.proof_expires();
    const bool out = unproven || now_ < outages.writes_fail_until;
    if (out == outages.active()) continue;
    out ? Begin(outages, unproven ? OutageCause::kNoProof : OutageCause::kWritesFail)
        : End(outages);
  }
}

Instant OutageDetector::NextProbe() const {
  if (probe_asked_ && probes_in_flight_ == 0 && failed_probes_ == 0) return now_;
  const Duration grace = shortest().grace_period;
  // Even while heartbeats flow, an occasional read shows whether they are old news.
  const Instant wanted =
      std::min(After(shortest().last_proof, grace / 10), After(last_probe_, grace / 2));
  return std::max(probe_asked_ ? now_ : wanted, probe_not_before_);
}

void OutageDetector::OnProbeSent() {
  ++probes_in_flight_;
  probe_asked_ = false;
  last_probe_ = now_;
  // A probe that hangs gets company in time to avert an outage.
  probe_not_before_ = After(now_, shortest().grace_period / (shortest().active() ? 10 : 16));
}

void OutageDetector::OnProbeAnswered(bool succeeded, Duration retry_after, double jitter) {
  --probes_in_flight_;
  failed_probes_ = succeeded ? 0 : failed_probes_ + 1;
  if (succeeded) return;
  // Until it is an outage the retries come quickly, so that scattered errors do not add up to one.
  const Duration grace = shortest().grace_period;
  const bool out = shortest().active();
  const Duration backoff = FromSeconds(
      ToSeconds(Backoff(failed_probes_, grace / 200, grace / (out ? 10 : 100))) * jitter);
  probe_not_before_ = After(now_, out ? std::clamp(retry_after, backoff, grace / 5) : backoff);
}

Instant OutageDetector::NextTrialWrite() const {
  if (failed_writes_ == 0) return kNever;
  const Duration grace = shortest().grace_period;
  return std::max(After(last_heartbeat_, grace / 4), After(last_trial_write_, grace / 10));
}

Instant OutageDetector::NextWake() const {
  Instant wake = kNever;
  for (const auto& [grace_period, outages] : by_grace_period_) {
    if (now_ < outages.writes_fail_until) wake = std::min(wake, outages.writes_fail_until);
    if (!outages.active()) wake = std::min(wake, outages.proof_expires());
  }
  return wake;
}

OutageSnapshot OutageDetector::snapshot() const {
  const Outages& outages = shortest();
  return {outages.since, outages.cause, outages.past.last_ended(), outages.last_proof};
}

}  // namespace nlc::controller
