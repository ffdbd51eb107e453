#include "controller/forecast.h"

#include <algorithm>
#include <string>
#include <utility>
#include <variant>

#include "base/overloaded.h"
#include "kube/objects/names.h"
#include "model/timings.h"

namespace nlc::controller {
namespace {

// Later than that of any real write, so that no heartbeat seems to have come after it.
constexpr std::string_view kFutureVersion = "99999999999999999999";

kube::NodeCondition& ConditionOf(kube::Node& node, const Symbol& type) {
  const auto found = std::ranges::find(node.conditions, type, &kube::NodeCondition::type);
  return found != node.conditions.end() ? *found
                                        : node.conditions.emplace_back(kube::NodeCondition{type});
}

void ApplyEdit(const MapEdit& edit, kube::StringMap& map) {
  for (const auto& change : edit) {
    std::erase_if(map, [&](const auto& entry) { return *entry.first == change.first; });
    if (change.second) map.emplace_back(change.first, *change.second);
  }
}

}  // namespace

Forecast::Forecast(Controller controller, const std::vector<kube::NodeRef>& dead,
                   const std::optional<model::Policy>& policy)
    : core_(std::move(controller)),
      future_{.began = now().instant},
      horizon_(After(now().instant, model::kForecastHorizon)) {
  if (policy) core_.SetPolicy(*policy);
  core_.BeginForecast(dead, After(horizon_, 1s));
  for (const kube::NodeRef& node : dead) {
    if (core_.nodes().Find(*node) == nullptr) continue;
    model::Future::Node& fate = future_.nodes[node->name];
    if (node->ready() == kube::ConditionStatus::kUnknown) fate.verdict = future_.began;
    if (node->FindTaint(kube::kUnreachableTaint, kube::kNoExecute) != nullptr)
      fate.tainted = future_.began;
  }
  if (core_.cluster().settings.probe_nodes)
    losses_found_at_ = After(now().instant, model::kLossFoundWithin);
  core_.OnConsistentRead(now().instant);
  core_.OnWriteStored();
  core_.publisher().TakeJournal();
}

bool Forecast::ProveOff() {
  bool any = false;
  for (const auto& [name, fate] : future_.nodes) {
    const NodeState& node = core_.nodes().entries.at(*name).node;
    const model::Fencing& fencing = node.pool().fencing;
    if (fencing.conditions.empty() && fencing.taints.empty() && fencing.agent.empty()) continue;
    kube::Node proved = *node.object();
    proved.version = kFutureVersion;
    if (!fencing.agent.empty()) {
      proved.taints.push_back({.key = kube::kPoweredOffTaint, .effect = kube::kNoSchedule});
    } else if (fencing.conditions.empty()) {
      proved.taints.push_back({.key = fencing.taints.front(), .effect = kube::kNoSchedule});
    } else {
      ConditionOf(proved, fencing.conditions.front()).status = kube::ConditionStatus::kTrue;
    }
    core_.OnNode({node.object(), kube::NodeRef(std::move(proved)), /*watched=*/true});
    any = true;
  }
  follows_pods_ = !any;
  return any;
}

bool Forecast::Advance() {
  if (!core_.Reconcile()) return true;
  const bool acted =
      Act(Priority::kVerdicts) || Act(Priority::kNodes) ||
      (follows_pods_ && (Act(Priority::kPodReadiness) || Act(Priority::kEvictions))) || Relist();
  for (const Fact& fact : core_.publisher().TakeJournal().facts) {
    if (fact.node != nullptr) continue;
    if (std::optional<model::Event> event = model::EventOf(fact))
      future_.milestones.push_back({now().instant, event->reason, std::move(event->message)});
  }
  if (acted) return true;

  NoteWaitingPods();
  const Instant next = std::min(NextDecision(), losses_found_at_);
  if (next > horizon_) return false;
  PassTime(std::max(next, now().instant + 1ms));
  return true;
}

model::Future Forecast::Finish() && {
  const bool is_over =
      core_.Reconcile() && NextDecision() > horizon_ && core_.cluster().zones.next_turn() == kNever;
  if (!is_over) future_.cut_short_at = now().instant;
  for (model::NodeChange& change : core_.publisher().TakeNodeChanges()) {
    if (model::Future::Node* fate = FateOf(*change.snapshot->node))
      fate->last = std::move(change.snapshot);
  }
  return std::move(future_);
}

bool Forecast::Act(Priority priority) {
  const std::optional<Action> action = core_.NextAction(priority);
  if (!action) return false;
  std::visit(Overloaded{[&](const MarkUnknown& verdict) { Apply(verdict); },
                        [&](const EditNode& write) { Apply(write); },
                        [&](const MarkPod& mark) {
                          SetReady(mark.pod, false, mark.cause != MarkPod::Cause::kSilence);
                        },
                        [&](const MarkPodNetwork& mark) { Apply(mark); },
                        [&](const RepairPod& repair) { SetReady(repair.pod, true, false); },
                        // A deletion can take two writes. Here the first is enough.
                        [&](const TargetPod& write) { Evict(write.pod); },
                        [&](const DeletePod& write) { Evict(write.pod); },
                        [&](const EvictPod& write) { Evict(write.pod); },
                        [&](const FailPod& write) { core_.OnPod({write.pod, nullptr, true}); },
                        [&](const RemovePod& write) { core_.OnPod({write.pod, nullptr, true}); },
                        // A read shows what the cache has.
                        [](const auto&) {}},
             action->request);
  core_.OnOutcome(*action, {Outcome::Result::kDone});
  if (!IsRead(action->request)) RepeatForOtherWorkloads(std::get<ForNode>(action->purpose));
  return true;
}

// A node is planned again after each write, which takes most of a forecast's time. So other pods
// for which the same step is due take it now, without a new plan. Only one pod of each workload
// does, as its step may leave the next pod as the workload's last ready one.
void Forecast::RepeatForOtherWorkloads(const ForNode& work) {
  const bool withdraws = work.step == Step::kWithdrawPods;
  const bool marks = withdraws || work.step == Step::kMarkPods || work.step == Step::kMarkPodsFirst;
  if ((!marks && work.step != Step::kEvictPods) || !core_.Reconcile()) return;
  const NodeTable::Entry& entry = core_.nodes().entries.at(work.node->name);
  absl::flat_hash_map<Symbol, kube::PodRef> next;
  for (const model::PodStep& planned : entry.outlook.pod_steps) {
    const kube::PodRef& pod = entry.node.pods().list()[planned.pod].pod;
    if (planned.step == work.step && planned.obstacle == model::Obstacle::kNone &&
        planned.due <= now().instant)
      next.try_emplace(pod->workload, pod);
  }
  for (const auto& [workload, pod] : next) {
    if (work.step == Step::kEvictPods) {
      Evict(pod);
    } else {
      SetReady(pod, /*ready=*/false, withdraws);
    }
  }
}

// Withdrawals are decided within the first minute, so later times skip this pass.
void Forecast::NoteWaitingPods() {
  if (now().instant > After(future_.began, 1min)) return;
  for (const auto& [name, fate] : future_.nodes) {
    const NodeTable::Entry& entry = core_.nodes().entries.at(*name);
    if (!entry.node.machine().is_lost()) continue;
    for (const auto& [uid, why] : entry.outlook.spared_pods) future_.pods[uid].waits_because = why;
  }
}

bool Forecast::Relist() {
  const Relists relists = core_.TakeRelists();
  bool any = false;
  for (const Cache cache : {Cache::kNodes, Cache::kLeases, Cache::kPods}) {
    if (relists[cache]) core_.OnListed(cache, now().instant, /*consistent=*/true);
    any |= relists[cache];
  }
  return any;
}

// In strides that are too short to be taken for an outage.
void Forecast::PassTime(Instant until) {
  const Duration stride =
      std::min(until - now().instant, core_.cluster().api.strictest().grace.outage_after() / 2);
  const auto on_the_wall = std::chrono::round<WallTime::duration>(stride);
  core_.SetTime({now().instant + stride,
                 {now().wall.earliest + on_the_wall, now().wall.latest + on_the_wall}});
  core_.OnConsistentRead(now().instant);
  if (now().instant < losses_found_at_) return;

  losses_found_at_ = kNever;
  for (const auto& [name, fate] : future_.nodes) {
    const NodeState& node = core_.nodes().entries.at(*name).node;
    if (node.machine().finding == model::Finding::kAnswers) {
      core_.probes().OnProbe(*node.object(), {.finding = model::Finding::kLost,
                                              .since = now().instant,
                                              .last_failed_try = now().instant});
    }
  }
}

void Forecast::Apply(const MarkUnknown& verdict) {
  kube::Node after = *verdict.node;
  kube::NodeCondition& ready = ConditionOf(after, kube::kReady);
  ready.status = kube::ConditionStatus::kUnknown;
  after.grounds = verdict.grounds;
  ready.last_transition = now().Stamp();
  if (model::Future::Node* fate = FateOf(after)) fate->verdict = now().instant;
  core_.OnNode({verdict.node, kube::NodeRef(std::move(after)), /*watched=*/true});
}

void Forecast::Apply(const EditNode& write) {
  kube::Node after = *write.node;
  if (write.edit.taints) after.taints = *write.edit.taints;
  ApplyEdit(write.edit.labels, after.labels);
  ApplyEdit(write.edit.annotations, after.annotations);
  if (model::Future::Node* fate = FateOf(after)) {
    if (write.adds_failure_taint) fate->tainted = now().instant;
    if (write.adds_fence) fate->fenced = now().instant;
  }
  core_.OnNode({write.node, kube::NodeRef(std::move(after)), /*watched=*/true});
}

void Forecast::Apply(const MarkPodNetwork& mark) {
  kube::Node after = *mark.node;
  ConditionOf(after, kube::kPodNetworkDown).status =
      mark.down ? kube::ConditionStatus::kTrue : kube::ConditionStatus::kFalse;
  core_.OnNode({mark.node, kube::NodeRef(std::move(after)), /*watched=*/true});
}

void Forecast::SetReady(const kube::PodRef& pod, bool ready, bool withdrawn) {
  kube::Pod after = *pod;
  after.ready = ready ? kube::ConditionStatus::kTrue : kube::ConditionStatus::kFalse;
  after.marked_by_us = !ready;
  after.withdrawn = withdrawn;
  after.returned = ready;
  if (!ready) future_.pods[std::string(pod->uid())].unready = now().instant;
  core_.OnPod({pod, kube::PodRef(std::move(after)), /*watched=*/true});
}

void Forecast::Evict(const kube::PodRef& pod) {
  model::Future::Pod& fate = future_.pods[std::string(pod->uid())];
  fate.evicted = now().instant;
  fate.unready = std::min(fate.unready, fate.evicted);
  core_.OnPod({pod, nullptr, /*watched=*/true});
}

model::Future::Node* Forecast::FateOf(const kube::Node& node) {
  const auto found = future_.nodes.find(Symbol(node.name));
  return found != future_.nodes.end() ? &found->second : nullptr;
}

}  // namespace nlc::controller
