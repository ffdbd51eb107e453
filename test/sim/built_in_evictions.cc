#include "test/sim/built_in_evictions.h"

#include <algorithm>

#include "kube/objects/names.h"

namespace nlc::sim {
namespace {

Instant DueUnder(const Object& node, const Object& pod, Instant since) {
  Instant due = kNever;
  for (const Taint& taint : node.taints) {
    if (taint.effect == kube::kNoExecute) due = std::min(due, ToleratedUntil(pod, taint, since));
  }
  return due;
}

}  // namespace

BuiltInEvictions::BuiltInEvictions(World& world, Store& store, const Faults& faults, bool hasty)
    : world_(world), store_(store), faults_(faults), hasty_(hasty) {
  store.AddListener([this](const Change& change, const Author&) {
    const Object& object = change.subject();
    if (object.kind != Kind::kNode && object.kind != Kind::kPod) return;
    if (hasty_ && change.before != nullptr && change.before->tolerations != object.tolerations)
      CountFromFirstTaint(object);
    world_.In(hasty_ ? 0s : kBuiltInReacts,
              [this, node = object.kind == Kind::kNode ? object.name : object.node] {
                JudgePodsOn(node);
              });
  });
  world.In(0s, [this] { CollectGarbage(); });
}

// A timer that runs is never moved. It is only cancelled, or overtaken by a taint that the pod does
// not tolerate at all.
void BuiltInEvictions::JudgePodsOn(const std::string& name) {
  const ObjectRef node = store_.Find(Kind::kNode, name);
  if (node == nullptr) return;
  for (const ObjectRef& pod : store_.PodsOn(name)) {
    const Instant due = DueUnder(*node, *pod, world_.now());
    tainted_since_.emplace(pod->uid, world_.now());
    if (std::ranges::count(node->taints, kube::kNoExecute, &Taint::effect) == 0)
      tainted_since_.erase(pod->uid);
    if (due == kNever || pod->deleted) {
      deadlines_.erase(pod->uid);
    } else if (due <= world_.now() || !deadlines_.contains(pod->uid) ||
               (hasty_ && due < deadlines_[pod->uid])) {
      deadlines_[pod->uid] = due;
      world_.At(due, [this, pod] { EvictIfDue(*pod); });
    }
  }
}

// That an edit of a pod's tolerations moves no timer is a known bug.
void BuiltInEvictions::CountFromFirstTaint(const Object& pod) {
  const ObjectRef node = store_.Find(Kind::kNode, pod.node);
  if (node == nullptr || !tainted_since_.contains(pod.uid)) return;
  const Instant due = DueUnder(*node, pod, tainted_since_[pod.uid]);
  deadlines_[pod.uid] = due;
  world_.At(due, [this, pod] { EvictIfDue(pod); });
}

void BuiltInEvictions::EvictIfDue(const Object& pod) {
  const auto deadline = deadlines_.find(pod.uid);
  if (deadline == deadlines_.end() || deadline->second > world_.now()) return;
  deadlines_.erase(deadline);
  if (!hasty_ && !faults_.StoreTakesWrites()) return;
  store_.Edit(Kind::kPod, pod.name, {kByBuiltIn}, [&](Object& stored) {
    if (stored.uid != pod.uid || stored.deleted) return;
    stored.SetCondition(kube::kDisruptionTarget, "True", kube::kDeletionByTaintManager,
                        world_.wall());
    stored.deleted = std::chrono::floor<std::chrono::seconds>(world_.wall()) + kTerminationGrace;
  });
}

void BuiltInEvictions::CollectGarbage() {
  constexpr Duration kInterval = 20s;
  world_.In(kInterval, [this] { CollectGarbage(); });
  if (!faults_.StoreTakesWrites()) return;
  for (const auto& [name, pod] : Store::Objects(store_.All(Kind::kPod))) {
    const ObjectRef node = store_.Find(Kind::kNode, pod->node);
    if (pod->deleted && node != nullptr && node->StatusOf(kube::kReady) != "True" &&
        node->HasTaint(kube::kOutOfServiceTaint, kube::kNoExecute))
      store_.RemovePod(*pod, {kByBuiltIn});
  }
}

}  // namespace nlc::sim
