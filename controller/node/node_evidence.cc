// Keeping a NodeState's evidence up to date, and telling of what is new in it.

#include <algorithm>
#include <set>

#include "controller/events.h"
#include "controller/node/deadlines.h"
#include "controller/node/node_state.h"
#include "controller/node/serving.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

using Kind = model::Transition::Kind;

Machine::Context ContextOf(const NodeState& node, const ClusterState& cluster) {
  const Settings& settings = cluster.settings;
  Machine::Context context{.address_is_shared = cluster.neighbours.WasShared(
                               node.object()->address, node.liveness().last_heard()),
                           .has_withdrawn_pods = node.pods().any_withdrawn()};
  if (!settings.exchanges_findings()) {
    context.counts_twice = context.our_loss_is_reported = true;
    return context;
  }
  std::set<std::string_view> sites;
  for (const model::Report& report : cluster.findings.About(node.name())) {
    if (report.heartbeat != node.heartbeat_id()) continue;
    if (report.replica == settings.identity) {
      context.our_loss_is_reported = report.lost;
    } else if (!report.lost) {
      context.answers_another = true;
    } else if (report.site != settings.site) {
      sites.insert(report.site);
    }
  }
  context.sites_that_lost_it = static_cast<int>(sites.size());
  return context;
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

void NodeState::OnCheck(std::string_view uid, model::CheckResult result) {
  evidence_.checks.erase(std::string(uid));
  if (result != model::CheckResult::kPending) evidence_.checks.emplace(uid, result);
}

void NodeState::OnSignOfLife(Instant now) {
  if (machine().has_been_lost) pods_.OnKubeletAway(now);
  machine_.OnSignOfLife(now);
}

void NodeState::UpdateEvidence(const ClusterState& cluster, Journal& journal) {
  evidence_.changes_at = kNever;
  if (cluster.settings.probe_nodes) UpdateMachine(cluster, journal);
  proofs_.OnTime(*object_, grace(), cluster.now.instant, evidence_);
  if (cluster.settings.probe_nodes) NoteKeptPods(cluster, journal);
}

void NodeState::UpdateMachine(const ClusterState& cluster, Journal& journal) {
  const MachineEvidence before = machine();
  machine_.OnTime(ContextOf(*this, cluster), grace(), cluster.now.instant, evidence_);
  if (machine().has_been_lost && !before.has_been_lost) {
    ++journal.stats.machines_lost;
    journal.Warn("A node's machine stopped answering",
                 {{"node", *name_}, {"address", object_->address}});
    journal.Post(events::MachineLost(*object_));
    history_.Add({Kind::kMachineLost, cluster.now.wall.latest});
  }
  if (machine().finding == model::Finding::kPathAtFault && before.finding != machine().finding) {
    ++journal.stats.losses_refuted;
    journal.Warn("A node was heard while its machine seemed lost, so its probe is ignored for now",
                 {{"node", *name_}});
    journal.Post(events::LossRefuted(*object_));
    history_.Add({Kind::kLossRefuted, cluster.now.wall.latest});
  }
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
  journal.stats.pods_kept += kept;
  const bool dry_run = cluster.settings.dry_run;
  journal.Info(dry_run ? "Would keep pods that pass their readiness checks"
                       : "Keeping pods that pass their readiness checks",
               {{"node", *name_}, {"pods", kept}});
  journal.Post(events::PodsKept(*object_));
  history_.AddOnce({dry_run ? Kind::kDryRun : Kind::kPodsKept, cluster.now.wall.latest,
                    fmt::format("{}its machine answers, and they pass their readiness checks",
                                dry_run ? "keep its pods: " : "")});
}

}  // namespace nlc::controller
