// What a change of a Node or of one of its pods amounts to, and whose act it was. Every replica
// records these, so the timeline loses nothing with its leader.

#ifndef NLC_CONTROLLER_NODE_CHANGES_H_
#define NLC_CONTROLLER_NODE_CHANGES_H_

#include <string>

#include "controller/cluster/cluster_state.h"
#include "controller/journal.h"
#include "controller/node/node_state.h"

namespace nlc::controller {

// Call both before `node` is told of the change. `change.before` must not be null.
void RecordNodeChange(const kube::Change<kube::Node>& change, const NodeState& node,
                      const ClusterState& cluster, Journal& journal);
void RecordPodChange(const kube::Change<kube::Pod>& change, const NodeState& node,
                     const ClusterState& cluster, Journal& journal);
std::string ReasonToFence(const NodeState& node);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_CHANGES_H_
