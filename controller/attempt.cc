#include "controller/attempt.h"

#include <algorithm>

#include "base/backoff.h"

namespace nlc::controller {

void Attempt::Finish(const Action& action, const Outcome& outcome, Instant now,
                     Duration grace_period) {
  // Work can take two writes and lose a race or two. Any more, and something is undoing it.
  constexpr int kTriesWithoutPause = 3;
  constexpr Duration kFirstPause = 50ms;
  const auto pause = [&](int failures) {
    return FromSeconds(ToSeconds(Backoff(failures, kFirstPause, grace_period / 5)) *
                       outcome.jitter);
  };

  in_flight = false;
  switch (outcome.result) {
    using enum Outcome::Result;
    case kNotSent:
      return;
    case kRehearsed:
      rehearsed = true;
      return;
    case kDone:
      // A Lease says nothing of the object that the write conflicted with.
      if (action.kind != Action::Kind::kReadLease) must_read = false;
      if (action.is_read()) return;
      error = {};
      if (++tries > kTriesWithoutPause) retry_at = After(now, pause(tries - kTriesWithoutPause));
      return;
    case kConflict:
      must_read = true;
      retry_at = now;
      if (++tries <= kTriesWithoutPause) return;
      error = outcome.error;
      retry_at = After(now, pause(tries - kTriesWithoutPause));
      return;
    case kGone:
    case kBudgetRefused:
    case kRejected:
    case kUncertain:
      error = outcome.error;
      retry_at = After(now, std::max(pause(++tries), std::min(outcome.retry_after, grace_period)));
      return;
  }
}

}  // namespace nlc::controller
