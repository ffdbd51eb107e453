#include "controller/node/ailments.h"

#include <algorithm>
#include <utility>

#include "model/timings.h"
#include "model/workloads.h"

namespace nlc::controller {

using model::CheckResult;

// A kubelet that only fell silent may have left its pods running for any part of that time.
void Ailments::OnReboot(Instant now) {
  absence_.rebooted = true;
  if (absence_.died_at == kNever && absence_.pods != nullptr)
    absence_.died_at =
        absence_.port_closed ? absence_.first_sign : std::min(absence_.ended_at, now);
}

void Ailments::OnTime(const Kubelet& kubelet, const Pods& pods, Instant now, Evidence& evidence) {
  FollowAbsence(kubelet, pods, now, evidence);
  const PodNetworkEvidence& network = evidence.pod_network;
  network_down_since_ = network.state == PodNetworkEvidence::State::kDown
                            ? std::min({network_down_since_, network.silent_since, now})
                            : kNever;
  ailing_.clear();
  any_harm_ = network_down_since_ != kNever;
  if (absence_.pods == nullptr && !any_harm_) return;

  any_harm_ |= absence_.pods != nullptr && absence_.ended_at == kNever && pods.any_marked();
  for (uint32_t index = 0; index < pods.list().size(); ++index) {
    model::AilingPod ailment = Diagnose(pods.list()[index].pod, evidence);
    ailment.pod = index;
    if (ailment.doubted_since != kNever) ailing_.push_back(ailment);
    any_harm_ |= ailment.dead_since != kNever;
  }
}

void Ailments::FollowAbsence(const Kubelet& kubelet, const Pods& pods, Instant now,
                             Evidence& evidence) {
  const MachineEvidence& machine = evidence.machine;
  const bool lost =
      evidence.Reached(std::min(machine.lost_to_two_since, machine.lost_unopposed_from), now);
  const bool silent = evidence.Reached(kubelet.in_doubt_from, now);
  // A paused machine that goes on has its old connections.
  if (machine.outlived_loss && !absence_.rebooted) absence_.died_at = kNever;
  const bool awaits_kubelet = !absence_.rebooted && absence_.died_at != kNever &&
                              absence_.ended_at == kNever &&
                              kubelet.last_heard <= After(absence_.died_at, model::kWatchSkew);
  if (!lost && !silent && !awaits_kubelet && machine.finding != model::Finding::kSilentSinceStart) {
    if (absence_.pods == nullptr) return;
    absence_.ended_at = std::min(absence_.ended_at, now);
    if (evidence.Reached(After(absence_.ended_at, model::kKubeletReportsWithin), now))
      absence_ = {};
    return;
  }

  if (absence_.pods == nullptr || absence_.ended_at != kNever) {
    const Instant known = lost ? machine.lost_since : machine.port_closed_at;
    absence_ = {.doubted_since = known != kNever ? known : kubelet.last_heard,
                .first_sign = std::min({known, kubelet.in_doubt_from, now})};
  }
  absence_.pods = pods.Share();
  absence_.port_closed |= machine.port_closed_at != kNever;
  const auto any_check = [&](CheckResult result) {
    return std::ranges::any_of(evidence.checks,
                               [&](const auto& check) { return check.second.result == result; });
  };
  if (std::exchange(absence_.check_passes, any_check(CheckResult::kPassing)))
    absence_.first_sign = absence_.doubted_since = now;
  // A machine that shuts down stops its pods first. Their checks end with its loss.
  absence_.check_failed =
      !absence_.check_passes && (absence_.check_failed || any_check(CheckResult::kFailing) ||
                                 any_check(CheckResult::kFailingAlone));
  Instant& died_at = absence_.died_at;
  if (lost)
    died_at = std::min(
        {died_at, machine.lost_since, absence_.check_failed ? absence_.first_sign : kNever});
  if (silent && evidence.is_off())
    died_at = std::min(died_at, std::max(evidence.power.since, kubelet.last_heard));
}

model::AilingPod Ailments::Diagnose(const kube::PodRef& pod, const Evidence& evidence) const {
  constexpr model::AilingPod kWell = {.doubted_since = kNever, .dead_since = kNever};
  const auto dead_since = [this](Instant since) {
    return model::AilingPod{.doubted_since = std::min(absence_.doubted_since, since),
                            .dead_since = since};
  };
  if (!model::IsReady(*pod)) return kWell;
  if (network_down_since_ != kNever && !pod->host_network)
    return {.doubted_since = network_down_since_, .dead_since = network_down_since_};
  const bool away = absence_.ended_at == kNever;
  // What the kubelet has written since it came back is true.
  const auto is_as_it_was = [&](const model::BoundPod& then) {
    return then.pod->uid() == pod->uid() && then.pod->version() == pod->version();
  };
  if (absence_.pods == nullptr || (!away && std::ranges::none_of(*absence_.pods, is_as_it_was)))
    return kWell;

  const CheckEvidence check = evidence.CheckOf(*pod);
  const bool died = absence_.died_at != kNever;
  if (check.result == CheckResult::kPassing && !evidence.machine.is_lost()) return kWell;
  if (died && (away || absence_.rebooted || check.result == CheckResult::kFailing))
    return dead_since(absence_.died_at);
  // A check that only fails shows nothing, as a NetworkPolicy may keep us from the whole workload.
  if (check.result == CheckResult::kFailingAlone)
    return dead_since(std::min(check.since, absence_.first_sign));
  if (!away && !died) return kWell;
  return {.doubted_since = absence_.doubted_since, .dead_since = kNever};
}

}  // namespace nlc::controller
