// What should happen to one node. Planning is a const function of that node's state and the
// cluster's: it spends no token, posts no Event and changes no retry.

#ifndef NLC_CONTROLLER_NODE_PLAN_H_
#define NLC_CONTROLLER_NODE_PLAN_H_

#include <vector>

#include "controller/action.h"
#include "controller/cluster/cluster_state.h"
#include "controller/node/node_state.h"
#include "model/snapshot.h"

namespace nlc::controller {

// The part of a plan that is kept, to be counted and explained.
struct Outlook {
  Instant deadline = kNever;  // of the verdict
  bool overdue = false;
  bool leftover = false;           // from an earlier silence, so that the hold does not count it
  Instant waiting_since = kNever;  // for a turn of its zone
  Membership membership;
  std::vector<model::PendingStep> steps;
  std::vector<model::BlockedPod> blocked_pods;
  int pods_left_unready = 0;
};

// An action that could be sent now.
struct Offer {
  Action action;
  Instant due;
  Instant retry_at;  // kLongAgo if it is untried, and so goes before every retry
};

struct Plan {
  Outlook outlook;
  std::vector<Offer> offers;  // one of each priority at most
  std::vector<Task> retried;  // those whose attempts are still wanted
  // The plan holds until this time, or until HoldQuestion::heard_since() reaches the next.
  Instant wake = kNever;
  Instant awaits_heard_since = kNever;
};

Plan PlanNode(const NodeState& node, const ClusterState& cluster);

// What a node does with a turn of its zone.
Action PlanTurn(const NodeState& node, const ClusterState& cluster);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_PLAN_H_
