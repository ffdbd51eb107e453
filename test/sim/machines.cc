#include "test/sim/machines.h"

#include <fmt/format.h>

#include <algorithm>

namespace nlc::sim {

void Machines::Put(const std::string& node, Machine machine) {
  if (machine.address.empty()) machine.address = NewAddress();
  holders_[machine.address] = {node};
  machines_[node] = std::move(machine);
  Changed();
}

void Machines::Put(const std::string& pod, Container container) {
  if (container.address.empty()) container.address = NewAddress();
  holders_[container.address] = {container.node, pod};
  containers_[pod] = std::move(container);
  Changed();
}

void Machines::EditMachine(const std::string& node, const std::function<void(Machine&)>& edit) {
  edit(machines_.at(node));
  Changed();
}

void Machines::EditContainer(const std::string& pod, const std::function<void(Container&)>& edit) {
  edit(containers_.at(pod));
  Changed();
}

void Machines::SetDropped(std::string_view from, std::string_view to, bool dropped) {
  const std::pair<std::string, std::string> way(from, to);
  dropped_.erase(way);
  if (dropped) dropped_.insert(way);
  Changed();
}

void Machines::SetProxied(bool proxied) {
  proxied_ = proxied;
  Changed();
}

void Machines::SetLossPercent(int percent) {
  loss_percent_ = percent;
  Changed();
}

bool Machines::Serves(const Container& container) const {
  const Machine& host = machine(container.node);
  return container.healthy && host.runs_programs() && host.containers_start <= world_.now();
}

bool Machines::ReachesApi(std::string_view node) const {
  return !Drops({node}, {kApiParty}) && !Drops({kApiParty}, {node});
}

bool Machines::Carries(const Place& from, std::string_view node) const {
  return from.node == node || !Drops({from.replica, from.node, kAnyParty}, {node, kAnyParty});
}

bool Machines::Carries(std::string_view node, const Place& to) const {
  return to.node == node || !Drops({node, kAnyParty}, {to.replica, to.node, kAnyParty});
}

std::string Machines::NodeAt(const std::string& address) const {
  const auto holder = holders_.find(address);
  return holder != holders_.end() && holder->second.pod.empty() ? holder->second.node : "";
}

Machines::Reply Machines::ReplyTo(const Place& from, const std::string& address,
                                  uint16_t port) const {
  if (proxied_) return Reply::kAcceptance;
  const auto holder = holders_.find(address);
  if (holder == holders_.end()) return Reply::kNothing;
  const auto& [node, pod] = holder->second;
  const Machine& host = machine(node);
  if (!host.on || host.freeze == Freeze::kPaused || !Carries(from, node) || !Carries(node, from))
    return Reply::kNothing;
  if (pod.empty()) {
    if (port == kKubeletPort && host.firewalled) return Reply::kNothing;
    return port == kKubeletPort && host.listens ? Reply::kAcceptance : Reply::kRefusal;
  }
  return ReplyOfPod(from, container(pod), port);
}

Machines::Reply Machines::ReplyOfPod(const Place& from, const Container& target,
                                     uint16_t port) const {
  const Machine& host = machine(target.node);
  if (host.containers_start > world_.now() || (target.busy && host.freeze == Freeze::kHung))
    return Reply::kNothing;
  if (from.node != target.node) {
    const auto own = machines_.find(from.node);
    if (host.pod_network_down || (own != machines_.end() && own->second.pod_network_down) ||
        target.isolation == Isolation::kDrops)
      return Reply::kNothing;
    if (target.isolation == Isolation::kRejects) return Reply::kRefusal;
  }
  const bool listens = port == kPodPort ? target.healthy || target.redirects
                                        : port == kSidecarPort && target.has_sidecar;
  return listens ? Reply::kAcceptance : Reply::kRefusal;
}

bool Machines::ProgramReacts(const Place& from, const std::string& address, uint16_t port) const {
  if (proxied_) return true;
  if (ReplyTo(from, address, port) != Reply::kAcceptance) return false;
  const auto& [node, pod] = holders_.at(address);
  return machine(node).runs_programs() && (pod.empty() || !container(pod).slow);
}

bool Machines::PageIsGood(const std::string& address, uint16_t port) const {
  if (proxied_ || port == kSidecarPort) return true;
  const std::string& pod = holders_.at(address).pod;
  return !pod.empty() && container(pod).healthy;
}

bool Machines::Drops(std::initializer_list<std::string_view> senders,
                     std::initializer_list<std::string_view> receivers) const {
  return std::ranges::any_of(dropped_, [&](const auto& way) {
    return std::ranges::count(senders, way.first) > 0 &&
           std::ranges::count(receivers, way.second) > 0;
  });
}

std::string Machines::NewAddress() {
  ++addresses_;
  return fmt::format("10.{}.{}.{}", addresses_ / 65536, addresses_ / 256 % 256, addresses_ % 256);
}

void Machines::Changed() {
  for (const auto& listener : listeners_) listener();
}

}  // namespace nlc::sim
