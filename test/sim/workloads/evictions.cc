// When a pod is evicted, or removed without its kubelet.

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "kube/objects/names.h"
#include "test/sim/workloads/checks.h"

namespace nlc::sim {

namespace {

bool IsFenced(const Object& node) { return std::ranges::any_of(node.taints, IsOurFence); }

bool ToleratesForEver(const Object& pod, std::string_view key) {
  return ToleratedUntil(pod, {std::string(key), "", "NoExecute"}, kStart) == kNever;
}

bool IsSafeToRunTwice(const Object& pod) {
  return std::ranges::count(pod.annotations, "true", &Strings::value_type::second) > 0;
}

class Evictions final : public Checks {
 public:
  using Checks::Checks;

  void OnOurWrite(const Change& change, const Request& request) override {
    if (request.kind != Kind::kPod) return;
    const Object& pod = *change.before;
    const bool removes = change.after == nullptr || change.after->phase != pod.phase;
    if (!removes && change.after->deleted == pod.deleted) return;
    if (facts_.Of(pod.node).evictions_paused.EverSince(facts_.KnownBy(request)))
      Fail("pause", pod, "was evicted or removed in a pause");
    removes ? CheckRemoval(pod, request) : CheckEviction(pod, request);
  }

  void OnTime() override {
    for (const auto& [name, node] : store_.All(Kind::kNode)) {
      if (!facts_.Of(name).mute.on() || !IsUnknown(*node) || !IsLoneFailure(*node)) continue;
      for (const ObjectRef& pod : store_.PodsOn(name)) {
        pod->deleted ? RequireBy(RemovalBound(*pod, *node), "late-removal", *pod, "removed")
                     : RequireBy(EvictionBound(*pod, *node), "late-eviction", *pod, "evicted");
      }
    }
  }

 private:
  // The read before a write may be a second old.
  Instant ReadBy(const Request& request) const {
    return request.began - (facts_.overall().shaken.on() ? 15s : 1s) - kNewsTakes;
  }

  std::span<const Truth::Version> ViewsOf(const Object& pod, const Request& request) const {
    return truth_.During(Kind::kNode, pod.node, ReadBy(request), now());
  }

  // By the node's taints, and by an evacuation that went on at `at`.
  Instant EvictionDue(const Object& pod, const Object& node, Instant at) const {
    if (IsReady(node)) return kNever;
    const model::Pool pool = facts_.PoolOf(node);
    const bool chose_no_time = pod.tolerations.empty() || pod.tolerations == DefaultTolerations();
    const Spell& evacuating = facts_.Of(node.name).evacuating;
    Instant due = kNever;
    if (evacuating.AtAnyTimeSince(at) && !ToleratesForEver(pod, kube::kUnreachableTaint))
      due = std::max(evacuating.began(), truth_.CreatedAt(pod));
    for (const Taint& taint : node.taints) {
      if (!IsOurFence(taint) &&
          (!IsFailureTaint(taint) || pool.eviction == model::EvictionMode::kNever))
        continue;
      const Instant since = std::max(truth_.TaintedSince(node, taint), truth_.CreatedAt(pod));
      const bool by_pool = IsFailureTaint(taint) && chose_no_time && pool.evict_after;
      due = std::min(due, by_pool ? since + *pool.evict_after : ToleratedUntil(pod, taint, since));
    }
    return due;
  }

  void CheckEviction(const Object& pod, const Request& request) {
    Instant due = kNever;
    bool fenced = false;
    for (const Truth::Version& view : ViewsOf(pod, request)) {
      due = std::min(due, EvictionDue(pod, *view.object, ReadBy(request)));
      fenced |= IsFenced(*view.object);
    }
    if (request.began < due) Fail("early-eviction", pod, "was not due until " + Clock(due));
    if (facts_.PoolOf(NodeOf(pod)).eviction == model::EvictionMode::kEvict && !fenced &&
        request.subresource != "eviction")
      Fail("early-eviction", pod, "was deleted without asking its budget");
    ++coverage_.evictions;
  }

  void CheckRemoval(const Object& pod, const Request& request) {
    const Object& node = NodeOf(pod);
    const model::Pool pool = facts_.PoolOf(node);
    const Instant heard = truth_.LastHeard(node, ReadBy(request));
    const bool is_off = pool.fencing.urgent && !ToleratesForEver(pod, kube::kOutOfServiceTaint) &&
                        std::ranges::any_of(ViewsOf(pod, request), [&](const auto& view) {
                          return IsFenced(*view.object);
                        });
    const bool is_stuck = pool.remove_stuck_pods && IsSafeToRunTwice(pod) &&
                          pod.deleted <= cluster_.world().wall() &&
                          heard + pool.grace_period <= request.began;
    if (!pod.deleted || !(is_off || is_stuck))
      Fail("false-removal", pod, "may still run, and its owner or its pool does not allow that");
    if (request.verb != kube::Verb::kDelete) return;
    if (pod.phase != "Failed") Fail("false-removal", pod, "was removed before it had failed");
    ++coverage_.removals;
  }

  // A new leader gives a grace period for what ran out before it started.
  Instant AbleSince(const Object& node) const {
    const Process* leader = facts_.leader();
    const bool is_new = leader == nullptr || leader->started() > truth_.LastHeard(node, now());
    // Until enough workers have been heard to rule a hold out.
    const Instant settled = truth_.LastHeard(node, now()) + 20s;
    return std::max({facts_.FreeToEvictSince(node), is_new ? facts_.GraceEnds(node) : kLongAgo,
                     IsFenced(node) ? kLongAgo : settled});
  }

  Instant EvictionBound(const Object& pod, const Object& node) const {
    const Process* leader = facts_.leader();
    // A request that no leader has noted is void after a restart.
    const bool may_be_void =
        leader == nullptr || (!node.annotations.contains(kube::kEvacuateForAnnotation) &&
                              leader->started() >= facts_.Of(node.name).evacuating.began());
    if (may_be_void && facts_.Of(node.name).evacuating.on()) return kNever;
    const bool asks =
        facts_.PoolOf(node).eviction == model::EvictionMode::kEvict && !IsFenced(node);
    const Instant refused =
        cluster_.faults().LastSeen(Fault::kBudgetRefuses, Fault::kBudgetRefuses);
    return After(std::max({EvictionDue(pod, node, now()), AbleSince(node),
                           asks ? After(refused, 10s) : kLongAgo}),
                 kSlack);
  }

  Instant RemovalBound(const Object& pod, const Object& node) const {
    const model::Pool pool = facts_.PoolOf(node);
    Instant due = kNever;
    if (pool.remove_stuck_pods && IsSafeToRunTwice(pod))
      due = std::max(kStart + (*pod.deleted - kWallStart), facts_.GraceEnds(node));
    const Spell& proven = facts_.Of(node.name).proven;
    if (pool.fencing.urgent && IsFenced(node) && proven.on() &&
        proven.began() > truth_.LastHeard(node, now()) &&
        !ToleratesForEver(pod, kube::kOutOfServiceTaint))
      due = std::min(due, std::max(truth_.StoredAt(node), truth_.StoredAt(pod)));
    return After(std::max(due, AbleSince(node)), kSlack);
  }
};

}  // namespace

std::unique_ptr<Checks> CheckEvictions(const Scene& scene) {
  return std::make_unique<Evictions>(scene);
}

}  // namespace nlc::sim
