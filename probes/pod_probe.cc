#include "probes/pod_probe.h"

#include <algorithm>
#include <utility>

#include "kube/objects/names.h"
#include "model/timings.h"
#include "probes/prober.h"

namespace nlc::probes {
namespace {

using model::PodsFinding;

constexpr size_t kPeersAtOnce = 3;
constexpr size_t kOthersAtOnce = 2;
// A prime, so that turns come to every pod, and do not dwell in one namespace.
constexpr size_t kStride = 257;
// Where a NetworkPolicy denies every try, they become rare.
constexpr int kMostFruitlessRounds = 15;
constexpr Duration kLongInterval = 1min;
// Between rounds, from a pod's first silence until the pod network counts as down.
constexpr Duration kShortInterval = 1500ms;
// Rounds begin on this grid, so that thousands of nodes cost few wake-ups.
using RoundGrid = std::chrono::duration<int64_t, std::ratio<1, 2>>;

}  // namespace

PodProbe::PodProbe(Scheduler& scheduler, Prober& owner, PodFinder& pods, const Probe& machine)
    : scheduler_(scheduler),
      owner_(owner),
      pods_(pods),
      machine_(machine),
      timer_(scheduler, [this] { OnTimer(); }) {
  timer_.ArmIn(scheduler.Jitter(kInterval, 1) - kInterval);
}

void PodProbe::OnTimer() {
  if (phase_ == Phase::kTrying) return OnSilence();
  if (phase_ == Phase::kBooked) return Begin();
  phase_ = Phase::kBooked;
  timer_.ArmAt(owner_.BookForPods(reached_is_silent_ ? 1 + kOthersAtOnce + kPeersAtOnce : 1));
}

void PodProbe::Begin() {
  const kube::Node& node = *machine_.order().node;
  // A machine that has been away since the last round, or whose kubelet has, may have rebooted. Its
  // pods then answer only some time after its node is heard.
  const model::ProbeState& machine = machine_.state();
  const bool answers = machine.finding == model::Finding::kAnswers;
  if (!answers || std::max(machine.since, machine.port_closed_at) > began_) reached_ = nullptr;
  began_ = scheduler_.Now();
  if (!answers) return Rest(kInterval, {});

  phase_ = Phase::kTrying;
  peer_answered_ = could_not_try_ = false;
  timer_.ArmIn(kTryTakes);
  if (reached_ != nullptr) reached_ = pods_.Comparable(*reached_);
  if (reached_ != nullptr && !reached_is_silent_) return Try(reached_);

  std::vector<kube::PodRef> pods = pods_.PodsOn(node);
  ++turn_;
  if (reached_ == nullptr) {
    silent_since_ = kNever;
    // The condition shows that replicas have reached pods here, even if those pods are gone.
    reached_is_silent_ = node.StatusOf(kube::kPodNetworkDown) == kube::ConditionStatus::kTrue;
    if (!reached_is_silent_) return Try(NextComparable(pods));
    reached_ = NextComparable(pods);
  }
  Try(reached_);
  TryPeers();
  // Any other pod's answer refutes a break, even a refusal.
  std::erase(pods, reached_);
  for (size_t i = 0; i < std::min(kOthersAtOnce, pods.size()); ++i)
    Try(pods[(turn_ * kOthersAtOnce + i) * kStride % pods.size()]);
}

kube::PodRef PodProbe::NextComparable(const std::vector<kube::PodRef>& pods) {
  std::vector<kube::PodRef> comparable;
  for (const kube::PodRef& pod : pods) {
    if (pods_.Comparable(*pod) != nullptr) comparable.push_back(pod);
  }
  return comparable.empty() ? nullptr : comparable[turn_ * kStride % comparable.size()];
}

void PodProbe::TryPeers() {
  std::vector<kube::PodRef> peers;
  for (size_t i = 0; reached_ != nullptr && i < kPeersAtOnce; ++i) {
    const kube::PodRef peer = pods_.PeerOf(*reached_, turn_ * kPeersAtOnce + i);
    if (peer == nullptr || std::ranges::count(peers, peer) > 0) continue;
    peers.push_back(peer);
    tries_.push_back(owner_.TryPod(*peer, [this, place = tries_.size()](Network::Event event) {
      peer_answered_ |= IsAnswer(event);
      tries_[place].reset();  // a server with one thread would wait on an open connection
    }));
  }
}

void PodProbe::Try(const kube::PodRef& pod) {
  if (pod == nullptr) return;
  tries_.push_back(owner_.TryPod(*pod, [this, pod](Network::Event event) {
    could_not_try_ |= event == Network::Event::kCouldNotTry;
    if (!IsAnswer(event)) return;
    reached_ = pod;
    reached_is_silent_ = false;
    silent_since_ = kNever;
    fruitless_rounds_ = 0;
    Rest(kInterval, {.finding = PodsFinding::kAnswer});
  }));
}

void PodProbe::OnSilence() {
  const bool asked_peers = std::exchange(reached_is_silent_, reached_ != nullptr);
  if (reached_ == nullptr || could_not_try_ || (asked_peers && !peer_answered_)) {
    silent_since_ = kNever;
    fruitless_rounds_ = tries_.empty() ? 0 : fruitless_rounds_ + 1;
    return Rest(fruitless_rounds_ > kMostFruitlessRounds ? kLongInterval : kInterval, {});
  }
  fruitless_rounds_ = 0;
  silent_since_ = std::min(silent_since_, began_);
  if (scheduler_.Now() < silent_since_ + model::kPodNetworkDownAfter)
    return Rest(kShortInterval, {});
  // The silence counts once a try has failed after a heartbeat, and the first may only now be due.
  const bool awaits_heartbeat = began_ < silent_since_ + model::kKubeletPace + kShortInterval;
  Rest(awaits_heartbeat ? kShortInterval : kInterval,
       {PodsFinding::kSilent, silent_since_, began_});
}

void PodProbe::Rest(Duration interval, model::PodProbeState state) {
  phase_ = Phase::kResting;
  tries_.clear();
  timer_.ArmAt(std::chrono::floor<RoundGrid>(began_ + interval));
  if (state != std::exchange(state_, state)) owner_.OnChange(*machine_.order().node, state);
}

}  // namespace nlc::probes
