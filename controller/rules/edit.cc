#include "controller/rules/edit.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_join.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

using kube::ConditionStatus;
using TaintList = std::vector<kube::Taint>;

struct ConditionTaint {
  std::string_view type;
  ConditionStatus status;
  std::string_view key;
};

constexpr std::array<ConditionTaint, 6> kConditionTaints = {{
    {kube::kMemoryPressure, ConditionStatus::kTrue, kube::kMemoryPressureTaint},
    {kube::kDiskPressure, ConditionStatus::kTrue, kube::kDiskPressureTaint},
    {kube::kPidPressure, ConditionStatus::kTrue, kube::kPidPressureTaint},
    {kube::kNetworkUnavailable, ConditionStatus::kTrue, kube::kNetworkUnavailableTaint},
    {kube::kReady, ConditionStatus::kFalse, kube::kNotReadyTaint},
    {kube::kReady, ConditionStatus::kUnknown, kube::kUnreachableTaint},
}};

// A taint that is wanted and already there is left exactly as it is.
void SetTaint(TaintList& taints, std::string_view key, std::string_view effect, bool wanted,
              WallTime now) {
  const auto same = [&](const kube::Taint& taint) {
    return *taint.key == key && *taint.effect == effect;
  };
  if (!wanted) {
    std::erase_if(taints, same);
  } else if (std::ranges::none_of(taints, same)) {
    taints.push_back({.key = key, .effect = effect, .time_added = now});
  }
}

// Returns when the failure was first tainted, if a swap is about to hide that.
std::optional<WallTime> SetFailureTaint(const kube::Node& node, const TaintOrders& orders,
                                        WallTime now, TaintList& taints) {
  const ConditionStatus ready = node.ready();
  if (ready == ConditionStatus::kTrue || orders.remove_failure) {
    std::erase_if(taints, IsFailureTaint);
    return std::nullopt;
  }
  const kube::Taint* present = FindFailureTaint(node);
  const bool allowed = present != nullptr ? orders.swap_failure : orders.add_failure;
  if (ready == ConditionStatus::kAbsent || !allowed) return std::nullopt;

  const bool unknown = ready == ConditionStatus::kUnknown;
  const bool has_right_one =
      node.FindTaint(unknown ? kube::kUnreachableTaint : kube::kNotReadyTaint, kube::kNoExecute) !=
      nullptr;
  SetTaint(taints, kube::kUnreachableTaint, kube::kNoExecute, unknown, now);
  SetTaint(taints, kube::kNotReadyTaint, kube::kNoExecute, !unknown, now);
  return present != nullptr && !has_right_one ? FirstAdded(node, *present) : std::nullopt;
}

void CopyLabel(const kube::Node& node, std::string_view from, std::string_view to,
               MapEdit& labels) {
  const std::optional<std::string_view> value = kube::Find(node.labels, from);
  if (value && value != kube::Find(node.labels, to)) labels.emplace_back(to, *value);
}

void SetProofAndClaim(const kube::Node& node, const TaintOrders& orders, WallTime now,
                      TaintList& taints, MapEdit& annotations) {
  if (orders.remove_proof)
    std::erase_if(taints, [](const auto& taint) { return taint.key == kube::kPoweredOffTaint; });
  if (!orders.add_proof.empty()) {
    SetTaint(taints, kube::kPoweredOffTaint, kube::kNoSchedule, /*wanted=*/true, now);
    annotations.emplace_back(kube::kPoweredOffAnnotation, *orders.add_proof + " says so");
  } else if (kube::Find(node.annotations, kube::kPoweredOffAnnotation) &&
             (orders.remove_proof || !node.HasTaintKey(kube::kPoweredOffTaint))) {
    annotations.emplace_back(kube::kPoweredOffAnnotation, std::nullopt);
  }
  if (orders.add_claim || orders.remove_claim) {
    annotations.emplace_back(kube::kSwitchedOffAnnotation,
                             orders.add_claim ? std::optional(FormatTime(now)) : std::nullopt);
  }
}

void FollowConditions(const kube::Node& node, WallTime now, TaintList& taints, MapEdit& labels) {
  for (const auto& [type, status, key] : kConditionTaints) {
    SetTaint(taints, key, kube::kNoSchedule, node.StatusOf(type) == status, now);
  }
  SetTaint(taints, kube::kUnschedulableTaint, kube::kNoSchedule, node.unschedulable, now);
  CopyLabel(node, kube::kOsLabel, kube::kBetaOsLabel, labels);
  CopyLabel(node, kube::kArchLabel, kube::kBetaArchLabel, labels);
}

}  // namespace

