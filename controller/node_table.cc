#include "controller/node_table.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"

namespace nlc::controller {
namespace {

bool Includes(NodeTable::Include include, const NodeState& node) {
  return node.exists() ||
         (include == NodeTable::Include::kThoseWithOrphans && node.leaves_orphans());
}

}  // namespace

NodeTable::Entry& NodeTable::Touch(std::string_view name) {
  auto it = entries.find(ToAbsl(name));
  if (it == entries.end()) it = entries.emplace(name, Entry{NodeState(name)}).first;
  Touch(it->second);
  return it->second;
}

void NodeTable::Touch(Entry& entry) {
  if (!std::exchange(entry.needs_plan, true)) to_plan.push_back(entry.node.name());
}

const NodeTable::Entry* NodeTable::Find(const kube::Node& object, Include include) const {
  const auto it = entries.find(object.name);
  const bool found = it != entries.end() && Includes(include, it->second.node) &&
                     it->second.node.object()->uid == object.uid;
  return found ? &it->second : nullptr;
}

std::vector<NodeTable::Entry*> NodeTable::All(Include include) {
  std::vector<std::pair<std::string_view, Entry*>> by_name;
  for (auto& [name, entry] : entries) {
    if (Includes(include, entry.node)) by_name.emplace_back(name, &entry);
  }
  std::ranges::sort(by_name);
  std::vector<Entry*> all(by_name.size());
  std::ranges::transform(by_name, all.begin(), [](const auto& named) { return named.second; });
  return all;
}

}  // namespace nlc::controller
