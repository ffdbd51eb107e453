#include "controller/node/deadlines.h"

#include <algorithm>

#include "controller/node/steps.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

Instant SilentSince(const NodeState& node, const ClusterState& cluster) {
  return std::max(node.liveness().silent_since(), cluster.caches.judging_since());
}

Instant OverdueAtPace(Duration pace, const NodeState& node, const ClusterState& cluster) {
  if (node.liveness().silent_since_verdict()) return kLongAgo;
  const Outages& common = cluster.api.common();
  const Duration wait =
      std::max(model::ShortestGrace{common.grace.period}.overdue_after(), model::MissedAfter(pace));
  return std::min({common.past.SilentFor(SilentSince(node, cluster), wait),
                   OrdinaryVerdictDue(node, cluster), UrgentDue(node, cluster)});
}

Instant EarlyVerdictDue(const NodeState& node, const ClusterState& cluster) {
  const Instant lost = node.machine().lost_unopposed_from();
  if (lost == kNever || ObstacleToHaste(node, cluster) != Obstacle::kNone) return kNever;
  return std::max(
      lost, cluster.api.For(node.grace())
                .past.SilentFor(SilentSince(node, cluster), model::MissedAfter(PaceOf(node))));
}

}  // namespace

Duration PaceOf(const NodeState& node) {
  return node.liveness().pace().value_or(node.grace().assumed_pace());
}

Duration AllowedSilence(const NodeState& node) {
  const bool has_reported = node.object()->ready() != kube::ConditionStatus::kAbsent;
  return has_reported ? node.pool().grace_period : node.pool().startup_grace_period;
}

Instant VerdictDue(const NodeState& node, const ClusterState& cluster) {
  if (node.is_unknown()) return kNever;
  return std::min({OrdinaryVerdictDue(node, cluster), EarlyVerdictDue(node, cluster),
                   UrgentDue(node, cluster)});
}

Instant OrdinaryVerdictDue(const NodeState& node, const ClusterState& cluster) {
  return cluster.api.For(node.grace())
      .past.SilentFor(SilentSince(node, cluster), AllowedSilence(node));
}

bool HasVerdictOfItsOwn(const NodeState& node, const ClusterState& cluster) {
  if (node.object()->ready() == kube::ConditionStatus::kAbsent) return false;
  // After a shield, the built-in controller would wait its whole grace period again.
  return node.pool().has_own_grace || node.liveness().shielded_at() ||
         VerdictDue(node, cluster) < OrdinaryVerdictDue(node, cluster);
}

bool HadEarlyVerdict(const NodeState& node) {
  return node.is_unknown() &&
         *node.object()->FindCondition(kube::kReady)->message == kube::kEarlyVerdictMessage;
}

Instant OrdinaryGraceEnds(const NodeState& node, const ClusterState& cluster) {
  if (!HadEarlyVerdict(node) || HasUrgentProof(node)) return kLongAgo;
  // A replica that started after the verdict knows only that the silence began before it.
  const Instant silent_since =
      std::min(SilentSince(node, cluster), node.readiness().unknown_since());
  return cluster.api.For(node.grace()).past.SilentFor(silent_since, node.grace().period);
}

Instant OverdueAt(const NodeState& node, const ClusterState& cluster) {
  return OverdueAtPace(PaceOf(node), node, cluster);
}

Instant SurelyOverdueAt(const NodeState& node, const ClusterState& cluster) {
  return OverdueAtPace(node.liveness().pace().value_or(model::kKubeletPace), node, cluster);
}

Instant MissedHeartbeatAt(const NodeState& node, const ClusterState& cluster) {
  if (OverdueAt(node, cluster) > cluster.now.instant) return kLongAgo;
  const Instant heard = SilentSince(node, cluster);
  // A node that was already Unknown when first seen has missed it just after that.
  return std::max(heard + 1ns, std::min({After(heard, PaceOf(node)),
                                         node.readiness().unknown_since(), cluster.now.instant}));
}

bool IsProofVetoed(const NodeState& node) {
  // If a lost machine's address has gone to another, the connection is to that one.
  if (node.machine().has_been_lost() && node.machine().sight() == model::Sight::kSharedAddress)
    return false;
  const Proofs::Proof* proof = node.proofs().fresh();
  return proof != nullptr && node.machine().connected_since() < proof->since;
}

bool HasUrgentProof(const NodeState& node) {
  const Proofs::Proof* proof = node.proofs().fresh();
  return proof != nullptr && !proof->found && node.pool().fencing.urgent && !IsProofVetoed(node);
}

Instant UrgentDue(const NodeState& node, const ClusterState& cluster) {
  if (!HasUrgentProof(node)) return kNever;
  const Instant missed = After(SilentSince(node, cluster), model::MissedAfter(PaceOf(node)));
  return cluster.api.For(node.grace()).past.PutOff(std::max(missed, node.proofs().fresh()->since));
}

Instant FenceDue(const NodeState& node, const ClusterState& cluster) {
  const Proofs::Proof* proof = node.proofs().fresh();
  if (proof == nullptr || !node.is_unknown() ||
      node.object()->HasTaintKey(kube::kOutOfServiceTaint))
    return kNever;
  // A proof that we did not see appear may be old, so the node gets a grace period to refute it.
  const Instant silent_since =
      std::max(SilentSince(node, cluster), proof->found ? proof->since : kLongAgo);
  const Instant due = std::max(After(silent_since, node.grace().period), proof->since);
  return std::min(cluster.api.For(node.grace()).past.PutOff(due), UrgentDue(node, cluster));
}

Instant RecoveryEnds(const NodeState& node, const ClusterState& cluster) {
  if (!node.readiness().is_recovering()) return kLongAgo;
  // Without a policy the delay is not known, so a taint that is there stays.
  if (cluster.policy_missing && node.object()->HasTaintKey(kube::kRecoveringTaint)) return kNever;
  const Duration delay = node.pool().recovery_delay;
  return delay > 0s ? After(node.readiness().ready_since(), delay) : kLongAgo;
}

Instant PodsRestoredBy(const NodeState& node) {
  return After(std::max(node.readiness().ready_since(), node.pods().last_withdrawn()),
               node.grace().pods_restored_within());
}

}  // namespace nlc::controller
