#include "probes/prober.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/log.h"
#include "probes/addresses.h"

namespace nlc::probes {
namespace {

using model::Finding;
using Event = Network::Event;

constexpr size_t kMostWitnesses = 3;  // in the suspect's zone, and as many in others
// When a zone fails, its machines share witnesses that were tried up to this much before them.
constexpr Duration kWitnessesSharedFor = 50ms;
// IANA has never assigned it.
constexpr uint16_t kUnusedPort = 4;
constexpr Duration kPathTestInterval = 1min;

}  // namespace

Prober::Prober(Scheduler& scheduler, Network& network, PodFinder& pods, Options options,
               Hooks hooks)
    : scheduler_(scheduler),
      network_(network),
      pods_(pods),
      options_(std::move(options)),
      hooks_(std::move(hooks)),
      path_timer_(scheduler,
                  [this] { path_test_ != nullptr ? OnPathTested(/*opened=*/false) : TestPath(); }) {
}

void Prober::Follow(const model::ProbeOrder& order) {
  const kube::Node& node = *order.node;
  without_room_.erase(node.name);
  if (const auto known = probes_.find(node.name); known != probes_.end()) {
    const kube::Node& before = *known->second.order().node;
    if (!order.deleted && before.address == node.address &&
        before.kubelet_port == node.kubelet_port)
      return known->second.set_order(order);
    pod_probes_.erase(node.name);
    hooks_.on_pods_change(node, {});
    probes_.erase(known);
  }
  if (!order.deleted) Admit(order);
  if (probes_.size() < network_.capacity() && !without_room_.empty())
    Admit(without_room_.extract(without_room_.begin()).mapped());
}

void Prober::TryAgain(const std::string& node) {
  if (const auto probe = probes_.find(node); probe != probes_.end()) probe->second.TryAgain();
}

void Prober::Admit(const model::ProbeOrder& order) {
  const kube::Node& node = *order.node;
  const std::optional<IpAddress> address = Connectable(node.address, options_.allow_loopback);
  Finding finding = Finding::kNotYetTried;
  if (!address) {
    finding = node.address.empty() ? Finding::kNoAddress : Finding::kForbiddenAddress;
  } else if (probes_.size() >= network_.capacity()) {
    if (without_room_.empty()) {
      log::Warning(
          "There is no room to probe more nodes; a higher limit on open files may make some",
          {{"probed", probes_.size()}});
    }
    without_room_.emplace(node.name, order);
    finding = Finding::kNoRoom;
  } else {
    const Probe& probe =
        probes_.try_emplace(node.name, scheduler_, *this, order, *address).first->second;
    // A replica reaches the pods of its own node even when no other node can.
    if (node.name != options_.own_node)
      pod_probes_.try_emplace(node.name, scheduler_, *this, pods_, probe);
    if (!path_timer_.armed()) path_timer_.ArmIn(0s);
  }
  hooks_.on_change(node, {.finding = finding, .since = scheduler_.Now()});
}

Instant Prober::Book(int tries, TokenBucket& budget) {
  const Instant from = std::max(budget.ReadyAt(), scheduler_.Now());
  for (int i = 0; i < tries; ++i) budget.Take(scheduler_.Now());
  return from;
}

std::unique_ptr<Connection> Prober::Try(const IpAddress& address, uint16_t port,
                                        std::function<void(Event)> on_event) {
  ++tries_;
  return network_.Connect(address, port, std::move(on_event));
}

std::vector<std::unique_ptr<Connection>> Prober::TryPods(
    const Probe& probe, const std::function<void(Event)>& on_event) {
  std::vector<std::unique_ptr<Connection>> tries;
  for (const model::Endpoint& pod : hooks_.pods_of(*probe.order().node, Probe::kMostPods)) {
    // A refusal is as good an answer as any, so a pod need not listen.
    if (const auto address = Connectable(pod.address, options_.allow_loopback))
      tries.push_back(Try(*address, pod.port != 0 ? pod.port : kUnusedPort, on_event));
  }
  return tries;
}

std::unique_ptr<Connection> Prober::TryPod(const kube::Pod& pod,
                                           std::function<void(Event)> on_event) {
  const std::optional<IpAddress> address = Connectable(pod.address(), options_.allow_loopback);
  return address && path_ == Path::kDirect
             ? Try(*address, pod.port != 0 ? pod.port : kUnusedPort, std::move(on_event))
             : nullptr;
}

std::shared_ptr<const Witnesses> Prober::AskWitnesses(const Probe& probe) {
  const Instant now = scheduler_.Now();
  std::erase_if(witnesses_by_zone_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Witnesses>& latest = witnesses_by_zone_[*probe.order().zone];
  if (auto shared = latest.lock(); shared != nullptr && now <= shared->began + kWitnessesSharedFor)
    return shared;
  auto witnesses = std::make_shared<Witnesses>(Witnesses{.began = now});
  latest = witnesses;
  for (const Probe* witness : ChooseWitnesses(probe)) {
    const std::string& name = witness->order().node->name;
    witnesses->unanswered[name] =
        Try(witness->address(), witness->port(), [this, &asked = *witnesses, name](Event event) {
          // A later answer is to a retransmitted SYN, and the suspect's try ended before its own.
          asked.answered |= IsAnswer(event) && scheduler_.Now() < asked.began + kTryTakes;
          asked.unanswered.erase(name);
        });
  }
  return witnesses;
}

void Prober::Suspect(const std::string& node) {
  if (const auto probe = probes_.find(node); probe != probes_.end()) probe->second.Suspect();
}

// Prefers workers that answer. Those in other zones are the likeliest to answer again, and those in
// the suspect's zone to show a wider loss. Workers take turns, as each try puts a line in a
// kubelet's log.
std::vector<const Probe*> Prober::ChooseWitnesses(const Probe& suspect) {
  std::array<std::vector<const Probe*>, 4> by_rank;
  auto next = probes_.upper_bound(last_witness_);
  for (size_t left = probes_.size();
       left > 0 && by_rank[0].size() + by_rank[1].size() < 2 * kMostWitnesses; --left, ++next) {
    if (next == probes_.end()) next = probes_.begin();
    const auto& [name, probe] = *next;
    const model::ProbeState& state = probe.state();
    if (&probe == &suspect || name == options_.own_node || !probe.order().worker ||
        !probe.ever_answered() || state.finding == Finding::kLost ||
        state.finding == Finding::kHangsUp)
      continue;
    const bool answers = state.finding == Finding::kAnswers && !state.in_doubt;
    auto& peers =
        by_rank.at((answers ? 0 : 2) + (probe.order().zone == suspect.order().zone ? 1 : 0));
    if (peers.size() < kMostWitnesses) peers.push_back(&probe);
  }
  std::vector<const Probe*> chosen;
  for (const auto& peers : by_rank) chosen.insert(chosen.end(), peers.begin(), peers.end());
  chosen.resize(std::min(chosen.size(), 2 * kMostWitnesses));
  if (!chosen.empty()) last_witness_ = chosen.back()->order().node->name;
  return chosen;
}

void Prober::OnChange(const Probe& probe) const {
  const Finding instead = path_ == Path::kProxied ? Finding::kProxy : Finding::kNotYetTried;
  hooks_.on_change(*probe.order().node,
                   path_ == Path::kDirect ? probe.state() : model::ProbeState{.finding = instead});
}

void Prober::OnChange(const kube::Node& node, const model::PodProbeState& state) const {
  hooks_.on_pods_change(node, state);
}

// Tries an unused port, on each node in turn, to find a proxy that answers for the nodes.
void Prober::TestPath() {
  if (probes_.empty()) return;
  const auto after = [this](const std::string& name) {
    const auto next = probes_.upper_bound(name);
    return next != probes_.end() ? next : probes_.begin();
  };
  auto next = after(last_path_tested_);
  if (next->first == options_.own_node) next = after(next->first);
  last_path_tested_ = next->first;
  path_test_ = Try(next->second.address(), kUnusedPort, [this](Event event) {
    if (IsAnswer(event)) return OnPathTested(event == Event::kOpened);
    path_test_.reset();
  });
  path_timer_.ArmIn(kTryTakes);
}

// One node may have a program on that port, so it takes two in a row to show a proxy. Where there
// is only one to ask, it counts twice, as a proxy that went unnoticed would keep dead pods ready.
void Prober::OnPathTested(bool opened) {
  path_test_.reset();
  if (!std::exchange(last_path_opened_, opened) && opened) return path_timer_.ArmIn(0s);
  path_timer_.ArmIn(kPathTestInterval);
  const Path path = opened ? Path::kProxied : Path::kDirect;
  if (path == std::exchange(path_, path)) return;
  if (path == Path::kProxied) {
    log::Warning("A proxy answers in the nodes' place, so probes show nothing",
                 {{"node", last_path_tested_}, {"port", kUnusedPort}});
  }
  for (const auto& [name, probe] : probes_) OnChange(probe);
}

}  // namespace nlc::probes
