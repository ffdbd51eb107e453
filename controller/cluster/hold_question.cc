#include "controller/cluster/hold_question.h"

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

Instant HeardSince(HoldQuestion::RollCall& roll_call, double threshold, Instant now) {
  if (std::ssize(roll_call.nodes) < kFewestNodesToHold || roll_call.workers_by_zone.empty())
    return now + 1ns;  // no hold is possible, even for a node that fell silent just now
  Instant since = NthEarliest(roll_call.nodes, kFewestNodesToHold);
  for (auto& [zone, workers] : roll_call.workers_by_zone) {
    const int fewest = FewestToHold(static_cast<int>(workers.size()), threshold);
    since = std::max(since, NthEarliest(workers, fewest));
  }
  return since;
}

}  // namespace

int FewestToHold(int workers, double threshold) {
  constexpr double kRoundingError = 1e-9;  // 0.55 * 20 is a little over 11
  return static_cast<int>(std::ceil(workers * threshold - kRoundingError));
}

void HoldQuestion::OnNode(const Symbol& node, Instant awaited) {
  outdated_ = true;
  waiting_.Set(node, awaited);
}

std::vector<Symbol> HoldQuestion::OnRollCall(RollCall roll_call, double threshold, Instant now) {
  last_roll_call_ = now;
  outdated_ = false;
  heard_since_ = std::max(heard_since_, HeardSince(roll_call, threshold, now));
  std::vector<Symbol> answered;
  while (waiting_.first_time() <= heard_since_) answered.push_back(waiting_.Pop());
  return answered;
}

}  // namespace nlc::controller
