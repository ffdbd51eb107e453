// Taking observations in.

#include "controller/controller.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "controller/rules/deadlines.h"
#include "controller/rules/edit.h"
#include "kube/objects/names.h"
#include "model/workloads.h"

namespace nlc::controller {

namespace {

// Resets the keys that Policy::unfit_for_companion lists.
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
  const Duration passed = now.instant - cluster_.now.instant;
  if (std::chrono::abs(now.wall.earliest - cluster_.now.wall.earliest - passed) > 1s)
    ++clock_steps_;
  cluster_.now = now;
  cluster_.api.OnTime(now.instant, journal_);
}

void Controller::SetLeading(bool leading) {
  cluster_.leading_since = leading ? cluster_.now.instant : kNever;
  nodes_.to_announce.clear();
  if (!leading) return;
  journal_.Record({.kind = Fact::Kind::kTookLead,
                   .reason = *cluster_.settings.identity,
                   .actor = Actor::kThisReplica});
  if (!announces_nodes()) return;
  for (const Entry* entry : nodes_.All()) nodes_.to_announce.push_back(entry->node.object());
}

void Controller::SetPolicy(const model::Policy& policy) {
  const Settings& settings = cluster_.settings;
  std::vector<model::Pool> pools = policy.pools;
  pools.emplace_back();
  pools_.clear();
  const bool beside_built_in = settings.leaves_steps_to_built_in();
  cluster_.ignored_policy =
      beside_built_in ? policy.unfit_for_companion : std::vector<std::string>();
  for (const std::string& problem : cluster_.ignored_policy)
    journal_.Warn("A key of the policy is ignored", {{"problem", problem}});
  for (model::Pool& pool : pools) {
    pool.has_own_grace =
        pool.grace_period > 0s || settings.grace_period != settings.built_in_grace_period;
    if (beside_built_in) IgnoreUnfitKeys(pool);
    if (pool.grace_period == 0s) pool.grace_period = settings.grace_period;
    if (pool.startup_grace_period == 0s) pool.startup_grace_period = settings.startup_grace_period;
    pool.haste = HasteOf(pool, settings, beside_built_in);
    if (pool.eviction == model::EvictionMode::kEvict || pool.pod_network_down_after)
      cluster_.caches.NeedConsistentPods();
    pools_.push_back(std::make_shared<const model::Pool>(std::move(pool)));
  }
  cluster_.policy_missing = false;
  cluster_.permissions.AskAgain(model::Permission::kPodDeletion);
  for (Entry* entry : nodes_.All()) {
    Place(entry->node, *entry->node.object());
    entry->node.OnPolicyChanged(cluster_.now);
    nodes_.Touch(*entry);
  }
}

void Controller::OnNode(const kube::Change<kube::Node>& change) {
  const auto& [before, after, watched] = change;
  Entry& entry = nodes_.Touch((after != nullptr ? after : before)->name);
  NodeState& node = entry.node;
  if (node.leaves_orphans()) EndOrphans(node);  // it has been made again
  if (after != nullptr && (before == nullptr || before->labels != after->labels))
    Place(node, *after);
  if (after == nullptr) Forget(entry);
  if (cluster_.settings.probe_nodes) probes().OnNode(change, node);
  if (after == nullptr) return;

  if (before != nullptr) other_.OnNode(change, node, cluster_, journal_);
  if (before == nullptr && cluster_.leading() && announces_nodes())
    journal_.Record({Fact::Kind::kNodeRegistered, after});
  if (std::ranges::any_of(after->taints, IsOurFence)) cluster_.caches.NeedConsistentPods();
  const bool was_evacuating = node.evacuation().active();
  const NodeState::News news = node.OnNode(change, cluster_, journal_);
  if (node.evacuation().active() != was_evacuating)
    cluster_.permissions.AskAgain(model::Permission::kPodDeletion);
  // Any replica's taint spends the zone's token, so that a new leader keeps to the same rate.
  if (news.tainted_at) cluster_.zones.OnTainted(node.placement().zone, *news.tainted_at);
  if (!news.heard) return;
  ++journal_.stats.status_heartbeats;
  Hear(node);
}

void Controller::OnLease(const kube::Change<kube::Lease>& change) {
  NodeState& node =
      nodes_.Touch((change.after != nullptr ? change.after : change.before)->name).node;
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
  if (name.empty()) return CountUnbound(change);
  NodeState& node = nodes_.Touch(name).node;
  node.OnPod(change, cluster_, journal_);
  if (cluster_.settings.probe_nodes) probes().OnPod(change);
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
  nodes_.Touch(node).node.OnRelayFailed(cluster_.now);
}

void Controller::BeginForecast(const std::vector<kube::NodeRef>& dead, Instant until) {
  cluster_.settings.dry_run = false;
  cluster_.settings.forecast = true;
  cluster_.leading_since = cluster_.now.instant;
  cluster_.permissions = {};
  absl::flat_hash_set<std::string> dying;
  for (const kube::NodeRef& node : dead) dying.insert(node->uid);
  for (Entry* entry : nodes_.All()) {
    const bool lives = !entry->outlook.overdue && !dying.contains(entry->node.object()->uid);
    entry->node.OnForecast(lives ? std::optional(until) : std::nullopt);
    nodes_.Touch(*entry);
  }
}

void Controller::CountUnbound(const kube::Change<kube::Pod>& change) {
  for (const auto& [pod, sign] : {std::pair(change.before, -1), std::pair(change.after, +1)}) {
    if (pod == nullptr || !model::Counts(*pod)) continue;
    unbound_pods_[pod->workload] += sign;
    if (unbound_pods_[pod->workload] == 0) unbound_pods_.erase(pod->workload);
  }
}

bool Controller::HasStray(const Symbol& node, const Symbol& workload) const {
  const auto entry = nodes_.entries.find(*node);
  return entry != nodes_.entries.end() && !entry->second.node.exists() &&
         std::ranges::any_of(entry->second.node.pods().list(), [&](const model::BoundPod& bound) {
           return model::IsReady(*bound.pod) && kube::WorkloadOf(*bound.pod) == workload;
         });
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
  if (announces_nodes()) journal_.Record({Fact::Kind::kNodeUnregistered, entry.node.object()});
  journal_.Record({Fact::Kind::kNodeDeleted, entry.node.object()});
  const Instant orphaned_at = OrphanedAt(entry.node, cluster_);
  cluster_.api.RemoveNode(entry.node.grace());
  if (orphaned_at == kNever) {
    entry.node.OnDeleted();
  } else {
    // Outages are followed for the flag's grace period even when no node has it.
    entry.node.OnDeletedWhileLost(orphaned_at, pools_.back(), cluster_.now.instant);
  }
  if (entry.published != nullptr) {
    nodes_.removed.push_back(
        {.snapshot = std::exchange(entry.published, nullptr), .deleted = true});
  }
}

void Controller::EndOrphans(NodeState& node) {
  orders_.probes.push_back({.node = node.object(), .deleted = true});
  node.OnDeleted();
}

void Controller::Hear(const NodeState& node) {
  cluster_.api.OnHeartbeat(journal_);
  last_heard_ = node.name();
}

void Controller::ReleaseBacklog(NodeState& node) {
  if (!node.evictions().is_queued()) return;
  cluster_.zones.TakeRelease(node.placement().zone, cluster_.now.instant);
  node.OnReleased(cluster_.now.instant);
  // The zone's other backlogs now wait for its next slot.
  for (Entry* other : nodes_.All()) {
    if (other->node.evictions().is_queued() &&
        other->node.placement().zone == node.placement().zone)
      nodes_.Touch(*other);
  }
}

}  // namespace nlc::controller
