#include "test/sim/lateness.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "kube/objects/names.h"

namespace nlc::sim {
namespace {

// An outage that leaves nothing broken behind it.
bool IsBlip(const Faults::Episode& episode, Duration grace) {
  const Fault fault = episode.injection.fault;
  return (fault == Fault::kStoreFrozen || fault == Fault::kProcessPaused) &&
         episode.ends - episode.began <= grace * 2 / 5;
}

}  // namespace

Lateness::Lateness(Cluster& cluster, const Truth& truth, const MassSilence& silence,
                   Coverage& coverage)
    : cluster_(cluster),
      truth_(truth),
      silence_(silence),
      coverage_(coverage),
      settings_(cluster.flags().controller),
      grace_(settings_.grace_period) {}

void Lateness::Require(bool late, Check check, const Object& object, std::string_view what,
                       Instant due) const {
  coverage_.Require(check, !late, "{} {} was to be {} by {}", Name(object.kind), object.name, what,
                    Clock(due));
}

void Lateness::OnTime(const model::Policy* policy) {
  // Beside the built-in controller, these steps are its own.
  if (settings_.companion()) return;
  now_ = cluster_.world().now();
  NoteExcuses(policy);
  const auto acts = [](const auto& process) {
    return process->running() && process->name() != kDryRunReplica;
  };
  if (std::ranges::none_of(cluster_.processes(), acts)) return;
  for (const auto& [name, node] : cluster_.store().All(Kind::kNode)) {
    node->StatusOf(kube::kReady) == "Unknown" ? CheckTaint(*node, truth_.PoolOf(*node, policy))
                                              : CheckVerdict(*node, policy);
  }
  for (const auto& [name, pod] : cluster_.store().All(Kind::kPod)) {
    const ObjectRef node = cluster_.store().Find(Kind::kNode, pod->node);
    if (node == nullptr || node->StatusOf(kube::kReady) != "Unknown" ||
        cluster_.kubelet(pod->node).running())
      continue;
    const model::Pool pool = truth_.PoolOf(*node, policy);
    CheckUnready(*pod, *node, pool);
    CheckGone(*pod, *node, pool);
  }
}

void Lateness::NoteExcuses(const model::Policy* policy) {
  const Store& store = cluster_.store();
  // A pause expires by the earlier of the replica's clock and the server's.
  const Instant earliest = truth_.disturbances().clocks_are_right ? now_ : now_ - 24h;
  const bool cluster_paused =
      IsPaused(store.Find(Kind::kControl, kHomeName).get(), earliest, Stops::kEvictions) ||
      (cluster_.flags().has_policy_file && policy == nullptr);
  std::map<std::string, std::pair<int, int>> zones;  // nodes that may be failing, and all
  bool all_down = true;
  for (const auto& [name, node] : store.All(Kind::kNode)) {
    if (node->labels.contains(kube::kExcludeDisruptionLabel)) continue;
    const Kubelet& kubelet = cluster_.kubelet(name);
    const bool failing = node->StatusOf(kube::kReady) != "True" || !kubelet.running() ||
                         truth_.MayHaveSeemedLost(name, now_ - grace_ / 8) ||
                         now_ - truth_.LastHeard(*node, now_) > kubelet.interval();
    zones[ZoneOf(*node)].first += failing ? 1 : 0;
    ++zones[ZoneOf(*node)].second;
    all_down &= failing;
  }
  for (const auto& [name, node] : store.All(Kind::kNode)) {
    Excuses& excuses = excuses_[name];
    const auto [failing, size] = zones[ZoneOf(*node)];
    if (cluster_paused || IsPaused(node.get(), earliest, Stops::kEvictions)) excuses.paused = now_;
    if (all_down) excuses.all_down = now_;
    if (all_down || failing == size || truth_.IsPartlyDisrupted(size, failing))
      excuses.braked = now_;
  }
}

void Lateness::CheckVerdict(const Object& node, const model::Policy* policy) const {
  const Instant heard = truth_.LastHeard(node, now_);
  if (now_ - heard < grace_ / 4) return;
  const Duration grace = truth_.GraceOf(node, policy);
  const Instant due = std::max(VerdictDue(node, grace), WritableSince(node));
  Require(now_ > due, "hidden-death", node, "Unknown", due);
  const Instant from = std::max({heard, AbleSince(/*even_blips=*/false), WritableSince(node)});
  Require(HasBeenClearFor(2 * grace, from), "hidden-by-outages", node, "Unknown", now_);
}

// Every other node may be ahead of it, once for a taint and once for a fence.
void Lateness::CheckTaint(const Object& node, const model::Pool& pool) const {
  if (std::ranges::any_of(node.taints, IsFailureTaint)) return;
  const auto nodes = static_cast<double>(cluster_.store().All(Kind::kNode).size());
  const Instant since = std::max({truth_.ReadinessSince(node), FreeSince(node), WritableSince(node),
                                  GraceEnds(node, pool), truth_.last_reshaped(),
                                  After(excuses_.at(node.name).braked, grace_ / 2)});
  const Instant due = since + grace_ / 2 + FromSeconds(2 * nodes / settings_.eviction_rate);
  if (coverage_.Excuses("late-taint", cluster_.faults().LastSeen(Fault::kWebhookDelays,
                                                                 Fault::kWebhookDelays) >= since))
    return;
  Require(now_ > due, "late-taint", node, "tainted", due);
}

void Lateness::CheckUnready(const Object& pod, const Object& node, const model::Pool& pool) const {
  // Whether a pod may be kept depends on its container, which the checks in workloads/ know of.
  if (pod.StatusOf(kube::kReady) != "True" ||
      coverage_.Excuses("late-unready", settings_.probe_nodes))
    return;
  const Instant due =
      std::max({truth_.ReadinessSince(node),
                truth_.LastHeard(node, now_) + std::max(grace_, pool.grace_period),
                truth_.StoredAt(pod), GraceEnds(node, pool), FreeSince(node), WritableSince(pod)}) +
      grace_ / 2;
  Require(now_ > due, "late-unready", pod, "unready", due);
}

void Lateness::CheckGone(const Object& pod, const Object& node, const model::Pool& pool) const {
  if (pod.deleted) return;
  const Excuses& excuses = excuses_.at(node.name);
  const Instant started = cluster_.processes().back()->started();
  const auto nodes = static_cast<double>(cluster_.store().All(Kind::kNode).size());
  // A replica that starts gives a grace period. What piled up until then, or in a pause, is paced.
  const Instant released =
      After(std::max(excuses.paused, started + pool.grace_period), PacedFor(nodes));
  const bool fenced = node.HasTaint(kube::kOutOfServiceTaint, kube::kNoExecute);
  for (const Taint& taint : node.taints) {
    if (!IsOurFence(taint) &&
        (!IsFailureTaint(taint) || pool.eviction == model::EvictionMode::kNever))
      continue;
    // A replica that saw the taint late, or cannot trust its stamp, counts from then.
    const Instant since = std::max(
        {truth_.TaintedSince(node, taint), truth_.ReadinessSince(node), truth_.CreatedAt(pod),
         truth_.disturbances().clocks_are_right ? kLongAgo : started, SeenBy(node, pod)});
    Instant due = After(StaysUntil(pod, taint, pool, since), 1s);
    const bool is_kept = settings_.probe_nodes && pod.StatusOf(kube::kReady) == "True";
    if ((pool.eviction == model::EvictionMode::kEvict || is_kept) && !fenced) {
      const Instant allowed = After(
          cluster_.faults().LastSeen(Fault::kBudgetRefuses, Fault::kBudgetRefuses), grace_ / 5);
      due = std::max(due, std::min(allowed, After(due, pool.max_eviction_wait.value_or(24h))));
    }
    due = std::max({due, released, truth_.StoredAt(pod), truth_.StoredAt(node), WritableSince(pod),
                    After(excuses.all_down, grace_ / 2)});
    const Instant bound = After(std::max(due, After(FreeSince(node), pool.grace_period)),
                                grace_ / 2 + PacedFor(nodes));
    Require(now_ > bound, "late-eviction", pod, "evicted", bound);
    Require(HasBeenClearFor(2 * pool.grace_period + grace_ / 2 + PacedFor(nodes),
                            std::max(due, FreeSince(node, /*even_blips=*/false))),
            "kept-by-outages", pod, "evicted", now_);
  }
}

// When every replica knew of both as they are. Faults that were over before then do not matter.
Instant Lateness::SeenBy(const Object& node, const Object& pod) const {
  Instant seen = std::max(truth_.StoredAt(node), truth_.CreatedAt(pod));
  for (const auto& [injection, began, ends] : cluster_.faults().episodes()) {
    const Instant mended = After(ends, grace_ * 3 / 2);
    if (injection.fault <= Fault::kWatchesExpired && began <= seen + 1s && seen < mended)
      seen = mended;
  }
  return seen;
}

// A backlog that was held again, by an outage or the hold, takes new turns when that is over.
Duration Lateness::PacedFor(double nodes) const {
  const bool any_backlog = cluster_.processes().back()->started() > kStart ||
                           std::ranges::any_of(excuses_, [](const auto& entry) {
                             return entry.second.paused != kLongAgo;
                           });
  return any_backlog ? FromSeconds(nodes / settings_.eviction_rate) : 0s;
}

Instant Lateness::GraceEnds(const Object& node, const model::Pool& pool) const {
  if (!settings_.probe_nodes) return kLongAgo;
  return std::max(truth_.LastHeard(node, now_), cluster_.processes().back()->started()) +
         pool.grace_period;
}

Instant Lateness::VerdictDue(const Object& node, Duration grace) const {
  const Faults& faults = cluster_.faults();
  const Truth::Disturbances& disturbances = truth_.disturbances();
  const Instant heard = truth_.LastHeard(node, kNever);
  // For requests that hang to time out, and for the backoff after them.
  const Duration recovery = grace_ / 2;
  const Instant recovered =
      After(std::max(faults.LastSeen(Fault::kServerDown, Fault::kProcessPaused),
                     cluster_.processes().back()->started()),
            recovery);
  // A standby makes no write that would tell it that writes work again, so it waits that out.
  const Instant writable = After(faults.LastSeen(Fault::kStoreReadOnly, Fault::kStoreReadOnly),
                                 disturbances.leader_lost > heard ? grace_ : 0s);
  const Instant silent_since = std::max({heard, recovered, writable});
  Instant due = silent_since + grace;

  // A heartbeat that a broken watch hid counts from when it is found. A lost connection leaves its
  // watches broken until they are missed.
  const Instant watches_mended =
      std::max(After(faults.LastSeen(Fault::kNodeWatchSilent, Fault::kWatchesExpired), recovery),
               After(faults.LastSeen(Fault::kPartitioned, Fault::kHalfOpen), 2 * recovery));
  // No read is due for a node that was created behind a broken watch, or came back behind one.
  const bool may_be_unseen = truth_.CreatedAt(node) + 100ms >
                                 faults.FirstSeen(Fault::kPartitioned, Fault::kWatchesExpired) ||
                             WereWatchesStuckUnnoticed(truth_.ReadinessSince(node));
  const Instant found = may_be_unseen ? kNever : due + grace_ / 4;
  if (watches_mended > silent_since) due = std::min(watches_mended, found) + grace;

  const election::ElectionSettings& election = cluster_.flags().election;
  const Instant led = After(std::max(disturbances.leader_lost, recovered),
                            election.lease_duration + 3 * election.retry_period);
  // A node may have been given a shorter grace period, after a longer one.
  const Instant reclassed =
      std::max(disturbances.pools_changed,
               After(watches_mended, disturbances.pools_changed > heard ? 0s : -24h));
  const bool far = faults.LastSeen(Fault::kLongLink, Fault::kLongLink) > heard - 1s;
  return std::max({due, led, reclassed}) + (far ? 4s : 1s);
}

// Only the read of a Ready node that is still heard can expose them.
bool Lateness::WereWatchesStuckUnnoticed(Instant at) const {
  return std::ranges::any_of(cluster_.faults().episodes(), [&](const Faults::Episode& episode) {
    const Instant began = episode.began;
    const auto exposes = [&](const auto& entry) {
      const auto then = truth_.During(Kind::kNode, entry.first, began, began);
      return !then.empty() && then.back().object != nullptr &&
             then.back().object->StatusOf(kube::kReady) != "Unknown" &&
             truth_.LastHeard(*entry.second, began + grace_) > began + 100ms;
    };
    return episode.injection.fault == Fault::kWatchesStuck && began <= at + 100ms &&
           at < episode.ends && std::ranges::none_of(cluster_.store().All(Kind::kNode), exposes);
  });
}

Instant Lateness::AbleSince(bool even_blips) const {
  const Truth::Disturbances& disturbances = truth_.disturbances();
  // Long enough for a broken watch to be replaced, and for an abandoned Lease to run out.
  Instant since = After(std::max(disturbances.leader_lost, cluster_.processes().back()->started()),
                        grace_ * 3 / 2);
  for (const Faults::Episode& episode : cluster_.faults().episodes()) {
    if (episode.injection.fault <= Fault::kWatchesExpired &&
        (even_blips || !IsBlip(episode, grace_)))
      since = std::max(since, After(episode.ends, grace_ * 3 / 2));
  }
  return std::max(since, disturbances.pools_changed);
}

Instant Lateness::FreeSince(const Object& node, bool even_blips) const {
  // A hold outlasts its cause by a grace period, and so does one that a replica takes over.
  const Instant able = AbleSince(even_blips);
  const bool was_held = silence_.last_excuse() != kLongAgo;
  return std::max({After(able, was_held ? grace_ : 0s),
                   After(silence_.last_excuse(), grace_ * 3 / 2),
                   After(excuses_.at(node.name).paused, grace_ / 8)});
}

bool Lateness::HasBeenClearFor(Duration time, Instant from) const {
  Duration clear = 0s;
  for (const Faults::Episode& episode : cluster_.faults().episodes()) {
    if (!IsBlip(episode, grace_)) continue;
    // An outage is dated from the last proof before it, and lasts until the first after it.
    if (from < episode.began - grace_ / 8) clear += episode.began - grace_ / 8 - from;
    from = std::max(from, episode.ends + grace_ / 8);
  }
  const election::ElectionSettings& election = cluster_.flags().election;
  const Duration to_act = grace_ / 5 + (election.enabled ? election.lease_duration / 2 : 0s);
  return now_ > After(from, to_act) && clear + (now_ - from) > time + to_act;
}

Instant Lateness::WritableSince(const Object& object) const {
  Instant since = kLongAgo;
  for (const auto& [injection, began, ends] : cluster_.faults().episodes()) {
    if (injection.fault < Fault::kWebhookHangs || !injection.objects.contains(object.name))
      continue;
    // The last request to meet it may hang, and then there is a pause before the next.
    since = std::max(since, After(ends, injection.amount + grace_ / 2));
  }
  return since;
}

}  // namespace nlc::sim
