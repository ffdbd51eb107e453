#include "controller/cluster/neighbours.h"

#include <optional>

#include "base/address.h"

namespace nlc::controller {
namespace {

bool Counts(const kube::Pod* pod) {
  return pod != nullptr && !pod->workload.empty() && pod->ready == kube::ConditionStatus::kTrue &&
         !pod->terminating;
}

// A pod on the host's network has its node's address by right.
std::string_view OwnAddress(const kube::PodRef& pod) {
  return pod != nullptr && !pod->host_network ? pod->address() : "";
}

}  // namespace

// By its bytes, as an IPv6 address has many spellings.
size_t Neighbours::KeyOfAddress(std::string_view address) {
  const IpAddress ip = ParseIp(address).value_or(IpAddress());
  return absl::HashOf(ip.bytes, ip.bits);
}

void Neighbours::OnNode(const kube::Change<kube::Node>& change) {
  const auto address = [](const kube::NodeRef& node) {
    return node != nullptr ? std::string_view(node->address) : "";
  };
  MoveAddress(address(change.before), address(change.after));
}

void Neighbours::OnPod(const kube::Change<kube::Pod>& change) {
  const auto& [before, after, watched] = change;
  MoveAddress(OwnAddress(before), OwnAddress(after));
  const bool counted = Counts(before.get());
  const bool counts = Counts(after.get());
  if (counted && counts && before->workload == after->workload) return;
  if (counted && --ready_pods_[before->workload] == 0) ready_pods_.erase(before->workload);
  if (!counts) return;
  ++ready_pods_[after->workload];
  Affect(KeyOfWorkload(*after));
}

void Neighbours::OnTies(const Symbol& node, const Ties& before, const Ties& after) {
  if (before == after) return;
  for (const size_t key : before.depends_on) {
    dependents_[key].erase(node);
    if (dependents_[key].empty()) dependents_.erase(key);
  }
  for (const size_t key : after.depends_on) dependents_[key].insert(node);

  if (before.marking == after.marking) return;
  for (const kube::PodRef& pod : before.marking) {
    marking_[pod->workload].erase(std::string(pod->uid()));
    if (marking_[pod->workload].empty()) marking_.erase(pod->workload);
    Affect(KeyOfWorkload(*pod));
  }
  for (const kube::PodRef& pod : after.marking) {
    if (Counts(pod.get())) marking_[pod->workload].emplace(pod->uid());
  }
}

bool Neighbours::IsLastReadyPod(const kube::Pod& pod) const {
  const auto ready = ready_pods_.find(pod.workload);
  int others = (ready != ready_pods_.end() ? ready->second : 0) - (Counts(&pod) ? 1 : 0);
  if (const auto marking = marking_.find(pod.workload); marking != marking_.end())
    others -= static_cast<int>(marking->second.size() - marking->second.count(pod.uid()));
  return others <= 0;
}

bool Neighbours::IsShared(const kube::Pod& pod, const kube::Node& node) const {
  // On the host's network it is no holder itself, and its node may have moved to another address.
  const bool counted =
      !pod.host_network || KeyOfAddress(pod.address()) == KeyOfAddress(node.address);
  return HoldersOf(pod.address()) > (counted ? 1 : 0);
}

int Neighbours::HoldersOf(std::string_view address) const {
  const auto holders = holders_.find(KeyOfAddress(address));
  return !address.empty() && holders != holders_.end() ? holders->second : 0;
}

void Neighbours::MoveAddress(std::string_view from, std::string_view to) {
  if (from == to) return;
  if (!from.empty()) {
    const size_t key = KeyOfAddress(from);
    if (--holders_[key] == 0) holders_.erase(key);
    Affect(key);
  }
  if (to.empty()) return;
  const size_t key = KeyOfAddress(to);
  ++holders_[key];
  Affect(key);
}

void Neighbours::Affect(size_t key) {
  if (const auto nodes = dependents_.find(key); nodes != dependents_.end())
    affected_.insert(affected_.end(), nodes->second.begin(), nodes->second.end());
}

}  // namespace nlc::controller
