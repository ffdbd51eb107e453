// When each thing falls due for a node. kNever means that it will not, as matters stand.

#ifndef NLC_CONTROLLER_RULES_DEADLINES_H_
#define NLC_CONTROLLER_RULES_DEADLINES_H_

#include "base/time.h"
#include "controller/cluster/cluster_state.h"
#include "controller/node/node_state.h"

namespace nlc::controller {

Duration PaceOf(const NodeState& node);
// The pool's grace period, or its start-up grace period until the node has posted a status.
Duration AllowedSilence(const NodeState& node);

Instant VerdictDue(const NodeState& node, const ClusterState& cluster);
// When silence alone makes the verdict due, even if the node is Unknown already.
Instant OrdinaryVerdictDue(const NodeState& node, const ClusterState& cluster);
// Whether our verdict is due at another time than the built-in controller would give it.
bool HasVerdictOfItsOwn(const NodeState& node, const ClusterState& cluster);
// When the node counts as having missed a heartbeat.
Instant MissedAt(const NodeState& node, const ClusterState& cluster);
// When the grace period that probes, or a proof that is now void, cut short would have ended.
// Otherwise kLongAgo.
Instant OrdinaryGraceEnds(const NodeState& node, const ClusterState& cluster);
// From when its pods are marked, and not only withdrawn, given a verdict.
Instant MarksDue(const NodeState& node, const ClusterState& cluster);
// For the loss of the machine.
Instant WithdrawalDue(const NodeState& node, const ClusterState& cluster);
// From when the kubelet may no longer be minding its pods: its port has closed, or it has missed a
// heartbeat.
Instant KubeletInDoubtFrom(const NodeState& node, const ClusterState& cluster);
// If the Node were deleted now: when its loss has outlasted a pause, so that its pods may be
// removed.
Instant OrphanedAt(const NodeState& node, const ClusterState& cluster);

// On one clock for all pools, so that a slow pool cannot put off the hold.
Instant OverdueAt(const NodeState& node, const ClusterState& cluster);
// As OverdueAt, but an unmeasured pace is taken to be a kubelet's 10 s, since the assumed pace may
// be shorter than a healthy kubelet's. The hold counts by this.
Instant SurelyOverdueAt(const NodeState& node, const ClusterState& cluster);
// When the node's first missed heartbeat was due. kLongAgo unless the node is overdue.
Instant MissedHeartbeatAt(const NodeState& node, const ClusterState& cluster);

// Whether we saw an urgent proof appear, and nothing contradicts it.
bool HasUrgentProof(const NodeState& node);
// When such a proof makes both its verdict and its fence due.
Instant UrgentDue(const NodeState& node, const ClusterState& cluster);
Instant FenceDue(const NodeState& node, const ClusterState& cluster);
// Whether a new proof would bring the node a fence.
bool AwaitsProof(const NodeState& node);
Instant PowerOffDue(const NodeState& node, const ClusterState& cluster);
// kLongAgo if it has no recovery delay to serve.
Instant RecoveryEnds(const NodeState& node, const ClusterState& cluster);
// When a returning kubelet should have undone our marks. It fails to if it saw no change.
Instant PodsRestoredBy(const NodeState& node);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_RULES_DEADLINES_H_
