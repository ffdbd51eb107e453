#include "controller/cluster/heard_since.h"

#include <algorithm>
#include <cmath>

namespace nlc::controller {
namespace {

// The time by which `count` of them had last been heard.
Instant NthEarliest(std::vector<Instant>& times, int count) {
  const auto nth = times.begin() + std::max(count, 1) - 1;
  std::ranges::nth_element(times, nth);
  return *nth;
}

}  // namespace

int FewestToHold(int workers, double threshold) {
  constexpr double kRoundingError = 1e-9;  // 0.55 * 20 is a little over 11
  return static_cast<int>(std::ceil(workers * threshold - kRoundingError));
}

Instant HeardSince(RollCall roll_call, double threshold, Instant now) {
  if (std::ssize(roll_call.nodes) < kFewestNodesToHold || roll_call.workers_by_zone.empty())
    return now;
  Instant since = NthEarliest(roll_call.nodes, kFewestNodesToHold);
  for (auto& [zone, workers] : roll_call.workers_by_zone) {
    const int fewest = FewestToHold(static_cast<int>(workers.size()), threshold);
    since = std::max(since, NthEarliest(workers, fewest));
  }
  return since;
}

}  // namespace nlc::controller
