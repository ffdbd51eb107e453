#ifndef NLC_BASE_HISTOGRAM_H_
#define NLC_BASE_HISTOGRAM_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/time.h"

namespace nlc {

// Durations counted into buckets, as a plain value that a snapshot can carry. `kBounds` is an
// ascending std::array of upper bounds in seconds.
template <const auto& kBounds>
struct Histogram {
  static constexpr const auto& kUpperBounds = kBounds;

  void Observe(Duration duration) {
    const double seconds = ToSeconds(duration);
    ++counts[std::lower_bound(kBounds.begin(), kBounds.end(), seconds) - kBounds.begin()];
    sum_seconds += seconds;
  }

  std::array<uint64_t, kBounds.size() + 1> counts{};  // not cumulative; the last is unbounded
  double sum_seconds = 0;
};

}  // namespace nlc

#endif  // NLC_BASE_HISTOGRAM_H_
