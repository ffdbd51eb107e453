#include "test/sim/safety.h"

#include <algorithm>
#include <optional>

#include "kube/objects/names.h"

namespace nlc::sim {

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

void Safety::Fail(Check check, const Request& request, std::string_view but) {
  throw Violation(check, fmt::format("{} began to {} {} {} at {}, but {}", request.replica,
                                     kube::Name(request.verb), Name(request.kind), request.name,
                                     Clock(request.began), but));
}

WireLog& Safety::WireLogOf(const Request& request) {
  return wire_logs_.try_emplace(request.replica, request.began, settings_.grace_period)
      .first->second;
}

void Safety::OnSent(const Request& request) {
  WireLogOf(request);
  CheckRate(request);
  const bool writes = kube::IsWrite(request.verb);
  if (request.replica == kDryRunReplica)
    Require("dry-run", !writes, request, "it may not write at all");
  // A standby takes part in the election, and publishes what its probes find.
  if (writes && request.kind != Kind::kElection && request.kind != Kind::kFindings)
    CheckLeadership(request);
}

void Safety::OnAnswered(const Request& request, const Answer& answer) {
  WireLogOf(request).OnAnswered(request, answer, cluster_.world().now(),
                                cluster_.network().requests_begun());
}

void Safety::OnStored(const Change& change, const Request& request) {
  if (request.kind == Kind::kElection) return CheckClaim(change, request);
  if (request.kind == Kind::kLease) return CheckShield(*change.before, *change.after, request);
  if (request.kind == Kind::kPod) return CheckPodWrite(*change.before, change.after.get(), request);
  if (request.kind != Kind::kNode) return;
  if (change.before->StatusOf(kube::kPodNetworkDown) !=
      change.after->StatusOf(kube::kPodNetworkDown))
    return CheckPodNetwork(*change.before, *change.after, request);
  if (request.subresource == "status") return CheckVerdict(*change.before, request);
  CheckTaints(*change.before, *change.after, request);
}

// Several times what retries with backoff come to, and far less than a loop without one.
void Safety::CheckRate(const Request& request) {
  Traffic& traffic = traffic_[request.replica];
  if (request.sent >= After(traffic.since, settings_.grace_period)) traffic = {request.sent, 0};
  const Store& store = cluster_.store();
  const size_t objects = store.All(Kind::kNode).size() + store.All(Kind::kPod).size();
  ++traffic.requests;
  Require("hot-loop", traffic.requests <= 400 + 40 * static_cast<int>(objects), request,
          "that makes {} requests since {}", traffic.requests, Clock(traffic.since));
}

void Safety::CheckLeadership(const Request& request) {
  if (coverage_.Excuses("leadership", !cluster_.flags().election.enabled)) return;
  const Instant lapse = lead_lapses_.try_emplace(request.replica, kLongAgo).first->second;
  Require("leadership", request.sent < lapse, request, "its lead lapsed at {}", Clock(lapse));
  if (WireLogOf(request).deposed()) Fail("leadership", request, "it knew of another leader");
}

// With each lead shorter than the Lease, this keeps two replicas from leading at once.
void Safety::CheckClaim(const Change& change, const Request& request) {
  const election::ElectionSettings& election = cluster_.flags().election;
  const bool claims = change.after->holder == request.replica;
  lead_lapses_[request.replica] = claims ? request.began + election.renew_deadline : kLongAgo;
  const Object* before = change.before.get();
  if (before == nullptr || before->holder.empty() || before->holder == request.replica) return;
  const Instant expiry = truth_.StoredAt(*before) + election.lease_duration;
  Require("early-claim", change.at >= expiry, request, "{} held it until {}", before->holder,
          Clock(expiry));
}

void Safety::CheckSilence(const Object& node, Duration silence, const Request& request,
                          SilenceChecks checks) {
  const WireLog& wire_log = WireLogOf(request);
  const Duration pool_grace = truth_.PoolOf(node, request.policy.get()).grace_period;
  const std::optional<WireLog::Read> read =
      wire_log.RecentRead(Kind::kLease, node.name, request, pool_grace);
  Require(checks.unconfirmed, read.has_value(), request, "it had no recent read of the Lease");
  // A write to a pod does not carry the Node's version, so a status can overtake it.
  const Instant heard =
      std::max(truth_.LastHeard(node, read->began),
               request.kind == Kind::kNode ? truth_.LastHeartbeat(Kind::kNode, node.name, kNever)
                                           : kLongAgo);
  Require(checks.too_soon, heard + silence <= read->began, request,
          "it was heard at {}, and the confirming read began at {}", Clock(heard),
          Clock(read->began));
  const Duration judged_by = OutagesJudgedBy(pool_grace, wire_log);
  const Instant outage_ended = wire_log.OutageEnded(request.began, judged_by);
  const bool waited_out = wire_log.Uptime(heard, read->began, judged_by) >= 2 * silence;
  const Instant excused = std::max(wire_log.started(), waited_out ? kLongAgo : outage_ended);
  Require("fresh-grace", excused + silence <= read->began && outage_ended <= read->began, request,
          "it had been able to listen only since {}", Clock(excused));
  Require("stale-write", wire_log.OutageEnded(request.sent, judged_by) <= request.began, request,
          "it was sent only at {}", Clock(request.sent));
}

Duration Safety::LeastSilence(const Object& node, const Request& request, bool probes_count) const {
  const Duration grace = truth_.GraceOf(node, request.policy.get());
  if (!(probes_count && settings_.probe_nodes) && !HasUrgentProof(node, request)) return grace;
  return std::min(grace, truth_.MissedHeartbeatAfter(node, request.began));
}

bool Safety::HasUrgentProof(const Object& node, const Request& request) const {
  const model::Pool pool = truth_.PoolOf(node, request.policy.get());
  return HasOwnProof(node) || (pool.fencing.urgent && !ProofsOn(node, pool).empty());
}

// A node that joins a pool inherits what the replica knew for the flag's grace period.
Duration Safety::OutagesJudgedBy(Duration pool_grace, const WireLog& wire_log) const {
  return truth_.disturbances().pools_changed > wire_log.started()
             ? std::max(pool_grace, settings_.grace_period)
             : pool_grace;
}

void Safety::CheckClusterPause(Stops stops, const Request& request) {
  if (request.policy == nullptr) Fail("pause", request, "it had no policy yet");
  const WireLog& wire_log = WireLogOf(request);
  const ObjectRef shown = wire_log.Control(request.began);
  Instant known = shown != nullptr ? truth_.StoredAt(*shown) + 1ns : wire_log.started();
  if (truth_.IsCalm()) known = request.began - kNewsTakes;
  const auto versions = truth_.During(Kind::kControl, std::string(kHomeName), known, request.began);
  const auto is_paused = [&](const Truth::Version& version) {
    return IsPaused(version.object.get(), request.began, stops);
  };
  Require("pause", versions.empty() || !std::ranges::all_of(versions, is_paused), request,
          "the cluster was paused");
}

void Safety::CheckHold(const std::string& node, const Request& request, bool waits_for_question) {
  const ObjectRef stored = cluster_.store().Find(Kind::kNode, node);
  // The hold is judged by the cluster as it is now, so not for a write that has been long under
  // way.
  if (coverage_.Excuses(
          "hold", stored == nullptr || cluster_.world().now() - request.began > kNewsTakes / 2))
    return;
  std::string reason = silence_.ReasonToHold(request.began, request.policy.get());
  if (reason.empty() && waits_for_question && !HasUrgentProof(*stored, request))
    reason = silence_.ReasonToWait(*stored, request.began, request.policy.get());
  if (coverage_.Excuses("hold", reason.empty() && !truth_.IsCalm())) return;
  Require("hold", reason.empty(), request, "{}", reason);
}

}  // namespace nlc::sim
