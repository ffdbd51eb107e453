#ifndef NLC_BASE_BACKOFF_H_
#define NLC_BASE_BACKOFF_H_

#include "base/time.h"

namespace nlc {

// The pause after `failures` failures in a row: `first`, doubling up to `longest`.
Duration Backoff(int failures, Duration first, Duration longest);

}  // namespace nlc

#endif  // NLC_BASE_BACKOFF_H_
