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

// Its owner says so, and it has no volume that could be pulled from under it.
bool IsSafeToRunTwice(const Object& pod) {
  const auto declares = [&](std::string_view key) {
    return pod.annotations.contains(key) && pod.annotations.find(key)->second == "true";
  };
  return std::ranges::any_of(kube::kSafeToRunTwiceAnnotations, declares) &&
         pod.volume != Volume::kClaim && pod.volume != Volume::kEphemeralClaim;
}

class Evictions final : public Checks {
 public:
  using Checks::Checks;

  void OnOurWrite(const Change& change, const Request& request) override {
    if (request.kind != Kind::kPod || MayBeOrphan(*change.before, request)) return;
    const Object& pod = *change.before;
    const bool removes = change.after == nullptr || change.after->phase != pod.phase;
    if (!removes && change.after->deleted == pod.deleted) return;
    removes ? CheckRemoval(pod, request) : CheckEviction(pod, request);
  }

  void OnTime() override {
    for (const auto& [name, node] : store_.All(Kind::kNode)) {
      if (!facts_.Of(name).mute.on() || !IsUnknown(*node)) continue;
      const bool is_alone = IsLoneFailure(*node);
      for (const ObjectRef& pod : store_.PodsOn(name)) {
        const Instant due = pod->deleted ? RemovalDue(*pod, *node) : EvictionDue(*pod, *node);
        if (due == kNever) continue;
        const Instant bound = is_alone ? After(std::max(due, AbleSince(*node)), kSlack) : kNever;
        pod->deleted ? RequireBy(bound, "late-removal", *pod, "removed")
                     : RequireBy(bound, "late-lone-eviction", *pod, "evicted");
      }
    }
  }

 private:
  std::span<const Truth::Version> ViewsOf(const Object& pod, const Request& request) const {
    return truth_.During(Kind::kNode, pod.node, ReadBy(request), now());
  }

  // A pod that is kept in its Services counts for its disruption budget.
  void CheckEviction(const Object& pod, const Request& request) const {
    if (!settings_.probe_nodes || settings_.companion() || !IsReady(pod) ||
        !HasServed(pod, request) ||
        coverage_.Excuses("budget-not-asked", !CouldBeKept(pod, request)))
      return;
    Require("budget-not-asked", request.subresource == "eviction", pod,
            "served and was ready, and was deleted without asking its budget");
  }

  void CheckRemoval(const Object& pod, const Request& request) const {
    const Object& node = NodeOf(pod);
    const model::Pool pool = facts_.PoolOf(node);
    const Instant heard = truth_.LastHeard(node, ReadBy(request));
    const bool is_off = facts_.ProofIsUrgent(NodeOf(pod)) &&
                        !ToleratesForEver(pod, kube::kOutOfServiceTaint) &&
                        std::ranges::any_of(ViewsOf(pod, request), [&](const auto& view) {
                          return view.object != nullptr && IsFenced(*view.object);
                        });
    const bool is_stuck = pool.remove_stuck_pods && IsSafeToRunTwice(pod) &&
                          pod.deleted <= cluster_.world().wall() &&
                          heard + pool.grace_period <= request.began;
    Require("false-removal", pod.deleted && (is_off || is_stuck), pod,
            "may still run, and its owner or its pool does not allow that");
    if (request.verb == kube::Verb::kDelete)
      Require("false-removal", pod.phase == "Failed", pod, "was removed before it had failed");
    const Instant lately = now() - 15s;
    if (is_off || !settings_.probe_nodes ||
        coverage_.Excuses("running-pod-removed", !facts_.WasInPlainView(node.name, lately)))
      return;
    Require("running-pod-removed", facts_.Of(node.name).gone.AtAnyTimeSince(lately), pod,
            "was removed from a machine that answered");
  }

  // A new leader gives a grace period for what ran out before it started.
  Instant AbleSince(const Object& node) const {
    const Process* leader = facts_.leader();
    const bool is_new =
        leader == nullptr ||
        leader->started() > std::min(truth_.LastHeard(node, now()), truth_.ReadinessSince(node));
    // Until enough workers have been heard to rule a hold out.
    const Instant settled = truth_.LastHeard(node, now()) + 20s;
    return std::max({facts_.FreeToEvictSince(node), is_new ? facts_.GraceEnds(node) : kLongAgo,
                     IsFenced(node) ? kLongAgo : settled});
  }

  Instant EvictionDue(const Object& pod, const Object& node) const {
    const Process* leader = facts_.leader();
    const model::Pool pool = facts_.PoolOf(node);
    Instant due = truth_.EvacuationDue(pod, node);
    // A request that no leader has noted is void after a restart.
    if (leader == nullptr ||
        (!node.annotations.contains(kube::kEvacuateForAnnotation) && leader->started() >= due))
      due = kNever;
    for (const Taint& taint : node.taints)
      due = std::min(due, truth_.EvictionDue(pod, node, taint, pool));
    // A pod that was kept asks its budget too.
    const bool asks = (pool.eviction == model::EvictionMode::kEvict ||
                       (settings_.probe_nodes && CanBeChecked(pod))) &&
                      !IsFenced(node);
    const Instant refused =
        cluster_.faults().LastSeen(Fault::kBudgetRefuses, Fault::kBudgetRefuses);
    return std::max(due, asks ? After(refused, 10s) : kLongAgo);
  }

  // From when the machine has been lost for longer than a pause lasts.
  Instant StopsAnswering(const Object& node) const {
    if (!settings_.probe_nodes) return kLongAgo;
    const NodeFacts& facts = facts_.Of(node.name);
    const bool plain = facts.off.on() && facts_.WasInPlainView(node.name, facts.off.began());
    return plain ? facts.off.began() + 5s + 12s : kNever;
  }

  Instant RemovalDue(const Object& pod, const Object& node) const {
    const model::Pool pool = facts_.PoolOf(node);
    Instant due = kNever;
    if (pool.remove_stuck_pods && IsSafeToRunTwice(pod)) {
      due = std::max(
          {kStart + (*pod.deleted - kWallStart), facts_.GraceEnds(node), StopsAnswering(node)});
    }
    const Stretch& proven = facts_.Of(node.name).proven;
    // A machine that answers vetoes the proof, and so does a proxy in its place.
    const bool vetoed = (settings_.probe_nodes && !facts_.Of(node.name).gone.on()) ||
                        facts_.overall().proxied.AtAnyTimeSince(proven.began());
    if (facts_.ProofIsUrgent(node) && IsFenced(node) && !vetoed && proven.on() &&
        proven.began() > truth_.LastHeard(node, now()) &&
        !ToleratesForEver(pod, kube::kOutOfServiceTaint)) {
      due = std::min(due, std::max({truth_.StoredAt(node), truth_.StoredAt(pod),
                                    truth_.LastHeard(node, now()) + 12500ms}));
    }
    return due;
  }
};

}  // namespace

std::unique_ptr<Checks> CheckEvictions(const Scene& scene) {
  return std::make_unique<Evictions>(scene);
}

}  // namespace nlc::sim
