#include "test/sim/truth.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/names.h"

namespace nlc::sim {

std::string Clock(Instant time) {
  return time == kLongAgo || time == kNever ? "never"
                                            : fmt::format("{:.3f}s", ToSeconds(time - kStart));
}

bool IsFailureTaint(const Taint& taint) {
  return taint.effect == kube::kNoExecute &&
         (taint.key == kube::kUnreachableTaint || taint.key == kube::kNotReadyTaint);
}

bool IsOurFence(const Taint& taint) {
  return taint.key == kube::kOutOfServiceTaint && taint.value == kube::kFenceValue;
}

std::string ZoneOf(const Object& node) {
  const auto label = node.labels.find(kube::kZoneLabel);
  return label == node.labels.end() ? "" : label->second;
}

bool HasProofOfPowerOff(const Object& node, const controller::Pool& pool) {
  const auto has_taint = [&](const std::string& key) {
    return std::ranges::count(node.taints, key, &Taint::key) > 0;
  };
  const auto is_true = [&](const std::string& type) { return node.StatusOf(type) == "True"; };
  return std::ranges::any_of(pool.fencing.taints, has_taint) ||
         std::ranges::any_of(pool.fencing.conditions, is_true);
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
  if (all_down_) all_down_ended_ = change.at;
  all_down_ = std::ranges::none_of(cluster_.store().All(Kind::kNode), [](const auto& entry) {
    return entry.second->StatusOf(kube::kReady) == "True" &&
           !entry.second->labels.contains(kube::kExcludeDisruptionLabel);
  });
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

controller::Pool Truth::PoolOf(const Object& node, const controller::Policy* policy) const {
  controller::Pool pool;
  if (policy != nullptr && !policy->pools.empty()) {
    const kube::StringMap labels(node.labels.begin(), node.labels.end());
    const auto first = std::ranges::find_if(
        policy->pools, [&](const controller::Pool& p) { return p.selector.Matches(labels); });
    if (first != policy->pools.end()) pool = *first;
  }
  if (pool.grace_period == 0s) pool.grace_period = settings_.grace_period;
  if (pool.startup_grace_period == 0s) pool.startup_grace_period = settings_.startup_grace_period;
  return pool;
}

Duration Truth::GraceOf(const Object& node, const controller::Policy* policy) const {
  const controller::Pool pool = PoolOf(node, policy);
  return node.StatusOf(kube::kReady).empty() ? pool.startup_grace_period : pool.grace_period;
}

Census Truth::CensusAt(Instant at, const controller::Policy* policy) const {
  Census census;
  for (const auto& [key, history] : histories_) {
    if (key.first != Kind::kNode) continue;
    const ObjectRef& node = During(Kind::kNode, key.second, at, at).back().object;
    if (node == nullptr) continue;
    const std::string_view ready = node->StatusOf(kube::kReady);
    // Nodes get a fresh grace period when all zones cease to be down.
    const Instant silent_since =
        std::max(LastHeard(*node, at), ready == "Unknown" ? kLongAgo : last_all_down());
    const int overdue = at - silent_since > GraceOf(*node, policy) / 2 + 200ms ? 1 : 0;
    census.overdue += overdue;
    ZoneCount& zone = census.zones[ZoneOf(*node)];
    if (!node->labels.contains(kube::kExcludeDisruptionLabel)) {
      ++zone.size;
      ready == "True" ? zone.ready_but_overdue += overdue : ++zone.not_ready;
    }
    if (!node->labels.contains(kube::kControlPlaneLabel)) {
      ++zone.workers;
      zone.overdue_workers += overdue;
    }
  }
  return census;
}

bool Truth::IsPartlyDisrupted(int size, int not_ready) const {
  return not_ready >= 3 && not_ready < size &&
         not_ready >= size * static_cast<double>(settings_.unhealthy_zone_threshold) - 1e-6;
}

bool Truth::IsCalm() const {
  const Instant troubled =
      std::max(cluster_.faults().LastSeen(Fault::kServerDown, Fault::kWatchesExpired),
               cluster_.processes().back()->started());
  return cluster_.world().now() > troubled + 2 * settings_.grace_period;
}

}  // namespace nlc::sim
