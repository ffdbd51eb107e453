// Nodes, their pods and their zones as rows of text.

#ifndef NLC_CMD_NLCTL_NODE_VIEWS_H_
#define NLC_CMD_NLCTL_NODE_VIEWS_H_

#include <string_view>

#include "cmd/nlctl/table.h"
#include "cmd/nlctl/words.h"
#include "nodelifecycle/v1/service.pb.h"

namespace nlc::nlctl {

// Adds a word of the STATUS column, in any case, to the filter. False if there is no such word.
bool AddStatus(std::string_view word, v1::NodeFilter& filter);

// The node's state, and the marks of what is unusual: "Ready,Overdue".
Cell StatusCell(const v1::Node& node);

Row NodeHeader(bool wide);
Row NodeRow(const v1::Node& node, const v1::Replica& replica, bool wide);

Row PodHeader(bool wide);
Row PodRow(const v1::BoundPod& pod, const v1::Replica& replica, bool wide);

Row ZoneHeader(bool wide);
Row ZoneRow(const v1::Zone& zone, const v1::Replica& replica, bool wide);

// `wide` adds the labels and all that is known of the machine.
void Explain(const v1::Node& node, bool wide, Table& table);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_NODE_VIEWS_H_
