#include "probes/probe.h"

#include <utility>

#include "base/backoff.h"

namespace nlc::probes {
namespace {

using model::Sight;
using Event = Network::Event;

constexpr uint16_t kUsualKubeletPort = 10250;
constexpr Duration kPollInterval = 1s;
// A lost machine is tried without a break at first: if its node is heard again, it matters whether
// it is still lost.
constexpr Duration kFreshLoss = 1min;
constexpr Duration kSlowPollInterval = 5s;
// A kubelet that is exiting closes its connections before its listening socket.
constexpr Duration kExitTakes = 100ms;

}  // namespace

Probe::Probe(Scheduler& scheduler, Owner& owner, model::ProbeOrder order, IpAddress address)
    : scheduler_(scheduler),
      owner_(owner),
      order_(std::move(order)),
      address_(address),
      timer_(scheduler, [this] { OnTimer(); }) {
  timer_.ArmIn(0s);
}

uint16_t Probe::port() const {
  return order_.node->kubelet_port != 0 ? order_.node->kubelet_port : kUsualKubeletPort;
}

void Probe::OnTimer() {
  if (phase_ == Phase::kBooked) return Begin();
  if (phase_ == Phase::kTrying) return OnSilence();
  phase_ = Phase::kBooked;
  timer_.ArmAt(
      owner_.Book(reach_ == Reach::kNode ? 1 : 1 + kMostPods, /*urgent=*/finding_.in_doubt));
}

void Probe::Begin() {
  phase_ = Phase::kTrying;
  round_ = std::make_unique<Round>(Round{.began = scheduler_.Now()});
  connection_ = owner_.Try(address_, port(), [this](Event event) { OnNodeEvent(event); });
  if (reach_ >= Reach::kPods)
    round_->pods = owner_.TryPods(*this, [this](Event event) { OnPodEvent(event); });
  if (reach_ >= Reach::kWitnesses) round_->witnesses = owner_.AskWitnesses(*this);
  timer_.ArmIn(kTryTakes);
}

void Probe::OnNodeEvent(Event event) {
  switch (event) {
    case Event::kOpened:
      if (std::exchange(hung_up_, false)) reopenings_.Take(scheduler_.Now());
      phase_ = Phase::kConnected;
      round_.reset();
      timer_.Disarm();
      return Report(Sight::kAnswers, /*connected_since=*/scheduler_.Now());
    case Event::kRefused:
      hung_up_ = false;
      Rest(kPollInterval, Reach::kNode);
      return Report(Sight::kAnswers);
    case Event::kCouldNotTry:
      round_->could_not_try = true;
      return;
    case Event::kClosed:
      return OnHangUp();
    case Event::kTimedOut:
      return Doubt();
  }
}

// The try of the node itself goes on, as it may yet give a connection to keep.
void Probe::OnPodEvent(Event event) {
  round_->could_not_try |= event == Event::kCouldNotTry;
  if (event != Event::kOpened && event != Event::kRefused) return;
  round_->pod_answered = true;
  round_->pods.clear();
  Report(Sight::kAnswers);
}

// A kubelet that has crashed will refuse the next try, and logs nothing. One that closes idle
// connections logs each, so it gets few.
void Probe::OnHangUp() {
  hung_up_ = true;
  const Instant now = scheduler_.Now();
  const bool too_often = reopenings_.ReadyAt() > now;
  Rest(too_often ? reopenings_.ReadyAt() - now : kExitTakes, Reach::kNode);
  Report(too_often ? Sight::kHangsUp : Sight::kAnswers);
}

void Probe::OnSilence() {
  const Round round = std::move(*round_);
  if (round.pod_answered) {
    Rest(kPollInterval, Reach::kPods);
  } else if (round.could_not_try) {
    Rest(kSlowPollInterval, Reach::kNode);
    Report(Sight::kNoRoom);
  } else if (!ever_answered_) {
    silences_ = std::min(silences_ + 1, 10);
    Rest(Backoff(silences_, kPollInterval, 1min), Reach::kNode);
    Report(Sight::kNeverAnswered);
  } else if (finding_.sight == Sight::kLost) {
    const bool fresh = scheduler_.Now() < finding_.since + kFreshLoss;
    fresh ? Rest(0s, Reach::kNode) : Rest(kSlowPollInterval, Reach::kPods);
  } else if (round.witnesses != nullptr && !round.witnesses->answered) {
    was_blind_ = true;
    Rest(kPollInterval, Reach::kWitnesses);
    Report(Sight::kBlind);
  } else if (round.witnesses == nullptr || std::exchange(was_blind_, false)) {
    // It takes witnesses, and a network that is coming back may reach those first.
    Doubt();
  } else {
    Rest(0s, Reach::kNode);
    finding_ = {.sight = Sight::kLost, .since = round.began};
    owner_.OnFinding(*this);
  }
}

void Probe::Doubt() {
  Rest(0s, Reach::kWitnesses);
  finding_.in_doubt = true;
  finding_.connected_since = kNever;
  owner_.OnFinding(*this);
}

void Probe::Rest(Duration pause, Reach next) {
  phase_ = Phase::kResting;
  reach_ = next;
  connection_.reset();
  round_.reset();
  timer_.ArmIn(pause);
}

void Probe::Report(Sight sight, Instant connected_since) {
  if (sight == Sight::kAnswers) {
    ever_answered_ = true;
    was_blind_ = false;
  }
  const model::Finding finding{.sight = sight,
                               .since = sight == finding_.sight ? finding_.since : scheduler_.Now(),
                               .connected_since = connected_since};
  if (finding != std::exchange(finding_, finding)) owner_.OnFinding(*this);
}

}  // namespace nlc::probes
