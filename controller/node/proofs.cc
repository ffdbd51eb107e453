#include "controller/node/proofs.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/strings.h"
#include "controller/timings.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

constexpr std::string_view kTaintPrefix = "taint/";
constexpr std::string_view kConditionPrefix = "condition/";

bool Carries(const kube::Node& node, std::string_view name) {
  if (name.starts_with(kConditionPrefix))
    return node.StatusOf(name.substr(kConditionPrefix.size())) == kube::ConditionStatus::kTrue;
  return name.starts_with(kTaintPrefix) && node.HasTaintKey(name.substr(kTaintPrefix.size()));
}

std::vector<std::string> NamesOf(const model::Fencing& fencing) {
  std::vector<std::string> names;
  for (const std::string& key : fencing.taints) names.push_back(std::string(kTaintPrefix) + key);
  for (const std::string& type : fencing.conditions)
    names.push_back(std::string(kConditionPrefix) + type);
  return names;
}

std::vector<std::string> NotedAsVoid(const kube::Node& node) {
  const std::string_view noted =
      kube::Find(node.annotations, kube::kVoidProofsAnnotation).value_or("");
  return absl::StrSplit(ToAbsl(noted), ',', absl::SkipEmpty());
}

}  // namespace

void Proofs::OnNode(const kube::Node* before, const kube::Node& after,
                    const model::Fencing& fencing, bool outlived, Instant now) {
  const std::vector<std::string> named = NamesOf(fencing);
  // A void one is kept even if the pool does not name it, as the policy may not have been read yet.
  std::erase_if(proofs_, [&](const Proof& proof) {
    return !Carries(after, proof.name) ||
           (!proof.is_void && std::ranges::find(named, proof.name) == named.end());
  });
  for (const std::string& name : named) {
    if (!Carries(after, name) || std::ranges::find(proofs_, name, &Proof::name) != proofs_.end())
      continue;
    const bool appeared = before != nullptr && !Carries(*before, name);
    proofs_.push_back({name, now, appeared ? after.version : "", appeared && outlived});
  }
  // Only new entries count: an old one may be about a proof that has since gone and come again.
  const std::vector<std::string> old =
      before != nullptr ? NotedAsVoid(*before) : std::vector<std::string>();
  for (const std::string& name : NotedAsVoid(after)) {
    if (std::ranges::find(old, name) == old.end()) Void(after, name);
  }
}

void Proofs::OnHeartbeat(std::string_view lease_version, Instant now) {
  for (Proof& proof : proofs_) {
    // The last renewal before the power went can arrive just after the proof.
    const bool overtaken = now - proof.since < kWatchSkew && !lease_version.empty() &&
                           kube::CompareVersions(lease_version, proof.version) < 0;
    proof.is_void |= !overtaken;
  }
}

const Proofs::Proof* Proofs::fresh() const {
  const auto it = std::ranges::find(proofs_, false, &Proof::is_void);
  return it == proofs_.end() ? nullptr : &*it;
}

std::string Proofs::VoidNames() const {
  std::vector<std::string> names;
  for (const Proof& proof : proofs_) {
    if (proof.is_void) names.push_back(proof.name);
  }
  std::ranges::sort(names);
  return absl::StrJoin(names, ",");
}

void Proofs::Void(const kube::Node& node, std::string_view name) {
  if (!Carries(node, name)) return;
  const auto known = std::ranges::find(proofs_, name, &Proof::name);
  Proof& proof =
      known != proofs_.end() ? *known : proofs_.emplace_back(Proof{.name = std::string(name)});
  proof.is_void = true;
}

}  // namespace nlc::controller
