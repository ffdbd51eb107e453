// Keeping a NodeState's evidence up to date, and telling of what is new in it.

#include <algorithm>
#include <set>
#include <vector>

#include "controller/node/node_state.h"
#include "controller/rules/deadlines.h"
#include "controller/rules/serving.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

// The reports that have been made since the node's last heartbeat.
std::vector<model::Report> FreshReports(const NodeState& node, const ClusterState& cluster) {
  std::vector<model::Report> reports;
  if (!cluster.settings.exchanges_findings()) return reports;
  for (const model::Report& report : cluster.findings.About(node.name())) {
    if (node.IsFresh(report)) reports.push_back(report);
  }
  return reports;
}

// On how many nodes, other than this replica's, a replica says so.
template <typename Predicate>
int OtherSites(const std::vector<model::Report>& reports, const Settings& settings,
               Predicate says) {
  std::set<std::string_view> sites;
  for (const model::Report& report : reports) {
    if (report.replica != settings.identity && report.site != settings.site && says(report))
      sites.insert(report.site);
  }
  return static_cast<int>(sites.size());
}

Machine::Context MachineContext(const std::vector<model::Report>& reports, const NodeState& node,
                                const ClusterState& cluster) {
  const Settings& settings = cluster.settings;
  Machine::Context context{.sites_that_lost_it = OtherSites(
                               reports, settings, [](const auto& said) { return said.lost; }),
                           .our_loss_is_reported = !settings.exchanges_findings(),
                           .counts_twice = !settings.exchanges_findings(),
                           .address_is_shared = cluster.neighbours.WasShared(
                               node.object()->address, node.liveness().last_heard()),
                           .has_withdrawn_pods = node.pods().any_withdrawn_for_loss()};
  for (const model::Report& report : reports) {
    if (report.replica == settings.identity) context.our_loss_is_reported = report.lost;
    if (report.replica != settings.identity) context.answers_another |= !report.lost;
  }
  return context;
}

PodNetwork::Context PodNetworkContext(const std::vector<model::Report>& reports,
                                      const NodeState& node, const ClusterState& cluster) {
  using enum model::PodsFinding;
  const Settings& settings = cluster.settings;
  return {.sites_that_lost_it =
              OtherSites(reports, settings, [](const auto& said) { return said.pods == kSilent; }),
          .answers_another = OtherSites(reports, settings,
                                        [](const auto& said) { return said.pods == kAnswer; }) > 0,
          .counts_twice = !settings.exchanges_findings(),
          .kubelet_in_doubt = KubeletInDoubtFrom(node, cluster) <= cluster.now.instant};
}

}  // namespace

int64_t NodeState::heartbeat_id() const {
  const auto ticks = [](std::optional<WallTime> time) {
    return time.value_or(WallTime()).time_since_epoch().count();
  };
  const kube::NodeCondition* ready = object_->FindCondition(kube::kReady);
  return (lease_ != nullptr ? ticks(lease_->renew_time) : 0) +
         (ready != nullptr ? ticks(ready->last_heartbeat) : 0);
}

void NodeState::OnProbe(const model::ProbeState& probe) {
  machine_.OnProbe(probe);
  if (probe.finding != model::Finding::kLost) orphaned_at_ = kNever;
}

// The deletion of a Lease is no heartbeat. It follows that of its Node, but can be seen first.
bool NodeState::IsFresh(const model::Report& report) const {
  return report.heartbeat == heartbeat_id() || report.heartbeat == id_with_deleted_lease_;
}

void NodeState::OnCheck(std::string_view uid, model::CheckResult result, Instant now) {
  evidence_.checks.erase(std::string(uid));
  if (result != model::CheckResult::kPending)
    evidence_.checks.emplace(uid, CheckEvidence{result, now});
}

void NodeState::OnSignOfLife(Instant now) {
  if (machine().has_been_lost) pods_.OnKubeletAway(now);
  machine_.OnSignOfLife(now);
}

void NodeState::UpdateEvidence(const ClusterState& cluster, Journal& journal) {
  evidence_.changes_at = kNever;
  if (cluster.settings.probe_nodes) UpdateMachine(cluster, journal);
  proofs_.OnTime(*object_, pool(), cluster.now.instant, evidence_);
  UpdateAgent(cluster, journal);
  if (cluster.settings.probe_nodes) NoteKeptPods(cluster, journal);
  ailments_.OnTime({liveness_.last_heard(), KubeletInDoubtFrom(*this, cluster)}, pods_,
                   cluster.now.instant, evidence_);
}

void NodeState::UpdateMachine(const ClusterState& cluster, Journal& journal) {
  const MachineEvidence before = machine();
  const std::vector<model::Report> reports = FreshReports(*this, cluster);
  machine_.OnTime(MachineContext(reports, *this, cluster), grace(), cluster.now.instant, evidence_);
  pod_network_.OnTime(*object_, PodNetworkContext(reports, *this, cluster), cluster.now, evidence_);
  if (machine().has_been_lost && !before.has_been_lost) {
    journal.Record({.kind = Fact::Kind::kMachineLost,
                    .node = object_,
                    .reason = "neither it nor its pods answer, while other workers do",
                    .details = {{"address", object_->address}}});
  }
  if (machine().finding == model::Finding::kPathAtFault && before.finding != machine().finding)
    journal.Record({Fact::Kind::kPathAtFault, object_});
}

void NodeState::UpdateAgent(const ClusterState& cluster, Journal& journal) {
  if (pool().fencing.agent.empty()) {
    evidence_.agent = {};
    if (!cluster.policy_missing) agent_ = {};
    return;
  }
  const Instant now = cluster.now.instant;
  const bool silent = evidence_.Reached(MissedAt(*this, cluster), now);
  agent_.OnTime(object_,
                {.runs = machine().answers || !silent,
                 .last_heard = liveness_.silent_since(),
                 .may_serve = pool().fencing.powers_off() && MayServe(*this, cluster)},
                now, evidence_, journal);
}

void NodeState::NoteKeptPods(const ClusterState& cluster, Journal& journal) {
  if ((!is_unknown() && !comparison_.has_our_verdict()) ||
      MarksDue(*this, cluster) > cluster.now.instant)
    return pods_.OnNoneKept();
  int kept = 0;
  for (const auto& [pod, bound_at] : pods_.list()) {
    if (KeepingOf(*pod, *this, cluster) == Serving::kShown && pods_.OnKept(*pod)) ++kept;
  }
  if (kept == 0) return;
  journal.Record(
      {.kind = cluster.settings.dry_run ? Fact::Kind::kPodsKeptRehearsed : Fact::Kind::kPodsKept,
       .node = object_,
       .details = {{"pods", kept}},
       .count = kept});
}

}  // namespace nlc::controller
