#include "controller/node/changes.h"

#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "base/strings.h"
#include "controller/rules/edit.h"
#include "controller/rules/steps.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

using kube::ConditionStatus;
using Kind = Fact::Kind;

Actor ActorOf(bool sent_here, bool built_ins_job, const ClusterState& cluster) {
  if (cluster.settings.dry_run) return Actor::kBuiltIn;
  if (sent_here) return Actor::kThisReplica;
  if (built_ins_job) return Actor::kBuiltIn;
  const bool has_led_for_long =
      cluster.now.instant >= After(cluster.leading_since, cluster.settings.grace().handover());
  return has_led_for_long ? Actor::kSomebodyElse : Actor::kOtherReplica;
}

void RecordNewMachine(const kube::Change<kube::Node>& change, const NodeState& node,
                      Journal& journal) {
  using Info = kube::SystemInfo;
  const Info& was = change.before->system;
  const Info& is = change.after->system;
  for (const auto& [id, name, kind] :
       {std::tuple(&Info::machine_id, "machine ID", Kind::kReplaced),
        std::tuple(&Info::system_uuid, "system UUID", Kind::kReplaced),
        std::tuple(&Info::boot_id, "boot ID", Kind::kRebooted)}) {
    // An identifier that appears or vanishes says nothing about the machine.
    if ((was.*id).empty() || (is.*id).empty() || was.*id == is.*id) continue;
    return journal.Record(
        {.kind = kind,
         .node = change.after,
         .reason = fmt::format("the {} changed from {} to {}", name, *(was.*id), *(is.*id))});
  }
  // A kubelet may post its new boot ID before it posts Ready.
  if (node.is_unknown() && change.after->ready() != ConditionStatus::kUnknown &&
      !is.boot_id.empty() && is.boot_id == node.boot_id_at_verdict()) {
    journal.Record({.kind = Kind::kNetworkGap,
                    .node = change.after,
                    .reason = "the boot ID is the same, so the machine kept running"});
  }
}

void RecordReadiness(const kube::Change<kube::Node>& change, const NodeState& node,
                     const ClusterState& cluster, Journal& journal) {
  const ConditionStatus before = change.before->ready();
  const kube::NodeCondition* ready = change.after->FindCondition(kube::kReady);
  if (ready == nullptr || ready->status == before || ready->status == ConditionStatus::kAbsent)
    return;
  Fact fact{.kind = Kind::kStarting,
            .node = change.after,
            .reason = *ready->message,
            .details = {{"from", kube::Name(before)}, {"to", kube::Name(ready->status)}}};
  if (ready->status == ConditionStatus::kUnknown) {
    fact.kind = before == ConditionStatus::kAbsent ? Kind::kVerdictOnNewNode : Kind::kVerdict;
    fact.reason =
        fmt::format("silent for {}. {}",
                    FormatAge(cluster.now.instant - node.liveness().last_heard()), fact.reason);
    fact.actor =
        ActorOf(node.readiness().verdict_may_land(),
                ObstacleTo(Step::kMarkUnknown, node, cluster) == Obstacle::kBuiltIn, cluster);
  } else if (ready->status == ConditionStatus::kFalse) {
    if (node.readiness().is_ready() || node.readiness().has_failed()) fact.kind = Kind::kNotReady;
  } else if (node.readiness().has_failed() || node.is_unknown()) {
    fact.kind = Kind::kReadyAgain;
    fact.reason = fmt::format("it was {}", kube::Name(before));
  }
  journal.Record(std::move(fact));
}

void RecordPodNetwork(const kube::Change<kube::Node>& change, const NodeState& node,
                      Journal& journal) {
  const auto is_down = [](const kube::NodeRef& object) {
    return object->StatusOf(kube::kPodNetworkDown) == ConditionStatus::kTrue;
  };
  if (is_down(change.before) == is_down(change.after)) return;
  if (is_down(change.after)) return journal.Record({Kind::kPodNetworkDown, change.after});
  const bool works = node.evidence().pod_network.state == PodNetworkEvidence::State::kWorks;
  journal.Record({Kind::kPodNetworkRestored, change.after, nullptr,
                  works ? "its pods answer again" : "no probe shows that any more"});
}

