#include "controller/node/ailments.h"

#include <algorithm>
#include <utility>

#include "model/timings.h"
#include "model/workloads.h"

namespace nlc::controller {

using model::CheckResult;

void Ailments::OnReboot(Instant now) {
  absence_.rebooted = true;
  if (absence_.pods != nullptr)
    absence_.died_at = std::min({absence_.died_at, absence_.ended_at, now});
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
    if (ailment.doubted_since == kNever) continue;
    ailing_.push_back(ailment);
    any_harm_ |= ailment.dead_since != kNever || absence_.died_at != kNever;
  }
}

void Ailments::FollowAbsence(const Kubelet& kubelet, const Pods& pods, Instant now,
                             Evidence& evidence) {
  const MachineEvidence& machine = evidence.machine;
  const bool lost = evidence.Reached(machine.loss_confirmed_from(), now);
  // The machine went some time after the last keep-alive that it answered.
  const Instant lost_since = After(machine.lost_since, -500ms);
  const bool silent = evidence.Reached(kubelet.in_doubt_from, now);
  // A paused machine that goes on has its old connections.
  if (machine.outlived_loss && !absence_.rebooted) absence_.died_at = kNever;
  const bool awaits_kubelet = !absence_.rebooted && absence_.died_at != kNever &&
                              absence_.ended_at == kNever &&
                              kubelet.last_heard <= After(absence_.died_at, model::kWatchSkew);
  if (lost || silent || awaits_kubelet || machine.finding == model::Finding::kSilentSinceStart) {
    if (absence_.pods == nullptr || absence_.ended_at != kNever) {
      const Instant known = lost ? lost_since : machine.port_closed_at;
      absence_ = {.doubted_since = known != kNever ? known : kubelet.last_heard};
    }
    absence_.pods = pods.Share();
  } else if (absence_.pods != nullptr) {
    absence_.ended_at = std::min(absence_.ended_at, now);
    if (evidence.Reached(After(absence_.ended_at, model::kKubeletReportsWithin), now))
      absence_ = {};
  }
  if (absence_.pods == nullptr) return;

  if (lost) absence_.died_at = std::min(absence_.died_at, lost_since);
  if (silent && evidence.is_off()) {
    absence_.died_at =
        std::min(absence_.died_at, std::max(evidence.power.since, kubelet.last_heard));
  }
  for (const auto& [pod, bound_at] : pods.list()) {
    if (!model::IsReady(*pod)) absence_.seen[std::string(pod->uid())].was_unready = true;
  }
  for (auto& [uid, seen] : absence_.seen) {
    if (std::exchange(seen.passes, false)) seen.served_until = std::min(now, lost_since);
  }
  for (const auto& [uid, check] : evidence.checks) {
    if (check.result == CheckResult::kCannotCheck) continue;
    Seen& seen = absence_.seen[uid];
    seen.passes = check.result == CheckResult::kPassing;
    // A check that gets no answer fails when its timeout is over, usually after a second.
    const Instant began = std::max(absence_.doubted_since, check.since - 1s);
    seen.failing_since = seen.passes ? kNever : std::min(seen.failing_since, began);
  }
}

model::AilingPod Ailments::Diagnose(const kube::PodRef& pod, const Evidence& evidence) const {
  constexpr model::AilingPod kWell = {.doubted_since = kNever, .dead_since = kNever};
  if (!model::IsReady(*pod) && !pod->withdrawn) return kWell;
  if (network_down_since_ != kNever && !pod->host_network)
    return {.doubted_since = network_down_since_, .dead_since = network_down_since_};
  const bool away = absence_.ended_at == kNever;
  const auto found = absence_.seen.find(pod->uid());
  const Seen seen = found != absence_.seen.end() ? found->second : Seen();
  // A pod is vouched for if it has been made ready again, or its kubelet has written it since it
  // came back.
  const auto is_as_it_was = [&](const model::BoundPod& then) {
    return then.pod->uid() == pod->uid() && then.pod->version() == pod->version();
  };
  if (absence_.pods == nullptr || (!away && (seen.was_unready || pod->returned ||
                                             std::ranges::none_of(*absence_.pods, is_as_it_was))))
    return kWell;

  const CheckResult check = evidence.CheckOf(*pod).result;
  const bool died = absence_.died_at != kNever;
  if (check == CheckResult::kPassing && !evidence.machine.is_lost()) return kWell;
  // A check that only fails shows nothing, as a NetworkPolicy may keep us from the whole workload.
  const bool is_dead = check == CheckResult::kFailingAlone ||
                       (died && (away || absence_.rebooted || check == CheckResult::kFailing));
  if (!is_dead && !away && !died) return kWell;

  // A machine that shuts down stops its pods first, and a pod may have served since its machine
  // paused.
  const Instant stopped_at = std::min(absence_.died_at, seen.failing_since);
  const Instant dead_since = is_dead ? std::max(stopped_at, seen.served_until) : kNever;
  return {
      .doubted_since = std::min(dead_since, std::max(absence_.doubted_since, seen.served_until)),
      .dead_since = dead_since};
}

}  // namespace nlc::controller
