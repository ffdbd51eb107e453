// Taking observations in.

#include "controller/controller.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "controller/events.h"
#include "controller/node/edit.h"
#include "kube/objects/names.h"

namespace nlc::controller {

namespace {

// Those of Policy::unfit_for_companion.
void IgnoreUnfitKeys(model::Pool& pool) {
  // A pool that wants its budgets asked must not have its pods deleted any sooner.
  if (pool.eviction != model::EvictionMode::kDelete) pool.evict_after.reset();
  if (pool.evict_after >= model::kDefaultToleration) pool.evict_after.reset();
  pool.eviction = model::EvictionMode::kDelete;
  pool.max_eviction_wait.reset();
  pool.startup_grace_period = 0s;
}

// A pool with a long grace period expects long silences, so by default probes make nothing earlier
// there. And a companion's verdict brings the built-in controller's NoExecute taint at once.
model::Haste HasteOf(const model::Pool& pool, const Settings& settings, bool beside_built_in) {
  const auto& [withdraw_after, verdict_after] = pool.probes;
  const bool patient = pool.grace_period > settings.grace_period;
  model::Haste haste;
  haste.withdraw_after =
      withdraw_after.value_or(patient ? verdict_after.value_or(model::kForever) : 0s);
  haste.verdict_after = verdict_after.value_or(
      patient ? model::kForever : std::max(haste.withdraw_after, model::kVerdictAfterLoss));
  haste.gives_verdict = !beside_built_in || verdict_after || pool.evict_after;
  return haste;
}

}  // namespace

Controller::Controller(const Settings& settings, bool awaits_policy, const Now& now)
    : cluster_(settings, now), api_checks_(now.instant) {
  SetPolicy({});
  cluster_.policy_missing = awaits_policy;
}

void Controller::SetTime(const Now& now) {
  cluster_.now = now;
  cluster_.api.OnTime(now.instant, journal_);
}

void Controller::SetLeading(bool leading) {
  cluster_.leading_since = leading ? cluster_.now.instant : kNever;
  to_announce_.clear();
  if (!leading) return;
  // A shield that it inherits is renewed at once.
  for (Entry* entry : AllNodes()) {
    if (entry->node.liveness().shielded_at()) Touch(*entry);
  }
  if (!announces_nodes()) return;
  for (const Entry* entry : AllNodes()) to_announce_.push_back(entry->node.object());
}

void Controller::SetPolicy(const model::Policy& policy) {
  const Settings& settings = cluster_.settings;
  std::vector<model::Pool> pools = policy.pools;
  pools.emplace_back();
  pools_.clear();
  const bool beside_built_in = !IsOurs(Step::kEvictPods, settings);
  ignored_policy_ = beside_built_in ? policy.unfit_for_companion : std::vector<std::string>();
  for (const std::string& problem : ignored_policy_)
    journal_.Warn("A key of the policy is ignored", {{"problem", problem}});
  for (model::Pool& pool : pools) {
    pool.has_own_grace =
        pool.grace_period > 0s || settings.grace_period != settings.built_in_grace_period;
    if (beside_built_in) IgnoreUnfitKeys(pool);
    if (pool.grace_period == 0s) pool.grace_period = settings.grace_period;
    if (pool.startup_grace_period == 0s) pool.startup_grace_period = settings.startup_grace_period;
    // A forecast's pools have theirs already, from before it took the built-in controller's steps.
    if (!settings.forecast) pool.haste = HasteOf(pool, settings, beside_built_in);
    if (pool.eviction == model::EvictionMode::kEvict) cluster_.caches.NeedConsistentPods();
    pools_.push_back(std::make_shared<const model::Pool>(std::move(pool)));
  }
  cluster_.policy_missing = false;
  cluster_.permissions.AskAgain(model::Permission::kPodDeletion);
  for (Entry* entry : AllNodes()) {
    Place(entry->node, *entry->node.object());
    entry->node.OnPolicyChanged(cluster_.now);
    Touch(*entry);
  }
}

void Controller::OnNode(const kube::Change<kube::Node>& change) {
  const auto& [before, after, watched] = change;
  Entry& entry = Touch((after != nullptr ? after : before)->name);
  NodeState& node = entry.node;
  if (after != nullptr && (before == nullptr || before->labels != after->labels))
    Place(node, *after);
  if (cluster_.settings.probe_nodes) FollowNode(change, node);
  if (after == nullptr) return Forget(entry);

  if (before != nullptr) other_.OnNode(change, node, cluster_, journal_);
  if (before == nullptr && cluster_.leading() && announces_nodes())
    journal_.Post(events::NodeRegistered(*after));
  if (std::ranges::any_of(after->taints, IsOurFence)) cluster_.caches.NeedConsistentPods();
  const bool was_evacuating = node.evacuation().active();
  const NodeState::News news = node.OnNode(change, cluster_, journal_);
  if (node.evacuation().active() != was_evacuating)
    cluster_.permissions.AskAgain(model::Permission::kPodDeletion);
  // So that a new leader, or a restarted one, keeps to the same budget.
  if (news.tainted_at) cluster_.zones.OnTainted(node.placement().zone, *news.tainted_at);
  if (!news.heard) return;
  ++journal_.stats.status_heartbeats;
  Hear(node);
}

void Controller::OnLease(const kube::Change<kube::Lease>& change) {
  NodeState& node = Touch((change.after != nullptr ? change.after : change.before)->name).node;
  if (change.after != nullptr) cluster_.caches.OnLeaseVersion(change.after->version);
  if (!node.OnLease(change, cluster_, journal_)) return;
  ++journal_.stats.lease_heartbeats;
  Hear(node);
}

void Controller::OnPod(const kube::Change<kube::Pod>& change) {
  const auto& [before, after, watched] = change;
  if (before != nullptr && after != nullptr && before->node != after->node) {
    OnPod({before, nullptr, watched});
    return OnPod({nullptr, after, watched});
  }
  const Symbol& name = (after != nullptr ? after : before)->node;
  if (name.empty()) return;
  NodeState& node = Touch(name).node;
  node.OnPod(change, cluster_, journal_);
  if (cluster_.settings.probe_nodes) {
    cluster_.neighbours.OnPod(change, cluster_.now.instant);
    TouchAffectedNeighbours();
  }
  // So that a standby keeps step with the leader's release of a backlog.
  if (after != nullptr && after->disruption_target && before != nullptr &&
      !before->disruption_target)
    ReleaseBacklog(node);
}

void Controller::OnControl(const kube::Change<kube::ConfigMap>& change) {
  cluster_.control.OnChange(change.after, cluster_.now, journal_);
}

void Controller::OnListed(Cache cache, Instant began, bool consistent) {
  if (consistent) OnConsistentRead(began);
  if (cache == Cache::kControl) cluster_.control.OnLoaded(/*readable=*/true, journal_);
  if (cache == Cache::kFindings) return cluster_.findings.OnLoaded();
  cluster_.caches.OnListed(cache, {began, cluster_.now.instant}, consistent,
                           cluster_.api.for_flag().past.last_ended());
}

void Controller::OnRelayFailed(std::string_view node) {
  Touch(node).node.OnRelayFailed(cluster_.now);
}

void Controller::Place(NodeState& node, const kube::Node& object) {
  const kube::StringMap& labels = object.labels;
  const std::shared_ptr<const model::Pool> before = node.placement().pool;
  node.OnPlaced({.pool = *std::ranges::find_if(
                     pools_, [&](const auto& pool) { return pool->selector.Matches(labels); }),
                 .zone = cluster_.zones.Register(object),
                 .worker = !kube::Find(labels, kube::kControlPlaneLabel) &&
                           !kube::Find(labels, kube::kMasterLabel),
                 .counted = !kube::Find(labels, kube::kExcludeDisruptionLabel)});
  cluster_.api.AddNode(node.grace(), journal_);
  if (before != nullptr) cluster_.api.RemoveNode({before->grace_period});
}

void Controller::Forget(Entry& entry) {
  if (announces_nodes()) journal_.Post(events::NodeRemoved(*entry.node.object()));
  journal_.Info("A node was deleted", {{"node", *entry.node.name()}});
  cluster_.api.RemoveNode(entry.node.grace());
  entry.node.OnDeleted();
  if (entry.published != nullptr)
    removed_.push_back({.snapshot = std::exchange(entry.published, nullptr), .deleted = true});
}

void Controller::Hear(const NodeState& node) {
  cluster_.api.OnHeartbeat(journal_);
  last_heard_ = node.name();
}

void Controller::ReleaseBacklog(NodeState& node) {
  if (!node.evictions().is_queued()) return;
  cluster_.zones.TakeRelease(node.placement().zone, cluster_.now.instant);
  node.OnReleased(cluster_.now.instant);
}

Controller::Entry& Controller::Touch(std::string_view name) {
  auto it = entries_.find(ToAbsl(name));
  if (it == entries_.end()) it = entries_.emplace(name, Entry{NodeState(name)}).first;
  Touch(it->second);
  return it->second;
}

void Controller::Touch(Entry& entry) {
  if (!std::exchange(entry.needs_plan, true)) to_plan_.push_back(entry.node.name());
}

const Controller::Entry* Controller::Find(const kube::Node& object) const {
  const auto it = entries_.find(object.name);
  const bool found = it != entries_.end() && it->second.node.exists() &&
                     it->second.node.object()->uid == object.uid;
  return found ? &it->second : nullptr;
}

std::vector<Controller::Entry*> Controller::AllNodes() {
  std::vector<std::pair<std::string_view, Entry*>> by_name;
  for (auto& [name, entry] : entries_) {
    if (entry.node.exists()) by_name.emplace_back(name, &entry);
  }
  std::ranges::sort(by_name);
  std::vector<Entry*> all(by_name.size());
  std::ranges::transform(by_name, all.begin(), [](const auto& named) { return named.second; });
  return all;
}

}  // namespace nlc::controller
