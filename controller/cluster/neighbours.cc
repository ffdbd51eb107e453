#include "controller/cluster/neighbours.h"

#include <functional>

#include "base/address.h"

namespace nlc::controller {
namespace {

// A pod on the host's network has its node's address by right.
std::string_view OwnAddress(const kube::PodRef& pod) {
  return pod != nullptr && !pod->host_network ? pod->address() : "";
}

bool MayBePeer(const kube::Pod* pod) {
  return pod != nullptr && pod->has_check && pod->ready == kube::ConditionStatus::kTrue &&
         !pod->terminating && !pod->workload.empty() && !pod->address().empty();
}

}  // namespace

// By its bytes, as an IPv6 address has many spellings.
size_t Neighbours::KeyOfAddress(std::string_view address) {
  const IpAddress ip = ParseIp(address).value_or(IpAddress());
  return absl::HashOf(ip.bytes, ip.bits);
}

void Neighbours::OnNode(const kube::Change<kube::Node>& change, Instant now) {
  const auto address = [](const kube::NodeRef& node) {
    return node != nullptr ? std::string_view(node->address) : "";
  };
  MoveAddress(address(change.before), address(change.after), now);
}

void Neighbours::OnPod(const kube::Change<kube::Pod>& change, Instant now) {
  const auto& [before, after, watched] = change;
  MoveAddress(OwnAddress(before), OwnAddress(after), now);
  ListPeer(change);
  if (before != nullptr && after != nullptr && before->workload == after->workload &&
      CountsOf(before.get()) == CountsOf(after.get()))
    return;
  Count(before.get(), -1);
  Count(after.get(), +1);
}

void Neighbours::ListPeer(const kube::Change<kube::Pod>& change) {
  if (MayBePeer(change.before.get())) {
    std::vector<kube::PodRef>& peers = peers_[change.before->workload];
    std::erase_if(peers,
                  [&](const kube::PodRef& peer) { return peer->uid() == change.before->uid(); });
    if (peers.empty()) peers_.erase(change.before->workload);
  }
  if (MayBePeer(change.after.get())) peers_[change.after->workload].push_back(change.after);
}

bool Neighbours::CanTry(const kube::Pod& pod, Instant now) const {
  return MayBePeer(&pod) && !WasShared(pod.address(), now);
}

// No NetworkPolicy stands between a node and its own pods, so a peer on a replica's `site` answers
// that replica even when every other pod of the workload is closed to it.
kube::PodRef Neighbours::PeerOf(const kube::Pod& pod, const Symbol& site, size_t turn,
                                Instant now) const {
  const auto found = peers_.find(pod.workload);
  if (found == peers_.end()) return nullptr;
  const std::vector<kube::PodRef>& peers = found->second;
  // Each pod begins elsewhere, so that no one peer takes the tries for all.
  const size_t first = std::hash<std::string_view>()(pod.uid()) % peers.size() + turn;
  for (size_t i = 0; i < peers.size(); ++i) {
    const kube::PodRef& peer = peers[(first + i) % peers.size()];
    if (peer->node != pod.node && peer->node != site && CanTry(*peer, now)) return peer;
  }
  return nullptr;
}

Neighbours::Counts Neighbours::CountsOf(const kube::Pod* pod) {
  if (pod == nullptr || pod->workload.empty() || pod->terminating) return {};
  return {pod->ready == kube::ConditionStatus::kTrue ? 1 : 0, pod->withdrawn ? 1 : 0};
}

void Neighbours::Count(const kube::Pod* pod, int sign) {
  const Counts own = CountsOf(pod);
  if (own == Counts()) return;
  Counts& counts = workloads_[pod->workload];
  counts.ready += sign * own.ready;
  counts.withdrawn += sign * own.withdrawn;
  if (counts == Counts()) workloads_.erase(pod->workload);
  Affect(KeyOfWorkload(*pod));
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
    if (CountsOf(pod.get()).ready > 0) marking_[pod->workload].emplace(pod->uid());
  }
}

Neighbours::Left Neighbours::LeftWithout(const kube::Pod& pod) const {
  const auto workload = workloads_.find(pod.workload);
  const Counts counts = workload != workloads_.end() ? workload->second : Counts();
  int left = counts.ready - CountsOf(&pod).ready;
  if (const auto marking = marking_.find(pod.workload); marking != marking_.end())
    left -= static_cast<int>(marking->second.size() - marking->second.count(pod.uid()));
  if (left <= 0) return Left::kNone;
  return 2 * left >= counts.ready + counts.withdrawn ? Left::kHalf : Left::kSome;
}

bool Neighbours::WasShared(std::string_view address, Instant since) const {
  if (shared_until_.empty()) return false;
  const auto until = shared_until_.find(KeyOfAddress(address));
  return !address.empty() && until != shared_until_.end() && until->second >= since;
}

bool Neighbours::WasShared(const kube::Pod& pod, const kube::Node& node, Instant since) const {
  // A pod on the host's network is not in holders_, and its node may have changed address since.
  const size_t key = KeyOfAddress(pod.address());
  if (pod.host_network && key != KeyOfAddress(node.address)) return holders_.contains(key);
  return WasShared(pod.address(), since);
}

void Neighbours::MoveAddress(std::string_view from, std::string_view to, Instant now) {
  if (from == to) return;
  if (!from.empty()) {
    const size_t key = KeyOfAddress(from);
    const int left = --holders_[key];
    if (left == 1) shared_until_[key] = now;
    if (left == 0) {
      holders_.erase(key);
      shared_until_.erase(key);
    }
    Affect(key);
  }
  if (to.empty()) return;
  const size_t key = KeyOfAddress(to);
  if (++holders_[key] > 1) shared_until_[key] = kNever;
  Affect(key);
}

void Neighbours::Affect(size_t key) {
  if (const auto nodes = dependents_.find(key); nodes != dependents_.end())
    affected_.insert(affected_.end(), nodes->second.begin(), nodes->second.end());
}

}  // namespace nlc::controller
