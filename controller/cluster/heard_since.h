// Answers the question that comes before the hold: since when have so many workers been silent that
// they could make one? A node that fell silent before that has failed on its own.

#ifndef NLC_CONTROLLER_CLUSTER_HEARD_SINCE_H_
#define NLC_CONTROLLER_CLUSTER_HEARD_SINCE_H_

#include <map>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace nlc::controller {

inline constexpr int kFewestNodesToHold = 5;

// The fewest of a zone's workers that are `threshold` of them.
int FewestToHold(int workers, double threshold);

// When each node that counts was last heard. kLongAgo stands for "not since we started".
struct RollCall {
  std::vector<Instant> nodes;
  std::map<std::string_view, std::vector<Instant>> workers_by_zone;
};

// The latest time since which so many have been heard that the rest could make no hold.
Instant HeardSince(RollCall roll_call, double threshold, Instant now);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_HEARD_SINCE_H_
