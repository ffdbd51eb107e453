// When a pod is withdrawn for its own check, while its machine answers.

#include <algorithm>
#include <memory>
#include <string>

#include "test/sim/workloads/checks.h"

namespace nlc::sim {

namespace {

// From the first to the last of the failures that reach the threshold, which are a second apart.
constexpr Duration kFailuresTake = (kFailureThreshold - 1) * 1s;
// A check of the pod and one of its peer may each take their whole timeout, and a pause follows.
constexpr Duration kResultLasts = 3s;

class FailingPods final : public Checks {
 public:
  using Checks::Checks;

  void OnOurWrite(const Change& change, const Request& request) override {
    if (!EndsReadiness(change, Kind::kPod) || !IsWithdrawnForItsCheck(*change.after)) return;
    const Object& pod = *change.after;
    const Object& node = NodeOf(pod);
    const bool port_closed =
        !facts_.Of(node.name).listening.EverSince(HeardBy(node, request) - kSlack);
    Require("kubelet-overruled", port_closed || HasMissedAHeartbeat(node, request), pod,
            "was withdrawn for its check, while its kubelet was there to judge that");

    const Place& place = facts_.SenderOf(request).place();
    const Stretch& passes = facts_.OfPod(pod).paths.at(place.replica).passes;
    const Instant lately = facts_.KnownBy(request) - kResultLasts;
    // A moment in which it would have passed can fall between two checks.
    const bool unseen = passes.until() < After(passes.began(), kSlack);
    const Instant fails_from = unseen ? passes.previous_end() : passes.until();
    const bool fails_now = !passes.on() && After(fails_from, kFailuresTake) <= request.began + 10ms;
    const Instant failed_from = passes.previous_end();
    const bool failed_lately =
        passes.began() >= lately && After(failed_from, kFailuresTake) <= passes.began();
    Require("false-failure", fails_now || failed_lately, pod,
            "was withdrawn, but had not failed its check up to the threshold");
    Require("shared-failure",
            fails_now ? HasPeerThatReacted(pod, place, std::max(lately, fails_from), now())
                      : HasPeerThatReacted(pod, place, failed_from, passes.began()),
            pod, "was withdrawn, but all of its peers had failed the same check");
  }

  void OnTime() override {
    if (!settings_.probe_nodes) return;
    for (const auto& [name, node] : store_.All(Kind::kNode)) {
      if (!facts_.Of(name).mute.on() || facts_.Of(name).gone.on()) continue;
      for (const ObjectRef& pod : store_.PodsOn(name)) {
        if (IsReady(*pod) && !pod->deleted && !facts_.OfPod(*pod).serving.on())
          CheckStoppedPod(*pod, *node);
      }
    }
  }

 private:
  // After `from` and before `to`. A peer on the replica's own node shows nothing about the network.
  bool HasPeerThatReacted(const Object& pod, const Place& place, Instant from, Instant to) const {
    return std::ranges::any_of(facts_.pods(), [&](const auto& entry) {
      const PodFacts& peer = entry.second;
      if (peer.workload != pod.workload || peer.node == pod.node || peer.node == place.node ||
          peer.paths.empty())
        return false;
      const Stretch& reacts = peer.paths.at(place.replica).reacts;
      return (reacts.until() > from && reacts.began() < to) || reacts.previous_end() > from;
    });
  }

  void CheckStoppedPod(const Object& pod, const Object& node) const {
    const NodeFacts& facts = facts_.Of(node.name);
    const Instant muted = facts.mute.began();
    const Duration wait = facts_.WaitsOf(node).withdrawal;
    if (wait == model::kForever || !IsInterchangeable(pod) || pod.probe < ReadinessProbe::kTcp ||
        facts_.leader() == nullptr || !IsPlainFailure(pod, node, muted))
      return;
    const Stretch& passes = facts_.OfPod(pod).paths.at(facts_.leader()->name()).passes;
    if (passes.on()) return;
    const Instant stopped = std::max({passes.until(), muted, truth_.StoredAt(pod)});
    const Instant free =
        After(std::max(facts_.FreeSince(node), facts_.leader()->started() + 15s + wait), 5s);
    // A kubelet that came back for less than a second may have been heard, and its port not seen.
    const Instant heard = truth_.LastHeard(node, now());
    const bool was_seen_open = facts.listening.began() < muted - 1s;
    if (was_seen_open && facts.listening.until() == muted && heard <= muted) {
      RequireBy(std::max(After(stopped + 5s, wait), free), "late-after-shutdown", pod, "unready");
    } else if (truth_.Intervals(node, now()).second <= 10s) {
      RequireBy(std::max(After(std::max(std::max(muted, heard) + 18s, stopped + 5s), wait), free),
                "late-after-hang", pod, "unready");
    }
  }

  // Only this node has trouble, and the rest of the workload is well and can be checked.
  bool IsPlainFailure(const Object& pod, const Object& node, Instant since) const {
    const NodeFacts& facts = facts_.Of(node.name);
    if (facts.gone.AtAnyTimeSince(since - 15s) || facts.deleted.AtAnyTimeSince(since - 15s) ||
        facts.past_grace.on() || facts_.OfPod(pod).shares_address.AtAnyTimeSince(since - 15s) ||
        !facts_.WasInPlainView(node.name, since) || !HasHalfElsewhere(pod, since))
      return false;
    bool has_peer = false;
    for (const auto& [name, other] : store_.All(Kind::kPod)) {
      if (other->workload != pod.workload || other->node == pod.node) continue;
      if (!WasPlainlyWell(*other, since)) return false;
      has_peer |=
          other->probe >= ReadinessProbe::kTcp && other->node != facts_.leader()->place().node;
    }
    return has_peer;
  }
};

}  // namespace

std::unique_ptr<Checks> CheckFailingPods(const Scene& scene) {
  return std::make_unique<FailingPods>(scene);
}

}  // namespace nlc::sim
