#ifndef NLC_BASE_TOKEN_BUCKET_H_
#define NLC_BASE_TOKEN_BUCKET_H_

#include "base/time.h"

namespace nlc {

// A rate limit that starts full. It is told the time, and owns no clock.
class TokenBucket {
 public:
  // `per_second` must be positive.
  TokenBucket(double per_second, int burst);

  // From when a token is available; possibly in the past.
  Instant ReadyAt() const { return After(full_at_, -slack_); }

  Instant HalfFullAt() const { return After(full_at_, -slack_ / 2); }

  // Takes a token, on credit if there is none.
  void Take(Instant now);

  bool TryTake(Instant now);

 private:
  Duration interval_;
  Duration slack_;  // the time that all tokens but one take to refill
  Instant full_at_ = kLongAgo;
};

}  // namespace nlc

#endif  // NLC_BASE_TOKEN_BUCKET_H_
