#include "controller/node/proofs.h"

#include <algorithm>
#include <optional>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/strings.h"
#include "kube/objects/names.h"
#include "model/timings.h"

namespace nlc::controller {
namespace {

constexpr std::string_view kTaintPrefix = "taint/";
constexpr std::string_view kConditionPrefix = "condition/";
constexpr std::string_view kOwnProof = "taint/node-lifecycle-controller/powered-off";
static_assert(kOwnProof.ends_with(kube::kPoweredOffTaint));

bool Carries(const kube::Node& node, std::string_view name) {
  if (name.starts_with(kConditionPrefix))
    return node.StatusOf(name.substr(kConditionPrefix.size())) == kube::ConditionStatus::kTrue;
  return name.starts_with(kTaintPrefix) && node.HasTaintKey(name.substr(kTaintPrefix.size()));
}

std::optional<WallTime> StampOf(const kube::Node& node, std::string_view name) {
  if (name.starts_with(kConditionPrefix))
    return node.FindCondition(name.substr(kConditionPrefix.size()))->last_transition;
  return std::ranges::find(node.taints, Symbol(name.substr(kTaintPrefix.size())), &kube::Taint::key)
      ->time_added;
}

std::vector<std::string> NamesOf(const model::Fencing& fencing) {
  std::vector<std::string> names = {std::string(kOwnProof)};
  for (const std::string& key : fencing.taints) names.push_back(std::string(kTaintPrefix) + key);
  for (const std::string& type : fencing.conditions)
    names.push_back(std::string(kConditionPrefix) + type);
  return names;
}

std::vector<std::string> Noted(const kube::Node& node, std::string_view annotation) {
  return absl::StrSplit(ToAbsl(kube::Find(node.annotations, annotation).value_or("")), ',',
                        absl::SkipEmpty());
}

}  // namespace

void Proofs::OnNode(const kube::Change<kube::Node>& change, const model::Fencing& fencing,
                    LastHeartbeat heartbeat, const Now& now) {
  const kube::Node* before = change.before.get();
  const kube::Node& after = *change.after;
  const std::vector<std::string> named = NamesOf(fencing);
  // A void proof is kept even if the pool does not name it, as the policy may be unread.
  std::erase_if(proofs_, [&](const Proof& proof) {
    return !Carries(after, proof.name) ||
           (!proof.is_void && std::ranges::find(named, proof.name) == named.end());
  });
  for (const std::string& name : named) {
    if (!Carries(after, name) || std::ranges::find(proofs_, name, &Proof::name) != proofs_.end())
      continue;
    const bool found = before == nullptr || Carries(*before, name);
    // If we missed the order of proof and heartbeat, the proof needs a later stamp to be fresh.
    const std::optional<WallTime> stamp = StampOf(after, name);
    const bool outlived =
        heartbeat.came_later || heartbeat.in_doubt > (stamp ? now.InstantOf(*stamp) : kLongAgo);
    proofs_.push_back({name, now.instant, found, !found && change.watched ? after.version : "",
                       !found && outlived});
  }
  // Only new entries of the annotation count: an old entry may be about an earlier proof of that
  // name.
  const std::vector<std::string> old =
      before != nullptr ? Noted(*before, kube::kVoidProofsAnnotation) : std::vector<std::string>();
  for (const std::string& name : Noted(after, kube::kVoidProofsAnnotation)) {
    if (std::ranges::find(old, name) == old.end()) Void(after, name);
  }
}

void Proofs::OnHeartbeat(const kube::Lease* lease, const Now& now) {
  for (Proof& proof : proofs_) {
    // The last renewal before the power went can arrive after the proof. The Lease's lower version
    // shows that, but Leases may live in an etcd of their own, so a time must agree too.
    const bool overtaken = lease != nullptr &&
                           kube::CompareVersions(lease->version, proof.version) < 0 &&
                           std::min(now.instant - model::kWatchSkew,
                                    now.InstantOfStamp(lease->renew_time)) < proof.since;
    proof.is_void |= !overtaken;
  }
}

void Proofs::OnTime(const kube::Node& node, const model::Pool& pool, Instant now,
                    Evidence& evidence) {
  using State = PowerEvidence::State;
  evidence.power = {.state = proofs_.empty() ? State::kUnproven : State::kVoid};
  const MachineEvidence& machine = evidence.machine;
  const model::NodeGrace grace{pool.grace_period};
  for (Proof& proof : proofs_) {
    if (proof.is_void) continue;
    // A proof that we found may predate all our connections, so any open one is a veto.
    const bool connected = machine.connected_since < (proof.found ? kNever : proof.since);
    const Instant both_since = std::max(proof.since, machine.connected_since);
    proof.contradicted |=
        (connected && evidence.Reached(After(both_since, model::kProofContradictedAfter), now)) ||
        std::ranges::count(Noted(node, kube::kVetoedProofsAnnotation), proof.name) > 0;
    const bool vetoed = connected || (proof.contradicted && machine.may_run);
    proof.is_void = vetoed && (connected || machine.answers) &&
                    evidence.Reached(After(proof.since, grace.veto_lasts()), now);
    const bool is_own = proof.name == kOwnProof;
    if (!proof.is_void && (is_own || !evidence.power.has_fresh_proof())) {
      evidence.power = {vetoed ? State::kVetoed : State::kOff, proof.found,
                        is_own || pool.fencing.urgent, proof.name, proof.since};
    }
  }
}

bool Proofs::own_is_void() const {
  const auto own = std::ranges::find(proofs_, kOwnProof, &Proof::name);
  return own != proofs_.end() && own->is_void;
}

std::string Proofs::VoidNames() const {
  std::vector<std::string> names;
  for (const Proof& proof : proofs_) {
    if (proof.is_void && proof.name != kOwnProof) names.push_back(proof.name);
  }
  std::ranges::sort(names);
  return absl::StrJoin(names, ",");
}

void Proofs::UpdateAnnotations(const kube::Node& node, MapEdit& annotations) const {
  const auto note = [&](std::string_view key, const std::string& names) {
    if (names != kube::Find(node.annotations, key).value_or(""))
      annotations.emplace_back(key, names.empty() ? std::nullopt : std::optional(names));
  };
  // A veto stays noted even if the pool does not name its proof, as the policy may be unread.
  std::set<std::string> vetoed;
  for (const std::string& name : Noted(node, kube::kVetoedProofsAnnotation)) {
    if (Carries(node, name)) vetoed.insert(name);
  }
  for (const Proof& proof : proofs_) {
    if (proof.contradicted) vetoed.insert(proof.name);
    if (proof.is_void) vetoed.erase(proof.name);
  }
  note(kube::kVetoedProofsAnnotation, absl::StrJoin(vetoed, ","));
  note(kube::kVoidProofsAnnotation, VoidNames());
}

void Proofs::Void(const kube::Node& node, std::string_view name) {
  if (!Carries(node, name)) return;
  const auto known = std::ranges::find(proofs_, name, &Proof::name);
  Proof& proof =
      known != proofs_.end() ? *known : proofs_.emplace_back(Proof{.name = std::string(name)});
  proof.is_void = true;
}

}  // namespace nlc::controller
