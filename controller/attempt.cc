#include "controller/attempt.h"

#include <algorithm>

#include "base/backoff.h"
#include "controller/journal.h"

namespace nlc::controller {

void Attempt::OnSent(const Action& action) {
  Require(!in_flight_, "a piece of work has one request in flight at most");
  in_flight_ = true;
  sent_at_ = action.began;
  has_written_ |= !IsRead(action.request);
}

void Attempt::OnOutcome(const Action& action, const Outcome& outcome, Instant now, Limits limits) {
  // Work can take two writes and lose a race or two. Any more, and something is undoing it.
  constexpr int kTriesWithoutPause = 3;
  const auto pause = [&](int failures) {
    return FromSeconds(ToSeconds(Backoff(failures, kFirstRetry, limits.longest_retry)) *
                       outcome.jitter);
  };

  in_flight_ = false;
  switch (outcome.result) {
    using enum Outcome::Result;
    case kNotSent:
      return;
    case kDryRun:
      stopped_by_dry_run_ = true;
      return;
    case kDone:
      // A Lease says nothing of the object that the write conflicted with.
      if (!std::holds_alternative<ReadLease>(action.request)) must_read_ = false;
      if (IsRead(action.request)) return;
      error_ = {};
      if (++tries_ > kTriesWithoutPause) retry_at_ = After(now, pause(tries_ - kTriesWithoutPause));
      return;
    case kConflict:
      must_read_ = true;
      retry_at_ = now;
      if (++tries_ <= kTriesWithoutPause) return;
      error_ = outcome.error;
      retry_at_ = After(now, pause(tries_ - kTriesWithoutPause));
      return;
    case kBudgetRefused:
      refused_by_budget_ = true;
      [[fallthrough]];
    case kGone:
    case kRejected:
    case kUncertain:
      error_ = outcome.error;
      retry_at_ = After(now, std::max(pause(++tries_),
                                      std::min(outcome.retry_after, limits.longest_retry_after)));
      return;
  }
}

void Attempt::VerifyAt(Instant when) {
  must_read_ = true;
  retry_at_ = when;
}

}  // namespace nlc::controller
