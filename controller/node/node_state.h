// All that the controller knows under one node name. Only observations and outcomes change it, by
// the transitions here; planning sees it as const. The Lease and the pods go by the name and may
// exist without the Node. Everything else belongs to one Node, and starts afresh with a namesake.

#ifndef NLC_CONTROLLER_NODE_NODE_STATE_H_
#define NLC_CONTROLLER_NODE_NODE_STATE_H_

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "controller/action.h"
#include "controller/attempt.h"
#include "controller/cluster/cluster_state.h"
#include "controller/node/ailments.h"
#include "controller/node/claim.h"
#include "controller/node/comparison.h"
#include "controller/node/evacuation.h"
#include "controller/node/evictions.h"
#include "controller/node/evidence.h"
#include "controller/node/fence_agent.h"
#include "controller/node/liveness.h"
#include "controller/node/machine.h"
#include "controller/node/pod_network.h"
#include "controller/node/pods.h"
#include "controller/node/proofs.h"
#include "controller/node/readiness.h"
#include "controller/node/taints.h"
#include "controller/pause.h"

namespace nlc::controller {

// What follows from a node's labels.
struct Placement {
  std::shared_ptr<const model::Pool> pool;
  Symbol zone;
  bool worker = false;
  bool counted = false;  // towards its zone's disruption
};

class NodeState {
 public:
  // What a change of the Node means to the rest of the cluster.
  struct News {
    bool heard = false;
    std::optional<Instant> tainted_at;  // or claimed, by us or by another replica
  };

  explicit NodeState(Symbol name) : name_(std::move(name)) {}

  // Observations, in node_state.cc. A node is placed before its first OnNode.
  void OnPlaced(Placement placement) { placement_ = std::move(placement); }
  void OnPolicyChanged(const Now& now);
  News OnNode(const kube::Change<kube::Node>& change, const ClusterState& cluster,
              Journal& journal);
  // Forgets the Node.
  void OnDeleted();
  // The same, but its machine was lost, so its pods are orphans from `orphaned_at` on, unless the
  // machine or its kubelet shows a sign of life. The state keeps enough of the Node to remove them.
  void OnDeletedWhileLost(Instant orphaned_at, std::shared_ptr<const model::Pool> pool,
                          Instant now);
  // Returns whether the node was heard.
  bool OnLease(const kube::Change<kube::Lease>& change, const ClusterState& cluster,
               Journal& journal);
  void OnPod(const kube::Change<kube::Pod>& change, const ClusterState& cluster, Journal& journal);
  void OnRelayFailed(const Now& now);
  // Time has passed, or the cluster's state has changed.
  void OnTime(const ClusterState& cluster, Journal& journal);

  // In a forecast's copy: forgets the original's requests, and presumes heartbeats until then.
  void OnForecast(std::optional<Instant> heard_until);

  // Evidence, in node_evidence.cc.
  void OnProbe(const model::ProbeState& probe);
  void OnPodProbe(const model::PodProbeState& probe) { pod_network_.OnProbe(probe); }
  // kPending forgets the pod's result.
  void OnCheck(std::string_view uid, model::CheckResult result, Instant now);

  // Requests, in node_requests.cc.
  void OnSent(const Action& action, const ForNode& work, Journal& journal);
  void OnOutcome(const Action& action, const ForNode& work, const Outcome& outcome,
                 const ClusterState& cluster, Journal& journal);
  void OnReleased(Instant now) { evictions_.OnReleased(now); }
  bool ForgetAttemptsBut(std::vector<Task> wanted) {
    return attempts_.ForgetAllBut(std::move(wanted));
  }

  const Symbol& name() const { return name_; }
  const kube::LeaseRef& lease() const { return lease_; }
  const Pods& pods() const { return pods_; }
  bool exists() const { return object_ != nullptr && !leaves_orphans(); }
  bool leaves_orphans() const { return deleted_while_lost_; }
  Instant orphaned_at() const { return orphaned_at_; }  // kNever after a sign of life

  // The rest needs a node that exists, or that leaves orphans.
  const kube::NodeRef& object() const { return object_; }
  Instant changed_at() const { return changed_at_; }
  bool is_unknown() const { return readiness_.unknown_since() != kNever; }
  // It was drained while it was well, and has had no new work since.
  bool is_drained() const { return drained_; }
  const Placement& placement() const { return placement_; }
  const model::Pool& pool() const { return *placement_.pool; }
  model::NodeGrace grace() const { return {pool().grace_period}; }
  const Liveness& liveness() const { return liveness_; }
  // Every replica that has heard the same heartbeats has the same number.
  int64_t heartbeat_id() const;
  // Whether the report was made since the node's last heartbeat.
  bool IsFresh(const model::Report& report) const;
  const Evidence& evidence() const { return evidence_; }
  const MachineEvidence& machine() const { return evidence_.machine; }
  const Ailments& ailments() const { return ailments_; }
  const Readiness& readiness() const { return readiness_; }
  const Taints& taints() const { return taints_; }
  const Proofs& proofs() const { return proofs_; }  // for their notes; evidence() has their meaning
  const FenceAgent& agent() const { return agent_; }
  const Claim& claim() const { return claim_; }
  const Evictions& evictions() const { return evictions_; }
  const Evacuation& evacuation() const { return evacuation_; }
  const Pauses& pause() const { return pause_; }
  const Symbol& boot_id_at_verdict() const { return boot_id_at_verdict_; }
  const Comparison& comparison() const { return comparison_; }
  const Attempts& attempts() const { return attempts_; }
  const Read& lease_read() const { return lease_read_; }
  const Read& node_read() const { return node_read_; }
  bool HasBegunToEvict(const kube::PodRef& pod) const;

 private:
  void OnHeard(const kube::Lease* lease, const Now& now, Journal& journal);
  void OnReadinessChanged(Instant deadline, const ClusterState& cluster, Journal& journal);
  void OnSignOfLife(Instant now);
  void UpdateEvidence(const ClusterState& cluster, Journal& journal);
  void UpdateMachine(const ClusterState& cluster, Journal& journal);
  void UpdateAgent(const ClusterState& cluster, Journal& journal);
  void NoteKeptPods(const ClusterState& cluster, Journal& journal);
  void UpdateEvictions(const ClusterState& cluster, Journal& journal);
  void NoteCancelled(const kube::PodRef& pod, std::string why, Journal& journal) const;
  void OnVerdictOutcome(const Action& action, const Outcome& outcome, Instant now,
                        Journal& journal);

  Symbol name_;
  kube::LeaseRef lease_;
  Pods pods_;

  kube::NodeRef object_;
  Instant changed_at_;
  bool deleted_while_lost_ = false;
  bool drained_ = true;  // at first sight, it may have been drained before it went away
  Instant orphaned_at_ = kNever;
  std::optional<int64_t> id_with_deleted_lease_;  // until the next heartbeat
  Placement placement_;
  Liveness liveness_;
  Machine machine_;
  PodNetwork pod_network_;
  Proofs proofs_;
  FenceAgent agent_;
  Claim claim_;
  Evidence evidence_;
  Ailments ailments_;
  Readiness readiness_;
  Taints taints_;
  Evictions evictions_;
  Evacuation evacuation_;
  Pauses pause_;
  Symbol boot_id_at_verdict_;
  Comparison comparison_;
  Attempts attempts_;
  Read lease_read_;
  Read node_read_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_NODE_STATE_H_
