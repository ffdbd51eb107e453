#ifndef NLC_BASE_BACKOFF_H_
#define NLC_BASE_BACKOFF_H_

#include <algorithm>

#include "base/time.h"

namespace nlc {

// The pause after `failures` failures in a row: `first`, doubling up to `longest`.
inline Duration Backoff(int failures, Duration first, Duration longest) {
  Duration pause = first;
  for (int i = 1; i < failures && pause < longest; ++i) pause *= 2;
  return std::min(pause, longest);
}

}  // namespace nlc

#endif  // NLC_BASE_BACKOFF_H_
