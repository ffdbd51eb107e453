// When and how a node's pods are evicted.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "controller/plan/pods.h"
#include "controller/rules/edit.h"
#include "controller/rules/serving.h"
#include "controller/rules/steps.h"

namespace nlc::controller {
namespace {

using model::Eviction;

// A pod that we keep in its Services still counts for its disruption budget, even if a short loss
// has taken it out for the moment.
bool IsKept(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster) {
  const auto may_serve = [](Serving serving) {
    return serving == Serving::kShown || serving == Serving::kUndecided;
  };
  if (node.is_unknown() && may_serve(KeepingOf(pod, node, cluster))) return true;
  return node.pods().has_kept(pod) && node.machine().may_run &&
         (!node.machine().answers || may_serve(ReturnOf(pod, node, cluster)));
}

bool AsksBudget(Planner& planner, const kube::Pod& pod, bool by_policy, const Attempt& asking,
                Instant wait_ends) {
  const NodeState& node = planner.node;
  if (IsFenced(*node.object()) || (!by_policy && !IsKept(pod, node, planner.cluster))) return false;
  // Even after maxWait, ask the budget once before deleting, unless five tries have all failed.
  constexpr int kErrorsForAnAnswer = 5;
  const bool asked = asking.refused_by_budget() || asking.tries() >= kErrorsForAnAnswer;
  return !asked || !planner.Reached(wait_ends);
}

// Only the leader hears the refusal. A standby sees the pod stay for longer than an eviction takes.
bool IsBlocked(Planner& planner, const Eviction& eviction, const Attempt& asking) {
  if (planner.cluster.leading() || planner.cluster.settings.dry_run)
    return asking.refused_by_budget();
  return planner.Reached(After(eviction.due, model::kHangsAfter));
}

void ProposeEviction(const PodPlanner& pods, const Task& task, const Eviction& eviction,
                     bool budget_objects) {
  const kube::PodRef& pod = task.pod;
  Request write = EvictPod{pod};
  std::string reason = eviction.cause->evacuates ? "its node is to be evacuated"
                                                 : fmt::format("it does not tolerate {} any longer",
                                                               Describe(eviction.cause->taint));
  if (eviction.cause->is_for_pod_network()) reason = "its node's pod network is down";
  if (task.kind == Task::Kind::kDeletion && !pod->taint_eviction_target) {
    write = TargetPod{pod};
  } else if (task.kind == Task::Kind::kDeletion) {
    const bool overrides =
        budget_objects && pods.node.pool().eviction == model::EvictionMode::kEvict;
    write = DeletePod{pod, overrides};
    if (overrides)
      reason = IsFenced(*pods.node.object()) ? "its node is fenced" : "its pool's maxWait is over";
  }
  pods.Propose(std::move(write), Step::kEvictPods, task, eviction.due, std::move(reason),
               /*for_anothers_taint=*/!IsOurs(eviction.cause->taint));
}

}  // namespace

void NoteSparedByPolicy(const PodPlanner& pods, const model::BoundPod& bound) {
  if (pods.node.readiness().is_ready() || pods.cluster.zones.all_down() ||
      pods.node.evacuation().active())
    return;
  const auto would_evict = [&](const model::Countdown& clock) {
    return IsFailureTaint(clock.taint) && model::ToleratedUntil(bound, clock) != kNever;
  };
  if (!bound.pod->terminating && std::ranges::any_of(pods.node.taints().clocks(), would_evict))
    pods.Note(Step::kEvictPods, kNever, Obstacle::kPolicyNever);
}

// Plans an Eviction while the pod's disruption budget must be asked, and otherwise a deletion.
void PlanEviction(const PodPlanner& pods, const model::BoundPod& bound) {
  const auto& [planner, index, node, cluster, outlook] = pods;
  const std::optional<Eviction> eviction =
      model::PlanEviction(bound, node.evictions().countdowns());
  if (!eviction) return;
  if (eviction->cause->theirs)
    return pods.Note(Step::kEvictPods, eviction->due, Obstacle::kBuiltIn);
  const kube::PodRef& pod = bound.pod;
  const Attempt& asking = planner.Want({Task::Kind::kEviction, pod});
  const Attempt& deleting = planner.Want({Task::Kind::kDeletion, pod});
  const bool due = planner.Reached(eviction->due);
  // maxWait runs from the end of the toleration, whatever has put the eviction off since.
  const std::optional<Duration> max_wait = node.pool().max_eviction_wait;
  const Instant wait_ends = max_wait ? After(eviction->tolerated_until, *max_wait) : kNever;
  const bool by_policy =
      node.pool().eviction == model::EvictionMode::kEvict || eviction->cause->is_for_pod_network();
  const bool asks = AsksBudget(planner, *pod, by_policy, asking, wait_ends);

  Obstacle obstacle = Obstacle::kNone;
  if (eviction->cause->held) {
    obstacle = ObstacleToEviction(IsOurs(eviction->cause->taint), node, cluster);
  } else if (!due && eviction->due > eviction->tolerated_until) {
    obstacle = eviction->due == node.evictions().release_at() ? Obstacle::kResumePacing
                                                              : Obstacle::kFreshGrace;
  } else if (asks && by_policy && !cluster.caches.pods_consistent()) {
    obstacle = Obstacle::kLoading;
  }
  if (obstacle == Obstacle::kNone && asks && IsBlocked(planner, *eviction, asking)) {
    outlook.blocked_pods.push_back({std::string(pod->uid()), wait_ends, asking.error()});
    pods.Note(Step::kEvictPods, wait_ends, Obstacle::kDisruptionBudget);
  } else {
    pods.Note(Step::kEvictPods, eviction->due, OrFailure(obstacle, asks ? asking : deleting));
  }

  const Task task{asks ? Task::Kind::kEviction : Task::Kind::kDeletion, pod};
  if (due && obstacle == Obstacle::kNone && pods.IsNext(Step::kEvictPods, task))
    ProposeEviction(pods, task, *eviction, /*budget_objects=*/asking.has_failed());
}

}  // namespace nlc::controller
