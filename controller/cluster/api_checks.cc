#include "controller/cluster/api_checks.h"

#include <algorithm>

namespace nlc::controller {
namespace {

model::ShortestGrace GraceOf(const ApiHealth& health) { return {health.strictest().grace.period}; }

}  // namespace

void ApiChecks::OnReadSent(const ApiHealth& health, Instant now) {
  const model::ShortestGrace grace = GraceOf(health);
  ++reads_in_flight_;
  asked_ = false;
  last_read_ = now;
  no_read_before_ = After(
      now, health.strictest().active() ? grace.outage_check_interval() : grace.check_patience());
}

void ApiChecks::OnReadOutcome(const Outcome& outcome, const ApiHealth& health, Instant now) {
  --reads_in_flight_;
  failed_reads_ =
      outcome.done() || outcome.result == Outcome::Result::kGone ? 0 : failed_reads_ + 1;
  if (failed_reads_ == 0) return;
  const model::ShortestGrace grace = GraceOf(health);
  const bool out = health.strictest().active();
  const Duration longest = out ? grace.outage_check_interval() : grace.longest_check_retry();
  const Duration backoff = outcome.Pause(failed_reads_, grace.first_check_retry(), longest);
  no_read_before_ =
      After(now, out ? std::clamp(outcome.retry_after, backoff, grace.longest_check_retry_after())
                     : backoff);
}

Instant ApiChecks::NextRead(const ApiHealth& health) const {
  if (asked_) return reads_in_flight_ == 0 && failed_reads_ == 0 ? kLongAgo : no_read_before_;
  const model::ShortestGrace grace = GraceOf(health);
  // Even while heartbeats flow, an occasional read shows whether the watch delivers them late.
  const Instant wanted =
      std::min(After(health.strictest().last_worked, grace.idle_check_interval()),
               After(last_read_, grace.routine_check_interval()));
  return std::max(wanted, no_read_before_);
}

Instant ApiChecks::NextTrialWrite(const ApiHealth& health) const {
  return std::max(health.writes_in_doubt_from(),
                  After(last_trial_write_, GraceOf(health).trial_write_interval()));
}

}  // namespace nlc::controller
