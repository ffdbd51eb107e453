#ifndef NLC_KUBE_CLIENT_CLUSTER_CLOCK_H_
#define NLC_KUBE_CLIENT_CLUSTER_CLOCK_H_

#include <algorithm>
#include <optional>

#include "base/time.h"

namespace nlc::kube {

// Checks this machine's wall clock against the API server's Date header. Timestamps are written
// with the later of the two and read against the earlier, so that neither clock alone can make a
// countdown run out early.
class ClusterClock {
 public:
  void OnDate(WallTime date, Instant sent, Instant received) {
    // A slow response counts only as the first sample: its Date is still a lower bound.
    if (!sample_ || received - sent <= kTolerance / 2) sample_ = {date, received};
  }

  WallClockBounds Read(Instant now, WallTime local) const {
    if (!sample_) return {local, local};
    const WallTime server =
        sample_->date + std::chrono::floor<WallTime::duration>(now - sample_->received);
    if (std::chrono::abs(server - local) <= kTolerance) return {local, local};
    // The header is cut to whole seconds, and took time to arrive.
    return {std::min(local, server), std::max(local, server + kTolerance / 2)};
  }

 private:
  static constexpr std::chrono::seconds kTolerance{2};

  struct Sample {
    WallTime date;
    Instant received;
  };
  std::optional<Sample> sample_;
};

}  // namespace nlc::kube

#endif  // NLC_KUBE_CLIENT_CLUSTER_CLOCK_H_
