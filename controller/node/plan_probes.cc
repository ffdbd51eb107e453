// What a replica tells the others of a node, and which of its pods it checks.

#include <algorithm>

#include "controller/node/keeping.h"
#include "controller/node/plan.h"

namespace nlc::controller {
namespace {

// A node that nobody doubts is not spoken of, so that a cluster at rest costs no writes.
std::optional<Statement> StatementOf(const NodeState& node, const ClusterState& cluster,
                                     bool overdue) {
  using enum Statement::Kind;
  const Machine& machine = node.machine();
  const int64_t heartbeat = node.heartbeat_id();
  if (machine.sight() == model::Sight::kLost)
    return Statement{node.is_unknown() ? kRemark : kLoss, /*lost=*/true, heartbeat};
  if (!machine.answers()) return std::nullopt;
  const bool objects =
      !node.is_unknown() &&
      std::ranges::any_of(cluster.findings.About(node.name()), [&](const model::Testimony& said) {
        return said.lost && said.heartbeat == heartbeat;
      });
  if (!objects && !overdue) return std::nullopt;
  return Statement{objects ? kObjection : kRemark, /*lost=*/false, heartbeat};
}

}  // namespace

void PlanProbes(Planner& planner) {
  const NodeState& node = planner.node;
  Outlook& outlook = planner.plan.outlook;
  outlook.sight = node.machine().sight();
  if (planner.cluster.settings.exchanges_findings())
    outlook.statement = StatementOf(node, planner.cluster, outlook.overdue);
  if (!outlook.overdue && !node.is_unknown()) return;
  // Every replica checks, and well before the verdict, so that whichever leads then has results.
  outlook.ties.depends_on.push_back(Neighbours::KeyOfAddress(node.object()->address));
  for (const auto& [pod, bound_at] : node.pods().list()) {
    if (KeepingOf(*pod, node, planner.cluster) == Keeping::kImpossible) continue;
    outlook.to_check.push_back(pod);
    outlook.ties.depends_on.push_back(Neighbours::KeyOfAddress(pod->address()));
  }
}

}  // namespace nlc::controller
