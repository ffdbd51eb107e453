// When a silent node is marked Unknown.

#ifndef NLC_CONTROLLER_NODE_VERDICTS_H_
#define NLC_CONTROLLER_NODE_VERDICTS_H_

#include "controller/context.h"

namespace nlc::controller {

// The node has given a sign of life.
void OnHeard(Context& context, NodeRecord& record);

// Ready has just become Unknown, by whoever's write. `before` is what it was.
void OnMarkedUnknown(Context& context, NodeRecord& record, kube::ConditionStatus before);

// From when its silence counts, outages aside.
Instant SilentSince(const Context& context, const NodeRecord& record);

void ReviewVerdict(Context& context, NodeRecord& record, Agenda& agenda);
void BeginVerdict(Context& context, NodeRecord& record, Action& action);
void FinishVerdict(Context& context, NodeRecord& record, const Action& action,
                   const Outcome& outcome);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_VERDICTS_H_
