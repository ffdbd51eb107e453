// Which countdowns run on a node, who runs each, and whether it is held back.

#ifndef NLC_CONTROLLER_RULES_COUNTDOWNS_H_
#define NLC_CONTROLLER_RULES_COUNTDOWNS_H_

#include <vector>

#include "controller/cluster/cluster_state.h"
#include "controller/node/node_state.h"
#include "model/countdown.h"

namespace nlc::controller {

// The built-in controller's countdowns come first, so that on a tie the eviction is left to it.
std::vector<model::Countdown> CountdownsOf(const NodeState& node, const ClusterState& cluster);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_RULES_COUNTDOWNS_H_
