// What should happen to one node. Planning is a const function of that node's state and the
// cluster's: it spends no token, posts no Event and changes no retry.

#ifndef NLC_CONTROLLER_PLAN_PLAN_H_
#define NLC_CONTROLLER_PLAN_PLAN_H_

#include <optional>
#include <string>
#include <vector>

#include "controller/action.h"
#include "controller/cluster/cluster_state.h"
#include "controller/node/node_state.h"
#include "model/snapshot.h"

namespace nlc::controller {

// The part of a plan that is kept, to be counted and explained.
struct Outlook {
  bool operator==(const Outlook&) const = default;

  Instant deadline = kNever;  // of the verdict
  bool overdue = false;
  bool leftover = false;           // from an earlier silence, so that the hold does not count it
  Instant waiting_since = kNever;  // for a turn of its zone
  Membership membership;
  PowerOffs::Share power_off;
  std::vector<model::PendingStep> steps;
  std::vector<model::PodStep> pod_steps;
  std::vector<model::BlockedPod> blocked_pods;
  std::vector<model::SparedPod> spared_pods;
  int pods_left_unready = 0;
  model::ShieldReason shield = model::ShieldReason::kNone;
  bool beyond_shield = false;
  // With probes.
  std::optional<model::Finding> finding;
  std::optional<OwnReport> report;
  Instant awaits_try_after = kNever;
  std::vector<kube::PodRef> to_check;
  Ties ties;
};

// An action that could be sent now.
struct Offer {
  Action action;
  Instant retry_at;  // kLongAgo if it is untried, and so goes before every retry
};

struct Plan {
  Outlook outlook;
  std::vector<Offer> offers;  // one of each priority at most
  std::vector<Task> retried;  // those whose attempts are still wanted
  // The plan holds until this time, or until the HoldQuestion has the answer that it waits for.
  Instant wake = kNever;
  HoldQuestion::Wait awaits;
};

// Why the built-in controller is being held back from the node, if it is.
model::ShieldReason ShieldOf(const NodeState& node, const ClusterState& cluster);

// Whether only a turn of its zone, for the claim, stands between the machine and its power-off.
bool NeedsClaim(const NodeState& node, const ClusterState& cluster);

Plan PlanNode(const NodeState& node, const ClusterState& cluster);

// What a node does with a turn of its zone.
Action PlanTurn(const NodeState& node, const ClusterState& cluster);

// A plan in the making.
struct Planner {
  // Whether `when` has come. If not, the node is planned again then.
  bool Reached(Instant when);
  // Keeps the task's Attempt from being forgotten after this plan, and returns that Attempt.
  const Attempt& Want(const Task& task);
  bool MayTry(const Attempt& attempt) { return Reached(attempt.next_try()); }

  Action ActionFor(Request request, Step step, Task task, Instant due,
                   std::string reason = "") const;
  // Whether an action with this retry time would go before the present offer of its priority.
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

// The parts of PlanNode, each in a file of its own.
void PlanBuiltIn(Planner& planner);
void PlanVerdict(Planner& planner);
void PlanPodNetwork(Planner& planner);
void PlanAgent(Planner& planner);
void PlanTaints(Planner& planner);
void PlanPods(Planner& planner);
void PlanProbes(Planner& planner);
// All that is planned for a Node that has been deleted.
void PlanOrphans(Planner& planner);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_PLAN_PLAN_H_
