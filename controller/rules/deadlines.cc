#include "controller/rules/deadlines.h"

#include <algorithm>

#include "controller/rules/edit.h"
#include "controller/rules/steps.h"
#include "kube/objects/names.h"
#include "model/workloads.h"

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

// One replica's word is enough once a heartbeat is missed, unless another replica objects.
Instant LostUnopposedFrom(const NodeState& node, const ClusterState& cluster) {
  const Instant from = node.machine().lost_unopposed_from;
  return from != kNever ? std::max(from, MissedAt(node, cluster)) : kNever;
}

// From when the loss has outlasted a pause.
Instant LongLostFrom(const NodeState& node, const ClusterState& cluster) {
  return std::max(LostUnopposedFrom(node, cluster),
                  After(node.machine().lost_since, node.pool().haste.verdict_after));
}

Instant EarlyVerdictDue(const NodeState& node, const ClusterState& cluster) {
  const Instant due = node.pool().haste.gives_verdict ? LongLostFrom(node, cluster) : kNever;
  return due != kNever && ObstacleToHaste(node, cluster) == Obstacle::kNone ? due : kNever;
}

// Whether the pod would be replaced elsewhere, but only once its node is fenced.
bool MovesOnlyByFence(const model::BoundPod& bound) {
  const kube::Pod& pod = *bound.pod;
  const model::Countdown fence{{kube::kOutOfServiceTaint, kube::kFenceValue, kube::kNoExecute}};
  const bool is_replaced = !pod.workload.empty() && !pod.of_daemon_set && !pod.is_static;
  return is_replaced && !pod.finished &&
         (model::BlocksItsReplacement(pod) || pod.has_persistent_volume) &&
         (pod.terminating || model::ToleratedUntil(bound, fence) != kNever);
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
  // An urgent fence does not wait for its next sweep either.
  return node.pool().has_own_grace || node.liveness().shielded_at() || HasUrgentProof(node) ||
         VerdictDue(node, cluster) < OrdinaryVerdictDue(node, cluster);
}

Instant MissedAt(const NodeState& node, const ClusterState& cluster) {
  return cluster.api.For(node.grace())
      .past.SilentFor(SilentSince(node, cluster), model::MissedAfter(PaceOf(node)));
}

Instant OrdinaryGraceEnds(const NodeState& node, const ClusterState& cluster) {
  const kube::Grounds grounds = node.object()->grounds;
  if (grounds == kube::Grounds::kSilence || HasUrgentProof(node) ||
      (grounds == kube::Grounds::kPoweredOff && node.evidence().is_off()))
    return kLongAgo;
  // A replica that started after the verdict counts from its start, as the kubelet may have renewed
  // its Lease in between without posting a status.
  return cluster.api.For(node.grace())
      .past.SilentFor(SilentSince(node, cluster), node.grace().period);
}

Instant MarksDue(const NodeState& node, const ClusterState& cluster) {
  return node.is_unknown() ? OrdinaryGraceEnds(node, cluster)
                           : std::min(OrdinaryVerdictDue(node, cluster), UrgentDue(node, cluster));
}

Instant WithdrawalDue(const NodeState& node, const ClusterState& cluster) {
  return std::max(std::min(node.machine().lost_to_two_since, LostUnopposedFrom(node, cluster)),
                  After(node.machine().lost_since, node.pool().haste.withdraw_after));
}

// A kubelet that cannot renew its Lease may still restore a pod, and must not be fought.
Instant KubeletInDoubtFrom(const NodeState& node, const ClusterState& cluster) {
  const MachineEvidence& machine = node.machine();
  return std::min(
      machine.port_closed_at,
      std::max(MissedAt(node, cluster), After(machine.alive_at, model::MissedAfter(PaceOf(node)))));
}

Instant OrphanedAt(const NodeState& node, const ClusterState& cluster) {
  // From now on only this replica's probe can refute the loss, so the others must have had their
  // say.
  const MachineEvidence& machine = node.machine();
  if (machine.finding != model::Finding::kLost ||
      machine.loss_confirmed_from() > cluster.now.instant)
    return kNever;
  return std::max({MissedAt(node, cluster), cluster.now.instant,
                   After(machine.lost_since, node.pool().haste.verdict_after)});
}

Instant OverdueAt(const NodeState& node, const ClusterState& cluster) {
  return OverdueAtPace(PaceOf(node), node, cluster);
}

Instant SurelyOverdueAt(const NodeState& node, const ClusterState& cluster) {
  return OverdueAtPace(node.liveness().pace().value_or(model::kKubeletPace), node, cluster);
}

Instant MissedHeartbeatAt(const NodeState& node, const ClusterState& cluster) {
  const Instant overdue = OverdueAt(node, cluster);
  if (overdue > cluster.now.instant) return kLongAgo;
  const Instant heard = SilentSince(node, cluster);
  // A node that was already Unknown when first seen counts as missing a heartbeat just after first
  // sight.
  const Instant given_up =
      node.is_unknown() ? std::min(node.readiness().unknown_since(), cluster.now.instant) : overdue;
  return std::max(heard + 1ns, std::min(After(heard, PaceOf(node)), given_up));
}

bool HasUrgentProof(const NodeState& node) {
  return node.evidence().is_off() && !node.evidence().power.was_found &&
         node.evidence().power.is_urgent;
}

Instant UrgentDue(const NodeState& node, const ClusterState& cluster) {
  if (!HasUrgentProof(node)) return kNever;
  const Instant missed = After(SilentSince(node, cluster), model::MissedAfter(PaceOf(node)));
  return cluster.api.For(node.grace()).past.PutOff(std::max(missed, node.evidence().power.since));
}

Instant FenceDue(const NodeState& node, const ClusterState& cluster) {
  const PowerEvidence& power = node.evidence().power;
  if (!power.has_fresh_proof() || !node.is_unknown() ||
      node.object()->HasTaintKey(kube::kOutOfServiceTaint))
    return kNever;
  // A proof that we did not see appear may be old, so the node gets a grace period to refute it.
  const Instant silent_since =
      std::max(SilentSince(node, cluster), power.was_found ? power.since : kLongAgo);
  const Instant due = std::max(After(silent_since, node.grace().period), power.since);
  return std::min(cluster.api.For(node.grace()).past.PutOff(due), UrgentDue(node, cluster));
}

bool AwaitsProof(const NodeState& node) {
  return !node.evidence().power.has_fresh_proof() && !node.proofs().own_is_void() &&
         !IsFenced(*node.object());
}

Instant PowerOffDue(const NodeState& node, const ClusterState& cluster) {
  const model::Fencing& fencing = node.pool().fencing;
  if (!fencing.powers_off() || !AwaitsProof(node) ||
      std::ranges::none_of(node.pods().list(), MovesOnlyByFence))
    return kNever;
  return std::min(OrdinaryVerdictDue(node, cluster),
                  fencing.urgent ? LongLostFrom(node, cluster) : kNever);
}

Instant RecoveryEnds(const NodeState& node, const ClusterState& cluster) {
  if (!node.readiness().is_recovering()) return kLongAgo;
  // Without a policy the delay is not known, so a taint that is there stays.
  if (cluster.policy_missing && node.object()->HasTaintKey(kube::kRecoveringTaint)) return kNever;
  const Duration delay = node.pool().recovery_delay;
  return delay > 0s ? After(node.readiness().ready_since(), delay) : kLongAgo;
}

Instant PodsRestoredBy(const NodeState& node) {
  return After(std::max(node.readiness().ready_since(), node.pods().kubelet_away_until()),
               node.grace().pods_restored_within());
}

}  // namespace nlc::controller
