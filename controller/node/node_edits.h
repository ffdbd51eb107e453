// When a Node's taints and labels change: at once, or on its zone's turn.

#ifndef NLC_CONTROLLER_NODE_NODE_EDITS_H_
#define NLC_CONTROLLER_NODE_NODE_EDITS_H_

#include "controller/context.h"

namespace nlc::controller {

// Comes after ReviewVerdict, as fencing needs to know whether the node is still silent.
void ReviewNodeEdits(Context& context, NodeRecord& record, Agenda& agenda);

// With `has_turn`, the edit includes what the node was waiting for.
void BeginNodeEdit(Context& context, NodeRecord& record, bool has_turn, Action& action);
void FinishNodeEdit(Context& context, NodeRecord& record, const Action& action,
                    const Outcome& outcome);

// Gives the zone its turn back. The Node may be gone by now.
void FinishTurn(Context& context, const Action& action, const Outcome& outcome);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_NODE_EDITS_H_
