#include "test/sim/liveness.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "kube/names.h"

namespace nlc::sim {

void Liveness::CheckDeadNodesAreFound(const controller::Policy* policy) const {
  const auto acts = [](const auto& process) {
    return process->running() && process->name() != kDryRunReplica;
  };
  if (std::ranges::none_of(cluster_.processes(), acts)) return;
  for (const auto& [name, node] : cluster_.store().All(Kind::kNode)) {
    const Instant now = cluster_.world().now();
    const Instant heard = truth_.LastHeard(*node, now);
    if (node->StatusOf(kube::kReady) == "Unknown" || now < heard + settings_.grace_period) continue;
    if (const Instant due = VerdictDue(*node, policy); now > due) {
      throw Violation("hidden-death", fmt::format("{} was last heard at {}, and was due by {}",
                                                  name, Clock(heard), Clock(due)));
    }
  }
}

Instant Liveness::VerdictDue(const Object& node, const controller::Policy* policy) const {
  const Faults& faults = cluster_.faults();
  const Instant heard = truth_.LastHeard(node, kNever);
  const Duration grace = truth_.GraceOf(node, policy);
  // For requests that hang to time out, and for the backoff after them.
  const Duration recovery = settings_.grace_period / 2;
  const Instant recovered =
      After(std::max(faults.LastSeen(Fault::kServerDown, Fault::kProcessPaused),
                     cluster_.processes().back()->started()),
            recovery);
  // A standby makes no write that would tell it that writes work again, so it waits that out.
  const Instant writable = After(faults.LastSeen(Fault::kStoreReadOnly, Fault::kStoreReadOnly),
                                 leader_lost_ > heard ? settings_.grace_period : 0s);
  const Instant silent_since = std::max({heard, recovered, writable, truth_.last_all_down()});
  Instant due = silent_since + grace;

  // A heartbeat that a broken watch hid counts from when it is found. A lost connection leaves its
  // watches broken until they are missed.
  const Instant watches_mended =
      std::max(After(faults.LastSeen(Fault::kNodeWatchSilent, Fault::kWatchesExpired), recovery),
               After(faults.LastSeen(Fault::kPartitioned, Fault::kHalfOpen), 2 * recovery));
  // No read can find a node that was created behind a broken watch.
  const bool may_be_unseen = truth_.CreatedAt(node) + 100ms >
                             faults.FirstSeen(Fault::kPartitioned, Fault::kWatchesExpired);
  const Instant found = may_be_unseen ? kNever : due + settings_.grace_period / 4;
  if (watches_mended > silent_since) due = std::min(watches_mended, found) + grace;

  const leases::ElectionSettings& election = cluster_.flags().election;
  const Instant led =
      After(std::max(leader_lost_, recovered), election.lease_duration + 3 * election.retry_period);
  return std::max({due, led, pools_changed_}) + 1s;
}

std::string Liveness::Unfinished(const controller::Policy* policy) const {
  const Census census = truth_.CensusAt(cluster_.world().now(), policy);
  for (const auto& [name, node] : cluster_.store().All(Kind::kNode)) {
    const std::string work = UnfinishedOnNode(*node, census, truth_.PoolOf(*node, policy));
    if (!work.empty()) return fmt::format("node {} {}", name, work);
  }
  for (const auto& [name, pod] : cluster_.store().All(Kind::kPod)) {
    const std::string work = UnfinishedOnPod(*pod, policy);
    if (!work.empty()) return fmt::format("pod {} {}", name, work);
  }
  const ObjectRef control = cluster_.store().Find(Kind::kControl, kHomeName);
  if (control == nullptr) return "there is no control ConfigMap";
  return control->annotations.contains(kube::kHoldAnnotation) ? "a hold is still shown" : "";
}

std::string Liveness::UnfinishedOnNode(const Object& node, const Census& census,
                                       const controller::Pool& pool) const {
  const std::string_view ready = node.StatusOf(kube::kReady);
  if ((ready == "Unknown") == cluster_.kubelet(node.name).running() || ready.empty())
    return fmt::format("has Ready={}", ready);
  for (const auto& [key, wanted] :
       {std::pair(kube::kUnreachableTaint, ready == "Unknown"),
        std::pair(kube::kNotReadyTaint, ready == "False"),
        std::pair(kube::kDiskPressureTaint, node.StatusOf(kube::kDiskPressure) == "True"),
        std::pair(kube::kUnschedulableTaint, node.unschedulable),
        std::pair(kube::kRecoveringTaint, false)}) {
    if (node.HasTaint(key, kube::kNoSchedule) != wanted)
      return fmt::format("{} {}:NoSchedule", wanted ? "lacks" : "keeps", key);
  }

  if (ready == "True" && std::ranges::any_of(node.taints, IsOurFence)) return "is still fenced";
  if (ready == "True" || census.all_down())
    return std::ranges::any_of(node.taints, IsFailureTaint) ? "keeps a NoExecute taint" : "";
  const ZoneCount& zone = census.zones.at(ZoneOf(node));
  if (truth_.IsPartlyDisrupted(zone.size, zone.not_ready)) return "";
  if (!node.HasTaint(ready == "Unknown" ? kube::kUnreachableTaint : kube::kNotReadyTaint,
                     kube::kNoExecute))
    return "lacks its NoExecute taint";
  const bool needs_fence = ready == "Unknown" && HasProofOfPowerOff(node, pool);
  return needs_fence && !node.HasTaint(kube::kOutOfServiceTaint, kube::kNoExecute) ? "is not fenced"
                                                                                   : "";
}

std::string Liveness::UnfinishedOnPod(const Object& pod, const controller::Policy* policy) const {
  const ObjectRef node = cluster_.store().Find(Kind::kNode, pod.node);
  if (node == nullptr) return "";
  const std::string_view ready = node->StatusOf(kube::kReady);
  if (ready == "Unknown" && pod.StatusOf(kube::kReady) == "True") return "is still ready";
  if (pod.deleted) return "";
  if (ready == "True" && settings_.repair_pod_readiness &&
      pod.FindCondition(kube::kReady)->reason == kube::kPodMarkReason)
    return "is still marked";
  const bool never = truth_.PoolOf(*node, policy).eviction == controller::EvictionMode::kNever;
  for (const Taint& taint : node->taints) {
    if (taint.effect == kube::kNoExecute && !(never && IsFailureTaint(taint)) &&
        ToleratedUntil(pod, taint, kStart) != kNever)
      return "is not evicted for " + taint.key;
  }
  return "";
}

}  // namespace nlc::sim
