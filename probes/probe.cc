#include "probes/probe.h"

#include <algorithm>
#include <utility>

#include "base/backoff.h"
#include "probes/prober.h"

namespace nlc::probes {
namespace {

using model::Finding;
using Event = Network::Event;

constexpr uint16_t kUsualKubeletPort = 10250;
constexpr Duration kPollInterval = 1s;
// A lost machine is tried without a break for as long as it may have pods to return: until the
// usual toleration has run out.
constexpr Duration kFreshLoss = 6min;
constexpr Duration kSlowPollInterval = 5s;
// A kubelet that is exiting closes its connections before its listening socket.
constexpr Duration kExitTakes = 100ms;
constexpr int kQuickTries = 2;
constexpr Duration kQuickTryTakes = 100ms;
// For how long keep-alives must have been prompt: on a new connection, and after one that was late.
constexpr Duration kPromptAfterOpening = 3s;
constexpr Duration kPromptAfterLateness = 30s;

}  // namespace

Probe::Probe(Scheduler& scheduler, Prober& owner, model::ProbeOrder order, IpAddress address)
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

void Probe::TryAgain() {
  if (state_.finding != Finding::kLost && state_.finding != Finding::kNeverAnswered) return;
  hurried_ = true;
  Rest(0s, state_.finding == Finding::kLost ? Reach::kPods : Reach::kNode);
}

void Probe::Suspect() {
  if (state_.finding != Finding::kAnswers) return;
  const bool is_prompt = prompt_from_ <= scheduler_.Now();
  if (phase_ == Phase::kConnected)
    timer_.ArmIn((is_prompt ? kLateAfter : kSilentAfter) + kQuickTryTakes);
  model::ProbeState state = state_;
  state.in_doubt = true;
  Publish(state);
}

void Probe::OnTimer() {
  if (phase_ == Phase::kConnected) return Find(Finding::kAnswers);
  if (phase_ == Phase::kBooked) return Begin();
  if (phase_ == Phase::kTrying) return OnSilence();
  phase_ = Phase::kBooked;
  const bool urgent = std::exchange(hurried_, false);
  timer_.ArmAt(owner_.Book(reach_ == Reach::kNode ? 1 : 1 + kMostPods, urgent));
}

void Probe::Begin() {
  phase_ = Phase::kTrying;
  round_ = std::make_unique<Round>(Round{.began = scheduler_.Now()});
  const uint64_t number = ++lines_;
  line_ = {owner_.Try(address_, port(),
                      [this, number](Event event) {
                        number == line_.number ? OnNodeEvent(event) : OnSilentLineEvent(event);
                      }),
           number};
  if (reach_ >= Reach::kPods)
    round_->pods = owner_.TryPods(*this, [this](Event event) { OnPodEvent(event); });
  if (reach_ >= Reach::kWitnesses) round_->witnesses = owner_.AskWitnesses(*this);
  timer_.ArmIn(quick_tries_ > 0 ? kQuickTryTakes : kTryTakes);
}

void Probe::OnNodeEvent(Event event) {
  switch (event) {
    case Event::kOpened:
      if (std::exchange(hung_up_, false)) reopenings_.Take(scheduler_.Now());
      line_.opened = scheduler_.Now();
      port_was_open_ = true;
      prompt_from_ = std::max(prompt_from_, scheduler_.Now() + kPromptAfterOpening);
      return OnConnected();
    case Event::kRefused:
      hung_up_ = false;
      if (std::exchange(port_was_open_, false)) port_closed_at_ = scheduler_.Now();
      Rest(kPollInterval, Reach::kNode);
      return Find(Finding::kAnswers);
    case Event::kCouldNotTry:
      round_->could_not_try = true;
      return;
    case Event::kClosed:
      return OnHangUp();
    case Event::kLate:
      if (std::exchange(prompt_from_, scheduler_.Now() + kPromptAfterLateness) > scheduler_.Now())
        return;
      quick_tries_ = kQuickTries;
      [[fallthrough]];
    case Event::kSilent:
      line_.silent = event == Event::kSilent;
      if (silent_line_.connection == nullptr) silent_line_ = std::exchange(line_, {});
      // Most late keep-alives are lost packets, for which no witness need be troubled.
      return Doubt(event == Event::kLate ? Reach::kPods : Reach::kWitnesses);
    case Event::kTimedOut:
      return Doubt();
    case Event::kResumed:
      return;
  }
}

// A connection that resumes replaces any newer one, as it shows that the machine did not reboot.
void Probe::OnSilentLineEvent(Event event) {
  if (event == Event::kResumed) {
    line_ = std::exchange(silent_line_, {});
    line_.silent = false;
    return OnConnected();
  }
  silent_line_.silent = true;
  if (event != Event::kSilent) silent_line_ = {};
  Publish(state_);
}

void Probe::OnConnected() {
  phase_ = Phase::kConnected;
  round_.reset();
  timer_.Disarm();
  Find(Finding::kAnswers);
}

// The try of the node itself goes on, as it may yet give a connection to keep.
void Probe::OnPodEvent(Event event) {
  round_->could_not_try |= event == Event::kCouldNotTry;
  if (!IsAnswer(event)) return;
  round_->pod_answered = true;
  round_->pods.clear();
  Find(Finding::kAnswers);
}

// A kubelet that has crashed will refuse the next try, and logs nothing. A kubelet that closes idle
// connections logs each of them, so reopening is rate-limited.
void Probe::OnHangUp() {
  hung_up_ = true;
  const Instant now = scheduler_.Now();
  const bool too_often = reopenings_.ReadyAt() > now;
  Rest(too_often ? reopenings_.ReadyAt() - now : kExitTakes, Reach::kNode);
  Find(too_often ? Finding::kHangsUp : Finding::kAnswers);
}

void Probe::OnSilence() {
  const Round round = std::move(*round_);
  const bool was_quick = quick_tries_ > 0;
  if (was_quick) --quick_tries_;
  const bool witnessed = round.witnesses != nullptr && round.witnesses->answered;
  if (round.pod_answered) {
    Rest(kPollInterval, Reach::kPods);
  } else if (round.could_not_try) {
    Rest(kSlowPollInterval, Reach::kNode);
    Find(Finding::kNoRoom);
  } else if (!ever_answered_) {
    silences_ = std::min(silences_ + 1, 10);
    Rest(Backoff(silences_, kPollInterval, 1min), Reach::kNode);
    Find(Finding::kNeverAnswered, round.began);
  } else if (state_.finding == Finding::kLost) {
    Rest(scheduler_.Now() < state_.since + kFreshLoss ? 0s : kSlowPollInterval, Reach::kPods);
    Find(Finding::kLost, round.began);
  } else if (round.witnesses != nullptr && !witnessed && !was_quick) {
    was_blind_ = true;
    Rest(kPollInterval, Reach::kWitnesses);
    Find(Finding::kBlind);
  } else if (!witnessed || std::exchange(was_blind_, false)) {
    // Try again. A loss needs a witness that answers, and after a blind spell the network may have
    // come back for the witnesses a moment before this machine.
    Doubt();
  } else {
    Rest(0s, Reach::kPods);
    silent_line_.silent = true;
    for (const auto& [witness, connection] : round.witnesses->unanswered) owner_.Suspect(witness);
    Publish({.finding = Finding::kLost, .since = round.began, .last_failed_try = round.began});
  }
}

void Probe::Doubt(Reach reach) {
  hurried_ = true;
  Rest(0s, reach);
  model::ProbeState state = state_;
  state.in_doubt = true;
  Publish(state);
}

void Probe::Rest(Duration pause, Reach next) {
  phase_ = Phase::kResting;
  reach_ = next;
  line_ = {};
  round_.reset();
  timer_.ArmIn(pause);
}

void Probe::Find(Finding finding, Instant failed_try) {
  quick_tries_ = 0;
  if (finding == Finding::kAnswers) {
    ever_answered_ = true;
    was_blind_ = false;
  }
  Publish({.finding = finding,
           .since = finding == state_.finding ? state_.since : scheduler_.Now(),
           .last_failed_try = failed_try});
}

void Probe::Publish(model::ProbeState state) {
  state.connected_since =
      std::min(line_.opened, silent_line_.silent ? kNever : silent_line_.opened);
  state.port_closed_at = port_closed_at_;
  if (state != std::exchange(state_, state)) owner_.OnChange(*this);
}

}  // namespace nlc::probes