// Of others' taints, only those that evict are facts.
void RecordTaint(const kube::Taint& taint, bool added, const kube::NodeRef& after,
                 const NodeState& node, const ClusterState& cluster, Journal& journal) {
  const bool of_failure = taint.key == kube::kUnreachableTaint || taint.key == kube::kNotReadyTaint;
  const bool of_our_own = taint.key->starts_with(kube::kOurPrefix) || IsOurFence(taint);
  if (!of_failure && !of_our_own && taint.effect != kube::kNoExecute) return;
  const bool built_ins_job = of_failure && cluster.settings.companion();
  Fact fact{.kind = added ? Kind::kTainted : Kind::kUntainted,
            .node = after,
            .actor = of_failure || of_our_own
                         ? ActorOf(node.taints().edit_may_land() && !built_ins_job, built_ins_job,
                                   cluster)
                         : Actor::kSomebodyElse,
            .taint = fmt::format("{}:{}", *taint.key, *taint.effect)};
  if (of_failure) {
    fact.kind = added ? Kind::kFailureTaintAdded : Kind::kFailureTaintRemoved;
    fact.reason = fmt::format("Ready is {}", kube::Name(after->ready()));
  } else if (added && taint.key == kube::kOutOfServiceTaint) {
    fact.kind = Kind::kFenced;
    if (of_our_own) fact.reason = ReasonToFence(node);
  } else if (added && taint.key == kube::kPoweredOffTaint) {
    if (node.claim().stands()) fact.kind = Kind::kSwitchedOff;
    fact.reason = Quoted(kube::Find(after->annotations, kube::kPoweredOffAnnotation).value_or(""));
  }
  journal.Record(std::move(fact));
}

void RecordEviction(const kube::PodRef& before, const kube::Pod& last, const NodeState& node,
                    const ClusterState& cluster, Journal& journal) {
  const std::optional<model::Eviction> eviction =
      model::PlanEviction(node.pods().Find(*before), node.evictions().countdowns());
  const bool sent_here = node.HasBegunToEvict(before) && !cluster.settings.dry_run;
  const bool due = eviction && !eviction->cause->held &&
                   eviction->due <= cluster.now.instant + model::kWatchSkew;
  if (!sent_here && !due && !last.taint_eviction_target) return;
  const Actor actor = ActorOf(
      sent_here, eviction ? eviction->cause->theirs : cluster.settings.companion(), cluster);
  const bool evacuates = eviction && eviction->cause->evacuates && actor != Actor::kBuiltIn;
  journal.Record({Kind::kPodEvicted, node.object(), before,
                  evacuates ? "the node is to be evacuated" : "not tolerated any longer", actor,
                  eviction && !evacuates ? fmt::format("{}:{}", *eviction->cause->taint.key,
                                                       *eviction->cause->taint.effect)
                                         : ""});
}

}  // namespace

void RecordNodeChange(const kube::Change<kube::Node>& change, const NodeState& node,
                      const ClusterState& cluster, Journal& journal) {
  const auto& [before, after, watched] = change;
  RecordNewMachine(change, node, journal);
  RecordReadiness(change, node, cluster, journal);
  RecordPodNetwork(change, node, journal);
  for (const kube::Taint& taint : after->taints) {
    if (before->FindTaint(taint.key, taint.effect) == nullptr)
      RecordTaint(taint, /*added=*/true, after, node, cluster, journal);
  }
  for (const kube::Taint& taint : before->taints) {
    if (after->FindTaint(taint.key, taint.effect) == nullptr)
      RecordTaint(taint, /*added=*/false, after, node, cluster, journal);
  }
}

void RecordPodChange(const kube::Change<kube::Pod>& change, const NodeState& node,
                     const ClusterState& cluster, Journal& journal) {
  const auto& [before, after, watched] = change;
  if (!before->terminating && (after == nullptr || after->terminating))
    return RecordEviction(before, after != nullptr ? *after : *before, node, cluster, journal);
  // The leader records its own removals. It fails a pod first, which a silent kubelet cannot have.
  if (IsEnding(*before) && before->finished && (after == nullptr || after->removed) &&
      node.is_unknown() && !cluster.leading() && !cluster.settings.dry_run &&
      (node.pool().remove_stuck_pods || node.evidence().power.is_urgent)) {
    journal.Record(
        {Kind::kPodRemoved, node.object(), before, "its kubelet is silent", Actor::kOtherReplica});
  }
  if (after == nullptr || after->ready == before->ready ||
      !(after->marked_by_us || after->returned))
    return;
  Fact fact{Kind::kPodMarked, node.object(), before, "its node's verdict is due"};
  if (after->withdrawn) fact = {Kind::kPodWithdrawn, node.object(), before, "its machine is lost"};
  if (after->failed_check) fact.reason = "it fails its readiness check";
  if (after->returned) fact = {Kind::kPodReturned, node.object(), before, "it is shown to run"};
  const Attempt& attempt = node.attempts()[{Task::Kind::kPodReadiness, before}];
  fact.actor = ActorOf(attempt.has_written(), /*built_ins_job=*/false, cluster);
  if (fact.actor == Actor::kThisReplica) fact.reason = attempt.reason();
  journal.Record(std::move(fact));
}

std::string ReasonToFence(const NodeState& node) {
  const Symbol& proof = node.evidence().power.proof;
  return fmt::format("it is silent, and {} proves that it is powered off",
                     proof.empty() ? "what it carried" : *proof);
}

}  // namespace nlc::controller
