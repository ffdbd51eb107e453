// Whether a pod is shown to serve, by its own readiness checks, which we make in its kubelet's
// place.

#ifndef NLC_CONTROLLER_RULES_SERVING_H_
#define NLC_CONTROLLER_RULES_SERVING_H_

#include <cstdint>

#include "controller/cluster/cluster_state.h"
#include "controller/node/node_state.h"

namespace nlc::controller {

enum class Serving : uint8_t {
  kCannotShow,  // so there is no point in checking the pod
  kUndecided,   // its first check is awaited
  kShown,
  kFailing,
};

// Whether we can make a readiness check of the pod, at an address that is its own.
bool HasOwnCheck(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster);

// For a ready pod of a silent node, which is kept in its Services while it is shown to serve.
Serving KeepingOf(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster);
// For a pod that only our mark keeps unready, which is returned once it is shown to serve.
Serving ReturnOf(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster);

// Whether the kubelet is in doubt while the machine answers, so that a pod which fails its checks
// may be withdrawn; and whether this pod is one that could be.
bool HasSuspects(const NodeState& node, const ClusterState& cluster);
bool IsSuspect(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster);

// Whether the pod may be returned once it is shown to run.
bool MayBeReturned(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster);
// Whether switching the machine off now could end a pod that serves, in or out of its Services.
bool MayServe(const NodeState& node, const ClusterState& cluster);

// Whether the pods of the node must be marked now, unless they are kept.
bool AreMarksDue(const NodeState& node, const ClusterState& cluster);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_RULES_SERVING_H_
