// When each thing falls due for a node. kNever means that it will not, as matters stand.

#ifndef NLC_CONTROLLER_NODE_DEADLINES_H_
#define NLC_CONTROLLER_NODE_DEADLINES_H_

#include "base/time.h"
#include "controller/cluster/cluster_state.h"
#include "controller/node/node_state.h"

namespace nlc::controller {

Duration PaceOf(const NodeState& node);
// The start-up grace period until it has posted a status.
Duration AllowedSilence(const NodeState& node);

Instant VerdictDue(const NodeState& node, const ClusterState& cluster);
// The same without probes or proofs, and whether or not it has been given.
Instant OrdinaryVerdictDue(const NodeState& node, const ClusterState& cluster);
// Whether it is due at another time than the built-in controller would give it.
bool HasVerdictOfItsOwn(const NodeState& node, const ClusterState& cluster);
// When it has missed a heartbeat.
Instant MissedAt(const NodeState& node, const ClusterState& cluster);
// When the grace period that probes cut short would have ended. Otherwise kLongAgo.
Instant OrdinaryGraceEnds(const NodeState& node, const ClusterState& cluster);
// From when its pods are marked, and not only withdrawn, given a verdict.
Instant MarksDue(const NodeState& node, const ClusterState& cluster);
Instant WithdrawalDue(const NodeState& node, const ClusterState& cluster);

// On one clock for all pools, so that a slow pool cannot put off the hold.
Instant OverdueAt(const NodeState& node, const ClusterState& cluster);
// The same beyond doubt, which is what the hold counts. A pace that is only assumed may be shorter
// than a healthy kubelet's.
Instant SurelyOverdueAt(const NodeState& node, const ClusterState& cluster);
// When the first heartbeat that it missed was due. kLongAgo unless it is overdue.
Instant MissedHeartbeatAt(const NodeState& node, const ClusterState& cluster);

// Whether its pool's fencing is urgent, and we saw a proof appear that nothing contradicts.
bool HasUrgentProof(const NodeState& node);
// When such a proof makes both its verdict and its fence due.
Instant UrgentDue(const NodeState& node, const ClusterState& cluster);
Instant FenceDue(const NodeState& node, const ClusterState& cluster);
// kLongAgo if it has no recovery delay to serve.
Instant RecoveryEnds(const NodeState& node, const ClusterState& cluster);
// The kubelet normally undoes our marks soon after it returns, but not if it saw no change.
Instant PodsRestoredBy(const NodeState& node);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_DEADLINES_H_
