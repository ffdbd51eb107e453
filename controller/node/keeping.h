// Which pods of a silent node stay in their Services, because they still serve.

#ifndef NLC_CONTROLLER_NODE_KEEPING_H_
#define NLC_CONTROLLER_NODE_KEEPING_H_

#include <cstdint>

#include "controller/cluster/cluster_state.h"
#include "controller/node/node_state.h"

namespace nlc::controller {

enum class Keeping : uint8_t {
  kImpossible,  // so there is no point in checking it
  kUndecided,   // its first check is awaited
  kKept,
  kFailing,
};

Keeping KeepingOf(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_KEEPING_H_
