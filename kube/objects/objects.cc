#include "kube/objects/objects.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>

#include "kube/objects/names.h"

namespace nlc::kube {

namespace {

// With no plus sign and no leading zero.
std::optional<int64_t> PlainDecimal(const std::string& text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::to_string(number) == text ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<std::string_view> Find(const StringMap& map, std::string_view key) {
  const auto it = std::ranges::find_if(map, [&](const auto& entry) { return *entry.first == key; });
  if (it == map.end()) return std::nullopt;
  return *it->second;
}

std::partial_ordering CompareVersions(std::string_view a, std::string_view b) {
  if (a == b) return std::partial_ordering::equivalent;
  const auto is_number = [](std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
  };
  if (!is_number(a) || !is_number(b)) return std::partial_ordering::unordered;
  return a.size() != b.size() ? a.size() <=> b.size() : a <=> b;
}

std::string_view Name(ConditionStatus status) {
  constexpr std::array<std::string_view, 4> kNames = {"absent", "True", "False", "Unknown"};
  return kNames[static_cast<size_t>(status)];
}

const NodeCondition* Node::FindCondition(std::string_view type) const {
  const auto it = std::ranges::find_if(conditions, [&](const auto& c) { return *c.type == type; });
  return it == conditions.end() ? nullptr : &*it;
}

ConditionStatus Node::StatusOf(std::string_view type) const {
  const NodeCondition* condition = FindCondition(type);
  return condition == nullptr ? ConditionStatus::kAbsent : condition->status;
}

ConditionStatus Node::ready() const { return StatusOf(kReady); }

const Taint* Node::FindTaint(std::string_view key, std::string_view effect) const {
  const auto it = std::ranges::find_if(
      taints, [&](const Taint& taint) { return *taint.key == key && *taint.effect == effect; });
  return it == taints.end() ? nullptr : &*it;
}

bool Node::HasTaintKey(std::string_view key) const {
  return std::ranges::any_of(taints, [&](const Taint& taint) { return *taint.key == key; });
}

bool Toleration::Tolerates(const Taint& taint) const {
  if ((!effect.empty() && effect != taint.effect) || (!key.empty() && key != taint.key))
    return false;
  if (op == Operator::kEqual) return value == taint.value;
  if (op == Operator::kExists || op == Operator::kOther) return true;
  const std::optional<int64_t> bound = PlainDecimal(*value);
  const std::optional<int64_t> number = PlainDecimal(*taint.value);
  return bound && number && (op == Operator::kGreater ? *number > *bound : *number < *bound);
}

PodText::PodText(std::string_view name, std::string_view uid, std::string_view version,
                 std::string_view address) {
  const std::array parts = {name.substr(0, UCHAR_MAX), uid.substr(0, UCHAR_MAX),
                            version.substr(0, UCHAR_MAX), address.substr(0, UCHAR_MAX)};
  size_t size = 0;
  for (const std::string_view part : parts) size += 1 + part.size();
  bytes_ = std::make_unique_for_overwrite<char[]>(size);  // NOLINT(modernize-avoid-c-arrays)
  char* out = bytes_.get();
  for (const std::string_view part : parts) {
    *out++ = static_cast<char>(part.size());
    out = std::ranges::copy(part, out).out;
  }
}

std::string_view PodText::Part(int index) const {
  const char* at = bytes_.get();
  for (; index > 0; --index) at += 1 + static_cast<unsigned char>(*at);
  return {at + 1, static_cast<unsigned char>(*at)};
}

bool PodText::operator==(const PodText& other) const {
  return version() == other.version() && uid() == other.uid() && name() == other.name() &&
         address() == other.address();
}

bool Node::IsBeingRetired() const {
  return terminating || std::ranges::any_of(kScaleDownTaints, [this](std::string_view key) {
           return HasTaintKey(key);
         });
}

std::string_view KindOfWorkload(std::string_view workload) {
  workload.remove_prefix(workload.find('/') + 1);
  return workload.substr(0, workload.find('/'));
}

Symbol WorkloadOf(const Pod& pod) {
  return pod.workload.empty() ? Symbol(*pod.name_space + "/Pod/" + std::string(pod.name()))
                              : pod.workload;
}

std::string FullName(const Pod& pod) { return *pod.name_space + "/" + std::string(pod.name()); }

}  // namespace nlc::kube
