#include "test/sim/truth.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <stdexcept>

#include "kube/objects/names.h"

fmt::format_context::iterator fmt::formatter<nlc::sim::Clock>::format(
    nlc::sim::Clock clock, fmt::format_context& context) const {
  if (clock.time == nlc::kLongAgo || clock.time == nlc::kNever)
    return fmt::format_to(context.out(), "never");
  return fmt::format_to(context.out(), "{:.3f}s", nlc::ToSeconds(clock.time - nlc::sim::kStart));
}

namespace nlc::sim {

bool IsForeign(const Taint& taint) {
  if (taint.key == kube::kOutOfServiceTaint) return !IsOurFence(taint);
  return !taint.key.starts_with("node.kubernetes.io/") && !taint.key.starts_with(kube::kOurPrefix);
}

bool IsInterchangeable(const Object& pod) {
  const auto choice = pod.annotations.find("node-lifecycle-controller/withdraw");
  if (choice != pod.annotations.end()) return choice->second == "true";
  return !pod.workload.empty() &&
         (pod.owner_kind == "ReplicaSet" || pod.owner_kind == "ReplicationController" ||
          pod.owner_kind == "DaemonSet");
}

bool HasOurMark(const Object& pod) {
  return IsWithdrawn(pod) || pod.FindCondition(kube::kReady)->reason == kube::kPodMarkReason;
}

bool IsOurFence(const Taint& taint) {
  return taint.key == kube::kOutOfServiceTaint && taint.value == kube::kFenceValue;
}

bool HasOwnProof(const Object& node) {
  return node.HasTaint(kube::kPoweredOffTaint, kube::kNoSchedule);
}

std::string ClaimOn(const Object& node) {
  const auto claim = node.annotations.find(kube::kSwitchedOffAnnotation);
  return claim != node.annotations.end() ? claim->second : "";
}

std::vector<std::string> ProofsOn(const Object& node, const model::Pool& pool) {
  std::vector<std::string> proofs;
  if (HasOwnProof(node)) proofs.emplace_back(kube::kPoweredOffTaint);
  for (const std::string& key : pool.fencing.taints) {
    if (std::ranges::count(node.taints, key, &Taint::key) > 0) proofs.push_back(key);
  }
  for (const std::string& type : pool.fencing.conditions) {
    if (node.StatusOf(type) == "True") proofs.push_back(type);
  }
  return proofs;
}

bool IsPaused(const Object* object, Instant at, Stops stops) {
  if (object == nullptr) return false;
  if (stops == Stops::kEvictions && object->annotations.contains(kube::kPauseEvictionsAnnotation))
    return true;
  if (!object->annotations.contains(kube::kPauseAnnotation)) return false;
  const auto until = object->annotations.find(kube::kPauseUntilAnnotation);
  return until == object->annotations.end() ||
         kWallStart + (at - kStart) < *ParseTime(until->second);
}

Instant StaysUntil(const Object& pod, const Taint& taint, const model::Pool& pool, Instant since) {
  const bool by_pool = pool.evict_after && IsFailureTaint(taint) &&
                       (pod.tolerations.empty() || pod.tolerations == DefaultTolerations());
  return by_pool ? since + *pool.evict_after : ToleratedUntil(pod, taint, since);
}

bool Census::all_down() const {
  int size = 0;
  int not_ready = 0;
  for (const auto& [name, zone] : zones) {
    size += zone.size;
    not_ready += zone.not_ready;
  }
  return size > 0 && not_ready == size;
}

Truth::Truth(Cluster& cluster) : cluster_(cluster), settings_(cluster.flags().controller) {
  cluster.store().AddListener(
      [this](const Change& change, const Author& author) { Record(change, author); });
}

void Truth::Record(const Change& change, const Author& author) {
  const std::pair key(change.subject().kind, change.subject().name);
  std::vector<Version>& history = histories_[key];
  if (history.empty()) history.push_back({kLongAgo, kLongAgo, nullptr});
  history.push_back({change.at, author.request != nullptr ? author.request->began : change.at,
                     change.after, author.name == kByRestore});
  if (author.name == kByKubelet && change.after != nullptr &&
      (change.before == nullptr || change.before->heartbeat() != change.after->heartbeat()))
    heartbeats_[key].push_back(change.at);
  if (key.first != Kind::kNode) return;

  const auto is_ready = [](const Object& node) { return node.StatusOf(kube::kReady) == "True"; };
  if (change.before == nullptr || change.after == nullptr ||
      change.before->labels != change.after->labels ||
      (!is_ready(*change.before) && is_ready(*change.after)))
    last_reshaped_ = change.at;
  if (change.before == nullptr || change.after == nullptr || last_reshaped_ == change.at ||
      is_ready(*change.before) != is_ready(*change.after))
    RecordDisruptions(change.at);
}

void Truth::RecordDisruptions(Instant now) {
  for (const auto& [name, zone] : CensusAt(now, nullptr).zones) {
    if (!IsPartlyDisrupted(zone.size, zone.not_ready)) {
      disrupted_while_large_.erase(name);
    } else if (zone.size > settings_.large_zone_size) {
      disrupted_while_large_.insert(name);
    }
  }
}

std::span<const Truth::Version> Truth::During(Kind kind, const std::string& name, Instant from,
                                              Instant to) const {
  const auto it = histories_.find({kind, name});
  if (it == histories_.end()) return {};
  const auto after = [&](Instant time) {
    return std::ranges::upper_bound(it->second, time, {}, &Version::since);
  };
  return {after(std::min(After(from, -1ns), to)) - 1, after(to)};
}

const Object& Truth::LastVersionOf(const std::string& node) const {
  const std::vector<Version>& history = histories_.at({Kind::kNode, node});
  return *(history.back().object != nullptr ? history.back() : history.end()[-2]).object;
}

bool Truth::WasMissing(const std::string& node, Instant from, Instant to) const {
  return std::ranges::any_of(During(Kind::kNode, node, from, to),
                             [](const Version& version) { return version.object == nullptr; });
}

Instant Truth::StoredAt(const Object& object) const {
  for (const Version& version : histories_.at({object.kind, object.name})) {
    if (version.object.get() == &object) return version.since;
  }
  throw std::logic_error("that version was never stored");
}

Instant Truth::CreatedAt(const Object& object) const {
  for (const Version& version : histories_.at({object.kind, object.name})) {
    if (version.object != nullptr && version.object->uid == object.uid) return version.since;
  }
  throw std::logic_error("that object was never stored");
}

Instant Truth::LastHeartbeat(Kind kind, const std::string& node, Instant until) const {
  const auto it = heartbeats_.find({kind, node});
  if (it == heartbeats_.end()) return kLongAgo;
  const auto later = std::ranges::upper_bound(it->second, until);
  return later == it->second.begin() ? kLongAgo : *(later - 1);
}

Instant Truth::LastHeard(const Object& node, Instant until) const {
  return std::max({CreatedAt(node), LastHeartbeat(Kind::kLease, node.name, until),
                   LastHeartbeat(Kind::kNode, node.name, until)});
}

Instant Truth::FirstHeard(const std::string& node, Instant after) const {
  const std::vector<Instant>& renewals = heartbeats_.at({Kind::kLease, node});
  const auto first = std::ranges::upper_bound(renewals, after);
  return first == renewals.end() ? kNever : *first;
}

std::pair<Duration, Duration> Truth::Intervals(const Object& node, Instant until) const {
  std::pair<Duration, Duration> range(Duration::max(), 0s);
  const bool has_lease = heartbeats_.contains({Kind::kLease, node.name});
  for (const Kind kind : {Kind::kLease, Kind::kNode}) {
    Instant later = LastHeartbeat(kind, node.name, until);
    for (int i = 0; i < 5 && later != kLongAgo; ++i) {
      const Instant earlier = LastHeartbeat(kind, node.name, later - 1ns);
      if (earlier == kLongAgo) break;
      range.first = std::min(range.first, later - earlier);
      if (kind == Kind::kLease || !has_lease)
        range.second = std::max(range.second, later - earlier);
      later = earlier;
    }
  }
  return range;
}

Duration Truth::Pace(const Object& node, Instant since) const {
  std::vector<Duration> intervals;
  Instant later = LastHeartbeat(Kind::kLease, node.name, kNever);
  while (intervals.size() < 5 && later > since) {
    const Instant earlier = LastHeartbeat(Kind::kLease, node.name, later - 1ns);
    if (earlier > since) intervals.push_back(later - earlier);
    later = earlier;
  }
  std::ranges::sort(intervals);
  return intervals.size() < 2 ? 10s : intervals[intervals.size() / 2];
}

// Trouble can make a kubelet seem quicker than it is.
Duration Truth::MissedHeartbeatAfter(const Object& node, Instant until) const {
  if (until <= After(LastTrouble(), 2 * settings_.grace_period)) return 0s;
  return std::min<Duration>(Intervals(node, until).first, 10s) * 6 / 5;
}

Instant Truth::ReadinessSince(const Object& node) const {
  const Condition* ready = node.FindCondition(kube::kReady);
  if (ready != nullptr && ready->reason == kube::kNodeStatusUnknown &&
      ready->last_transition < kWallStart)
    return kStart + (*ready->last_transition - kWallStart);
  Instant since = kNever;
  for (const Version& version : histories_.at({Kind::kNode, node.name}) | std::views::reverse) {
    if (version.object == nullptr || version.object->uid != node.uid ||
        version.object->StatusOf(kube::kReady) != node.StatusOf(kube::kReady))
      break;
    since = version.since;
  }
  return since;
}

Instant Truth::ProofSince(const Object& node, const std::string& proof) const {
  Instant since = kNever;
  for (const Version& version : histories_.at({Kind::kNode, node.name})) {
    const Object* then = version.object.get();
    const bool carries =
        then != nullptr && (then->StatusOf(proof) == "True" ||
                            std::ranges::count(then->taints, proof, &Taint::key) > 0);
    since = carries ? std::min(since, version.since) : kNever;
    if (then == &node) break;
  }
  return since;
}

Instant Truth::TaintedSince(const Object& node, const Taint& taint) const {
  const auto is_same = [&](const Taint& other) {
    return IsFailureTaint(taint) ? IsFailureTaint(other)
                                 : other.key == taint.key && other.value == taint.value &&
                                       other.effect == taint.effect;
  };
  Instant since = kNever;
  for (const Version& version : histories_.at({Kind::kNode, node.name})) {
    const bool carries =
        version.object != nullptr && std::ranges::any_of(version.object->taints, is_same);
    // A restore brings a taint back with its old stamp.
    since = carries ? std::min(since, version.restored ? kStart : version.begun) : kNever;
    if (version.object.get() == &node) break;
  }
  return since;
}

Instant Truth::EvictionDue(const Object& pod, const Object& node, const Taint& taint,
                           const model::Pool& pool) const {
  if (taint.effect != kube::kNoExecute ||
      (!IsForeign(taint) && node.StatusOf(kube::kReady) == "True") ||
      (IsFailureTaint(taint) && pool.eviction == model::EvictionMode::kNever))
    return kNever;
  return StaysUntil(pod, taint, pool, std::max(TaintedSince(node, taint), CreatedAt(pod)));
}

Instant Truth::EvacuationDue(const Object& pod, const Object& node) const {
  const Taint unreachable{std::string(kube::kUnreachableTaint), "", "NoExecute"};
  if (!node.annotations.contains(kube::kEvacuateAnnotation) ||
      ToleratedUntil(pod, unreachable, kStart) == kNever)
    return kNever;
  Instant since = kNever;
  bool was_ordered = false;
  for (const Version& version : histories_.at({Kind::kNode, node.name})) {
    const Object* then = version.object.get();
    const bool ordered = then != nullptr && then->annotations.contains(kube::kEvacuateAnnotation);
    if (!std::exchange(was_ordered, ordered)) since = version.since;
    if (!ordered || then->StatusOf(kube::kReady) == "True") since = kNever;
    if (then == &node) break;
  }
  return std::max(since, CreatedAt(pod));
}

Instant Truth::PodNetworkEvictionDue(const Object& pod, const Object& node,
                                     const model::Pool& pool) const {
  const Taint taint{std::string(kube::kPodNetworkDownTaint), "", "NoSchedule"};
  if (!pool.pod_network_down_after || ToleratedUntil(pod, taint, kStart) == kNever ||
      !IsInterchangeable(pod) || pod.owner_kind == "DaemonSet" ||
      node.StatusOf(kube::kPodNetworkDown) != "True")
    return kNever;
  // From when the write of the condition began.
  const Instant since = ProofSince(node, std::string(kube::kPodNetworkDown));
  return During(Kind::kNode, node.name, since, since).back().begun + *pool.pod_network_down_after;
}

model::Pool Truth::PoolOf(const Object& node, const model::Policy* policy) const {
  model::Pool pool;
  if (policy != nullptr && !policy->pools.empty()) {
    const kube::StringMap labels(node.labels.begin(), node.labels.end());
    const auto first = std::ranges::find_if(
        policy->pools, [&](const model::Pool& p) { return p.selector.Matches(labels); });
    if (first != policy->pools.end()) pool = *first;
  }
  if (pool.grace_period == 0s) pool.grace_period = settings_.grace_period;
  if (pool.startup_grace_period == 0s) pool.startup_grace_period = settings_.startup_grace_period;
  return pool;
}

Duration Truth::GraceOf(const Object& node, const model::Policy* policy) const {
  const model::Pool pool = PoolOf(node, policy);
  return node.StatusOf(kube::kReady).empty() ? pool.startup_grace_period : pool.grace_period;
}

Census Truth::CensusAt(Instant at, const model::Policy* policy) const {
  Census census;
  for (const auto& [key, history] : histories_) {
    if (key.first != Kind::kNode) continue;
    const ObjectRef& node = During(Kind::kNode, key.second, at, at).back().object;
    if (node == nullptr) continue;
    ZoneCount& zone = census.zones[ZoneOf(*node)];
    if (node->labels.contains(kube::kExcludeDisruptionLabel)) continue;
    ++zone.size;
    if (node->StatusOf(kube::kReady) != "True") {
      ++zone.not_ready;
    } else if (IsOverdue(*node, at, policy)) {
      ++zone.ready_but_overdue;
    }
  }
  return census;
}

bool Truth::IsOverdue(const Object& node, Instant at, const model::Policy* policy) const {
  const Instant heard = std::max(LastHeard(node, at), cluster_.processes().back()->started());
  const Duration silence = at - heard - 200ms;
  if (silence < settings_.grace_period / 5) return false;  // shorter than any below, and quick
  Duration shortest = Duration::max();
  for (const auto& [name, other] : cluster_.store().All(Kind::kNode))
    shortest = std::min(shortest, PoolOf(*other, policy).grace_period);
  // Trouble can stretch the intervals that a replica sees.
  const bool measured = heard > After(LastTrouble(), 4 * settings_.grace_period);
  const Duration pace = std::max<Duration>(Intervals(node, at).second + 100ms, 10s);
  return silence > GraceOf(node, policy) ||
         (measured && silence > std::max(shortest / 2, pace * 5 / 4));
}

bool Truth::IsPartlyDisrupted(int size, int not_ready) const {
  return not_ready >= 3 && not_ready < size &&
         not_ready >= size * static_cast<double>(settings_.unhealthy_zone_threshold) - 1e-6;
}

bool Truth::IsCalm() const {
  const Instant troubled = std::max(LastTrouble(), cluster_.processes().back()->started());
  return cluster_.world().now() > troubled + 2 * settings_.grace_period;
}

}  // namespace nlc::sim
