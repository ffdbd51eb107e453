// What happens to a node's pods: marking them unready, undoing that, and evicting them.

#ifndef NLC_CONTROLLER_NODE_POD_WORK_H_
#define NLC_CONTROLLER_NODE_POD_WORK_H_

#include "controller/context.h"

namespace nlc::controller {

// Keeps the node's list of pods. Either pointer may be null.
void UpdateBoundPod(Context& context, NodeRecord& record, const kube::PodRef& before,
                    const kube::PodRef& after);

void ReviewPods(Context& context, NodeRecord& record, Agenda& agenda);
void BeginPodWork(Context& context, NodeRecord& record, const BoundPod* pod, Action& action);
void FinishPodWork(Context& context, NodeRecord& record, const Action& action,
                   const Outcome& outcome);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_POD_WORK_H_
