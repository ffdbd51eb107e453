#include "test/sim/mass_silence.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "kube/objects/names.h"

namespace nlc::sim {

MassSilence::MassSilence(Cluster& cluster, const Truth& truth, Coverage& coverage)
    : cluster_(cluster), truth_(truth), coverage_(coverage), settings_(cluster.flags().controller) {
  cluster.store().AddListener([this](const Change& change, const Author&) {
    was_released_ |= change.subject().annotations.contains(kube::kReleaseHoldAnnotation);
  });
}

void MassSilence::Sample(const model::Policy* policy) {
  const Instant now = cluster_.world().now();
  const Duration grace = settings_.grace_period;
  const ObjectRef control = cluster_.store().Find(Kind::kControl, kHomeName);
  const std::optional<Instant> shown = ShownLimit(control.get());
  if (!settings_.hold) return;

  // Nodes that were given up long ago start nothing, but a silence that has begun goes on.
  const bool goes_on = now < After(last_possible_, 2 * grace);
  const bool misled =
      !truth_.disturbances().clocks_are_right || now < After(truth_.LastTrouble(), 4 * grace);
  const auto may_count = [&](const Object& node) {
    return goes_on || misled || !IsOld(node, now - 2 * grace, 2.5, policy);
  };
  const auto may_be_mute = [&](const Object& node) {
    const Kubelet& kubelet = cluster_.kubelet(node.name);
    const Instant heard = truth_.LastHeard(node, now);
    // It may have been mute until a moment ago, between two samples.
    const Duration gap = heard - truth_.LastHeard(node, heard - 1ns);
    // Reports of a change come between the usual heartbeats, and make a kubelet seem quicker.
    const Duration quickest = std::min(kubelet.interval(), truth_.Intervals(node, now).first);
    const Duration usual = std::min(kubelet.interval(), quickest * 5 / 4);
    // Whoever made it Unknown, it counts until it is heard again.
    const bool just_given_up =
        node.StatusOf(kube::kReady) == "Unknown" &&
        truth_.ReadinessSince(node) >= truth_.LastHeard(node, now - grace / 4);
    return !kubelet.running() || just_given_up ||
           truth_.MayHaveSeemedLost(node.name, now - grace / 4) || now - heard > usual ||
           (now - heard < grace / 4 && gap > usual);
  };
  if (IsNearlyAll(may_count, may_be_mute) || (misled && shown)) last_possible_ = now;
  if (shown && !coverage_.Excuses("needless-hold", !truth_.IsCalm())) {
    // Only a leader can take it off the control ConfigMap.
    const Instant cause_ended = std::max(last_possible_, truth_.disturbances().leader_lost);
    coverage_.Require("needless-hold", now <= After(cause_ended, 2 * grace),
                      "a hold is shown, but most workers' kubelets are running");
  }

  const auto is_heard = [&](const Object& node) {
    return now - truth_.LastHeard(node, now) <= truth_.GraceOf(node, policy);
  };
  // A kubelet that is back renews its Lease before it posts a status.
  const auto counts = [&](const Object& node) {
    return limit_ || is_heard(node) || !IsOld(node, now, 2, policy);
  };
  const auto is_mute = [&](const Object& node) {
    return !is_heard(node) && node.StatusOf(kube::kReady) == "Unknown" &&
           (!limit_ || !IsOld(node, *limit_ - settings_.hold_time_limit, 1.5, policy));
  };
  if (!IsNearlyAll(counts, is_mute) || misled) {
    limit_.reset();
  } else if (shown && !limit_) {
    limit_ = shown;
  } else if (shown) {
    coverage_.Require("hold-renewed", *shown <= *limit_ + 2s,
                      "it was to end at {}, and now ends at {}", Clock(*limit_), Clock(*shown));
  }
  if (limit_ && shown) last_certain_ = now;
  if (last_possible_ == now && !(limit_ && now > *limit_)) last_excuse_ = now;
}

bool MassSilence::MayHold(Instant at) const {
  return settings_.hold && !was_released_ && at < kStart + settings_.hold_time_limit;
}

std::string MassSilence::ReasonToHold(Instant at, const model::Policy* policy) const {
  if (!MayHold(at)) return "";
  if (at < After(last_certain_, settings_.grace_period) && truth_.LastTrouble() < last_certain_)
    return fmt::format("the hold's condition was met as late as {}", Clock(last_certain_));

  const Instant known = at - kNewsTakes;
  if (!truth_.IsCalm() || truth_.last_reshaped() >= known) return "";
  const auto counts = [&](const Object& other) { return !IsOld(other, at, 2, policy); };
  const auto is_overdue = [&](const Object& other) {
    return truth_.LastHeard(other, kNever) < known && truth_.IsOverdue(other, known, policy);
  };
  const bool plain = truth_.disturbances().pools_changed < known && IsNearlyAll(counts, is_overdue);
  return plain ? "nearly every worker was silent" : "";
}

std::string MassSilence::ReasonToWait(const Object& node, Instant at,
                                      const model::Policy* policy) const {
  // A worker that answers a probe counts as heard, which the store does not show.
  if (!MayHold(at) || !truth_.IsCalm() || settings_.probe_nodes) return "";
  const auto counts = [&](const Object& other) { return !IsOld(other, at, 2, policy); };
  const Instant heard = truth_.LastHeard(node, at);
  const Instant missed =
      heard - 100ms +
      std::min<Duration>({truth_.Intervals(node, at).first, 10s, settings_.grace_period / 5,
                          truth_.GraceOf(node, policy) / 2});
  const auto is_unheard = [&](const Object& other) {
    return truth_.LastHeard(other, kNever) < missed;
  };
  const bool in_question =
      node.StatusOf(kube::kReady) == "Unknown" && truth_.ReadinessSince(node) > missed &&
      std::max(truth_.last_reshaped(), After(truth_.LastTrouble(), 4 * settings_.grace_period)) <
          heard &&
      IsNearlyAll(counts, is_unheard);
  return in_question ? fmt::format("hardly a worker had been heard since {}", Clock(missed)) : "";
}

bool MassSilence::IsNearlyAll(const Test& counts, const Test& silent) const {
  std::map<std::string, std::pair<int, int>> zones;  // silent workers, and all
  int silent_nodes = 0;
  for (const auto& [name, node] : cluster_.store().All(Kind::kNode)) {
    if (!counts(*node)) continue;
    const int is_silent = silent(*node) ? 1 : 0;
    silent_nodes += is_silent;
    if (node->labels.contains(kube::kControlPlaneLabel)) continue;
    zones[ZoneOf(*node)].first += is_silent;
    ++zones[ZoneOf(*node)].second;
  }
  return silent_nodes >= 5 && !zones.empty() && std::ranges::all_of(zones, [&](const auto& zone) {
           return zone.second.first >= settings_.hold_threshold * zone.second.second;
         });
}

bool MassSilence::IsOld(const Object& node, Instant at, double grace_periods,
                        const model::Policy* policy) const {
  const double age = grace_periods * ToSeconds(truth_.PoolOf(node, policy).grace_period);
  return node.StatusOf(kube::kReady) == "Unknown" &&
         truth_.ReadinessSince(node) + FromSeconds(age) < at;
}

std::optional<Instant> MassSilence::ShownLimit(const Object* control) const {
  if (control == nullptr || !control->annotations.contains(kube::kHoldUntilAnnotation))
    return std::nullopt;
  return kStart +
         (ParseTime(control->annotations.find(kube::kHoldUntilAnnotation)->second).value() -
          kWallStart);
}

}  // namespace nlc::sim
