#include "controller/node/keeping.h"

#include "controller/node/deadlines.h"
#include "controller/node/steps.h"
#include "kube/objects/names.h"

namespace nlc::controller {

Keeping KeepingOf(const kube::Pod& pod, const NodeState& node, const ClusterState& cluster) {
  const Machine& machine = node.machine();
  const bool untried = machine.sight() == model::Sight::kNotYetTried;
  // A mark is for good, so a moment of blindness leaves a kept pod to its own failure threshold.
  const bool blinks = machine.sight() == model::Sight::kBlind && node.pods().has_kept(pod);
  const bool runs = (machine.sight() == model::Sight::kAnswers || untried || blinks) &&
                    !machine.has_been_lost() && !HadEarlyVerdict(node);
  const bool said_to_be_off =
      node.proofs().any() || node.object()->HasTaintKey(kube::kOutOfServiceTaint);
  // The built-in controller marks every pod at its own verdict, so beside it none can be kept.
  const bool ours_alone = !IsOurs(Step::kMarkPodsFirst, cluster.settings);
  if (!cluster.settings.probe_nodes || !ours_alone || !runs || said_to_be_off || !pod.checkable ||
      pod.ready != kube::ConditionStatus::kTrue || cluster.neighbours.IsShared(pod, *node.object()))
    return Keeping::kImpossible;
  const model::CheckResult result = node.pods().CheckOf(pod);
  if (result == model::CheckResult::kPending) return Keeping::kUndecided;
  if (result != model::CheckResult::kPassing) return Keeping::kFailing;
  return untried ? Keeping::kUndecided : Keeping::kKept;
}

}  // namespace nlc::controller
