// Giving the probes their orders, and taking their findings in.

#include <algorithm>

#include "controller/controller.h"

namespace nlc::controller {

std::vector<model::Endpoint> Controller::PodsToTry(const kube::Node& node, size_t most) const {
  std::vector<model::Endpoint> endpoints;
  const Entry* entry = Find(node);
  if (entry == nullptr) return endpoints;
  // The port of a readiness probe is the likeliest to be open to us.
  const auto rank = [](const kube::Pod& pod) {
    return !pod.containers_ready ? 2 : static_cast<int>(!pod.checkable);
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

void Controller::OnProbe(const kube::Node& node, const model::ProbeState& probe) {
  if (Find(node) != nullptr) Touch(node.name).node.OnProbe(probe);
}

void Controller::OnCheck(const kube::Pod& pod, model::CheckResult result) {
  Touch(pod.node).node.OnCheck(pod.uid(), result);
}

void Controller::OnFindings(const kube::Change<kube::ConfigMap>& change) {
  for (const Symbol& node : cluster_.findings.OnChange(change.after)) Touch(node);
}

void Controller::FollowNode(const kube::Change<kube::Node>& change, const NodeState& node) {
  const auto& [before, after, watched] = change;
  cluster_.neighbours.OnNode(change, cluster_.now.instant);
  TouchAffectedNeighbours();
  orders_.probes.push_back({.node = after != nullptr ? after : before,
                            .zone = node.placement().zone,
                            .worker = node.placement().worker,
                            .deleted = after == nullptr});
}

void Controller::FollowPlan(const Symbol& node, const Outlook& before, const Outlook& after) {
  if (before.finding) --findings_[*before.finding];
  if (after.finding) ++findings_[*after.finding];
  if (before.report != after.report) cluster_.findings.OnOwnReport(node, after.report);
  if (after.awaits_try_after != before.awaits_try_after && after.awaits_try_after != kNever)
    orders_.tries.push_back(node);
  if (before.to_check != after.to_check) orders_.checks.push_back({node, after.to_check});
  cluster_.neighbours.OnTies(node, before.ties, after.ties);
  TouchAffectedNeighbours();
}

void Controller::TouchAffectedNeighbours() {
  for (const Symbol& node : cluster_.neighbours.TakeAffected()) Touch(node);
}

std::optional<Action> Controller::NextFindingsWrite() {
  std::optional<PublishFindings> write = cluster_.findings.TakeWrite(cluster_.now.instant);
  if (!write) return std::nullopt;
  Action action{*std::move(write), ForFindings{}, Priority::kFindings, cluster_.now.instant};
  cluster_.findings.OnSent(action);
  return action;
}

}  // namespace nlc::controller
