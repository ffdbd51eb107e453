// What the planning of a pod's readiness, its eviction and its removal share.

#ifndef NLC_CONTROLLER_PLAN_PODS_H_
#define NLC_CONTROLLER_PLAN_PODS_H_

#include <string>

#include "controller/plan/plan.h"

namespace nlc::controller {

struct PodPlanner {
  // Lists the step for `explain`. Pods with the same step and obstacle make one entry.
  void Note(Step step, Instant due, Obstacle obstacle) const;
  // Lists the step for this pod alone.
  void Foresee(Step step, Instant due, Obstacle obstacle) const {
    outlook.pod_steps.push_back({due, index, step, obstacle});
  }
  // Whether the task may be tried now, outranks the offer, and its pod has no request in flight.
  bool IsNext(Step step, const Task& task) const;
  // Offers the write, or the read that has to come before it.
  void Propose(Request write, Step step, const Task& task, Instant due, std::string reason,
               bool for_anothers_taint = false) const;

  // Note, IsNext and Propose, for a write that only its row of the table of steps holds back.
  void PlanWrite(Request write, Step step, const Task& task, Instant due,
                 std::string_view reason) const;

  Planner& planner;
  uint32_t index;  // of the pod in its node's list
  const NodeState& node = planner.node;
  const ClusterState& cluster = planner.cluster;
  Outlook& outlook = planner.plan.outlook;
};

// Each in a file of its own.
void PlanReadiness(const PodPlanner& pods, const kube::PodRef& pod);
void PlanRemoval(const PodPlanner& pods, const model::BoundPod& bound);
void PlanEviction(const PodPlanner& pods, const model::BoundPod& bound);
void NoteSparedByPolicy(const PodPlanner& pods, const model::BoundPod& bound);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_PLAN_PODS_H_
