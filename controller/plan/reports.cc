// What a replica tells the others of a node, and what it has its probes try and check.

#include <algorithm>

#include "controller/plan/plan.h"
#include "controller/rules/serving.h"

namespace nlc::controller {
namespace {

// A node that nobody doubts is not reported, so that a cluster at rest costs no writes.
std::optional<OwnReport> ReportOn(const NodeState& node, const ClusterState& cluster,
                                  bool overdue) {
  using enum OwnReport::Kind;
  const int64_t heartbeat = node.heartbeat_id();
  if (node.machine().finding == model::Finding::kLost)
    return OwnReport{AreMarksDue(node, cluster) ? kRemark : kLoss, /*lost=*/true, heartbeat};
  if (!node.machine().answers) return std::nullopt;
  const bool objects = std::ranges::any_of(cluster.findings.About(node.name()),
                                           [&](const model::Report& report) {
                                             return report.lost && report.heartbeat == heartbeat;
                                           }) &&
                       !AreMarksDue(node, cluster);
  if (!objects && !overdue) return std::nullopt;
  return OwnReport{objects ? kObjection : kRemark, /*lost=*/false, heartbeat};
}

}  // namespace

void PlanProbes(Planner& planner) {
  const NodeState& node = planner.node;
  const ClusterState& cluster = planner.cluster;
  Outlook& outlook = planner.plan.outlook;
  outlook.finding = node.machine().finding;
  outlook.awaits_try_after = node.machine().awaits_try_after;
  if (cluster.settings.exchanges_findings())
    outlook.report = ReportOn(node, cluster, outlook.overdue);
  outlook.ties.depends_on.push_back(Neighbours::KeyOfAddress(node.object()->address));
  const bool silent = outlook.overdue || node.is_unknown();
  if (!silent && !node.pods().any_marked()) return;
  // Every replica checks, and well before the verdict, so that whichever leads then has results.
  for (const auto& [pod, bound_at] : node.pods().list()) {
    if (pod->checkable) outlook.ties.depends_on.push_back(Neighbours::KeyOfAddress(pod->address()));
    if ((!silent || KeepingOf(*pod, node, cluster) == Serving::kCannotShow) &&
        ReturnOf(*pod, node, cluster) == Serving::kCannotShow)
      continue;
    outlook.to_check.push_back(pod);
  }
}

}  // namespace nlc::controller
