#include "controller/pod_work.h"

#include <algorithm>
#include <utility>

#include "controller/events.h"
#include "controller/taints.h"

namespace nlc::controller {
namespace {

using Kind = Action::Kind;

std::string FullName(const kube::Pod& pod) {
  return fmt::format("{}/{}", *pod.name_space, pod.name());
}

void StopCountdown(Context& context, const NodeRecord& record, const kube::Pod& pod, PodTask& task,
                   bool pod_is_leaving) {
  // An eviction that began and took effect has not been cancelled.
  if (task.counting_down && !(task.eviction_begun && pod_is_leaving)) {
    context.journal.events.push_back(events::EvictionCancelled(pod));
    context.journal.Info(
        "Cancelled an eviction",
        {{"pod", FullName(pod)},
         {"node", record.name},
         {"reason", pod_is_leaving ? "the pod was deleted" : "no taint evicts it any more"}});
  }
  task.counting_down = task.eviction_begun = task.budget_refused = false;
  task.eviction.Rest();
}

// One pass over the pods of one node.
class PodReview {
 public:
  PodReview(Context& context, NodeRecord& record, Agenda& agenda)
      : context_(context),
        record_(record),
        agenda_(agenda),
        ready_(record.node->ready()),
        holding_(context.Holding(record)) {}

  void Run() {
    NoticeColdStart();
    ListCountdowns();
    PaceResumption();
    record_.pods_left_unready = 0;
    const bool uneventful = ready_ != kube::ConditionStatus::kUnknown &&
                            record_.countdowns.empty() && record_.marked_pods == 0 &&
                            record_.pod_tasks.empty();
    if (uneventful) return record_.view.Rest();
    for (const BoundPod& bound : *record_.pods) Review(bound);
  }

 private:
  // The NoExecute taints that still justify an eviction.
  void ListCountdowns() {
    record_.countdowns.clear();
    const bool recovered = ready_ == kube::ConditionStatus::kTrue;
    for (Countdown countdown : record_.taint_clocks) {
      const bool ours = IsOurs(countdown.taint);
      if (ours && recovered) continue;
      if (IsFailureTaint(countdown.taint) && context_.zones.all_down()) continue;
      if (IsFailureTaint(countdown.taint) && record_.pool->eviction == EvictionMode::kNever) {
        Note(Step::kEvictPods, kNever, Obstacle::kPolicyNever, /*pods=*/0);
        continue;
      }
      countdown.held = ObstacleTo(countdown) != Obstacle::kNone;
      countdown.not_before = std::max(record_.evictions_resume, ours ? FreshGraceEnds() : kLongAgo);
      record_.countdowns.push_back(std::move(countdown));
    }
  }

  Obstacle ObstacleTo(const Countdown& countdown) const {
    if (IsOurs(countdown.taint) || holding_ != Obstacle::kHold) return holding_;
    return Obstacle::kNone;
  }

  Instant FreshGraceEnds() const {
    const Instant cold_start = record_.ran_out_before_start ? context_.loaded_at : kLongAgo;
    return After(std::max(cold_start, context_.outage.last_ended()), record_.pool->grace_period);
  }

  // Countdowns may have run out while nobody was watching, or while the whole site was dark. The
  // node then gets a grace period to report in. That is looked for throughout the period, as the
  // first view of its pods may be an old one.
  void NoticeColdStart() {
    if (record_.ran_out_before_start ||
        agenda_.now >= After(context_.loaded_at, record_.pool->grace_period))
      return;
    std::vector<Countdown> ours = record_.taint_clocks;
    std::erase_if(ours, [](const Countdown& countdown) { return !IsOurs(countdown.taint); });
    record_.ran_out_before_start =
        !ours.empty() && std::ranges::any_of(*record_.pods, [&](const BoundPod& bound) {
          const std::optional<Eviction> eviction = PlanEviction(bound, ours);
          return eviction && eviction->due <= context_.loaded_at;
        });
  }

  // Evictions that piled up during a pause go one node at a time, at the zone's usual rate.
  void PaceResumption() {
    if (!record_.evictions_held || holding_ != Obstacle::kNone) return;
    record_.evictions_held = false;
    record_.evictions_resume = std::exchange(record_.evictions_paused, false)
                                   ? context_.zones.TakeRelease(*record_.zone, agenda_.now)
                                   : agenda_.now;
    for (Countdown& countdown : record_.countdowns) {
      countdown.not_before = std::max(countdown.not_before, record_.evictions_resume);
    }
  }

