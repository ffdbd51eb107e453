#include "test/sim/workloads/checks.h"

#include <fmt/format.h>

#include <algorithm>

namespace nlc::sim {

void Checks::Require(Check check, bool holds, const Object& object, std::string_view what) const {
  coverage_.Require(check, holds, "{} {} {}", Name(object.kind), object.name, what);
}

void Checks::RequireBy(Instant due, Check check, const Object& object,
                       std::string_view what) const {
  if (coverage_.Excuses(check, due == kNever)) return;
  coverage_.Require(check, now() <= due, "{} {} was to be {} by {}", Name(object.kind), object.name,
                    what, Clock(due));
}

bool Checks::EndsReadiness(const Change& change, Kind kind) {
  return change.subject().kind == kind && change.before != nullptr && change.after != nullptr &&
         IsReady(*change.before) && !IsReady(*change.after);
}

// A heartbeat can reach the replicas a second after a proof that it preceded.
bool Checks::HasUrgentProof(const Object& node, Instant heard) const {
  return facts_.ProofIsUrgent(node) && facts_.Of(node.name).proven.AtAnyTimeSince(heard) &&
         heard < After(facts_.Of(node.name).proven.began(), 1s);
}

bool Checks::HasMissedAHeartbeat(const Object& node, const Request& request) const {
  const Instant heard = HeardBy(node, request);
  return facts_.overall().api_trouble.on() ||
         request.began >= heard + truth_.MissedHeartbeatAfter(node, heard);
}

bool Checks::IsLoneFailure(const Object& node) const {
  const Instant since = truth_.LastHeard(node, now()) - 10s;
  return facts_.IsOnlySuspect(node.name, since) &&
         !facts_.overall().api_trouble.AtAnyTimeSince(since);
}

bool Checks::CanBeChecked(const Object& pod) const {
  return (pod.probe == ReadinessProbe::kTcp || pod.probe == ReadinessProbe::kHttp) &&
         pod.sidecar != Sidecar::kUnchecked;
}

bool Checks::HasServed(const Object& pod, const Request& request) const {
  const PodFacts& facts = facts_.OfPod(pod);
  const Instant heard = HeardBy(NodeOf(pod), request);
  return CanBeChecked(pod) && !pod.deleted && facts.serving.EverSince(heard) &&
         facts.paths.at(facts_.SenderOf(request).name()).passes.EverSince(heard);
}

bool Checks::HasHalfElsewhere(const Object& pod, Instant since) const {
  int well = 0;
  int all = 0;
  for (const auto& [name, other] : store_.All(Kind::kPod)) {
    if (pod.workload.empty() || other->workload != pod.workload) continue;
    ++all;
    well += IsReady(*other) && !other->deleted && truth_.StoredAt(*other) < since &&
                    !facts_.Of(other->node).suspect.AtAnyTimeSince(since)
                ? 1
                : 0;
  }
  return well > 0 && well * 2 >= all;
}

bool Checks::WasPlainlyWell(const Object& pod, Instant since) const {
  const PodFacts& facts = facts_.OfPod(pod);
  const auto passes = [&](const auto& path) { return path.second.passes.EverSince(since); };
  return IsReady(pod) && !pod.deleted && facts.serving.EverSince(since) &&
         !facts.shares_address.AtAnyTimeSince(since) && std::ranges::all_of(facts.paths, passes) &&
         truth_.StoredAt(pod) < since;
}

bool Checks::CouldBeKept(const Object& pod, const Request& request) const {
  const Instant heard = HeardBy(NodeOf(pod), request);
  // Each proxy ends connections, and a replica does not go on opening those that are ended.
  return facts_.overall().proxied.previous_end() == kLongAgo &&
         !facts_.OfPod(pod).shares_address.AtAnyTimeSince(heard) &&
         !facts_.Of(pod.node).proven.AtAnyTimeSince(heard) &&
         facts_.WasInPlainView(pod.node, heard);
}

// A node stays Unknown until its kubelet posts a status, which can be well after its Lease.
bool Checks::IsWithinGrace(const Object& node, const Request& request) const {
  const Instant known = facts_.KnownBy(request) - 1s;
  const Instant since = IsUnknown(node) ? std::min(truth_.ReadinessSince(node), known) : known;
  return request.began < HeardBy(node, request) + facts_.PoolOf(node).grace_period &&
         !facts_.Of(node.name).past_grace.AtAnyTimeSince(since);
}

}  // namespace nlc::sim
