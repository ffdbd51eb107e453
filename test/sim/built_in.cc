#include "test/sim/built_in.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "kube/objects/names.h"

namespace nlc::sim {

namespace {

// Empty for a node that has not failed.
std::string_view FailureKeyOf(const Object& node) {
  const std::string_view ready = node.StatusOf(kube::kReady);
  if (ready == "Unknown") return kube::kUnreachableTaint;
  return ready == "False" ? kube::kNotReadyTaint : "";
}

// Leaves the node with the failure taint of this key and effect, or with none if the key is empty.
void SetFailureTaint(Object& node, std::string_view key, std::string_view effect, WallTime now) {
  std::erase_if(node.taints, [&](const Taint& taint) {
    return taint.effect == effect && taint.key != key &&
           (taint.key == kube::kUnreachableTaint || taint.key == kube::kNotReadyTaint);
  });
  if (key.empty() || node.HasTaint(key, effect)) return;
  node.taints.push_back(
      {std::string(key), "", std::string(effect), std::chrono::floor<std::chrono::seconds>(now)});
}

}  // namespace

BuiltIn::BuiltIn(World& world, Store& store, const Faults& faults, Options options)
    : world_(world),
      store_(store),
      faults_(faults),
      options_(options),
      evictions_(world, store, faults, options.hasty),
      orphans_(world, store, faults, options.hasty) {
  store.AddListener(
      [this](const Change& change, const Author& author) { OnStored(change, author); });
  world.In(0s, [this] { KeepSweeping(); });
}

void BuiltIn::OnStored(const Change& change, const Author& author) {
  const Object& object = change.subject();
  if (options_.hasty) {
    if (author.name != kByBuiltIn) Hurry(object.kind == Kind::kPod ? object.node : object.name);
    return;
  }
  if (object.kind == Kind::kNode)
    world_.In(kBuiltInReacts, [this, name = object.name] { SetNoSchedule(name); });
  if (object.kind != Kind::kPod || change.before != nullptr) return;
  const ObjectRef node = store_.Find(Kind::kNode, object.node);
  if (node != nullptr && !FailureKeyOf(*node).empty())
    world_.In(kBuiltInReacts, [this, name = object.name] { MarkPod(name); });
}

void BuiltIn::Hurry(const std::string& name) {
  const ObjectRef node = store_.Find(Kind::kNode, name);
  if (node == nullptr) return;
  if (!FailureKeyOf(*node).empty()) world_.In(0s, [this] { Sweep(); });
  const Instant heard = LastHeard(*node);
  world_.At(heard + options_.grace_period + 1ns, [this, &memory = memories_.at(name), heard] {
    if (memory.heard == heard) Sweep();
  });
}

void BuiltIn::KeepSweeping() {
  world_.In(options_.sweep_interval, [this] { KeepSweeping(); });
  Sweep();
}

void BuiltIn::Sweep() {
  // The real one loses its lead, and starts again without a memory.
  if (!options_.hasty && !faults_.StoreTakesWrites()) return memories_.clear();

  for (const auto& [name, node] : Store::Objects(store_.All(Kind::kNode))) {
    if (!memories_.contains(name)) SetNoSchedule(name);
    if (world_.now() > LastHeard(*node) + options_.grace_period) GiveVerdict(*node);
  }
  CountZones();
  for (const auto& [name, node] : Store::Objects(store_.All(Kind::kNode))) {
    if (options_.hasty) {
      TaintInHaste(*node);
    } else if (std::ranges::any_of(node->taints, IsFailureTaint)) {
      SetNoExecute(name);
    } else if (!FailureKeyOf(*node).empty()) {
      zones_[ZoneOf(*node)].waiting.push_back(name);
    }
  }
  for (auto& [name, zone] : zones_) GiveTurn(zone);
}

// The real one can be a sweep late to notice a heartbeat, and another to notice the silence. So a
// node that failed that much later than those that set the brake may have got its taint first.
void BuiltIn::TaintInHaste(const Object& node) {
  const std::string_view key = FailureKeyOf(node);
  Instant& failing = memories_.at(node.name).failing;
  const bool tainted = std::ranges::any_of(node.taints, IsFailureTaint);
  if (key.empty()) {
    if (!tainted || world_.now() < After(failing, 2 * options_.sweep_interval)) return;
  } else {
    failing = world_.now();
    for (const ObjectRef& pod : store_.PodsOn(node.name)) MarkPod(pod->name);
    if (!tainted &&
        world_.now() > After(zones_[ZoneOf(node)].braked_since, 2 * options_.sweep_interval))
      return;
  }
  store_.Edit(Kind::kNode, node.name, {kByBuiltIn}, [&](Object& edited) {
    SetFailureTaint(edited, key, kube::kNoExecute, world_.wall());
  });
}

// Any new status time counts, but only a renewTime that is later than any before it.
Instant BuiltIn::LastHeard(const Object& node) {
  const auto [entry, is_new] = memories_.try_emplace(node.name);
  Memory& memory = entry->second;
  const ObjectRef lease = store_.Find(Kind::kLease, node.name);
  const bool renewed = lease != nullptr && lease->renewed > memory.latest_renewal;
  if (renewed) memory.latest_renewal = lease->renewed;
  const bool posted = std::exchange(memory.status_time, node.heartbeat()) != node.heartbeat();
  if (is_new || renewed || posted) memory.heard = world_.now();
  return memory.heard;
}

// It marks pods only when it is the one to take Ready from True to Unknown.
void BuiltIn::GiveVerdict(const Object& node) {
  if (node.StatusOf(kube::kReady) == "Unknown") return;
  store_.Edit(Kind::kNode, node.name, {kByBuiltIn}, [this](Object& edited) {
    for (const std::string_view type :
         {kube::kReady, kube::kMemoryPressure, kube::kDiskPressure, kube::kPidPressure})
      edited.SetCondition(type, "Unknown", kube::kNodeStatusUnknown, world_.wall());
  });
  if (node.StatusOf(kube::kReady) != "True") return;
  for (const ObjectRef& pod : store_.PodsOn(node.name)) MarkPod(pod->name);
}

void BuiltIn::MarkPod(const std::string& pod) {
  store_.Edit(Kind::kPod, pod, {kByBuiltIn}, [this](Object& edited) {
    if (edited.StatusOf(kube::kReady) == "True")
      edited.SetCondition(kube::kReady, "False", "", world_.wall());
  });
}

void BuiltIn::CountZones() {
  for (auto& [name, zone] : zones_)
    zone = {.braked_since = zone.braked_since, .next_turn = zone.next_turn};
  bool any_ready = false;
  for (const auto& [name, node] : store_.All(Kind::kNode)) {
    const bool ready = node->StatusOf(kube::kReady) == "True";
    Zone& zone = zones_[ZoneOf(*node)];
    ++(ready ? zone.ready : zone.not_ready);
    any_ready |= ready;
  }
  if (std::exchange(all_zones_down_, !any_ready) && any_ready && !options_.hasty) {
    for (auto& [name, memory] : memories_) memory.heard = world_.now();
  }
  for (auto& [name, zone] : zones_) {
    const bool partly_disrupted = zone.ready > 0 && zone.not_ready >= 3 &&
                                  zone.not_ready * 100 >= (zone.ready + zone.not_ready) * 55;
    const bool braked =
        options_.brakes && (partly_disrupted || (all_zones_down_ && zone.not_ready > 0));
    zone.braked_since = braked ? std::min(zone.braked_since, world_.now()) : kNever;
    if (braked) zone.next_turn = world_.now() + options_.taint_interval;
  }
}

void BuiltIn::SetNoSchedule(const std::string& name) {
  store_.Edit(Kind::kNode, name, {kByBuiltIn}, [this](Object& node) {
    SetFailureTaint(node, FailureKeyOf(node), kube::kNoSchedule, world_.wall());
  });
}

void BuiltIn::SetNoExecute(const std::string& name) {
  store_.Edit(Kind::kNode, name, {kByBuiltIn}, [this](Object& node) {
    SetFailureTaint(node, all_zones_down_ ? "" : FailureKeyOf(node), kube::kNoExecute,
                    world_.wall());
  });
}

void BuiltIn::GiveTurn(Zone& zone) {
  if (zone.braked_since != kNever || zone.waiting.empty() || !faults_.StoreTakesWrites()) return;
  if (zone.next_turn <= world_.now()) {
    SetNoExecute(zone.waiting.front());
    zone.waiting.pop_front();
    zone.next_turn = world_.now() + options_.taint_interval;
  }
  if (zone.next_turn < world_.now() + options_.sweep_interval)
    world_.At(zone.next_turn, [this, &zone] { GiveTurn(zone); });
}

}  // namespace nlc::sim
