// What findings, and signs of life that contradict them, change in a NodeState.

#include <algorithm>
#include <set>

#include "controller/events.h"
#include "controller/node/keeping.h"
#include "controller/node/node_state.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

using Kind = model::Transition::Kind;

Machine::Hearsay HearsayOf(const NodeState& node, const ClusterState& cluster) {
  const Settings& settings = cluster.settings;
  Machine::Hearsay hearsay{.address_is_shared =
                               cluster.neighbours.IsShared(node.object()->address)};
  if (!settings.exchanges_findings()) {
    // A dry run, or a forecast, counts its own as two.
    hearsay.sites_that_lost_it = 1;
    hearsay.our_loss_is_published = true;
    return hearsay;
  }
  std::set<std::string_view> sites;
  for (const model::Testimony& testimony : cluster.findings.About(node.name())) {
    if (testimony.heartbeat != node.heartbeat_id()) continue;
    if (testimony.replica == settings.identity) {
      hearsay.our_loss_is_published = testimony.lost;
    } else if (!testimony.lost) {
      hearsay.answers_another = true;
    } else if (testimony.site != settings.site) {
      sites.insert(testimony.site);
    }
  }
  hearsay.sites_that_lost_it = static_cast<int>(sites.size());
  return hearsay;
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

void NodeState::OnFinding(const model::Finding& finding, const Now& now, Journal& journal) {
  const bool was_distrusted = machine_.is_distrusted();
  machine_.OnFinding(finding);
  if (machine_.is_distrusted() && !was_distrusted) NoteRefutation(now, journal);
}

void NodeState::OnSignOfLife(const Now& now, Journal& journal) {
  const bool was_distrusted = machine_.is_distrusted();
  machine_.OnSignOfLife(now.instant);
  if (machine_.is_distrusted() && !was_distrusted) NoteRefutation(now, journal);
}

void NodeState::UpdateMachine(const ClusterState& cluster, Journal& journal) {
  const bool had_been_lost = machine_.has_been_lost();
  machine_.OnTime(HearsayOf(*this, cluster), grace(), cluster.now.instant);
  if (machine_.has_been_lost() && !had_been_lost) {
    ++journal.stats.machines_lost;
    journal.Warn("A node's machine stopped answering",
                 {{"node", *name_}, {"address", object_->address}});
    journal.Post(events::MachineLost(*object_));
    history_.Add({Kind::kMachineLost, cluster.now.wall.latest});
  }
  NoteKeptPods(cluster, journal);
}

void NodeState::NoteRefutation(const Now& now, Journal& journal) {
  ++journal.stats.losses_refuted;
  journal.Warn("A node was heard while its machine seemed lost, so its probe is ignored for now",
               {{"node", *name_}});
  journal.Post(events::LossRefuted(*object_));
  history_.Add({Kind::kLossRefuted, now.wall.latest});
}

void NodeState::NoteKeptPods(const ClusterState& cluster, Journal& journal) {
  if (!is_unknown() && !comparison_.has_our_verdict()) return pods_.OnNoneKept();
  int kept = 0;
  for (const auto& [pod, bound_at] : pods_.list()) {
    if (KeepingOf(*pod, *this, cluster) == Keeping::kKept && pods_.OnKept(*pod)) ++kept;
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
