// What happens to a node's pods: marking them unready, undoing that, and evicting them.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "controller/node/deadlines.h"
#include "controller/node/edit.h"
#include "controller/node/plan.h"
#include "controller/node/steps.h"

namespace nlc::controller {
namespace {

using model::BoundPod;
using model::Eviction;

class PodPlanner {
 public:
  explicit PodPlanner(Planner& planner)
      : planner_(planner),
        node_(planner.node),
        cluster_(planner.cluster),
        node_read_(node_.attempts()[{Task::Kind::kReadNode}]) {}

  void Run() {
    if (node_.pool().eviction == model::EvictionMode::kNever) NoteSparedPods();
    const std::vector<model::Countdown>& countdowns = node_.evictions().countdowns();
    if (!node_.is_unknown() && countdowns.empty() && !node_.pods().any_marked()) return;
    const Obstacle to_marking = ObstacleTo(Step::kMarkPods, node_, cluster_);
    planner_.Want({Task::Kind::kReadNode});
    for (const BoundPod& bound : node_.pods().list()) {
      const kube::ConditionStatus ready = bound.pod->ready;
      if (node_.is_unknown() &&
          (ready == kube::ConditionStatus::kTrue || ready == kube::ConditionStatus::kUnknown)) {
        PlanMark(bound.pod, to_marking);
      } else if (IsLeftUnready(*bound.pod) && planner_.Reached(PodsRestoredBy(node_))) {
        PlanRepair(bound.pod);
      }
      if (const std::optional<Eviction> eviction = model::PlanEviction(bound, countdowns))
        PlanRemoval(bound.pod, *eviction);
    }
  }

 private:
  void NoteSparedPods() {
    if (node_.readiness().is_ready() || cluster_.zones.all_down()) return;
    std::vector<model::Countdown> ours = node_.taints().clocks();
    std::erase_if(ours, [](const model::Countdown& clock) { return !IsFailureTaint(clock.taint); });
    for (const BoundPod& bound : node_.pods().list()) {
      if (model::PlanEviction(bound, ours)) Note(Step::kEvictPods, kNever, Obstacle::kPolicyNever);
    }
  }

  void PlanMark(const kube::PodRef& pod, Obstacle obstacle) {
    const Task task{Task::Kind::kPodReadiness, pod};
    const Attempt& attempt = planner_.Want(task);
    const Instant due = node_.readiness().failed_at();
    Note(Step::kMarkPods, due, OrFailure(obstacle, attempt));
    if (obstacle == Obstacle::kNone && IsNext(Step::kMarkPods, task, attempt))
      Propose(MarkPod{pod}, Step::kMarkPods, task, due, "its node is Unknown");
  }

  void PlanRepair(const kube::PodRef& pod) {
    ++planner_.plan.outlook.pods_left_unready;
    if (!IsEnabled(Step::kRepairPods, cluster_.settings) || !pod->readiness_gates_pass ||
        planner_.plan.outlook.overdue)
      return;
    const Task task{Task::Kind::kPodReadiness, pod};
    const Attempt& attempt = planner_.Want(task);
    const Instant due = node_.readiness().ready_since();
    const Obstacle obstacle = ObstacleTo(Step::kRepairPods, node_, cluster_);
    Note(Step::kRepairPods, due, OrFailure(obstacle, attempt));
    if (obstacle == Obstacle::kNone && IsNext(Step::kRepairPods, task, attempt)) {
      Propose(RepairPod{pod}, Step::kRepairPods, task, due,
              "its node and its containers are ready");
    }
  }

  // By an Eviction while its budget has a say, and otherwise by a deletion.
  void PlanRemoval(const kube::PodRef& pod, const Eviction& eviction) {
    const Attempt& asking = planner_.Want({Task::Kind::kEviction, pod});
    const Attempt& deleting = planner_.Want({Task::Kind::kDeletion, pod});
    const bool due = planner_.Reached(eviction.due);
    // maxWait runs from the end of the toleration, whatever has put the eviction off since.
    const std::optional<Duration> max_wait = node_.pool().max_eviction_wait;
    const Instant wait_ends = max_wait ? After(eviction.tolerated_until, *max_wait) : kNever;
    const bool asks = AsksBudget(asking, wait_ends);
    const Attempt& attempt = asks ? asking : deleting;

    Obstacle obstacle = Obstacle::kNone;
    if (eviction.cause->held) {
      obstacle = ObstacleToEviction(eviction.cause->taint, node_, cluster_);
    } else if (!due && eviction.due > eviction.tolerated_until) {
      obstacle = eviction.due == node_.evictions().release_at() ? Obstacle::kResumePacing
                                                                : Obstacle::kFreshGrace;
    } else if (asks && !cluster_.caches.pods_consistent()) {
      obstacle = Obstacle::kLoading;
    }
    if (obstacle == Obstacle::kNone && asks && IsBlocked(eviction, asking)) {
      planner_.plan.outlook.blocked_pods.push_back({std::string(pod->uid()), wait_ends});
      Note(Step::kEvictPods, wait_ends, Obstacle::kDisruptionBudget);
    } else {
      Note(Step::kEvictPods, eviction.due, OrFailure(obstacle, attempt));
    }
    const Task task{asks ? Task::Kind::kEviction : Task::Kind::kDeletion, pod};
    if (due && obstacle == Obstacle::kNone && IsNext(Step::kEvictPods, task, attempt))
      ProposeRemoval(task, eviction, /*budget_objects=*/asking.has_failed());
  }

