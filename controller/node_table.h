// Every node's state, with its last plan and snapshot, and which of those are out of date.

#ifndef NLC_CONTROLLER_NODE_TABLE_H_
#define NLC_CONTROLLER_NODE_TABLE_H_

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "controller/node/node_state.h"
#include "controller/plan/plan.h"
#include "model/snapshot.h"

namespace nlc::controller {

struct NodeTable {
  struct Entry {
    NodeState node;
    Outlook outlook;  // from its last plan
    model::NodeSnapshotRef published;
    bool needs_plan = false;
    bool needs_publishing = false;
  };

  enum class Include : uint8_t { kExisting, kThoseWithOrphans /* too */ };

  // The entry, which is added if need be and marked for planning.
  Entry& Touch(std::string_view name);
  void Touch(Entry& entry);
  // Null unless that very Node exists, and not a namesake.
  const Entry* Find(const kube::Node& object, Include include = Include::kExisting) const;
  // The nodes that exist, in order of name, so that a run can be repeated.
  std::vector<Entry*> All(Include include = Include::kExisting);

  absl::node_hash_map<std::string, Entry> entries;
  std::deque<Symbol> to_plan;
  std::deque<Symbol> to_publish;
  std::deque<kube::NodeRef> to_announce;
  std::vector<model::NodeChange> removed;  // since the last publication
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_TABLE_H_
