#include "controller/node/node_state.h"

#include <algorithm>

#include "controller/node/changes.h"
#include "controller/rules/countdowns.h"
#include "controller/rules/deadlines.h"
#include "controller/rules/edit.h"
#include "controller/rules/serving.h"
#include "controller/rules/steps.h"
#include "model/workloads.h"

namespace nlc::controller {
namespace {

// `node` has yet to be told of the change.
Proofs::LastHeartbeat LastHeartbeatOf(const NodeState& node, const kube::Change<kube::Node>& change,
                                      const ClusterState& cluster) {
  const Liveness& liveness = node.liveness();
  if (liveness.source() != leases::Source::kLease || node.lease() == nullptr) return {};
  // If the Node watch lags, the last heartbeat may be newer than this change. Leases may live in an
  // etcd of their own, so versions are compared only if the Node's lies among those of our Leases.
  const std::string& version = change.after->version;
  const bool seen_since =
      std::max(node.changed_at(), node.node_read().began) > liveness.last_heard();
  // A shield gives the Lease a new version, but is no heartbeat.
  return {.came_later = !node.lease()->shield_time &&
                        kube::CompareVersions(cluster.caches.first_lease_version(), version) < 0 &&
                        kube::CompareVersions(version, node.lease()->version) < 0,
          .in_doubt = change.watched || seen_since
                          ? kLongAgo
                          : std::min(liveness.last_heard(),
                                     cluster.now.InstantOfStamp(node.lease()->renew_time))};
}

bool WeEvict(const model::BoundPod& bound, const std::vector<model::Countdown>& countdowns) {
  const std::optional<model::Eviction> eviction = model::PlanEviction(bound, countdowns);
  return eviction && !eviction->cause->theirs;
}

}  // namespace

NodeState::News NodeState::OnNode(const kube::Change<kube::Node>& change,
                                  const ClusterState& cluster, Journal& journal) {
  const Now& now = cluster.now;
  const bool loaded = cluster.caches.nodes_loaded();
  const Instant deadline = exists() ? VerdictDue(*this, cluster) : kNever;
  if (exists()) RecordNodeChange(change, *this, cluster, journal);
  proofs_.OnNode(change, pool().fencing, LastHeartbeatOf(*this, change, cluster), now);
  object_ = change.after;
  changed_at_ = now.instant;
  pause_.Read(object_->annotations, {object_, !loaded}, now, journal);
  evacuation_.OnNode(change, now.instant, journal);

  agent_.OnNode(change);
  News news{.tainted_at =
                std::max(taints_.OnNode(change, loaded, now), claim_.OnNode(change, now))};
  if (change.before == nullptr) {
    liveness_.OnFirstSight(*object_, lease_.get(), /*at_start=*/!loaded, now.instant);
    readiness_.OnFirstSight(*object_, loaded, cluster.settings.startup_grace_period, now);
    boot_id_at_verdict_ = object_->system.boot_id;
    return news;
  }

  news.heard = liveness_.OnStatus(*object_, now.instant, change.watched);
  if (news.heard) OnHeard(/*lease=*/nullptr, now, journal);
  if (object_->system.boot_id != change.before->system.boot_id) {
    machine_.OnReboot();
    // A boot ID that appears for the first time shows no reboot.
    if (!change.before->system.boot_id.empty()) ailments_.OnReboot(now.instant);
  }
  if (object_->ready() != change.before->ready()) OnReadinessChanged(deadline, cluster, journal);
  if (const Task edit{Task::Kind::kEdit}; !attempts_[edit].in_flight()) {
    taints_.OnEditSettled();
    // A dry run has something new to say about a Node that has changed.
    if (attempts_[edit].stopped_by_dry_run()) attempts_.Forget(edit);
  }
  return news;
}

void NodeState::OnReadinessChanged(Instant deadline, const ClusterState& cluster,
                                   Journal& journal) {
  const Instant now = cluster.now.instant;
  readiness_.OnChange(*object_, deadline, now);
  if (!is_unknown()) return liveness_.OnVerdictLifted();
  liveness_.OnVerdict();
  boot_id_at_verdict_ = object_->system.boot_id;
  if (cluster.settings.dry_run) {
    const bool about_to = !cluster.api.For(grace()).active() &&
                          deadline <= After(now, cluster.settings.grace().comparison_margin());
    return comparison_.OnTheirVerdict(name_, liveness_, about_to, now, journal);
  }
  if (!readiness_.verdict_may_land()) return;
  readiness_.OnVerdictSettled();
  journal.stats.verdict_lateness.Observe(now - std::min(deadline, now));
}

void NodeState::OnPolicyChanged(const Now& now) {
  proofs_.OnNode({object_, object_}, pool().fencing, {}, now);
}

void NodeState::OnForecast(std::optional<Instant> heard_until) {
  attempts_ = {};
  comparison_ = {};
  agent_ = {};
  if (heard_until) liveness_.PresumeHeard(*heard_until);
}

void NodeState::OnDeleted() {
  NodeState namesake(name_);
  namesake.lease_ = std::move(lease_);
  // Copy the pod list and do not share it, as the last snapshot is about to be dropped on another
  // thread.
  for (const auto& [pod, bound_at] : pods_.list()) namesake.pods_.Add(pod, bound_at);
  *this = std::move(namesake);
}

void NodeState::OnDeletedWhileLost(Instant orphaned_at, std::shared_ptr<const model::Pool> pool,
                                   Instant now) {
  kube::NodeRef object = object_;
  Pauses pause = pause_;
  const bool drained = drained_;
  OnDeleted();
  drained_ = drained;
  object_ = std::move(object);
  pause_ = std::move(pause);
  placement_.pool = std::move(pool);
  changed_at_ = now;
  deleted_while_lost_ = true;
  orphaned_at_ = orphaned_at;
}

bool NodeState::OnLease(const kube::Change<kube::Lease>& change, const ClusterState& cluster,
                        Journal& journal) {
  const Instant now = cluster.now.instant;
  if (exists() && change.after == nullptr) id_with_deleted_lease_ = heartbeat_id();
  lease_ = change.after;
  // A kubelet goes on renewing its Lease until the garbage collector deletes that too.
  if (lease_ != nullptr &&
      (change.before == nullptr || change.before->renew_time != lease_->renew_time))
    orphaned_at_ = kNever;
  if (!exists() || lease_ == nullptr) return false;
  if (!cluster.caches.leases_loaded()) {
    liveness_.OnFirstSight(*object_, lease_.get(), /*at_start=*/true, now);
    return false;
  }
  // Behind a shield the node stays Ready, but its kubelet has had no chance to undo our marks.
  if (lease_->shield_time) pods_.OnKubeletAway(now);
  const bool heard = liveness_.OnLease(*lease_, now, change.watched);
  if (heard) OnHeard(lease_.get(), cluster.now, journal);
  return heard;
}

void NodeState::OnHeard(const kube::Lease* lease, const Now& now, Journal& journal) {
  id_with_deleted_lease_.reset();
  proofs_.OnHeartbeat(lease, now);
  claim_.OnHeard();
  comparison_.OnHeard(name_, journal);
  OnSignOfLife(now.instant);
}

void NodeState::OnRelayFailed(const Now& now) {
  if (exists()) OnSignOfLife(now.instant);
  liveness_.OnRelayFailed(now.instant);
  proofs_.OnHeartbeat(/*lease=*/nullptr, now);
}

void NodeState::OnPod(const kube::Change<kube::Pod>& change, const ClusterState& cluster,
                      Journal& journal) {
  const auto& [before, after, watched] = change;
  if (before == nullptr) {
    return pods_.Add(after, cluster.caches.pods_loaded()
                                ? cluster.now.instant
                                : cluster.now.InstantOfStamp(after->bound));
  }
  if (exists()) RecordPodChange(change, *this, cluster, journal);
  if (after != nullptr && exists()) {
    if (after->marked_by_us && !before->marked_by_us && !is_unknown())
      pods_.OnKubeletAway(cluster.now.instant);
    // The kubelet may undo any controller's mark before its next heartbeat, and must not be fought.
    const bool was_marked =
        before->marked_by_us || (before->containers_ready && !model::IsReady(*before));
    if (was_marked && model::IsReady(*after) && !after->returned) {
      if (AreMarksDue(*this, cluster)) pods_.OnRestoredByKubelet(cluster.now.instant);
      if (before->marked_by_us) OnSignOfLife(cluster.now.instant);
    }
  }
  const auto counts_down = [this](const kube::Pod& pod) {
    return !evictions_.countdowns().empty() && WeEvict(pods_.Find(pod), evictions_.countdowns());
  };
  const bool counted_down = counts_down(*before);
  after != nullptr ? pods_.Replace(after) : pods_.Remove(*before);
  if (!counted_down || (after != nullptr && counts_down(*after))) return;
  if (after != nullptr && !after->terminating)
    return NoteCancelled(after, "no taint evicts it any more", journal);
  // An eviction that took effect has not been cancelled. Only the leader knows which evictions it
  // began.
  const kube::PodRef& last = after != nullptr ? after : before;
  if (cluster.leading() && !last->taint_eviction_target && !HasBegunToEvict(last))
    NoteCancelled(last, "the pod was deleted", journal);
}

void NodeState::OnTime(const ClusterState& cluster, Journal& journal) {
  const Instant now = cluster.now.instant;
  journal.Expect(readiness_.is_ready() == (object_->ready() == kube::ConditionStatus::kTrue) &&
                     (is_unknown() || !liveness_.silent_since_verdict()),
                 "a node's state follows its Ready condition");
  journal.Expect(cluster.settings.forecast || liveness_.shield_follows_heartbeat(),
                 "a heartbeat ends a shield");
  Require(taints_.Follows(*object_), "only a taint that the Node has counts down");
  pause_.Expire({object_}, cluster.now, journal);
  if (RecoveryEnds(*this, cluster) <= now) readiness_.OnRecovered();
  const bool is_well = readiness_.is_ready() && !machine().has_been_lost && !ailments_.any_harm();
  drained_ = (drained_ || is_well) && model::IsDrained(*object_, pods_.list());
  UpdateEvidence(cluster, journal);
  if (!cluster.caches.pods_loaded()) return;
  pods_.ReportLeftUnready(PodsRestoredBy(*this) <= now, name_, journal);
  if (!taints_.clocks().empty() || evacuation_.active() || !evictions_.countdowns().empty() ||
      evidence_.pod_network.marked_since != kNever)
    UpdateEvictions(cluster, journal);
}

void NodeState::UpdateEvictions(const ClusterState& cluster, Journal& journal) {
  std::vector<model::Countdown> countdowns = CountdownsOf(*this, cluster);
  const auto taint = &model::Countdown::taint;
  if (!std::ranges::equal(countdowns, evictions_.countdowns(), {}, taint, taint)) {
    for (const model::BoundPod& bound : pods_.list()) {
      if (WeEvict(bound, evictions_.countdowns()) && !model::PlanEviction(bound, countdowns))
        NoteCancelled(bound.pod, "no taint evicts it any more", journal);
    }
  }
  const Obstacle pause = ObstacleOf(kAnyPause, *this, cluster);
  evictions_.OnCountdowns(std::move(countdowns), pods_.list(),
                          {.now = cluster.now.instant,
                           .loaded_at = cluster.caches.loaded_at(),
                           .grace_period = grace().period,
                           .paused = pause != Obstacle::kNone && pause != Obstacle::kLoading,
                           .fenced = IsFenced(*object_),
                           .next_release = cluster.zones.next_release(placement_.zone)});
}

void NodeState::NoteCancelled(const kube::PodRef& pod, std::string why, Journal& journal) const {
  journal.Record({Fact::Kind::kEvictionCancelled, object_, pod, std::move(why)});
}

}  // namespace nlc::controller
