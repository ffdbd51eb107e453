#include "model/countdown.h"

#include <algorithm>
#include <tuple>

#include "kube/objects/names.h"
#include "model/policy.h"

namespace nlc::model {
namespace {

// A pod that asks for exactly this toleration cannot be told from one that got it from admission.
bool IsAdmissionsDefault(const kube::Toleration& toleration) {
  return !toleration.key.empty() && toleration.op == kube::Toleration::Operator::kExists &&
         toleration.seconds == kDefaultToleration.count();
}

// A pod on the host's network is not affected, and a DaemonSet's pod has no other node to go to.
bool LeavesBrokenPodNetwork(const kube::Pod& pod) {
  return pod.interchangeable && !pod.host_network && !pod.of_daemon_set && !pod.finished;
}

Instant ToleratedFrom(Instant from, const kube::Taint& taint, const BoundPod& bound,
                      const Countdown& countdown) {
  const Instant start = std::max(from, bound.bound_at);
  // Only the first toleration that matches counts, even if a later one is more generous.
  for (const kube::Toleration& toleration : *bound.pod->tolerations) {
    if (!toleration.Tolerates(taint)) continue;
    if (!toleration.seconds) return kNever;
    if (countdown.evacuates || (countdown.default_stay && IsAdmissionsDefault(toleration))) break;
    return After(start, FromSeconds(std::max(0.0, static_cast<double>(*toleration.seconds))));
  }
  return After(start, countdown.default_stay.value_or(0s));
}

}  // namespace

Instant ToleratedUntil(const BoundPod& bound, const Countdown& countdown) {
  if (countdown.is_for_pod_network() && !LeavesBrokenPodNetwork(*bound.pod)) return kNever;
  const Instant until = ToleratedFrom(countdown.since, countdown.taint, bound, countdown);
  if (countdown.swapped_at == kLongAgo) return until;
  // Time under a taint that the pod tolerates for longer does not use up its time under this one.
  kube::Taint former = countdown.taint;
  former.key = *former.key == kube::kNotReadyTaint ? kube::kUnreachableTaint : kube::kNotReadyTaint;
  return std::max(until,
                  std::min(ToleratedFrom(countdown.since, former, bound, countdown),
                           ToleratedFrom(countdown.swapped_at, countdown.taint, bound, countdown)));
}

std::optional<Eviction> PlanEviction(const BoundPod& bound,
                                     const std::vector<Countdown>& countdowns) {
  std::optional<Eviction> first;
  if (bound.pod->terminating) return first;
  for (const Countdown& countdown : countdowns) {
    const Instant until = ToleratedUntil(bound, countdown);
    if (until == kNever) continue;
    const Instant due = std::max(countdown.outages.PutOff(until), countdown.not_before);
    // A budget may refuse an eviction for a pod network for ever, which must hide no NoExecute
    // taint.
    if (!first ||
        std::tuple(countdown.held, countdown.is_for_pod_network(), due) <
            std::tuple(first->cause->held, first->cause->is_for_pod_network(), first->due)) {
      first = Eviction{&countdown, until, due};
    }
  }
  return first;
}

}  // namespace nlc::model
