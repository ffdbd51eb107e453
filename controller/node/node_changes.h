// What a new version of a Node tells us: when it failed or recovered, when its taints began to
// count, and whether somebody else is doing our job.

#ifndef NLC_CONTROLLER_NODE_NODE_CHANGES_H_
#define NLC_CONTROLLER_NODE_NODE_CHANGES_H_

#include "controller/context.h"

namespace nlc::controller {

// Both take `record.node` to be the new version, and `record.zone` to be its zone.
void ObserveNewNode(Context& context, NodeRecord& record);
void ObserveNodeUpdate(Context& context, NodeRecord& record,
                       const kube::Change<kube::Node>& change);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_NODE_CHANGES_H_
