#ifndef NLC_BASE_TOKEN_BUCKET_H_
#define NLC_BASE_TOKEN_BUCKET_H_

#include <algorithm>

#include "base/time.h"

namespace nlc {

// A rate limit that starts full. It is told the time, and owns no clock.
class TokenBucket {
 public:
  // `per_second` must be positive.
  TokenBucket(double per_second, int burst)
      : interval_(FromSeconds(1 / per_second)),
        slack_(FromSeconds((burst - 1) * ToSeconds(interval_))) {}

  // From when a token is available; possibly in the past.
  Instant ReadyAt() const { return After(full_at_, -slack_); }

  Instant HalfFullAt() const { return After(full_at_, -slack_ / 2); }

  // Takes a token, on credit if there is none.
  void Take(Instant now) { full_at_ = After(std::max(full_at_, now), interval_); }

  bool TryTake(Instant now) {
    if (ReadyAt() > now) return false;
    Take(now);
    return true;
  }

 private:
  Duration interval_;
  Duration slack_;  // the time that all tokens but one take to refill
  Instant full_at_ = kLongAgo;
};

}  // namespace nlc

#endif  // NLC_BASE_TOKEN_BUCKET_H_
