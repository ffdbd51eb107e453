#include "controller/node/pod_work.h"

#include <algorithm>
#include <utility>

#include "controller/events.h"
#include "controller/node/taints.h"

namespace nlc::controller {
namespace {

using Kind = Action::Kind;

std::string FullName(const kube::Pod& pod) {
  return fmt::format("{}/{}", *pod.name_space, pod.name());
}

void StopCountdown(Context& context, const NodeRecord& record, const kube::Pod& pod, PodTask& task,
                   bool pod_is_leaving) {
  // An eviction that took effect has not been cancelled. Only the leader knows which it began.
  const bool evicted =
      pod_is_leaving && (task.eviction_begun || pod.taint_eviction_target || !context.leading());
  if (task.counting_down && !evicted) {
    context.journal.events.push_back(events::EvictionCancelled(pod));
    context.journal.Info(
        "Cancelled an eviction",
        {{"pod", FullName(pod)},
         {"node", record.name},
         {"reason", pod_is_leaving ? "the pod was deleted" : "no taint evicts it any more"}});
  }
  task.counting_down = task.eviction_begun = task.budget_refused = task.overrides_budget = false;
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
    ReviewBacklog();
    record_.pods_left_unready = 0;
    record_.blocked_pods.clear();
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
        NoteSparedPods(countdown);
        continue;
      }
      countdown.held = ObstacleTo(countdown) != Obstacle::kNone;
      if (ours) {
        countdown.outages = context_.OutagesOf(record_).past;
        if (record_.ran_out_before_start)
          countdown.not_before = After(context_.loaded_at, record_.pool->grace_period);
      }
      record_.countdowns.push_back(std::move(countdown));
    }
  }

  Obstacle ObstacleTo(const Countdown& countdown) const {
    const bool for_the_hold = holding_ == Obstacle::kHold || holding_ == Obstacle::kHoldInQuestion;
    return for_the_hold && !IsOurs(countdown.taint) ? Obstacle::kNone : holding_;
  }

  void NoteSparedPods(const Countdown& countdown) {
    const std::vector<Countdown> alone = {countdown};
    for (const BoundPod& bound : *record_.pods) {
      if (PlanEviction(bound, alone)) Note(Step::kEvictPods, kNever, Obstacle::kPolicyNever);
    }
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

  // Evictions that piled up during a pause go one node at a time, at the zone's usual rate. So do
  // those from before we started, which may be what is left of such a backlog.
  void ReviewBacklog() {
    using Backlog = NodeRecord::Backlog;
    const Instant now = agenda_.now;
    bool ran_out = false;
    bool held = false;
    bool could_go = false;
    bool before_start = false;
    for (size_t i = 0; !record_.countdowns.empty() && i < record_.pods->size(); ++i) {
      const std::optional<Eviction> eviction = PlanEviction((*record_.pods)[i], record_.countdowns);
      if (!eviction || eviction->tolerated_until > now) continue;
      ran_out = true;
      held |= eviction->cause->held;
      could_go |= !eviction->cause->held && eviction->due <= now;
      before_start |= eviction->tolerated_until <= context_.loaded_at;
    }
    if (!ran_out) {
      record_.backlog = Backlog::kNone;
      record_.backlog_until = record_.backlog_release = kLongAgo;
      return;
    }
    const Obstacle pausing = context_.Pausing(record_);
    const bool lost_its_slot = record_.backlog_release > now && !could_go;
    if ((pausing != Obstacle::kNone && pausing != Obstacle::kLoading) || lost_its_slot ||
        (before_start && record_.backlog_until == kLongAgo)) {
      record_.backlog = Backlog::kNeedsSlot;
      record_.backlog_release = kLongAgo;
    } else if (held && !could_go && record_.backlog == Backlog::kNone) {
      record_.backlog = Backlog::kHeld;
    }
    if (record_.backlog != Backlog::kNone && could_go) {
      record_.backlog_until = now;
      record_.backlog_release =
          std::exchange(record_.backlog, Backlog::kNone) == Backlog::kNeedsSlot
              ? context_.zones.TakeRelease(*record_.zone, now)
              : now;
    }
    for (Countdown& countdown : record_.countdowns) {
      countdown.backlog_until = record_.backlog_until;
      countdown.backlog_release = record_.backlog_release;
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
    const Pool& pool = *record_.pool;
    const bool due = agenda_.Reached(eviction.due);
    // maxWait runs from the end of the toleration, whatever has put the eviction off since.
    const Instant wait_ends =
        pool.max_eviction_wait ? After(eviction.tolerated_until, *pool.max_eviction_wait) : kNever;
    const bool asks_budget = AsksBudget(task, wait_ends);
    Obstacle obstacle = ObstacleTo(*eviction.cause);
    if (obstacle == Obstacle::kNone && !due && eviction.due > eviction.tolerated_until) {
      obstacle =
          eviction.due == record_.backlog_release ? Obstacle::kResumePacing : Obstacle::kFreshGrace;
    }
    const bool unguarded = asks_budget && !context_.pods_listed_consistently;
    if (obstacle == Obstacle::kNone && unguarded) obstacle = Obstacle::kLoading;
    if (obstacle == Obstacle::kNone && asks_budget && IsBlocked(eviction, task)) {
      record_.blocked_pods.push_back({std::string(bound.pod->uid()), wait_ends});
      Note(Step::kEvictPods, wait_ends, Obstacle::kDisruptionBudget);
    } else {
      Note(Step::kEvictPods, eviction.due, OrFailure(obstacle, task.eviction));
    }
    if (!due || eviction.cause->held || unguarded) return;
    Kind kind = bound.pod->taint_eviction_target ? Kind::kDeletePod : Kind::kTargetPod;
    if (asks_budget) {
      kind = Kind::kEvictPod;
    } else if (pool.eviction == EvictionMode::kEvict && task.eviction_begun &&
               task.eviction.has_failed() && !std::exchange(task.overrides_budget, true)) {
      // The budget's refusals must not slow the two writes of the deletion.
      task.eviction.retry_at = agenda_.now;
      task.eviction.tries = 0;
    }
    Offer(Lane::kEvictions, {kind, Step::kEvictPods, eviction.due, &bound}, task, task.eviction,
          eviction.due);
  }

  bool AsksBudget(const PodTask& task, Instant wait_ends) {
    if (record_.pool->eviction != EvictionMode::kEvict || IsFenced(*record_.node)) return false;
    // However late it is, the budget is asked. A pod under two budgets only ever gets an error.
    constexpr int kErrorsForAnAnswer = 5;
    const bool asked =
        task.budget_refused || task.overrides_budget || task.eviction.tries >= kErrorsForAnAnswer;
    return !asked || !agenda_.Reached(wait_ends);
  }

  // Only the leader hears the refusal. A standby sees the pod stay for longer than an eviction
  // takes.
  bool IsBlocked(const Eviction& eviction, const PodTask& task) {
    if (context_.leading() || context_.settings.dry_run) return task.budget_refused;
    return agenda_.Reached(After(eviction.due, kHangsAfter));
  }

  // Offers the write, or the read that has to come before it.
  void Offer(Lane lane, Agenda::Offer offer, const PodTask& task, const Attempt& attempt,
             Instant read_since) {
    offer.retry_at = RetryTime(attempt);
    const std::optional<Agenda::Offer>& rival = agenda_.offers[lane];
    if (!agenda_.MayTry(attempt) || task.in_flight() ||
        (rival && rival->retry_at <= offer.retry_at) || context_.OutagesOf(record_).active())
      return;
    if (attempt.must_read) {
      offer.kind = Kind::kReadPod;
    } else if (!context_.Confirms(record_, record_.node_read, read_since)) {
      if (!agenda_.MayTry(record_.view)) return;
      offer.kind = Kind::kReadNode;
      offer.pod = nullptr;
    }
    agenda_.offers[lane] = offer;
  }

  // Pods with the same step and obstacle make one entry.
  void Note(Step step, Instant due, Obstacle obstacle) {
    if (due <= agenda_.now) obstacle = OrFailure(obstacle, record_.view);
    for (PendingStep& pending : agenda_.steps) {
      if (pending.step != step || pending.obstacle != obstacle) continue;
      pending.due = std::min(pending.due, due);
      ++pending.pods;
      return;
    }
    agenda_.steps.push_back({step, due, obstacle, /*pods=*/1});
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
  action.overrides_budget = task.overrides_budget && action.kind == Kind::kDeletePod;
  if (action.overrides_budget) {
    action.reason = IsFenced(*record.node) ? "its node is fenced" : "its pool's maxWait is over";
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
  if (done && action.overrides_budget)
    context.journal.events.push_back(events::BudgetOverridden(*action.pod, action.reason));
  if (done && action.kind == Kind::kMarkPod)
    context.journal.events.push_back(events::PodNotReady(*action.pod));

  const auto it = record.pod_tasks.find(action.pod->uid());
  if (it == record.pod_tasks.end()) return;
  Attempt& attempt = AttemptOf(it->second, action.lane);
  attempt.Finish(action, outcome, now, grace);
  it->second.budget_refused |= outcome.result == Outcome::Result::kBudgetRefused;
  if (removed) {
    // The watch will show the pod terminating. If it is broken, a read will.
    attempt.must_read = true;
    attempt.retry_at = After(now, grace / 5);
  }
}

}  // namespace nlc::controller