  void Review(const BoundPod& bound) {
    const kube::Pod& pod = *bound.pod;
    const std::optional<Eviction> eviction = PlanEviction(bound, record_.countdowns);
    const bool to_mark =
        ready_ == kube::ConditionStatus::kUnknown &&
        (pod.ready == kube::ConditionStatus::kTrue || pod.ready == kube::ConditionStatus::kUnknown);
    // The kubelet normally rewrites the status soon after it returns, but not if it saw no change.
    const bool left_unready =
        pod.marked_by_us && pod.containers_ready && !pod.terminating &&
        agenda_.Reached(After(record_.ready_since, 2 * record_.pool->grace_period));
    const bool has_work = eviction || to_mark || left_unready;

    auto it = record_.pod_tasks.find(pod.uid());
    if (it == record_.pod_tasks.end()) {
      if (!has_work) return;
      it = record_.pod_tasks.try_emplace(std::string(pod.uid())).first;
    }
    PodTask& task = it->second;
    if (to_mark) {
      ReviewMark(bound, task);
    } else if (left_unready) {
      ReviewRepair(bound, task);
    } else {
      task.readiness.Rest();
    }
    if (eviction) {
      ReviewEviction(bound, *eviction, task);
    } else {
      StopCountdown(context_, record_, pod, task, pod.terminating);
    }
    if (!has_work && !task.in_flight()) record_.pod_tasks.erase(it);
  }

  void ReviewMark(const BoundPod& bound, const PodTask& task) {
    Note(Step::kMarkPods, record_.failed_at, OrFailure(holding_, task.readiness));
    if (holding_ != Obstacle::kNone) return;
    Offer(Lane::kPodReadiness, {Kind::kMarkPod, Step::kMarkPods, record_.failed_at, &bound}, task,
          task.readiness, kLongAgo);
  }

  void ReviewRepair(const BoundPod& bound, PodTask& task) {
    ++record_.pods_left_unready;
    if (!std::exchange(task.reported_unready, true)) {
      context_.journal.Warn(
          "A pod that we marked is still unready, though its node and its containers are ready",
          {{"pod", FullName(*bound.pod)}, {"node", record_.name}});
    }
    if (!context_.settings.repair_pod_readiness || !bound.pod->readiness_gates_pass ||
        record_.overdue)
      return;
    Note(Step::kRepairPods, record_.ready_since, OrFailure(Obstacle::kNone, task.readiness));
    Offer(Lane::kPodReadiness, {Kind::kRepairPod, Step::kRepairPods, record_.ready_since, &bound},
          task, task.readiness, kLongAgo);
  }

  void ReviewEviction(const BoundPod& bound, const Eviction& eviction, PodTask& task) {
    task.counting_down = true;
    const bool due = agenda_.Reached(eviction.due);
    Obstacle obstacle = ObstacleTo(*eviction.cause);
    if (due && eviction.cause->held && obstacle != Obstacle::kLoading) {
      record_.evictions_held = true;
      record_.evictions_paused |= context_.Pausing(record_) != Obstacle::kNone;
    }
    if (obstacle == Obstacle::kNone && !due && eviction.due > eviction.tolerated_until) {
      obstacle = eviction.due == record_.evictions_resume ? Obstacle::kResumePacing
                                                          : Obstacle::kFreshGrace;
    }
    if (obstacle == Obstacle::kNone && task.budget_refused) obstacle = Obstacle::kDisruptionBudget;
    const bool unguarded =
        record_.pool->eviction == EvictionMode::kEvict && !context_.pods_listed_consistently;
    if (obstacle == Obstacle::kNone && unguarded) obstacle = Obstacle::kLoading;
    Note(Step::kEvictPods, eviction.due, OrFailure(obstacle, task.eviction));
    if (!due || eviction.cause->held || unguarded) return;
    const Kind kind = NextEvictionRequest(*bound.pod, eviction, task);
    Offer(Lane::kEvictions, {kind, Step::kEvictPods, eviction.due, &bound}, task, task.eviction,
          eviction.due);
  }

  Kind NextEvictionRequest(const kube::Pod& pod, const Eviction& eviction, PodTask& task) {
    const Pool& pool = *record_.pool;
    // However late it is, the budget is asked at least once.
    const bool waited_enough = pool.max_eviction_wait && task.eviction_begun &&
                               task.eviction.tries > 0 &&
                               agenda_.Reached(After(eviction.due, *pool.max_eviction_wait));
    if (pool.eviction == EvictionMode::kEvict && !waited_enough) return Kind::kEvictPod;
    if (std::exchange(task.budget_refused, false)) {
      // The budget's refusals must not slow the two writes of the deletion.
      task.eviction.retry_at = agenda_.now;
      task.eviction.tries = 1;
    }
    return pod.taint_eviction_target ? Kind::kDeletePod : Kind::kTargetPod;
  }

  // Offers the write, or the read that has to come before it.
  void Offer(Lane lane, Agenda::Offer offer, const PodTask& task, const Attempt& attempt,
             Instant read_since) {
    if (!agenda_.MayTry(attempt) || task.in_flight() || agenda_.offers[lane] ||
        context_.outage.active())
      return;
    if (attempt.must_read) {
      offer.kind = Kind::kReadPod;
    } else if (!context_.Confirms(record_.node_read, std::max(read_since, attempt.retry_at))) {
      if (!agenda_.MayTry(record_.view)) return;
      offer.kind = Kind::kReadNode;
      offer.pod = nullptr;
    }
    agenda_.offers[lane] = offer;
  }

