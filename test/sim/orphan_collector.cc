#include "test/sim/orphan_collector.h"

namespace nlc::sim {
namespace {

using Sweeps = std::chrono::duration<int64_t, std::ratio<20>>;
constexpr Duration kQuarantine = 40s;

}  // namespace

OrphanCollector::OrphanCollector(World& world, Store& store, const Faults& faults, bool hasty)
    : world_(world), store_(store), faults_(faults), hasty_(hasty) {
  store.AddListener([this](const Change& change, const Author&) {
    if (change.subject().kind == Kind::kNode && change.after == nullptr)
      OnNodeDeleted(*change.before);
  });
}

// A sweep notices that the Node is gone, and the first sweep after the quarantine removes its pods.
void OrphanCollector::OnNodeDeleted(const Object& node) {
  last_uids_[node.name] = node.uid;
  const Instant noticed = std::chrono::ceil<Sweeps>(world_.now());
  world_.At((hasty_ ? world_.now() : noticed + Sweeps(1)) + kQuarantine,
            [this, node, pods = store_.PodsOn(node.name)] { Collect(node, pods); });
}

void OrphanCollector::Collect(const Object& node, const std::vector<ObjectRef>& pods) {
  if (store_.Find(Kind::kNode, node.name) != nullptr || last_uids_[node.name] != node.uid) return;
  if (!hasty_ && !faults_.StoreTakesWrites())
    return world_.In(Sweeps(1), [this, node, pods] { Collect(node, pods); });
  for (const ObjectRef& pod : pods) {
    const ObjectRef stored = store_.Find(Kind::kPod, pod->name);
    if (stored != nullptr && stored->uid == pod->uid) store_.RemovePod(*stored, {kByBuiltIn});
  }
}

}  // namespace nlc::sim
