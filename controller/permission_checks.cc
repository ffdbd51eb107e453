// Choosing the objects for which a companion tries its writes as dry runs.

#include <cstddef>
#include <iterator>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "controller/controller.h"

namespace nlc::controller {
namespace {

using model::Permission;
using Nodes = std::vector<const NodeState*>;

// Whether to ask about this node. Deletion is asked about only where we might delete pods.
bool Concerns(Permission permission, const NodeState& node) {
  if (permission == Permission::kNodeLeases) return node.lease() != nullptr;
  const model::Pool& pool = node.pool();
  return permission != Permission::kPodDeletion || pool.evict_after ||
         pool.pod_network_down_after || pool.remove_stuck_pods || pool.fencing.urgent ||
         !pool.fencing.agent.empty() || node.evacuation().active();
}

// Namespaces take turns: a provider may guard the pods of its own DaemonSets, which are on every
// node.
kube::PodRef PodInTurn(const Nodes& nodes, size_t turn) {
  std::map<std::string_view, std::vector<const kube::PodRef*>> by_namespace;
  for (const NodeState* node : nodes) {
    for (const auto& [pod, bound_at] : node->pods().list()) {
      if (*pod->name_space != "kube-system" && !pod->terminating)
        by_namespace[*pod->name_space].push_back(&pod);
    }
  }
  if (by_namespace.empty()) return nullptr;
  const auto place = static_cast<std::ptrdiff_t>(turn % by_namespace.size());
  const auto& pods = std::next(by_namespace.begin(), place)->second;
  return *pods[turn / by_namespace.size() % pods.size()];
}

std::optional<AskPermission> Question(Permission permission, const Nodes& nodes, size_t turn) {
  if (permission == Permission::kPodStatus || permission == Permission::kPodDeletion) {
    kube::PodRef pod = PodInTurn(nodes, turn);
    if (pod == nullptr) return std::nullopt;
    return AskPermission{.permission = permission, .pod = std::move(pod)};
  }
  if (nodes.empty()) return std::nullopt;
  const NodeState& node = *nodes[turn % nodes.size()];
  return AskPermission{permission, node.object(), node.lease()};
}

}  // namespace

std::optional<Action> Controller::NextPermissionCheck() {
  const Instant now = cluster_.now.instant;
  Permissions& permissions = cluster_.permissions;
  if (!asks_permissions() || !cluster_.caches.pods_loaded()) return std::nullopt;
  while (const std::optional<Permission> permission = permissions.Next(now)) {
    Nodes nodes;
    for (const Entry* entry : nodes_.All()) {
      if (Concerns(*permission, entry->node)) nodes.push_back(&entry->node);
    }
    if (auto question = Question(*permission, nodes, permissions.turn(*permission))) {
      permissions.OnSent();
      return Action{*std::move(question), ForPermission{}, Priority::kControl, now};
    }
    permissions.OnNothingToAskAbout(*permission, now);
  }
  return std::nullopt;
}

}  // namespace nlc::controller
