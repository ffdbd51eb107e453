#include "controller/other_controller.h"

#include <algorithm>
#include <utility>

#include "controller/node/edit.h"
#include "controller/node/steps.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

bool GainedVerdict(const kube::Node& before, const kube::Node& after) {
  const kube::NodeCondition* ready = after.FindCondition(kube::kReady);
  return ready != nullptr && ready->status == kube::ConditionStatus::kUnknown &&
         before.ready() != ready->status && *ready->reason == kube::kNodeStatusUnknown;
}

// We are usually first, but upstream then stamps the taint again. kubectl stamps nothing.
bool GainedStampedTaint(const kube::Change<kube::Node>& change,
                        bool (*counts)(const kube::Taint&)) {
  const auto& before = change.before->taints;
  return std::ranges::any_of(change.after->taints, [&](const kube::Taint& taint) {
    return counts(taint) && taint.time_added && std::ranges::find(before, taint) == before.end();
  });
}

// Neither a companion nor a dry run adds these. A cordon lets an operator bring one about.
bool IsBuiltInsTaint(const kube::Taint& taint) {
  return taint.key == kube::kUnreachableTaint || taint.key == kube::kNotReadyTaint ||
         taint.key == kube::kUnschedulableTaint;
}

}  // namespace

void OtherController::OnNode(const kube::Change<kube::Node>& change, const NodeState& node,
                             const ClusterState& cluster, Journal& journal) {
  const Instant now = cluster.now.instant;
  // Only the leader can tell another's writes from its own.
  const bool leads = now >= After(cluster.leading_since, cluster.settings.grace().handover());
  if (cluster.settings.dry_run || (leads && cluster.settings.companion))
    built_in_seen_ = built_in_seen_ || GainedStampedTaint(change, IsBuiltInsTaint);
  if (!change.watched || !leads) return;
  const bool verdict =
      GainedVerdict(*change.before, *change.after) && !node.readiness().verdict_may_land();
  if (!IsOurs(Step::kTaint, cluster.settings)) {
    if (verdict) OnBuiltInVerdict(node, cluster, journal);
  } else if (verdict) {
    OnRival("it gave a verdict on " + *node.name(), now, journal);
  } else if (GainedStampedTaint(change, IsFailureTaint) && !node.taints().edit_may_land()) {
    OnRival("it put a NoExecute taint on " + *node.name(), now, journal);
  }
}

void OtherController::OnUnattendedNodes(int count, Journal& journal) {
  if (idle_ == (count > 0)) return;
  idle_ = count > 0;
  if (!idle_) return journal.Info("No node waits for the built-in controller any longer");
  built_in_seen_ = false;
  journal.Write(
      log::Level::kError,
      "No node lifecycle controller is acting: turn the built-in one on, or let this one act alone",
      {{"unattended_nodes", count}});
}

void OtherController::OnRival(std::string evidence, Instant now, Journal& journal) {
  rival_seen_ = now;
  rival_evidence_ = std::move(evidence);
  ++journal.stats.rival_writes;
  journal.Warn("Another controller is doing this job, which defeats the safeguards",
               {{"evidence", rival_evidence_}});
}

void OtherController::OnBuiltInVerdict(const NodeState& node, const ClusterState& cluster,
                                       Journal& journal) {
  const Liveness& liveness = node.liveness();
  const Outages& outages = cluster.api.For(node.grace());
  // Only a silence that both controllers saw from its beginning measures anything.
  if (!liveness.ever_heard() || outages.active() ||
      outages.past.last_ended() > liveness.last_heard())
    return;
  const model::BuiltInGrace grace = cluster.settings.built_in_grace();
  const Duration silence = cluster.now.instant - liveness.lease_moved_at();
  const bool agrees = silence >= grace.shortest_silence() && silence <= grace.longest_silence();
  contradiction_ = agrees ? std::nullopt : std::optional(silence);
  if (agrees) return;
  journal.Warn("The built-in controller's verdict contradicts --built-in-grace-period",
               {{"node", *node.name()}, {"silence", silence}, {"setting", grace.period}});
}

}  // namespace nlc::controller