  void ProposeRemoval(const Task& task, const Eviction& eviction, bool budget_objects) {
    const kube::PodRef& pod = task.pod;
    Request write = EvictPod{pod};
    std::string reason =
        fmt::format("it does not tolerate {} any longer", Describe(eviction.cause->taint));
    if (task.kind == Task::Kind::kDeletion && !pod->taint_eviction_target) {
      write = TargetPod{pod};
    } else if (task.kind == Task::Kind::kDeletion) {
      const bool overrides = budget_objects && node_.pool().eviction == model::EvictionMode::kEvict;
      write = DeletePod{pod, overrides};
      if (overrides)
        reason = IsFenced(*node_.object()) ? "its node is fenced" : "its pool's maxWait is over";
    }
    Propose(std::move(write), Step::kEvictPods, task, eviction.due, std::move(reason));
  }

  bool AsksBudget(const Attempt& asking, Instant wait_ends) {
    if (node_.pool().eviction != model::EvictionMode::kEvict || IsFenced(*node_.object()))
      return false;
    // However late it is, the budget is asked. A pod under two budgets only ever gets an error.
    constexpr int kErrorsForAnAnswer = 5;
    const bool asked = asking.refused_by_budget() || asking.tries() >= kErrorsForAnAnswer;
    return !asked || !planner_.Reached(wait_ends);
  }

  // Only the leader hears the refusal. A standby sees the pod stay for longer than an eviction
  // takes.
  bool IsBlocked(const Eviction& eviction, const Attempt& asking) {
    if (cluster_.leading() || cluster_.settings.dry_run) return asking.refused_by_budget();
    return planner_.Reached(After(eviction.due, model::kHangsAfter));
  }

  // Whether this is the best of its priority so far. A pod has one request in flight at most.
  bool IsNext(Step step, const Task& task, const Attempt& attempt) {
    return planner_.MayTry(attempt) &&
           planner_.Outranks(kSteps[step].priority, RetryTime(attempt)) &&
           !node_.attempts().InFlightFor(task.pod);
  }

  // Offers the write, or the read that has to come before it.
  void Propose(Request write, Step step, const Task& task, Instant due, std::string reason) {
    const Attempt& attempt = node_.attempts()[task];
    if (attempt.must_read()) {
      planner_.Propose(planner_.ActionFor(ReadPod{task.pod}, step, task, due), RetryTime(attempt));
    } else if (IsConfirmed(step, due, node_, cluster_)) {
      planner_.Propose(planner_.ActionFor(std::move(write), step, task, due, std::move(reason)),
                       RetryTime(attempt));
    } else if (planner_.MayTry(node_read_)) {
      planner_.Propose(
          planner_.ActionFor(ReadNode{node_.object()}, step, {Task::Kind::kReadNode}, due),
          RetryTime(attempt));
    }
  }

  // Pods with the same step and obstacle make one entry.
  void Note(Step step, Instant due, Obstacle obstacle) {
    if (due <= cluster_.now.instant) obstacle = OrFailure(obstacle, node_read_);
    for (model::PendingStep& pending : planner_.plan.outlook.steps) {
      if (pending.step != step || pending.obstacle != obstacle) continue;
      pending.due = std::min(pending.due, due);
      ++pending.pods;
      return;
    }
    planner_.plan.outlook.steps.push_back({step, due, obstacle, /*pods=*/1});
  }

  Planner& planner_;
  const NodeState& node_;
  const ClusterState& cluster_;
  const Attempt& node_read_;
};

}  // namespace

void PlanPods(Planner& planner) {
  if (planner.cluster.caches.pods_loaded()) return PodPlanner(planner).Run();
  if (planner.node.is_unknown()) {
    planner.plan.outlook.steps.push_back(
        {Step::kMarkPods, planner.node.readiness().failed_at(), Obstacle::kLoading});
  }
}

}  // namespace nlc::controller
