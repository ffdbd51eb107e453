#include "controller/rules/countdowns.h"

#include <optional>
#include <utility>

#include "controller/rules/edit.h"
#include "controller/rules/steps.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

bool StillJustifiesEviction(const kube::Taint& taint, const NodeState& node,
                            const ClusterState& cluster) {
  if (IsOurs(taint) && node.readiness().is_ready()) return false;
  return !IsFailureTaint(taint) ||
         (!cluster.zones.all_down() && node.pool().eviction != model::EvictionMode::kNever);
}

// For the taint that the node has, or that it will have when its zone gives it a turn.
model::Countdown EvacuationOf(const NodeState& node) {
  return {.taint = {.key = node.is_unknown() ? kube::kUnreachableTaint : kube::kNotReadyTaint,
                    .effect = kube::kNoExecute},
          .since = node.evacuation().since(),
          .evacuates = true};
}

}  // namespace

std::vector<model::Countdown> CountdownsOf(const NodeState& node, const ClusterState& cluster) {
  std::vector<model::Countdown> countdowns;
  const auto run = [&](model::Countdown countdown) {
    countdown.held = ObstacleToEviction(IsOurs(countdown.taint), node, cluster) != Obstacle::kNone;
    if (IsOurs(countdown.taint)) countdown.outages = cluster.api.For(node.grace()).past;
    countdowns.push_back(std::move(countdown));
  };

  const bool all_ours = !cluster.settings.leaves_steps_to_built_in();
  if (!all_ours) countdowns = node.taints().clocks();
  for (model::Countdown& countdown : countdowns) countdown.theirs = true;

  for (model::Countdown clock : node.taints().clocks()) {
    if (!StillJustifiesEviction(clock.taint, node, cluster)) continue;
    const std::optional<Duration> stay =
        IsFailureTaint(clock.taint) ? node.pool().evict_after : std::nullopt;
    // A companion's forecast also runs the built-in controller's countdown, which knows no pool.
    if (all_ours && (!stay || cluster.settings.companion())) run(clock);
    clock.default_stay = stay;
    if (stay) run(std::move(clock));
  }
  if (node.evacuation().active() && !cluster.zones.all_down()) run(EvacuationOf(node));
  if (const PodNetworkEvidence& network = node.evidence().pod_network;
      node.pool().pod_network_down_after && network.marked_since != kNever &&
      network.state == PodNetworkEvidence::State::kDown) {
    run({.taint = {.key = kube::kPodNetworkDownTaint, .effect = kube::kNoSchedule},
         .since = network.marked_since,
         .default_stay = node.pool().pod_network_down_after});
  }
  return countdowns;
}

}  // namespace nlc::controller