bool IsFailureTaint(const kube::Taint& taint) {
  return *taint.effect == kube::kNoExecute &&
         (*taint.key == kube::kUnreachableTaint || *taint.key == kube::kNotReadyTaint);
}

const kube::Taint* FindFailureTaint(const kube::Node& node) {
  const auto it = std::ranges::find_if(node.taints, IsFailureTaint);
  return it == node.taints.end() ? nullptr : &*it;
}

bool IsOurFence(const kube::Taint& taint) {
  return *taint.key == kube::kOutOfServiceTaint && *taint.value == kube::kFenceValue &&
         *taint.effect == kube::kNoExecute;
}

bool IsOurs(const kube::Taint& taint) {
  return IsFailureTaint(taint) || IsOurFence(taint) ||
         (*taint.key == kube::kPodNetworkDownTaint && *taint.effect == kube::kNoSchedule);
}

bool IsFenced(const kube::Node& node) {
  return node.ready() != ConditionStatus::kTrue &&
         node.FindTaint(kube::kOutOfServiceTaint, kube::kNoExecute) != nullptr;
}

std::optional<WallTime> FirstAdded(const kube::Node& node, const kube::Taint& taint) {
  const std::string_view interval =
      kube::Find(node.annotations, kube::kTaintedSinceAnnotation).value_or("");
  const size_t slash = interval.find('/');
  // An annotation that names another timeAdded is left over from an earlier failure.
  if (!IsFailureTaint(taint) || !taint.time_added || slash == std::string_view::npos ||
      ParseTime(interval.substr(slash + 1)) != taint.time_added) {
    return taint.time_added;
  }
  return ParseTime(interval.substr(0, slash));
}

Edit EditFor(const kube::Node& node, const TaintOrders& orders, WallTime now) {
  TaintList taints = node.taints;
  Edit edit;
  if (orders.follow_conditions) FollowConditions(node, now, taints, edit.labels);
  SetTaint(taints, kube::kRecoveringTaint, kube::kNoSchedule, orders.recovering, now);
  SetTaint(taints, kube::kShieldedTaint, kube::kNoSchedule, orders.shielded, now);
  SetTaint(taints, kube::kPodNetworkDownTaint, kube::kNoSchedule,
           node.StatusOf(kube::kPodNetworkDown) == ConditionStatus::kTrue, now);
  const std::optional<WallTime> swapped_from =
      orders.follow_conditions ? SetFailureTaint(node, orders, now, taints) : std::nullopt;
  SetProofAndClaim(node, orders, now, taints, edit.annotations);
  if (orders.remove_fence) std::erase_if(taints, IsOurFence);
  if (orders.add_fence)
    taints.push_back({kube::kOutOfServiceTaint, kube::kFenceValue, kube::kNoExecute, now});

  if (swapped_from) {
    edit.annotations.emplace_back(kube::kTaintedSinceAnnotation,
                                  fmt::format("{}/{}", FormatTime(*swapped_from), FormatTime(now)));
  } else if (kube::Find(node.annotations, kube::kTaintedSinceAnnotation) &&
             std::ranges::none_of(taints, IsFailureTaint)) {
    edit.annotations.emplace_back(kube::kTaintedSinceAnnotation, std::nullopt);
  }
  if (taints != node.taints) edit.taints = std::move(taints);
  return edit;
}

std::string Describe(const kube::Taint& taint) {
  return fmt::format("{}{}{}:{}", *taint.key, taint.value.empty() ? "" : "=", *taint.value,
                     *taint.effect);
}

std::string Describe(const kube::Node& node, const Edit& edit) {
  std::vector<std::string> changes;
  const auto list_missing = [&](std::string_view sign, const TaintList& these,
                                const TaintList& those) {
    for (const kube::Taint& taint : these) {
      if (std::ranges::find(those, taint) == those.end())
        changes.push_back(fmt::format("{}{}", sign, Describe(taint)));
    }
  };
  if (edit.taints) {
    list_missing("+", *edit.taints, node.taints);
    list_missing("-", node.taints, *edit.taints);
  }
  for (const MapEdit* map : {&edit.labels, &edit.annotations}) {
    for (const auto& [key, value] : *map)
      changes.push_back(fmt::format("{}{}", value ? "+" : "-", key));
  }
  return absl::StrJoin(changes, " ");
}

}  // namespace nlc::controller
