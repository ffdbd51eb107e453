#include "test/sim/object.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/str_split.h"
#include "base/enum_array.h"
#include "kube/objects/names.h"

namespace nlc::sim {
namespace {

void DescribeConditions(const Object& before, const Object& after, std::string& text) {
  for (const Condition& now : after.conditions) {
    const Condition* was = before.FindCondition(now.type);
    if (was != nullptr && was->status == now.status && was->reason == now.reason) continue;
    // The other conditions follow Ready to Unknown and back, which would only be noise.
    const bool notable = now.type == kube::kReady || now.status == "True" ||
                         (was != nullptr && was->status == "True");
    if (!notable) continue;
    text += fmt::format(" {}={}", now.type, now.status);
    if (!now.reason.empty()) text += fmt::format(" ({})", now.reason);
  }
  for (const Condition& was : before.conditions) {
    if (after.FindCondition(was.type) == nullptr) text += fmt::format(" {}-", was.type);
  }
}

void DescribeMissing(char sign, const Object& these, const Object& those, std::string& text) {
  for (const Taint& taint : these.taints) {
    if (std::ranges::find(those.taints, taint) != those.taints.end()) continue;
    text += fmt::format(" {}{}{}{}:{}", sign, taint.key, taint.value.empty() ? "" : "=",
                        taint.value, taint.effect);
  }
}

void DescribeMap(const Strings& before, const Strings& after, std::string& text) {
  for (const auto& [key, value] : after) {
    const auto was = before.find(key);
    if (was == before.end() || was->second != value) text += fmt::format(" {}={}", key, value);
  }
  for (const auto& [key, value] : before) {
    if (!after.contains(key)) text += fmt::format(" {}-", key);
  }
}

void DescribeTolerations(const Object& pod, std::string& text) {
  for (const Toleration& toleration : pod.tolerations) {
    text += fmt::format(" tolerates {}", toleration.key.empty() ? "*" : toleration.key);
    if (toleration.seconds) text += fmt::format(" for {}s", *toleration.seconds);
  }
}

// Such as " a: lost n1, answers n2".
void DescribeFindings(const Strings& before, const Strings& after, std::string& text) {
  for (const auto& [key, report] : after) {
    if (const auto was = before.find(key); was != before.end() && was->second == report) continue;
    const std::vector<std::string> lines = absl::StrSplit(report, '\n', absl::SkipEmpty());
    text += fmt::format(" {}:", report.substr(0, report.find('\n')));
    for (size_t i = 2; i < lines.size(); ++i)
      text += fmt::format("{} {}", i > 2 ? "," : "", lines[i].substr(0, lines[i].rfind(' ')));
  }
  for (const auto& [key, report] : before) {
    if (!after.contains(key)) text += fmt::format(" {}: none", report.substr(0, report.find('\n')));
  }
}

}  // namespace

std::string_view Name(Kind kind) {
  constexpr EnumArray<Kind, std::string_view, kKindCount> kNames = {
      {"node", "lease", "pod", "configmap", "election", "event", "findings", "timeline"}};
  return kNames[kind];
}

const Condition* Object::FindCondition(std::string_view type) const {
  for (const Condition& condition : conditions) {
    if (condition.type == type) return &condition;
  }
  return nullptr;
}

std::string_view Object::StatusOf(std::string_view type) const {
  const Condition* condition = FindCondition(type);
  return condition != nullptr ? std::string_view(condition->status) : "";
}

Condition& Object::ConditionOf(std::string_view type) {
  for (Condition& condition : conditions) {
    if (condition.type == type) return condition;
  }
  return conditions.emplace_back(Condition{.type = std::string(type)});
}

Condition& Object::SetCondition(std::string_view type, std::string_view status,
                                std::string_view reason, WallTime now) {
  Condition& condition = ConditionOf(type);
  if (condition.status != status) {
    condition.last_transition = std::chrono::floor<std::chrono::seconds>(now);
    condition.message.clear();
  }
  condition.status = status;
  condition.reason = reason;
  return condition;
}

bool Object::HasTaint(std::string_view key, std::string_view effect) const {
  return std::ranges::any_of(
      taints, [&](const Taint& taint) { return taint.key == key && taint.effect == effect; });
}

bool Object::GatesAreTrue() const {
  return std::ranges::all_of(readiness_gates,
                             [this](const std::string& gate) { return StatusOf(gate) == "True"; });
}

std::optional<WallTime> Object::heartbeat() const {
  const Condition* ready = FindCondition(kube::kReady);
  return ready != nullptr ? ready->last_heartbeat : renewed;
}

bool IsWithdrawn(const Object& pod) {
  const Condition* ready = pod.FindCondition(kube::kReady);
  return IsWithdrawnForItsCheck(pod) ||
         (ready != nullptr && ready->reason == kube::kWithdrawalReason);
}

bool IsWithdrawnForItsCheck(const Object& pod) {
  const Condition* ready = pod.FindCondition(kube::kReady);
  return ready != nullptr && ready->reason == kube::kFailedCheckReason;
}

bool IsFailureTaint(const Taint& taint) {
  return taint.effect == kube::kNoExecute &&
         (taint.key == kube::kUnreachableTaint || taint.key == kube::kNotReadyTaint);
}

std::string ZoneOf(const Object& node) {
  const auto label = node.labels.find(kube::kZoneLabel);
  return label == node.labels.end() ? "" : label->second;
}

Instant ToleratedUntil(const Object& pod, const Taint& taint, Instant since) {
  for (const Toleration& toleration : pod.tolerations) {
    if (!toleration.key.empty() && toleration.key != taint.key) continue;
    if (!toleration.effect.empty() && toleration.effect != taint.effect) continue;
    if (toleration.op != "Exists" && toleration.value != taint.value) continue;
    return toleration.seconds ? since + std::chrono::seconds(*toleration.seconds) : kNever;
  }
  return since;
}

std::string DescribeChange(const Object* before, const Object* after) {
  const Object& subject = after != nullptr ? *after : *before;
  const std::string heading = fmt::format("{} {}:", Name(subject.kind), subject.name);
  if (after == nullptr) return heading + " deleted";
  const Object nothing;
  const Object& was = before != nullptr ? *before : nothing;
  if (subject.kind == Kind::kFindings) {
    std::string findings = "findings of";
    DescribeFindings(was.annotations, after->annotations, findings);
    return findings;
  }
  std::string text = before == nullptr ? " created" : "";
  if (was.node != after->node) text += " on " + after->node;
  if (was.holder != after->holder)
    text += after->holder.empty() ? " released" : " held by " + after->holder;
  if (was.unschedulable != after->unschedulable)
    text += after->unschedulable ? " cordoned" : " uncordoned";
  if (before != nullptr && was.boot_id != after->boot_id) text += " booted";
  DescribeConditions(was, *after, text);
  DescribeMissing('+', *after, was, text);
  DescribeMissing('-', was, *after, text);
  DescribeMap(was.labels, after->labels, text);
  DescribeMap(was.annotations, after->annotations, text);
  if (was.tolerations != after->tolerations) DescribeTolerations(*after, text);
  if (was.phase != after->phase) text += " " + after->phase;
  if (was.deleted != after->deleted) text += after->deleted ? " terminating" : " running";
  return text.empty() ? "" : heading + text;
}

}  // namespace nlc::sim
