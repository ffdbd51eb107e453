#include "test/sim/kubelet.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "kube/objects/names.h"

namespace nlc::sim {
namespace {

constexpr std::string_view kGatesNotReady = "ReadinessGatesNotReady";

}  // namespace

Kubelet::Kubelet(World& world, const std::vector<Store*>& stores, const Faults& faults,
                 const Machines& machines, std::string node, Options options)
    : world_(world),
      stores_(stores),
      faults_(faults),
      machines_(machines),
      node_(std::move(node)),
      options_(options) {
  conditions_.emplace(kube::kReady, "True");
  for (const auto type : {kube::kMemoryPressure, kube::kDiskPressure, kube::kPidPressure})
    conditions_.emplace(type, "False");
}

void Kubelet::Start() {
  running_ = true;
  beats_ = 0;
  Beat();
}

void Kubelet::Reboot() {
  ++boots_;
  reports_from_ = world_.now() + options_.reports_after_boot;
  if (options_.reports_after_boot > 0s) {
    world_.At(reports_from_, [this] {
      for (Store* store : Stores()) {
        PostStatus(*store, /*due=*/true);
        SyncPods(*store);
      }
    });
  }
  Start();
}

void Kubelet::Stop() {
  running_ = false;
  ++schedule_;
}

void Kubelet::OnThaw() {
  if (running_ && owes_beat_) Beat();
}

void Kubelet::Report(std::string_view type, std::string_view status) {
  conditions_[std::string(type)] = status;
  for (Store* store : Stores()) PostStatus(*store, /*due=*/false);
}

void Kubelet::OnWithdrawal(const std::string& pod) {
  withdrawn_at_[pod] = world_.now();
  world_.In(options_.undoes_withdrawal_after, [this] {
    for (Store* store : Stores()) SyncPods(*store);
  });
}

bool Kubelet::CanWrite() const {
  return faults_.KubeletsCanWrite() && machines_.ReachesApi(node_) &&
         machines_.machine(node_).freeze == Freeze::kNone;
}

std::span<Store* const> Kubelet::Stores() const {
  return running_ && CanWrite() ? std::span(stores_) : std::span<Store* const>();
}

void Kubelet::Beat() {
  owes_beat_ = machines_.machine(node_).freeze != Freeze::kNone;
  if (owes_beat_) return;
  const bool can_write = CanWrite();
  // Without its Node it goes on renewing its Lease, for as long as there is one.
  if (can_write && (stores_.front()->Find(Kind::kNode, node_) != nullptr ||
                    stores_.front()->Find(Kind::kLease, node_) != nullptr)) {
    const bool status_is_due = !options_.has_lease || beats_++ % options_.status_every == 0;
    for (Store* store : stores_) {
      if (options_.has_lease) RenewLease(*store);
      PostStatus(*store, status_is_due);
      SyncPods(*store);
    }
  }
  // A real kubelet retries within 7 seconds.
  const Duration pause = can_write ? options_.interval : options_.interval * 7 / 10;
  world_.In(pause, [this, schedule = ++schedule_] {
    if (schedule == schedule_) Beat();
  });
}

void Kubelet::RenewLease(Store& store) {
  const ObjectRef stored = store.Find(Kind::kLease, node_);
  Object lease = stored != nullptr ? *stored : Object{.kind = Kind::kLease, .name = node_};
  lease.holder = node_;
  lease.renewed = Clock();
  store.Put(std::move(lease), {kByKubelet});
}

void Kubelet::PostStatus(Store& store, bool due) {
  if (world_.now() < reports_from_) return;
  const ObjectRef stored = store.Find(Kind::kNode, node_);
  const auto is_right = [&](const auto& entry) {
    return stored->StatusOf(entry.first) == entry.second;
  };
  if (stored == nullptr || (!due && std::ranges::all_of(conditions_, is_right))) return;
  store.Edit(Kind::kNode, node_, {kByKubelet}, [&](Object& node) {
    node.boot_id = fmt::format("boot-{}", boots_);
    for (const auto& [type, status] : conditions_) {
      node.SetCondition(type, status, "", Clock()).last_heartbeat =
          std::chrono::floor<std::chrono::seconds>(Clock());
    }
  });
}

void Kubelet::SyncPods(Store& store) {
  if (world_.now() < reports_from_) return;
  for (const ObjectRef& pod : store.PodsOn(node_)) {
    const Condition* ready = pod->FindCondition(kube::kReady);
    if (pod->deleted) {
      store.RemovePod(*pod, {kByKubelet});
    } else if (!pod->address.empty()) {
      SyncReadiness(store, *pod);
    } else if (store.is_twin() ? ready->status != "True"
                               : options_.restores_pods && ready != nullptr &&
                                     ready->reason == kube::kPodMarkReason) {
      store.Edit(Kind::kPod, pod->name, {kByKubelet},
                 [&](Object& edited) { edited.SetCondition(kube::kReady, "True", "", Clock()); });
    }
  }
}

void Kubelet::SyncReadiness(Store& store, const Object& pod) {
  const bool serves = machines_.Serves(machines_.container(pod.name));
  const std::string_view containers = serves ? "True" : "False";
  const std::string_view status = serves && pod.GatesAreTrue() ? "True" : "False";
  const Condition& ready = *pod.FindCondition(kube::kReady);
  if (pod.StatusOf(kube::kContainersReady) == containers) {
    const bool unnoticed = IsWithdrawn(pod) && world_.now() < withdrawn_at_[pod.name] +
                                                                  options_.undoes_withdrawal_after;
    // It knows of the status that it wrote itself, for a gate.
    const bool overlooked = status == "True" && ready.reason != kGatesNotReady &&
                            !store.is_twin() && (!options_.restores_pods || unnoticed);
    if (ready.status == status || overlooked) return;
  }
  store.Edit(Kind::kPod, pod.name, {kByKubelet}, [&](Object& edited) {
    edited.SetCondition(kube::kReady, status, status != containers ? kGatesNotReady : "", Clock());
    edited.SetCondition(kube::kContainersReady, containers, "", Clock());
  });
}

WallTime Kubelet::Clock() const {
  return world_.wall() + std::chrono::floor<WallTime::duration>(clock_error_);
}

}  // namespace nlc::sim
