#include "test/sim/never_worse.h"

#include <algorithm>

#include "kube/objects/names.h"

namespace nlc::sim {

NeverWorse::NeverWorse(Cluster& cluster, const Truth& truth, Coverage& coverage,
                       bool has_plain_zones)
    : cluster_(cluster), truth_(truth), coverage_(coverage) {
  const Duration grace = cluster.flags().controller.grace_period;
  cluster.AddTwin("hasty", {.grace_period = grace, .hasty = true, .brakes = has_plain_zones})
      .AddListener([this](const Change& change, const Author&) { Record(change, hasty_); });
  cluster.AddTwin("usual", {.grace_period = grace})
      .AddListener([this](const Change& change, const Author&) { Record(change, usual_); });
  cluster.store().AddListener([this](const Change& change, const Author& author) {
    const bool by_controller = author.request != nullptr || author.name == kByBuiltIn;
    if (by_controller && change.subject().kind == Kind::kPod) OnControllersWrite(change, author);
  });
}

void NeverWorse::Record(const Change& change, Fates& fates) {
  if (change.subject().kind != Kind::kPod) return;
  Fate& fate = fates[change.subject().name];
  if (change.before == nullptr) fate = {};
  fate.deleted = change.after == nullptr || change.after->deleted;
  if (fate.deleted || change.after->StatusOf(kube::kReady) != "True") {
    fate.out_since = std::min(fate.out_since, change.at);
  } else if (std::exchange(fate.out_since, kNever) != kNever) {
    fate.back_at = change.at;
  }
}

bool NeverWorse::Covers(const Object& pod, const model::Policy* policy) const {
  const auto asks_for_other_timing = [&](const Truth::Version& node) {
    return node.object != nullptr &&
           (!truth_.PoolOf(*node.object, policy).name.empty() || HasOwnProof(*node.object) ||
            node.object->annotations.contains(kube::kEvacuateAnnotation));
  };
  return std::ranges::none_of(
      truth_.During(Kind::kNode, pod.node, truth_.CreatedAt(pod), cluster_.world().now()),
      asks_for_other_timing);
}

Instant NeverWorse::LastPossiblyOut(const Object& pod) const {
  const Fate& fate = hasty_.at(pod.name);
  return fate.out_since != kNever ? cluster_.world().now() : fate.back_at;
}

// The garbage collector would remove such a pod a minute later. `false-orphan` judges these.
bool NeverWorse::IsOrphanOfLostMachine(const Object& pod, const Author& author) const {
  if (author.request == nullptr) return false;
  const Instant began = author.request->began;
  return truth_.WasMissing(pod.node, began - 15s, began) &&
         truth_.MayHaveSeemedLost(pod.node, truth_.CreatedAt(pod));
}

void NeverWorse::OnControllersWrite(const Change& change, const Author& author) {
  const Object& pod = *change.before;
  // A restore takes each store back to its own past, in which other pods may have been there.
  const auto is_beyond_compare = [&] {
    return !Covers(pod, author.request != nullptr ? author.request->policy.get() : policy_) ||
           cluster_.faults().LastSeen(Fault::kStoreRestored, Fault::kStoreRestored) != kLongAgo;
  };
  if (pod.deleted) return;
  if (change.after == nullptr || change.after->deleted) {
    if (coverage_.Excuses("deleted-sooner",
                          is_beyond_compare() || IsOrphanOfLostMachine(pod, author)))
      return;
    coverage_.Require("deleted-sooner", hasty_.at(pod.name).deleted,
                      "{} deleted pod {}, which the built-in controller alone could not have yet",
                      author.name, pod.name);
  } else if (pod.StatusOf(kube::kReady) == "True" &&
             change.after->StatusOf(kube::kReady) != "True" && !IsInterchangeable(pod)) {
    if (coverage_.Excuses("marked-sooner", is_beyond_compare())) return;
    // A node can recover while a mark is on its way, as it can under the built-in controller.
    const Instant decided = author.request != nullptr ? author.request->began : change.at;
    // It also marks a pod that is bound just after a recovery of which it has yet to hear.
    const Object& node = truth_.LastVersionOf(pod.node);
    const bool is_bound_in_race = node.StatusOf(kube::kReady) == "True" &&
                                  truth_.ReadinessSince(node) > decided - 1s &&
                                  truth_.CreatedAt(pod) >= truth_.ReadinessSince(node);
    if (coverage_.Excuses("marked-sooner", is_bound_in_race)) return;
    coverage_.Require(
        "marked-sooner",
        LastPossiblyOut(pod) >= decided - cluster_.flags().controller.grace_period / 2,
        "{} marked pod {}, which is not interchangeable, and which the built-in "
        "controller alone could not have marked yet",
        author.name, pod.name);
  }
}

}  // namespace nlc::sim
