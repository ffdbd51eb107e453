#ifndef NLC_API_LIMITS_H_
#define NLC_API_LIMITS_H_

#include <cstddef>

#include "base/time.h"

namespace nlc::api {

// What clients may ask of the watches. docs/api.md lists every limit.
struct WatchLimits {
  size_t streams = 2048;
  size_t streams_per_node = 8;  // for one node's certificate
  Duration lag = 30s;           // how long a change may wait for a subscriber to take it
};

}  // namespace nlc::api

#endif  // NLC_API_LIMITS_H_
