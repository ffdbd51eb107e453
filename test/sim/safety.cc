#include "test/sim/safety.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "kube/objects/names.h"

namespace nlc::sim {
namespace {

// In calm weather, every replica knows of a write this long after it is stored.
constexpr Duration kNewsTime = 200ms;

bool IsForeign(const Taint& taint) {
  if (taint.key == kube::kOutOfServiceTaint) return !IsOurFence(taint);
  return !taint.key.starts_with("node.kubernetes.io/") && taint.key != kube::kRecoveringTaint;
}

std::vector<Taint> ForeignTaints(const Object& node) {
  std::vector<Taint> taints = node.taints;
  std::erase_if(taints, [](const Taint& taint) { return !IsForeign(taint); });
  return taints;
}

[[noreturn]] void Fail(std::string_view check, const Request& request, std::string_view detail) {
  throw Violation(check, fmt::format("{} began to {} {} {} at {}, but {}", request.replica,
                                     kube::Name(request.verb), Name(request.kind), request.name,
                                     Clock(request.began), detail));
}

}  // namespace

Safety::Safety(Cluster& cluster, const Truth& truth, const MassSilence& silence, Coverage& coverage)
    : cluster_(cluster),
      truth_(truth),
      silence_(silence),
      settings_(cluster.flags().controller),
      coverage_(coverage) {
  cluster.network().set_wiretap(this);
  cluster.store().AddListener([this](const Change& change, const Author& author) {
    if (author.request != nullptr) OnStored(change, *author.request);
  });
}

Witness& Safety::WitnessOf(const Request& request) {
  return witnesses_.try_emplace(request.replica, request.began, settings_.grace_period)
      .first->second;
}

void Safety::OnSent(const Request& request) {
  WitnessOf(request);
  CheckRate(request);
  if (!kube::IsWrite(request.verb)) return;
  if (request.replica == kDryRunReplica) Fail("dry-run", request, "it may not write at all");
  if (request.kind != Kind::kElection) CheckLeadership(request);
}

void Safety::OnAnswered(const Request& request, const Answer& answer) {
  WitnessOf(request).OnAnswered(request, answer, cluster_.world().now(),
                                cluster_.network().requests_begun());
}

void Safety::OnStored(const Change& change, const Request& request) {
  if (request.kind == Kind::kElection) return CheckClaim(change, request);
  if (request.kind == Kind::kPod) return CheckPodWrite(*change.before, *change.after, request);
  if (request.kind != Kind::kNode) return;
  if (request.subresource == "status") return CheckVerdict(*change.before, request);
  CheckTaints(*change.before, *change.after, request);
}

// Several times what retries with backoff come to, and far less than a loop without one.
void Safety::CheckRate(const Request& request) {
  Traffic& traffic = traffic_[request.replica];
  if (request.sent >= After(traffic.since, settings_.grace_period)) traffic = {request.sent, 0};
  const Store& store = cluster_.store();
  const size_t objects = store.All(Kind::kNode).size() + store.All(Kind::kPod).size();
  if (++traffic.requests > 400 + 40 * static_cast<int>(objects)) {
    Fail("hot-loop", request,
         fmt::format("that makes {} requests since {}", traffic.requests, Clock(traffic.since)));
  }
}

void Safety::CheckLeadership(const Request& request) {
  if (!cluster_.flags().election.enabled) return;
  const Instant lapse = lead_lapses_.try_emplace(request.replica, kLongAgo).first->second;
  if (request.sent >= lapse) Fail("leadership", request, "its lead lapsed at " + Clock(lapse));
  if (WitnessOf(request).deposed()) Fail("leadership", request, "it knew of another leader");
}

// With each lead shorter than the Lease, this keeps two replicas from leading at once.
void Safety::CheckClaim(const Change& change, const Request& request) {
  const election::ElectionSettings& election = cluster_.flags().election;
  const bool claims = change.after->holder == request.replica;
  lead_lapses_[request.replica] = claims ? request.began + election.renew_deadline : kLongAgo;
  const Object* before = change.before.get();
  if (before == nullptr || before->holder.empty() || before->holder == request.replica) return;
  const Instant expiry = truth_.StoredAt(*before) + election.lease_duration;
  if (change.at < expiry)
    Fail("leadership", request, fmt::format("{} held it until {}", before->holder, Clock(expiry)));
}

void Safety::CheckVerdict(const Object& node, const Request& request) {
  ++coverage_.verdicts;
  CheckSilence(node, truth_.GraceOf(node, request.policy.get()), request, "verdict");
}

void Safety::CheckSilence(const Object& node, Duration grace, const Request& request,
                          std::string_view what) {
  const Witness& witness = WitnessOf(request);
  const Duration pool_grace = truth_.PoolOf(node, request.policy.get()).grace_period;
  const std::optional<Witness::Read> read =
      witness.RecentRead(Kind::kLease, node.name, request, pool_grace);
  if (!read)
    Fail(fmt::format("unconfirmed-{}", what), request, "it had no recent read of the Lease");
  const Instant heard = std::max(truth_.LastHeard(node, read->began),
                                 truth_.LastHeartbeat(Kind::kNode, node.name, kNever));
  if (heard + grace > read->began) {
    Fail(fmt::format("false-{}", what), request,
         fmt::format("it was heard at {}, and the confirming read began at {}", Clock(heard),
                     Clock(read->began)));
  }
  const Duration judged_by = OutagesJudgedBy(pool_grace, witness);
  const Instant outage_ended = witness.OutageEnded(request.began, judged_by);
  const bool waited_out = witness.Uptime(heard, read->began, judged_by) >= 2 * grace;
  const Instant excused = std::max(witness.started(), waited_out ? kLongAgo : outage_ended);
  if (excused + grace > read->began || outage_ended > read->began)
    Fail("fresh-grace", request, "it had been able to listen only since " + Clock(excused));
  if (witness.OutageEnded(request.sent, judged_by) > request.began)
    Fail("stale-write", request, "it was sent only at " + Clock(request.sent));
}

// A node that joins a pool inherits what the replica knew for the flag's grace period.
Duration Safety::OutagesJudgedBy(Duration pool_grace, const Witness& witness) const {
  return truth_.deeds().pools_changed > witness.started()
             ? std::max(pool_grace, settings_.grace_period)
             : pool_grace;
}

void Safety::NoteStaleProofs(const model::Policy* policy) {
  const Instant known = cluster_.world().now() - 2s;
  if (policy == nullptr || !truth_.IsCalm() ||
      truth_.deeds().pools_changed > known - settings_.grace_period ||
      truth_.deeds().leader_lost > known - settings_.grace_period)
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
  if (node.StatusOf(kube::kReady) != "Unknown" || proofs.empty())
    Fail("fence", request, "nothing proved that it was powered off");
  const auto is_stale = [&](const std::string& proof) {
    return stale_proofs_.contains({node.uid, proof, truth_.ProofSince(node, proof)});
  };
  // A restore loses the leader's note.
  if (std::ranges::all_of(proofs, is_stale) &&
      cluster_.faults().LastSeen(Fault::kStoreRestored, Fault::kStoreRestored) == kLongAgo)
    Fail("stale-proof", request, "the machine had been running since its proof appeared");
  CheckSilence(node, pool.grace_period, request, "fence");
}

void Safety::CheckTaints(const Object& before, const Object& after, const Request& request) {
  if (ForeignTaints(before) != ForeignTaints(after))
    Fail("foreign-taint", request, "it changed a taint that is not ours");
  const std::string_view ready = before.StatusOf(kube::kReady);
  bool takes_turn = false;
  for (const Taint& taint : after.taints) {
    if (taint.effect != kube::kNoExecute || before.HasTaint(taint.key, taint.effect)) continue;
    if (ready == "True" || ready.empty()) Fail("wrong-taint", request, "the node had not failed");
    if (IsPaused(&before, request.began)) Fail("pause", request, "the node was paused");
    CheckClusterPause(request);
    CheckHold(before.name, request);
    const bool fences = IsOurFence(taint);
    ++(fences ? coverage_.fences : coverage_.taints);
    if (fences) CheckFence(before, request);
    takes_turn |= fences || std::ranges::none_of(before.taints, IsFailureTaint);
  }
  if (takes_turn) CheckTurn(before, request);
}

void Safety::CheckTurn(const Object& node, const Request& request) {
  const std::string zone = ZoneOf(node);
  const auto [last, is_first] = last_turns_.try_emplace(zone);
  const Turn previous = std::exchange(last->second, {request.began, request.replica, node.name});
  // Another replica's turn can be known only from a watch that works.
  if (!is_first && (previous.replica == request.replica || truth_.IsCalm()) &&
      std::chrono::abs(request.began - previous.began) < FromSeconds(1 / settings_.eviction_rate)) {
    Fail(
        "zone-budget", request,
        fmt::format("its zone's last turn went to {} at {}", previous.node, Clock(previous.began)));
  }
  const auto must_wait = [&](const Census& census) {
    const ZoneCount& count = census.zones.at(zone);
    if (census.all_down()) return true;
    if (truth_.IsPartlyDisrupted(count.size, count.not_ready))
      return count.size <= settings_.large_zone_size && !truth_.WasLargeInThisDisruption(zone);
    return count.not_ready < count.size &&
           truth_.IsPartlyDisrupted(count.size, count.not_ready + count.ready_but_overdue);
  };
  if (IsPlainToSee(request, must_wait))
    Fail("zone-brake", request, "its zone was disrupted, or its overdue nodes would disrupt it");
}

void Safety::CheckPodWrite(const Object& before, const Object& after, const Request& request) {
  if (!WitnessOf(request).HasSeen(before.uid)) Fail("namesake", request, "it had never seen it");
  if (before.StatusOf(kube::kReady) == after.StatusOf(kube::kReady))
    return CheckEviction(before, request);
  const bool repairs = after.StatusOf(kube::kReady) == "True";
  if (repairs && (!settings_.repair_pod_readiness ||
                  before.FindCondition(kube::kReady)->reason != kube::kPodMarkReason))
    Fail("repair", request, "that mark was not for it to undo");
  const auto justifies = [&](const Truth::Version& view) {
    return view.object != nullptr &&
           view.object->StatusOf(kube::kReady) == (repairs ? "True" : "Unknown") &&
           (repairs || !IsPaused(view.object.get(), request.began));
  };
  if (std::ranges::none_of(RecentViews(before, request), justifies))
    Fail("unjustified-mark", request, "its node was paused, or in no state to call for that");
  if (repairs) return;
  ++coverage_.marks;
  CheckClusterPause(request);
  CheckHold(before.node, request);
}

void Safety::CheckEviction(const Object& pod, const Request& request) {
  if (request.verb != kube::Verb::kPatch) ++coverage_.evictions;
  CheckClusterPause(request);
  // An Eviction cannot carry a version, so it may miss an edit that the pod watch has not shown.
  std::vector<const Object*> pods = {&pod};
  if (request.subresource == "eviction") {
    const Instant from = truth_.IsCalm() ? request.began - kNewsTime : kStart;
    for (const auto& version : truth_.During(Kind::kPod, pod.name, from, request.began)) {
      if (version.object != nullptr && version.object->uid == pod.uid)
        pods.push_back(version.object.get());
    }
  }
  Instant ours = kNever;
  Instant foreign = kNever;
  for (const Truth::Version& view : RecentViews(pod, request)) {
    if (view.object == nullptr || IsPaused(view.object.get(), request.began)) continue;
    for (const Taint& taint : view.object->taints) {
      Instant& due = IsForeign(taint) ? foreign : ours;
      for (const Object* version : pods)
        due = std::min(due, EvictionDue(*version, *view.object, taint, request));
    }
  }
  if (foreign <= request.began) return;
  if (ours > request.began)
    Fail("early-eviction", request, "it was due at " + Clock(std::min(ours, foreign)));
  CheckHold(pod.node, request);
}

Instant Safety::EvictionDue(const Object& pod, const Object& node, const Taint& taint,
                            const Request& request) {
  if (taint.effect != kube::kNoExecute) return kNever;
  const model::Pool pool = truth_.PoolOf(node, request.policy.get());
  const Instant due =
      ToleratedUntil(pod, taint, std::max(truth_.TaintedSince(node, taint), truth_.CreatedAt(pod)));
  const bool fenced = node.HasTaint(kube::kOutOfServiceTaint, kube::kNoExecute) &&
                      node.StatusOf(kube::kReady) != "True";
  const bool must_ask_budget =
      pool.eviction == model::EvictionMode::kEvict && request.subresource != "eviction" && !fenced;
  const Instant allowed =
      must_ask_budget ? After(due, pool.max_eviction_wait.value_or(Duration::max())) : due;
  if (IsForeign(taint)) return allowed;
  if (node.StatusOf(kube::kReady) == "True" ||
      (IsFailureTaint(taint) && pool.eviction == model::EvictionMode::kNever))
    return kNever;

  const Witness& witness = WitnessOf(request);
  // Stamps are cut to whole seconds, and a clock that is wrong makes them later still. A pod that
  // a lagging list left out gets its whole toleration again instead.
  const bool ran_out_before_start = truth_.deeds().clocks_are_right && taint.added &&
                                    witness.FoundInList(pod.uid) &&
                                    After(due, 2s + settings_.grace_period / 4) < witness.started();
  const Duration judged_by = OutagesJudgedBy(pool.grace_period, witness);
  // Outages do not put an eviction off for ever.
  const bool waited_out =
      due != kNever && witness.Uptime(due, request.began, judged_by) >= 2 * pool.grace_period;
  const Instant excused =
      std::max(waited_out ? kLongAgo : witness.OutageEnded(request.began, judged_by),
               ran_out_before_start ? witness.started() : kLongAgo);
  return std::max(allowed, After(excused, pool.grace_period));
}

std::span<const Truth::Version> Safety::RecentViews(const Object& pod, const Request& request) {
  const Witness& witness = WitnessOf(request);
  const Duration longest = LongestGraceOf(pod.node, request);
  const std::optional<Witness::Read> read =
      witness.RecentRead(Kind::kNode, pod.node, request, longest);
  if (!read) Fail("stale-view", request, "it had no recent view of " + pod.node);
  const Instant ended = witness.OutageEnded(request.began, OutagesJudgedBy(longest, witness));
  if (read->began < ended)
    Fail("stale-view", request, "its view was from before an outage ended at " + Clock(ended));
  return truth_.During(Kind::kNode, pod.node, read->began, request.began);
}

// The replica may know of any pool that the node has been in.
Duration Safety::LongestGraceOf(const std::string& node, const Request& request) const {
  Duration longest = 0s;
  for (const Truth::Version& version : truth_.During(Kind::kNode, node, kStart, request.began)) {
    if (version.object != nullptr) {
      longest =
          std::max(longest, truth_.PoolOf(*version.object, request.policy.get()).grace_period);
    }
  }
  return longest;
}

void Safety::CheckClusterPause(const Request& request) {
  if (request.policy == nullptr) Fail("pause", request, "it had no policy yet");
  const Witness& witness = WitnessOf(request);
  const ObjectRef shown = witness.Control(request.began);
  Instant known = shown != nullptr ? truth_.StoredAt(*shown) + 1ns : witness.started();
  if (truth_.IsCalm()) known = request.began - kNewsTime;
  const auto versions = truth_.During(Kind::kControl, std::string(kHomeName), known, request.began);
  const auto is_paused = [&](const Truth::Version& version) {
    return IsPaused(version.object.get(), request.began);
  };
  if (!versions.empty() && std::ranges::all_of(versions, is_paused))
    Fail("pause", request, "the cluster was paused");
}

void Safety::CheckHold(const std::string& node, const Request& request) {
  const ObjectRef stored = cluster_.store().Find(Kind::kNode, node);
  // The hold is judged by the cluster as it is now, so not for a write that has been long under
  // way.
  if (stored == nullptr || cluster_.world().now() - request.began > kNewsTime / 2) return;
  const std::string reason = silence_.ReasonToHold(*stored, request.began, request.policy.get());
  if (!reason.empty()) Fail("hold", request, reason);
}

bool Safety::IsPlainToSee(const Request& request,
                          const std::function<bool(const Census&)>& holds) const {
  const Instant earlier = request.began - kNewsTime;
  if (!truth_.IsCalm() || truth_.last_reshaped() >= earlier) return false;
  const Census before = truth_.CensusAt(earlier, request.policy.get());
  const Census after = truth_.CensusAt(request.began, request.policy.get());
  const auto overdue = [](const Census& census) {
    int count = 0;
    for (const auto& [name, zone] : census.zones) count += zone.not_ready + zone.ready_but_overdue;
    return count;
  };
  // A node that is heard again is briefly healthy, if its Lease comes before a bad status.
  return truth_.deeds().pools_changed < earlier && overdue(after) >= overdue(before) &&
         holds(before) && holds(after);
}

}  // namespace nlc::sim
