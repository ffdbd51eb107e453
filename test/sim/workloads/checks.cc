#include "test/sim/workloads/checks.h"

#include <fmt/core.h>

#include <algorithm>

namespace nlc::sim {

void Checks::Fail(std::string_view check, const Object& object, std::string_view what) {
  throw Violation(check, fmt::format("{} {} {}", Name(object.kind), object.name, what));
}

void Checks::RequireBy(Instant due, std::string_view check, const Object& object,
                       std::string_view what) const {
  if (now() > due) Fail(check, object, fmt::format("was to be {} by {}", what, Clock(due)));
}

bool Checks::EndsReadiness(const Change& change, Kind kind) {
  return change.subject().kind == kind && change.before != nullptr && change.after != nullptr &&
         IsReady(*change.before) && !IsReady(*change.after);
}

// A heartbeat can reach the replicas a second after a proof that it preceded.
bool Checks::HasUrgentProof(const Object& node, Instant heard) const {
  return facts_.PoolOf(node).fencing.urgent && facts_.Of(node.name).proven.AtAnyTimeSince(heard) &&
         heard < After(facts_.Of(node.name).proven.began(), 1s);
}

// Trouble can make a kubelet seem quicker than it is.
bool Checks::HasMissedAHeartbeat(const Object& node, const Request& request) const {
  const Instant heard = HeardBy(node, request);
  const Duration pace = std::min<Duration>(truth_.Intervals(node, heard).first, 10s);
  return facts_.overall().shaken.on() || request.began >= heard + pace * 6 / 5;
}

bool Checks::IsLoneFailure(const Object& node) const {
  const Instant since = truth_.LastHeard(node, now()) - 10s;
  return facts_.IsOnlySuspect(node.name, since) && !facts_.overall().shaken.AtAnyTimeSince(since);
}

bool Checks::IsLastReadyPod(const Object& pod, Instant since) const {
  const auto counts = [&](const Truth::Version& version) {
    const Object* other = version.object.get();
    return other != nullptr && other->uid != pod.uid && other->workload == pod.workload &&
           IsReady(*other) && !other->deleted;
  };
  return pod.workload.empty() ||
         std::ranges::none_of(store_.All(Kind::kPod), [&](const auto& entry) {
           return std::ranges::any_of(truth_.During(Kind::kPod, entry.first, since, now()), counts);
         });
}

}  // namespace nlc::sim
