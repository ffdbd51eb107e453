// What a replica's write to a Node, or to its Lease, must never do.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "kube/objects/names.h"
#include "test/sim/safety.h"

namespace nlc::sim {
namespace {

std::vector<Taint> ForeignTaints(const Object& node) {
  std::vector<Taint> taints = node.taints;
  std::erase_if(taints, [](const Taint& taint) { return !IsForeign(taint); });
  return taints;
}

std::vector<Condition> OtherConditions(const Object& node) {
  std::vector<Condition> conditions = node.conditions;
  std::erase_if(conditions, [](const Condition& it) { return it.type == kube::kPodNetworkDown; });
  return conditions;
}

}  // namespace

void Safety::CheckVerdict(const Object& node, const Request& request) {
  const Duration grace = truth_.GraceOf(node, request.policy.get());
  const Duration least = LeastSilence(node, request, /*probes_count=*/true);
  const Instant heard = truth_.LastHeard(node, request.began);
  if (least == grace || request.began >= heard + grace)
    return CheckSilence(node, least, request, {"unconfirmed-verdict", "false-verdict"});
  CheckSilence(node, least, request, {"unconfirmed-early-verdict", "false-early-verdict"});
  if (HasUrgentProof(node, request)) return;
  Require("pause", !IsPaused(&node, request.began), request, "the node was paused");
  CheckClusterPause(Stops::kEverything, request);
  CheckHold(node.name, request, /*waits_for_question=*/false);
}

// The checks in workloads/ judge whether the pod network was down.
void Safety::CheckPodNetwork(const Object& before, const Object& after, const Request& request) {
  Require("foreign-condition", OtherConditions(before) == OtherConditions(after), request,
          "it changed another condition than PodNetworkDown");
  if (after.FindCondition(kube::kPodNetworkDown) == nullptr) return;
  Require("pause", !IsPaused(&before, request.began), request, "the node was paused");
  CheckClusterPause(Stops::kEverything, request);
  CheckHold(before.name, request, /*waits_for_question=*/false);
}

// The built-in controller must hear it, and must still hear the kubelet's next renewal.
void Safety::CheckShield(const Object& before, const Object& after, const Request& request) {
  Require("wrong-shield", settings_.companion(), request, "there is no built-in controller");
  if (after.holder != before.holder || after.renewed != *before.renewed + 1us)
    Fail("wrong-shield", request, "it did not just move the renewTime on by a microsecond");
}

void Safety::NoteStaleProofs(const model::Policy* policy) {
  const Instant known = cluster_.world().now() - 2s;
  if (policy == nullptr || !truth_.IsCalm() ||
      truth_.disturbances().pools_changed > known - settings_.grace_period ||
      truth_.disturbances().leader_lost > known - settings_.grace_period)
    return;
  for (const auto& [name, node] : cluster_.store().All(Kind::kNode)) {
    for (const std::string& proof : ProofsOn(*node, truth_.PoolOf(*node, policy))) {
      const Instant since = truth_.ProofSince(*node, proof);
      if (truth_.LastHeard(*node, known) > std::max(since, known - settings_.grace_period) &&
          cluster_.faults().LastSeen(Fault::kWebhookHangs, Fault::kWebhookDelays) == kLongAgo)
        stale_proofs_.emplace(node->uid, proof, since);
    }
  }
}

// A machine that runs is never fenced.
void Safety::CheckFence(const Object& node, const Request& request) {
  const model::Pool pool = truth_.PoolOf(node, request.policy.get());
  const std::vector<std::string> proofs = ProofsOn(node, pool);
  Require("fence", node.StatusOf(kube::kReady) == "Unknown" && !proofs.empty(), request,
          "nothing proved that it was powered off");
  const auto is_stale = [&](const std::string& proof) {
    return stale_proofs_.contains({node.uid, proof, truth_.ProofSince(node, proof)});
  };
  // A restore loses the leader's note.
  if (!coverage_.Excuses(
          "stale-proof",
          cluster_.faults().LastSeen(Fault::kStoreRestored, Fault::kStoreRestored) != kLongAgo)) {
    Require("stale-proof", !std::ranges::all_of(proofs, is_stale), request,
            "the machine had been running since its proof appeared");
  }
  // A proof that a replica finds at its start may be old.
  const auto saw_appear = [&](const std::string& proof) {
    return truth_.ProofSince(node, proof) >= WireLogOf(request).started();
  };
  const Duration silence = std::ranges::any_of(proofs, saw_appear)
                               ? LeastSilence(node, request, /*probes_count=*/false)
                               : pool.grace_period;
  CheckSilence(node, silence, request, {"unconfirmed-fence", "false-fence"});
}

void Safety::CheckTaints(const Object& before, const Object& after, const Request& request) {
  Require("foreign-taint", ForeignTaints(before) == ForeignTaints(after), request,
          "it changed a taint that is not ours");
  const std::string_view ready = before.StatusOf(kube::kReady);
  bool takes_turn = false;
  for (const Taint& taint : after.taints) {
    if (taint.effect != kube::kNoExecute || before.HasTaint(taint.key, taint.effect)) continue;
    Require("wrong-taint", ready != "True" && !ready.empty(), request, "the node had not failed");
    Require("pause", !IsPaused(&before, request.began, Stops::kEvictions), request,
            "the node was paused");
    CheckClusterPause(Stops::kEvictions, request);
    CheckHold(before.name, request, /*waits_for_question=*/true);
    const bool fences = IsOurFence(taint);
    if (fences) CheckFence(before, request);
    takes_turn |= fences || std::ranges::none_of(before.taints, IsFailureTaint);
  }
  // The turn that switched a machine off covers its fence.
  if (!ClaimOn(before).empty() && std::ranges::any_of(after.taints, IsOurFence)) takes_turn = false;
  if (HasOwnProof(after) && !HasOwnProof(before)) {
    CheckSilence(before, 0s, request, {"unconfirmed-proof", "early-claim-or-proof"});
  }
  if (!ClaimOn(after).empty() && ClaimOn(after) != ClaimOn(before)) {
    CheckClaimToSwitchOff(before, request);
    takes_turn = true;
  }
  if (takes_turn) CheckTurn(before, request);
}

// The checks in workloads/ judge the call that follows.
void Safety::CheckClaimToSwitchOff(const Object& node, const Request& request) {
  CheckSilence(node, LeastSilence(node, request, /*probes_count=*/true), request,
               {"unconfirmed-claim", "early-claim-or-proof"});
  Require("pause", !IsPaused(&node, request.began, Stops::kEvictions), request,
          "the node was paused");
  CheckClusterPause(Stops::kEvictions, request);
  CheckHold(node.name, request, /*waits_for_question=*/false);
}

void Safety::CheckTurn(const Object& node, const Request& request) {
  const std::string zone = ZoneOf(node);
  const auto [last, is_first] = last_turns_.try_emplace(zone);
  const Turn previous = std::exchange(last->second, {request.began, request.replica, node.name});
  // Another replica's turn can be known only from a watch that works.
  if (!is_first &&
      !coverage_.Excuses("zone-budget", previous.replica != request.replica && !truth_.IsCalm())) {
    Require("zone-budget",
            std::chrono::abs(request.began - previous.began) >=
                FromSeconds(1 / settings_.eviction_rate),
            request, "its zone's last turn went to {} at {}", previous.node, Clock(previous.began));
  }
  const auto must_wait = [&](const Census& census) {
    const ZoneCount& count = census.zones.at(zone);
    if (census.all_down()) return true;
    if (truth_.IsPartlyDisrupted(count.size, count.not_ready))
      return count.size <= settings_.large_zone_size && !truth_.WasLargeInThisDisruption(zone);
    return count.not_ready < count.size &&
           truth_.IsPartlyDisrupted(count.size, count.not_ready + count.ready_but_overdue);
  };
  if (coverage_.Excuses("zone-brake",
                        !truth_.IsCalm() || truth_.last_reshaped() >= request.began - kNewsTakes))
    return;
  Require("zone-brake", !IsPlainToSee(request, must_wait), request,
          "its zone was disrupted, or its overdue nodes would disrupt it");
}

bool Safety::IsPlainToSee(const Request& request,
                          const std::function<bool(const Census&)>& holds) const {
  const Instant earlier = request.began - kNewsTakes;
  const Census before = truth_.CensusAt(earlier, request.policy.get());
  const Census after = truth_.CensusAt(request.began, request.policy.get());
  const auto overdue = [](const Census& census) {
    int count = 0;
    for (const auto& [name, zone] : census.zones) count += zone.not_ready + zone.ready_but_overdue;
    return count;
  };
  // A node that is heard again is briefly healthy, if its Lease comes before a bad status.
  return truth_.disturbances().pools_changed < earlier && overdue(after) >= overdue(before) &&
         holds(before) && holds(after);
}

}  // namespace nlc::sim
