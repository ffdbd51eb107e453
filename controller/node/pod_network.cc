#include "controller/node/pod_network.h"

#include <algorithm>

#include "kube/objects/names.h"
#include "model/timings.h"

namespace nlc::controller {

void PodNetwork::OnTime(const kube::Node& node, const Context& context, const Now& now,
                        Evidence& evidence) {
  using model::PodsFinding;
  using State = PodNetworkEvidence::State;
  if (node.StatusOf(kube::kPodNetworkDown) != kube::ConditionStatus::kTrue) {
    marked_since_ = saw_mark_at_ = kNever;
  } else if (marked_since_ == kNever) {
    marked_since_ = now.InstantOfStamp(node.FindCondition(kube::kPodNetworkDown)->last_transition);
    saw_mark_at_ = now.instant;
  }

  // The pods of a machine that hangs or shuts down fall silent too, and that is no fault of the
  // network. So the node must have been heard since they did, and a later try must have failed.
  const MachineEvidence& machine = evidence.machine;
  const bool runs = machine.finding == model::Finding::kAnswers && !context.kubelet_in_doubt &&
                    node.ready() == kube::ConditionStatus::kTrue;
  if (heard_at_ <= probe_.silent_since || !runs) heard_at_ = runs ? machine.alive_at : kLongAgo;
  const bool counts = probe_.finding != PodsFinding::kSilent ||
                      (probe_.silent_since < heard_at_ && heard_at_ < probe_.last_failed_try);
  const PodsFinding finding = counts ? probe_.finding : PodsFinding::kUnknown;

  const int sites = context.sites_that_lost_it + (finding == PodsFinding::kSilent ? 1 : 0);
  const bool confirmed =
      sites >= (context.counts_twice ? 1 : 2) && runs && finding != PodsFinding::kAnswer;
  const Duration lingers = finding == PodsFinding::kAnswer ? 0s : model::kReportsRenewedWithin;
  down_until_ = confirmed ? kNever : std::min(down_until_, After(now.instant, lingers));

  State state = State::kUnknown;
  if (!evidence.Reached(down_until_, now.instant)) {
    state = State::kDown;
  } else if (finding == PodsFinding::kAnswer || context.answers_another) {
    state = State::kWorks;
  } else if (evidence.Reached(
                 After(std::max(down_until_, saw_mark_at_), model::kPodNetworkDoubtLasts),
                 now.instant)) {
    state = State::kForgotten;
  }
  evidence.pod_network = {state, finding, counts ? probe_.silent_since : kNever, marked_since_};
}

}  // namespace nlc::controller
