// The short history that explains how a node got to where it is.

#ifndef NLC_CONTROLLER_NODE_HISTORY_H_
#define NLC_CONTROLLER_NODE_HISTORY_H_

#include "controller/journal.h"
#include "controller/node/node_record.h"

namespace nlc::controller {

inline constexpr size_t kHistoryLength = 16;

void AddToHistory(NodeRecord& record, Transition transition);
void RecordFirstSight(NodeRecord& record, WallTime now);
void RecordTransitions(NodeRecord& record, const kube::Node& before, WallTime now,
                       Journal& journal);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_HISTORY_H_
