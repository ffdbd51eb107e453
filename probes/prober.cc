#include "probes/prober.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/log.h"
#include "probes/addresses.h"

namespace nlc::probes {
namespace {

using model::Sight;
using Event = Network::Event;

constexpr size_t kMostWitnesses = 3;
// When a zone fails, its machines share witnesses that were tried up to this much before them.
constexpr Duration kWitnessesSharedFor = 200ms;
// IANA has never assigned it.
constexpr uint16_t kUnusedPort = 4;
constexpr Duration kPathTestInterval = 1min;

bool IsAnswer(Event event) { return event == Event::kOpened || event == Event::kRefused; }

}  // namespace

Prober::Prober(Scheduler& scheduler, Network& network, Options options, Hooks hooks)
    : scheduler_(scheduler),
      network_(network),
      options_(std::move(options)),
      hooks_(std::move(hooks)),
      path_timer_(scheduler,
                  [this] { path_test_ != nullptr ? OnPathTested(Path::kDirect) : TestPath(); }) {}

void Prober::Follow(const model::ProbeOrder& order) {
  const kube::Node& node = *order.node;
  without_room_.erase(node.name);
  if (const auto known = probes_.find(node.name); known != probes_.end()) {
    const kube::Node& before = *known->second.order().node;
    if (!order.deleted && before.address == node.address &&
        before.kubelet_port == node.kubelet_port)
      return known->second.set_order(order);
    probes_.erase(known);
  }
  if (!order.deleted) Admit(order);
  if (probes_.size() < network_.capacity() && !without_room_.empty())
    Admit(without_room_.extract(without_room_.begin()).mapped());
}

void Prober::Admit(const model::ProbeOrder& order) {
  const kube::Node& node = *order.node;
  const std::optional<IpAddress> address = Connectable(node.address, options_.allow_loopback);
  Sight sight = Sight::kNotYetTried;
  if (!address) {
    sight = node.address.empty() ? Sight::kNoAddress : Sight::kForbiddenAddress;
  } else if (probes_.size() >= network_.capacity()) {
    if (without_room_.empty()) {
      log::Warning(
          "There is no room to probe more nodes; a higher limit on open files may make some",
          {{"probed", probes_.size()}});
    }
    without_room_.emplace(node.name, order);
    sight = Sight::kNoRoom;
  } else {
    Probe::Owner& owner = *this;
    probes_.try_emplace(node.name, scheduler_, owner, order, *address);
    if (!path_timer_.armed()) path_timer_.ArmIn(0s);
  }
  hooks_.on_finding(node, {.sight = sight, .since = scheduler_.Now()});
}

Instant Prober::Book(int tries, bool urgent) {
  TokenBucket& budget = urgent ? urgent_ : routine_;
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

std::shared_ptr<const Witnesses> Prober::AskWitnesses(const Probe& probe) {
  const Instant now = scheduler_.Now();
  std::erase_if(witnesses_by_zone_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Witnesses>& latest = witnesses_by_zone_[*probe.order().zone];
  if (auto shared = latest.lock(); shared != nullptr && now <= shared->began + kWitnessesSharedFor)
    return shared;
  auto witnesses = std::make_shared<Witnesses>(Witnesses{.began = now});
  latest = witnesses;
  for (const Probe* witness : ChooseWitnesses(probe)) {
    witnesses->tries.push_back(
        Try(witness->address(), witness->port(), [this, &asked = *witnesses](Event event) {
          // A later answer is to a second packet, which the suspect has had no time to be sent.
          if (!IsAnswer(event) || scheduler_.Now() >= asked.began + kTryTakes) return;
          asked.answered = true;
          asked.tries.clear();
        }));
  }
  return witnesses;
}

// Those that answer first, and of those the ones in other zones. They take turns, as each try puts
// a line in a kubelet's log.
std::vector<const Probe*> Prober::ChooseWitnesses(const Probe& suspect) {
  std::array<std::vector<const Probe*>, 4> by_rank;
  auto next = probes_.upper_bound(last_witness_);
  for (size_t left = probes_.size(); left > 0 && by_rank[0].size() < kMostWitnesses;
       --left, ++next) {
    if (next == probes_.end()) next = probes_.begin();
    const auto& [name, probe] = *next;
    const model::Finding& finding = probe.finding();
    if (&probe == &suspect || name == options_.own_node || !probe.order().worker ||
        !probe.ever_answered() || finding.sight == Sight::kLost || finding.sight == Sight::kHangsUp)
      continue;
    const bool answers = finding.sight == Sight::kAnswers && !finding.in_doubt;
    auto& peers =
        by_rank.at((answers ? 0 : 2) + (probe.order().zone == suspect.order().zone ? 1 : 0));
    if (peers.size() < kMostWitnesses) peers.push_back(&probe);
  }
  std::vector<const Probe*> chosen;
  for (const auto& peers : by_rank) chosen.insert(chosen.end(), peers.begin(), peers.end());
  chosen.resize(std::min(chosen.size(), kMostWitnesses));
  if (!chosen.empty()) last_witness_ = chosen.back()->order().node->name;
  return chosen;
}

void Prober::OnFinding(const Probe& probe) {
  const Sight instead = path_ == Path::kProxied ? Sight::kProxy : Sight::kNotYetTried;
  hooks_.on_finding(*probe.order().node,
                    path_ == Path::kDirect ? probe.finding() : model::Finding{.sight = instead});
}

// The nodes take turns, but one whose port has opened is tried until it no longer does.
void Prober::TestPath() {
  if (probes_.empty()) return;
  auto next = path_ == Path::kProxied ? probes_.lower_bound(last_path_tested_)
                                      : probes_.upper_bound(last_path_tested_);
  if (next != probes_.end() && next->first == options_.own_node) ++next;
  if (next == probes_.end()) next = probes_.begin();
  last_path_tested_ = next->first;
  path_test_ = Try(next->second.address(), kUnusedPort, [this](Event event) {
    const Path found = event == Event::kOpened ? Path::kProxied : Path::kDirect;
    OnPathTested(IsAnswer(event) ? found : path_);
  });
  path_timer_.ArmIn(kTryTakes);
}

void Prober::OnPathTested(Path path) {
  path_test_.reset();
  path_timer_.ArmIn(path == Path::kUntested ? kTryTakes : kPathTestInterval);
  if (path == std::exchange(path_, path)) return;
  if (path == Path::kProxied) {
    log::Warning("A proxy answers in the nodes' place, so probes show nothing",
                 {{"node", last_path_tested_}, {"port", kUnusedPort}});
  }
  for (const auto& [name, probe] : probes_) OnFinding(probe);
}

}  // namespace nlc::probes
