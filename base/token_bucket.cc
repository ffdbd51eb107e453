#include "base/token_bucket.h"

#include <algorithm>

namespace nlc {

TokenBucket::TokenBucket(double per_second, int burst)
    : interval_(FromSeconds(1 / per_second)),
      slack_(FromSeconds((burst - 1) * ToSeconds(interval_))) {}

void TokenBucket::Take(Instant now) { full_at_ = After(std::max(full_at_, now), interval_); }

bool TokenBucket::TryTake(Instant now) {
  if (ReadyAt() > now) return false;
  Take(now);
  return true;
}

}  // namespace nlc
