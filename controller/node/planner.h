// A plan in the making, and its three parts. Only the files that make plans include this.

#ifndef NLC_CONTROLLER_NODE_PLANNER_H_
#define NLC_CONTROLLER_NODE_PLANNER_H_

#include <string>

#include "controller/node/plan.h"

namespace nlc::controller {

struct Planner {
  // Whether `when` has come. If not, the node is planned again then.
  bool Reached(Instant when);
  // Says that this work is wanted, and returns how it is getting on.
  const Attempt& Want(const Task& task);
  bool MayTry(const Attempt& attempt) { return Reached(attempt.next_try()); }

  Action ActionFor(Request request, Step step, Task task, Instant due,
                   std::string reason = "") const;
  // Whether an action that is being tried like this would go before the one on offer.
  bool Outranks(Priority priority, Instant retry_at) const;
  // Replaces any offer of its priority.
  void Propose(Action action, Instant retry_at);

  const NodeState& node;
  const ClusterState& cluster;
  Plan plan;
};

inline Instant RetryTime(const Attempt& attempt) {
  return attempt.has_failed() ? attempt.retry_at() : kLongAgo;
}

// `obstacle`, or else the failure that the attempt has met.
inline Obstacle OrFailure(Obstacle obstacle, const Attempt& attempt) {
  return obstacle == Obstacle::kNone && attempt.has_failed() ? Obstacle::kRequestFails : obstacle;
}

void PlanVerdict(Planner& planner);
void PlanTaints(Planner& planner);
void PlanPods(Planner& planner);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_PLANNER_H_
