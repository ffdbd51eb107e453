#include "timeline/fares.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "model/timings.h"
#include "timeline/format.h"
#include "timeline/periods.h"

namespace nlc::timeline {

using model::Fare;

namespace {

// A workload that lacks a pod for this long, with none waiting for a node, has been scaled down or
// deleted. One that lost the pod to an eviction may only be unable to make another.
constexpr Duration kReplacesWithin = 10s;
constexpr Duration kReplacesEvictedWithin = 15min;

// Nobody replaces a pod that has no owner, and a DaemonSet's pod goes with its node.
bool IsReplacedElsewhere(std::string_view workload) {
  const std::string_view kind = kube::KindOfWorkload(workload);
  return kind != "Pod" && kind != "DaemonSet";
}

}  // namespace

void Fares::Pods::Add(const Pods& other, int sign) {
  for (int Pods::* count :
       {&Pods::all, &Pods::serving, &Pods::doubted, &Pods::dead, &Pods::victims})
    this->*count += sign * other.*count;
}

absl::flat_hash_map<Symbol, Fares::Share> Fares::SharesOf(const model::NodeSnapshot* node) {
  absl::flat_hash_map<Symbol, Share> shares;
  for (model::PodOnNode at{node, 0}; node != nullptr && at.index < node->pods->size(); ++at.index) {
    const kube::Pod& pod = at.pod();
    // A static pod is part of its node, and a Job has no clients.
    if (!model::Counts(pod) || pod.is_static || kube::KindOfWorkload(pod.workload) == "Job")
      continue;
    auto& [pods, doubted_since, dead_since] = shares[kube::WorkloadOf(pod)];
    const model::AilingPod* ailment = at.ailment();
    const bool dead = ailment != nullptr && ailment->dead_since != kNever;
    const bool struck =
        dead || (!model::IsReady(pod) && pod.containers_ready && pod.readiness_gates_pass);
    ++pods.all;
    if (ailment != nullptr) doubted_since = std::max(doubted_since, ailment->doubted_since);
    if (dead) dead_since = std::max(dead_since, ailment->dead_since);
    if (model::IsReady(pod))
      ++(dead ? pods.dead : ailment != nullptr ? pods.doubted : pods.serving);
    if (struck && model::IsFailing(*node)) ++pods.victims;
  }
  return shares;
}

void Fares::OnNode(const model::NodeChange& change, Instant now) {
  const model::NodeSnapshot& node = *change.snapshot;
  const auto gist = [](const model::NodeSnapshot& each) {
    return std::tie(each.pods, each.ailing_pods, each.failing, each.drained);
  };
  if (change.previous != nullptr && gist(*change.previous) == gist(node)) return;
  auto before = SharesOf(change.deleted ? &node : change.previous.get());
  const auto after = SharesOf(change.deleted ? nullptr : &node);
  for (const auto& [workload, share] : after) before.try_emplace(workload);
  const bool harms = !node.drained && (node.failing || change.deleted);

  for (const auto& [workload, old] : before) {
    const Share share = after.contains(workload) ? after.at(workload) : Share();
    auto& [pods, stopped_at] = workloads_[workload];
    const int had = pods.may_serve() + pods.victims;
    pods.Add(old.pods, -1);
    pods.Add(share.pods, +1);
    const bool stopped = share.pods.may_serve() < old.pods.may_serve();
    // Without an ailment, only the moment of the change says when a pod stopped.
    const bool stopped_now =
        share.dead_since == kLongAgo && (stopped || (share.pods.victims > 0 && old.pods.all == 0));
    if (stopped_now) stopped_at = now;
    // A kubelet that restarts marks its pods unready until it has checked them again.
    const bool is_rechecked =
        node.unsettled && stopped && pods.may_serve() == 0 && share.pods.all == old.pods.all;
    const bool is_hit =
        is_rechecked || (harms && (stopped || share.pods.victims > 0 || share.pods.doubted > 0));
    if (is_hit || watches_.contains(workload)) {
      Watch& watch = watches_[workload];
      watch.died_at = std::max({watch.died_at, stopped_at, share.dead_since});
      watch.doubted_at = std::max(
          {watch.doubted_at, share.doubted_since, old.pods.doubted == 0 ? stopped_at : kLongAgo});
      if (is_hit) watch.had = std::max({watch.had, had, pods.may_serve() + pods.victims});
      if (is_hit && (stopped || watch.hurt.fare == Fare::kServing)) watch.culprit = node.node->name;
      if (watch.first_culprit.empty()) watch.first_culprit = watch.culprit;
      if (change.deleted && !node.drained) {
        watch.is_owed_a_pod = IsReplacedElsewhere(workload);
        watch.deleted_node = node.node->name;
        watch.strays = old.pods;
      }
    }
    if (pods.all == 0) workloads_.erase(workload);
  }
}

void Fares::OnTakenAway(const kube::Pod& pod) {
  if (const auto watch = watches_.find(pod.workload); watch != watches_.end())
    watch->second.is_owed_a_pod = IsReplacedElsewhere(pod.workload);
}

void Fares::OnPathAtFault(const Symbol& node) {
  for (auto& [workload, watch] : watches_) {
    if (watch.culprit == node && watch.hurt.fare == Fare::kUnknown)
      watch.unknown_since = watch.doubted_at;
  }
}

void Fares::Adopt(const v1::Timeline& record, const model::ClusterSnapshot& cluster) {
  const auto instant_of = [&](const google::protobuf::Timestamp& time) {
    return cluster.published_at -
           std::max<Duration>(cluster.published_wall - FromMessage(time), 0s);
  };
  // Whatever differs from the record is then posted as a turn.
  for (auto& [workload, watch] : watches_) watch.hurt = {};
  for (const v1::Incident& incident : record.incidents()) {
    for (const v1::WorkloadHistory& history : incident.workloads()) {
      const v1::Period* open = OpenPeriodOf(history);
      if (open == nullptr) continue;
      Watch& watch = watches_[history.workload()];
      watch.hurt = {static_cast<Fare>(open->state()), instant_of(open->start_time())};
      if (watch.had > 0) continue;
      watch.had = 1;
      watch.short_since = watch.unknown_since = instant_of(record.write_time());
      watch.is_owed_a_pod = IsReplacedElsewhere(history.workload());
    }
  }
}

Instant Fares::FollowSize(int pods, Instant now, Watch& watch) {
  if (pods >= watch.had) watch.is_owed_a_pod = false;
  if (pods < std::exchange(watch.size, pods) || watch.short_since == kNever)
    watch.short_since = now;
  if (pods >= watch.had) watch.short_since = kNever;
  if (now <
      After(watch.short_since, watch.is_owed_a_pod ? kReplacesEvictedWithin : kReplacesWithin))
    return now;
  watch.had = pods;
  return watch.is_owed_a_pod ? now : watch.short_since;
}

Fare Fares::FareOf(const Pods& pods, const Watch& watch) {
  if (watch.had == 0) return Fare::kServing;
  if (pods.serving == 0)
    return pods.doubted > 0 || watch.strays.may_serve() > 0 ? Fare::kUnknown : Fare::kDown;
  if (pods.dead + watch.strays.dead > 0) return Fare::kDeadPodReady;
  return pods.may_serve() < watch.had ? Fare::kDegraded : Fare::kServing;
}

void Fares::TurnTo(Fare fare, Instant since, const Symbol& workload, Watch& watch,
                   Postings& postings) {
  // A turn replaces all that was posted since its time, which must not take in an earlier outage.
  since = std::max(since, watch.recovered_at);
  if (watch.hurt.fare >= Fare::kUnknown && fare < Fare::kUnknown) watch.recovered_at = since;
  watch.hurt = {fare, since};
  // What is left of a second failure belongs to the first.
  postings.Add(fare == Fare::kDegraded ? watch.first_culprit : watch.culprit,
               Turn{workload, static_cast<v1::Period::State>(fare), postings.WallTimeOf(since)});
}

void Fares::Follow(const model::PodCounts& unbound_pods, HasStray has_stray, Postings& postings) {
  const auto find = [](const auto& map, const Symbol& workload) {
    const auto found = map.find(workload);
    return found != map.end() ? found->second : decltype(found->second)();
  };
  model::Hurts hurts;
  for (auto entry = watches_.begin(); entry != watches_.end();) {
    auto& [workload, watch] = *entry;
    const Pods pods = find(workloads_, workload).pods;
    const int unbound = find(unbound_pods, workload);
    if (!has_stray(watch.deleted_node, workload) && std::exchange(watch.strays, {}).may_serve() > 0)
      watch.died_at = postings.now;
    Instant since = FollowSize(pods.all + unbound, postings.now, watch);
    const Fare was = watch.hurt.fare;
    const Fare fare = FareOf(pods, watch);
    // A turn for the worse is noticed after its first sign.
    if (const Instant sign = fare == Fare::kUnknown ? watch.doubted_at : watch.died_at;
        fare > was && sign != kLongAgo)
      since = sign;
    if (fare == Fare::kDown && was < Fare::kUnknown && watch.doubted_at != kLongAgo &&
        watch.doubted_at < since)
      TurnTo(Fare::kUnknown, watch.doubted_at, workload, watch, postings);
    // A dead pod may be withdrawn before any snapshot has shown it ready.
    if (fare == Fare::kDegraded && was == Fare::kServing && since < postings.now &&
        postings.now < After(since, model::kWideLossAfter))
      TurnTo(Fare::kDeadPodReady, std::exchange(since, postings.now), workload, watch, postings);
    if (const Instant unknown = std::exchange(watch.unknown_since, kNever);
        was >= Fare::kUnknown && fare < Fare::kDown && kLongAgo < unknown && unknown < since)
      TurnTo(Fare::kUnknown, unknown, workload, watch, postings);
    if (fare != watch.hurt.fare) TurnTo(fare, since, workload, watch, postings);
    watch.hurt.unbound_pods = unbound;
    if (fare != Fare::kServing && (pods.all + unbound > 0 || watch.is_owed_a_pod))
      hurts.emplace_hint(hurts.end(), workload, watch.hurt);
    entry = fare == Fare::kServing ? watches_.erase(entry) : std::next(entry);
  }
  if (hurts != *hurts_) hurts_ = std::make_shared<const model::Hurts>(std::move(hurts));
}

}  // namespace nlc::timeline
