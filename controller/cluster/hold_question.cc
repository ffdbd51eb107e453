#include "controller/cluster/hold_question.h"

#include <algorithm>
#include <cmath>

namespace nlc::controller {
namespace {

// The `count`-th earliest of `times`.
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

void HoldQuestion::OnNode(const Symbol& node, Wait wait) {
  outdated_ = true;
  awaiting_heard_.Set(node, wait.heard_since);
  awaiting_settled_.Set(node, wait.settled_since);
}

std::vector<Symbol> HoldQuestion::OnRollCall(RollCall heard, std::optional<RollCall> or_answering,
                                             double threshold, Instant now) {
  last_roll_call_ = now;
  outdated_ = false;
  heard_since_ = std::max(heard_since_, HeardSince(heard, threshold, now));
  settled_since_ = std::max(
      settled_since_, or_answering ? HeardSince(*or_answering, threshold, now) : heard_since_);
  std::vector<Symbol> answered;
  while (awaiting_heard_.first_time() <= heard_since_) answered.push_back(awaiting_heard_.Pop());
  while (awaiting_settled_.first_time() <= settled_since_)
    answered.push_back(awaiting_settled_.Pop());
  return answered;
}

}  // namespace nlc::controller
