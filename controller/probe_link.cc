#include "controller/probe_link.h"

namespace nlc::controller {

std::vector<model::Endpoint> ProbeLink::PodsToTry(const kube::Node& node, size_t most) const {
  std::vector<model::Endpoint> endpoints;
  const NodeTable::Entry* entry = nodes_.Find(node);
  if (entry == nullptr) return endpoints;
  // The port of a readiness probe is the likeliest to be open to us.
  const auto rank = [](const kube::Pod& pod) {
    return !pod.containers_ready ? 2 : static_cast<int>(!pod.has_check);
  };
  for (const int wanted : {0, 1, 2}) {
    for (const auto& [pod, bound_at] : entry->node.pods().list()) {
      if (endpoints.size() == most) return endpoints;
      if (rank(*pod) == wanted && !pod->address().empty() &&
          !cluster_.neighbours.WasShared(*pod, node, entry->node.liveness().last_heard()))
        endpoints.push_back({std::string(pod->address()), pod->port});
    }
  }
  return endpoints;
}

kube::PodRef ProbeLink::Comparable(const kube::Pod& pod) const {
  const auto entry = nodes_.entries.find(*pod.node);
  const kube::PodRef latest =
      entry != nodes_.entries.end() ? entry->second.node.pods().Latest(pod) : nullptr;
  const bool comparable = latest != nullptr &&
                          cluster_.neighbours.CanTry(*latest, cluster_.now.instant) &&
                          PeerOf(*latest, 0) != nullptr;
  return comparable ? latest : nullptr;
}

std::vector<kube::PodRef> ProbeLink::PodsOn(const kube::Node& node) const {
  std::vector<kube::PodRef> pods;
  const NodeTable::Entry* entry = nodes_.Find(node);
  if (entry == nullptr) return pods;
  for (const auto& [pod, bound_at] : entry->node.pods().list()) {
    if (!pod->host_network && !pod->address().empty() &&
        !cluster_.neighbours.WasShared(pod->address(), cluster_.now.instant))
      pods.push_back(pod);
  }
  return pods;
}

kube::PodRef ProbeLink::PeerOf(const kube::Pod& pod, size_t turn) const {
  return cluster_.neighbours.PeerOf(pod, cluster_.settings.site, turn, cluster_.now.instant);
}

void ProbeLink::OnProbe(const kube::Node& node, const model::ProbeState& probe) {
  if (nodes_.Find(node, NodeTable::Include::kThoseWithOrphans) != nullptr)
    nodes_.Touch(node.name).node.OnProbe(probe);
}

void ProbeLink::OnPodProbe(const kube::Node& node, const model::PodProbeState& probe) {
  if (nodes_.Find(node) != nullptr) nodes_.Touch(node.name).node.OnPodProbe(probe);
}

void ProbeLink::OnCheck(const kube::Pod& pod, model::CheckResult result) {
  nodes_.Touch(pod.node).node.OnCheck(pod.uid(), result, cluster_.now.instant);
}

void ProbeLink::OnFindings(const kube::Change<kube::ConfigMap>& change) {
  for (const Symbol& node : cluster_.findings.OnChange(change.after)) nodes_.Touch(node);
}

void ProbeLink::OnNode(const kube::Change<kube::Node>& change, const NodeState& node) {
  const auto& [before, after, watched] = change;
  cluster_.neighbours.OnNode(change, cluster_.now.instant);
  TouchAffectedNeighbours();
  if (node.leaves_orphans()) return;  // its machine may only be pausing, so the probe goes on
  orders_.probes.push_back({.node = after != nullptr ? after : before,
                            .zone = node.placement().zone,
                            .worker = node.placement().worker,
                            .deleted = after == nullptr});
}

void ProbeLink::OnPod(const kube::Change<kube::Pod>& change) {
  cluster_.neighbours.OnPod(change, cluster_.now.instant);
  TouchAffectedNeighbours();
}

void ProbeLink::OnPlan(const Symbol& node, const Outlook& before, const Outlook& after) {
  if (before.finding) --cluster_.finding_counts[*before.finding];
  if (after.finding) ++cluster_.finding_counts[*after.finding];
  if (before.report != after.report) cluster_.findings.OnOwnReport(node, after.report);
  if (after.awaits_try_after != before.awaits_try_after && after.awaits_try_after != kNever)
    orders_.tries.push_back(node);
  if (before.to_check != after.to_check) orders_.checks.push_back({node, after.to_check});
  cluster_.neighbours.OnTies(node, before.ties, after.ties);
  TouchAffectedNeighbours();
}

void ProbeLink::TouchAffectedNeighbours() {
  for (const Symbol& node : cluster_.neighbours.TakeAffected()) nodes_.Touch(node);
}

}  // namespace nlc::controller