  // Pods with the same step and obstacle make one entry.
  void Note(Step step, Instant due, Obstacle obstacle, int pods = 1) {
    if (pods > 0 && due <= agenda_.now) obstacle = OrFailure(obstacle, record_.view);
    for (PendingStep& pending : agenda_.steps) {
      if (pending.step != step || pending.obstacle != obstacle) continue;
      pending.due = std::min(pending.due, due);
      pending.pods += pods;
      return;
    }
    agenda_.steps.push_back({step, due, obstacle, pods});
  }

  Context& context_;
  NodeRecord& record_;
  Agenda& agenda_;
  const kube::ConditionStatus ready_;
  const Obstacle holding_;
};

Attempt& AttemptOf(PodTask& task, Lane lane) {
  return lane == Lane::kEvictions ? task.eviction : task.readiness;
}

}  // namespace

void UpdateBoundPod(Context& context, NodeRecord& record, const kube::PodRef& before,
                    const kube::PodRef& after) {
  if (record.published != nullptr && record.published->pods == record.pods) {
    record.pods = std::make_shared<PodList>(*record.pods);
  }
  PodList& pods = *record.pods;
  const auto key = [](const kube::Pod& pod) {
    return std::pair<std::string_view, std::string_view>(pod.name_space, pod.name());
  };
  const auto place =
      std::ranges::lower_bound(pods, key(after != nullptr ? *after : *before), {},
                               [&](const BoundPod& bound) { return key(*bound.pod); });
  if (before != nullptr && before->marked_by_us) --record.marked_pods;
  if (after != nullptr && after->marked_by_us) ++record.marked_pods;

  if (before == nullptr) {
    pods.insert(place, {after, context.pods_loaded ? context.now.instant
                                                   : context.now.InstantOfStamp(after->bound)});
  } else if (after != nullptr) {
    place->pod = after;
  } else {
    pods.erase(place);
    if (const auto task = record.pod_tasks.find(before->uid()); task != record.pod_tasks.end()) {
      StopCountdown(context, record, *before, task->second, /*pod_is_leaving=*/true);
      record.pod_tasks.erase(task);
    }
  }
}

void ReviewPods(Context& context, NodeRecord& record, Agenda& agenda) {
  if (context.pods_loaded) return PodReview(context, record, agenda).Run();
  if (record.node->ready() == kube::ConditionStatus::kUnknown) {
    agenda.steps.push_back({Step::kMarkPods, record.failed_at, Obstacle::kLoading});
  }
}

void BeginPodWork(Context& context, NodeRecord& record, const BoundPod* pod, Action& action) {
  if (pod == nullptr) {
    record.view.in_flight = true;
    return;
  }
  action.pod = pod->pod;
  PodTask& task = record.pod_tasks.find(action.pod->uid())->second;
  AttemptOf(task, action.lane).in_flight = true;
  if (action.is_read()) return;
  if (action.lane == Lane::kPodReadiness) {
    action.reason = action.kind == Kind::kMarkPod ? "its node is Unknown"
                                                  : "its node and its containers are ready";
    return;
  }
  if (const std::optional<Eviction> eviction = PlanEviction(*pod, record.countdowns)) {
    action.reason =
        fmt::format("it does not tolerate {} any longer", Describe(eviction->cause->taint));
  }
  if (!std::exchange(task.eviction_begun, true))
    context.journal.events.push_back(events::EvictionBegun(*action.pod));
}

void FinishPodWork(Context& context, NodeRecord& record, const Action& action,
                   const Outcome& outcome) {
  const Instant now = context.now.instant;
  const Duration grace = context.settings.grace_period;
  const bool done = outcome.result == Outcome::Result::kDone;
  if (action.pod == nullptr) {
    record.view.Finish(action, outcome, now, grace);
    if (done) record.view.Rest();
    return;
  }
  const bool removed = done && (action.kind == Kind::kDeletePod || action.kind == Kind::kEvictPod);
  if (removed) context.stats.deletion_lateness.Observe(now - action.due);
  if (done && action.kind == Kind::kMarkPod)
    context.journal.events.push_back(events::PodNotReady(*action.pod));

  const auto it = record.pod_tasks.find(action.pod->uid());
  if (it == record.pod_tasks.end()) return;
  Attempt& attempt = AttemptOf(it->second, action.lane);
  attempt.Finish(action, outcome, now, grace);
  if (action.kind == Kind::kEvictPod)
    it->second.budget_refused = outcome.result == Outcome::Result::kBudgetRefused;
  if (removed) {
    // The watch will show the pod terminating. If it is broken, a read will.
    attempt.must_read = true;
    attempt.retry_at = After(now, grace / 5);
  }
}

}  // namespace nlc::controller
