// What a replica tells the others of a node, and what it has its probes try and check.

#include <algorithm>

#include "controller/plan/plan.h"
#include "controller/rules/deadlines.h"
#include "controller/rules/serving.h"
#include "model/workloads.h"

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
  // Pods that answer are news only while the Node has the condition.
  const PodNetworkEvidence& network = node.evidence().pod_network;
  const bool is_news =
      network.finding == model::PodsFinding::kSilent || network.marked_since != kNever;
  const model::PodsFinding pods = is_news ? network.finding : model::PodsFinding::kUnknown;
  const bool objects = std::ranges::any_of(cluster.findings.About(node.name()),
                                           [&](const model::Report& report) {
                                             return report.lost && report.heartbeat == heartbeat;
                                           }) &&
                       !AreMarksDue(node, cluster);
  if (objects) return OwnReport{kObjection, /*lost=*/false, heartbeat, pods};
  if (pods != model::PodsFinding::kUnknown)
    return OwnReport{kLoss, /*lost=*/false, heartbeat, pods};
  return overdue ? std::optional(OwnReport{kRemark, /*lost=*/false, heartbeat}) : std::nullopt;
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
  const bool in_doubt = planner.Reached(KubeletInDoubtFrom(node, cluster));
  const bool unreported = node.ailments().awaits_reports();
  if (!silent && !in_doubt && !unreported && !node.pods().any_marked()) return;
  // Every replica checks, and well before the verdict, so that whichever leads then has results.
  const bool unvouched =
      (in_doubt || unreported) && node.machine().finding == model::Finding::kAnswers;
  const bool may_go_off =
      silent && !node.machine().is_lost() && PowerOffDue(node, cluster) != kNever;
  for (const auto& [pod, bound_at] : node.pods().list()) {
    if (pod->has_check) outlook.ties.depends_on.push_back(Neighbours::KeyOfAddress(pod->address()));
    // Only a check can tell whether a workload is down while its last pod's kubelet cannot.
    const bool may_tell = unvouched && model::IsReady(*pod) && HasOwnCheck(*pod, node, cluster);
    if (may_tell) outlook.ties.depends_on.push_back(Neighbours::KeyOfWorkload(*pod));
    if ((may_tell && cluster.neighbours.LeftWithout(*pod) == Neighbours::Left::kNone) ||
        (may_go_off && HasOwnCheck(*pod, node, cluster)) ||
        (silent && KeepingOf(*pod, node, cluster) != Serving::kCannotShow) ||
        ReturnOf(*pod, node, cluster) != Serving::kCannotShow || IsSuspect(*pod, node, cluster))
      outlook.to_check.push_back(pod);
  }
}

}  // namespace nlc::controller
