#include "controller/rivals.h"

#include <algorithm>

#include "controller/node/edit.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

bool GainedVerdict(const kube::Node& before, const kube::Node& after) {
  const kube::NodeCondition* ready = after.FindCondition(kube::kReady);
  return ready != nullptr && ready->status == kube::ConditionStatus::kUnknown &&
         before.ready() != ready->status && *ready->reason == kube::kNodeStatusUnknown;
}

// We are usually first, but upstream then stamps the taint again. kubectl stamps nothing.
bool GainedStampedTaint(const kube::Node& before, const kube::Node& after) {
  return std::ranges::any_of(after.taints, [&](const kube::Taint& taint) {
    return IsFailureTaint(taint) && taint.time_added &&
           std::ranges::find(before.taints, taint) == before.taints.end();
  });
}

}  // namespace

void Rivals::OnNode(const kube::Change<kube::Node>& change, const NodeState& node,
                    const ClusterState& cluster, Journal& journal) {
  const Instant now = cluster.now.instant;
  if (!change.watched || now < After(cluster.leading_since, cluster.settings.grace().handover()))
    return;
  if (GainedVerdict(*change.before, *change.after) && !node.readiness().verdict_may_land()) {
    evidence_ = "it gave a verdict on " + *node.name();
  } else if (GainedStampedTaint(*change.before, *change.after) && !node.taints().edit_may_land()) {
    evidence_ = "it put a NoExecute taint on " + *node.name();
  } else {
    return;
  }
  last_seen_ = now;
  ++journal.stats.rival_writes;
  journal.Warn("Another controller is doing this job, which defeats the safeguards",
               {{"evidence", evidence_}});
}

}  // namespace nlc::controller
