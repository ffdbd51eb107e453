#include "test/sim/rest.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "kube/objects/names.h"

namespace nlc::sim {

std::string Rest::Unfinished(const model::Policy* policy) const {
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

std::string Rest::UnfinishedOnNode(const Object& node, const Census& census,
                                   const model::Pool& pool) const {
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

  if (node.annotations.contains(kube::kPauseUntilAnnotation)) return "keeps an expired pause";
  if (ready == "True" && std::ranges::any_of(node.taints, IsOurFence)) return "is still fenced";
  if (ready == "True" || census.all_down())
    return std::ranges::any_of(node.taints, IsFailureTaint) ? "keeps a NoExecute taint" : "";
  const ZoneCount& zone = census.zones.at(ZoneOf(node));
  if (truth_.IsPartlyDisrupted(zone.size, zone.not_ready)) return "";
  if (!node.HasTaint(ready == "Unknown" ? kube::kUnreachableTaint : kube::kNotReadyTaint,
                     kube::kNoExecute))
    return "lacks its NoExecute taint";
  return NeedsFence(node, pool) ? "is not fenced" : "";
}

bool Rest::NeedsFence(const Object& node, const model::Pool& pool) const {
  if (node.StatusOf(kube::kReady) != "Unknown" ||
      node.HasTaint(kube::kOutOfServiceTaint, kube::kNoExecute))
    return false;
  return std::ranges::any_of(ProofsOn(node, pool), [&](const std::string& proof) {
    // Where trouble has hidden the order of a heartbeat and a proof, doubt is right.
    const Instant since = truth_.ProofSince(node, proof);
    return truth_.LastHeard(node, kNever) < since - 100ms && truth_.LastTrouble() == kLongAgo &&
           cluster_.processes().back()->started() == kStart &&
           cluster_.faults().LastSeen(Fault::kWebhookHangs, Fault::kWebhookDelays) == kLongAgo;
  });
}

std::string Rest::UnfinishedOnPod(const Object& pod, const model::Policy* policy) const {
  const ObjectRef node = cluster_.store().Find(Kind::kNode, pod.node);
  if (node == nullptr) return "";
  const std::string_view ready = node->StatusOf(kube::kReady);
  if (ready == "Unknown" && pod.StatusOf(kube::kReady) == "True") return "is still ready";
  if (pod.deleted) return "";
  if (ready == "True" && settings_.repair_pod_readiness &&
      pod.FindCondition(kube::kReady)->reason == kube::kPodMarkReason)
    return "is still marked";
  const bool never = truth_.PoolOf(*node, policy).eviction == model::EvictionMode::kNever;
  for (const Taint& taint : node->taints) {
    if (taint.effect == kube::kNoExecute && !(never && IsFailureTaint(taint)) &&
        ToleratedUntil(pod, taint, kStart) != kNever)
      return "is not evicted for " + taint.key;
  }
  return "";
}

}  // namespace nlc::sim
