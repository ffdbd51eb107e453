#include "controller/publisher.h"

#include <tuple>
#include <utility>

namespace nlc::controller {
namespace {

std::optional<model::MachineSnapshot> MachineOf(const NodeState& node,
                                                const ClusterState& cluster) {
  if (!cluster.settings.probe_nodes) return std::nullopt;
  model::MachineSnapshot machine{.finding = node.machine().finding};
  for (const model::Report& said : cluster.findings.About(node.name())) {
    if (said.replica != cluster.settings.identity && node.IsFresh(said))
      machine.others.push_back(said);
  }
  return machine;
}

model::NodeSnapshot SnapshotOf(const NodeState& node, const Outlook& outlook,
                               const ClusterState& cluster) {
  return {
      .node = node.object(),
      .zone = node.placement().zone,
      .pool = node.placement().pool,
      .heartbeat_source = node.liveness().source(),
      .last_heard = node.liveness().last_heard(),
      .deadline = outlook.deadline,
      .overdue = outlook.overdue,
      .failing = outlook.overdue || node.is_unknown() || node.readiness().has_failed() ||
                 node.ailments().any_harm(),
      .unsettled = node.ailments().is_unsettled(),
      .drained = node.is_drained(),
      .waiting_since = outlook.waiting_since,
      .steps = outlook.steps,
      .last_error = std::string(node.attempts().LastError()),
      .pause = node.pause().in_force(),
      .void_pause = node.pause().voided(),
      .evacuating = node.evacuation().active(),
      .switched_off = node.claim().stands() && outlook.power_off.stage == PowerOffs::Stage::kOff,
      .agent_fault = node.agent().fault(),
      .void_proofs = node.proofs().VoidNames(),
      .pods = node.pods().Share(),
      .countdowns = node.evictions().countdowns(),
      .pod_steps = outlook.pod_steps,
      .ailing_pods = node.ailments().pods(),
      .blocked_pods = outlook.blocked_pods,
      .spared_pods = outlook.spared_pods,
      .pods_left_unready = outlook.pods_left_unready,
      .machine = MachineOf(node, cluster),
      .shield = outlook.shield,
      .beyond_shield = outlook.beyond_shield};
}

auto AllButHeartbeat(const model::NodeSnapshot& s) {
  return std::tie(s.node, s.pool, s.overdue, s.failing, s.unsettled, s.drained, s.ailing_pods,
                  s.waiting_since, s.steps, s.last_error, s.pause, s.void_pause, s.void_proofs,
                  s.pods, s.countdowns, s.pod_steps, s.blocked_pods, s.spared_pods,
                  s.pods_left_unready, s.machine, s.shield, s.beyond_shield, s.switched_off,
                  s.agent_fault);
}

}  // namespace

Journal::Entries Publisher::TakeJournal() {
  for (Fact& fact : journal_.entries.facts) {
    const NodeTable::Entry* entry =
        fact.node != nullptr ? nodes_.Find(*fact.node, NodeTable::Include::kThoseWithOrphans)
                             : nullptr;
    fact.planned = entry != nullptr && entry->node.is_drained();
  }
  return std::exchange(journal_.entries, {});
}

std::optional<Fact> Publisher::NextAnnouncement() {
  while (!nodes_.to_announce.empty()) {
    const kube::NodeRef node = std::move(nodes_.to_announce.front());
    nodes_.to_announce.pop_front();
    if (nodes_.Find(*node) != nullptr) return Fact{Fact::Kind::kNodeRegistered, node};
  }
  return std::nullopt;
}

std::vector<model::NodeChange> Publisher::TakeNodeChanges(size_t most) {
  std::vector<model::NodeChange> changes = std::exchange(nodes_.removed, {});
  for (size_t republished = 0; republished < most && !nodes_.to_publish.empty();
       nodes_.to_publish.pop_front()) {
    const auto it = nodes_.entries.find(*nodes_.to_publish.front());
    if (it == nodes_.entries.end()) continue;
    NodeTable::Entry& entry = it->second;
    if (!std::exchange(entry.needs_publishing, false) || !entry.node.exists()) continue;
    const model::NodeSnapshotRef before =
        std::exchange(entry.published, std::make_shared<const model::NodeSnapshot>(
                                           SnapshotOf(entry.node, entry.outlook, cluster_)));
    republished += before != nullptr ? 1 : 0;
    changes.push_back({.snapshot = entry.published,
                       .heartbeat_only = before != nullptr && AllButHeartbeat(*before) ==
                                                                  AllButHeartbeat(*entry.published),
                       .previous = before});
  }
  return changes;
}

model::ClusterSnapshot Publisher::Snapshot() const {
  model::BuiltInSnapshot built_in{.grace_period = cluster_.settings.built_in_grace_period,
                                  .contradiction = other_.contradiction(),
                                  .seen_at_work = other_.built_in_seen(),
                                  .unattended_nodes = cluster_.zones.total().unattended,
                                  .shielded_nodes = cluster_.zones.total().shielded,
                                  .ignored_policy = cluster_.ignored_policy};
  for (size_t i = 0; i < built_in.refusals.size(); ++i)
    built_in.refusals[i] = cluster_.permissions.refusal(static_cast<model::Permission>(i));
  return {.published_at = cluster_.now.instant,
          .published_wall = cluster_.now.wall.latest,
          .loaded = cluster_.caches.loaded_at() != kNever,
          .grace_period = cluster_.settings.grace_period,
          .zones = cluster_.zones.snapshot(),
          .all_zones_down = cluster_.zones.all_down(),
          .hold = cluster_.hold.snapshot(),
          .outage = cluster_.api.snapshot(),
          .pause = cluster_.control.pause().in_force(),
          .void_pause = cluster_.control.pause().voided(),
          .policy_missing = cluster_.policy_missing,
          .rival_seen = other_.rival_seen(),
          .rival_evidence = other_.rival_evidence(),
          .built_in = std::move(built_in),
          .findings = cluster_.finding_counts,
          .findings_error =
              std::string(cluster_.settings.exchanges_findings() ? cluster_.findings.error() : ""),
          .stats = journal_.stats};
}

}  // namespace nlc::controller
