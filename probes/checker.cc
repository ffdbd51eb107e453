#include "probes/checker.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "probes/addresses.h"

namespace nlc::probes {

using model::CheckResult;

Checker::Check::Check(Checker& checker, Watched& watched, kube::ReadinessCheck what)
    : spec(std::move(what)),
      due(checker.scheduler_.Now()),
      timer(checker.scheduler_, [this, &checker, &watched] {
        connection != nullptr ? std::exchange(on_done, {})(/*passed=*/false)
                              : checker.Begin(watched, *this);
      }) {
  timer.ArmAt(due);
}

Checker::Checker(Scheduler& scheduler, Network& network, PodFinder& pods, bool allow_loopback,
                 OnResult on_result)
    : scheduler_(scheduler),
      network_(network),
      finder_(pods),
      allow_loopback_(allow_loopback),
      on_result_(std::move(on_result)) {}

void Checker::Start(const kube::PodRef& pod, std::vector<kube::ReadinessCheck> checks) {
  constexpr size_t kMostChecks = 16;
  const std::string uid(pod->uid());
  Stop(uid);
  const std::optional<IpAddress> address = Connectable(pod->address(), allow_loopback_);
  // Pod::checkable tells the controller whether the checks that remain speak for the whole pod.
  std::erase_if(checks, [](const kube::ReadinessCheck& check) { return check.port == 0; });
  const auto can_make = [&](const kube::ReadinessCheck& check) {
    return check.host.empty() || check.host == pod->address();
  };
  if (!address || checks.empty() || checks.size() > kMostChecks ||
      !std::ranges::all_of(checks, can_make))
    return on_result_(*pod, CheckResult::kCannotCheck);
  Watched& watched = pods_[uid];
  watched.pod = pod;
  watched.address = *address;
  watched.started = scheduler_.Now();
  for (kube::ReadinessCheck& check : checks)
    watched.checks.emplace_back(*this, watched, std::move(check));
}

void Checker::Stop(const std::string& uid) {
  const auto stopped = pods_.extract(uid);
  if (stopped.empty()) return;
  for (const Check& check : stopped.mapped().checks)
    in_flight_ -= check.connection != nullptr ? 1 : 0;
}

void Checker::Begin(Watched& watched, Check& check) {
  const Instant now = scheduler_.Now();
  if (now < check.due && !HasRoomToSpare())
    return check.timer.ArmAt(std::min(check.due, now + scheduler_.Jitter(500ms, 1)));
  if (in_flight_ < kMostInFlight && budget_.ReadyAt() <= now) {
    check.began = now;
    check.due = now + check.spec.period;
    return Send(check, watched.address,
                [this, &watched, &check](bool passed) { OnOutcome(watched, check, passed); });
  }
  if (now < check.due + kMostLate) return check.timer.ArmIn(scheduler_.Jitter(100ms, 1));
  const kube::PodRef pod = watched.pod;
  if (pods_given_up_++ % 1000 == 0) {
    log::Warning("Too many readiness checks are due, so some pods are not kept",
                 {{"pod", kube::FullName(*pod)}});
  }
  Stop(std::string(pod->uid()));
  on_result_(*pod, CheckResult::kCannotCheck);
}

void Checker::Send(Check& check, const IpAddress& address, std::function<void(bool)> on_done) {
  budget_.Take(scheduler_.Now());
  ++in_flight_;
  ++checks_made_;
  check.on_done = [this, &check, then = std::move(on_done)](bool passed) {
    --in_flight_;
    check.connection.reset();
    then(passed);
  };
  check.connection = network_.Check(
      address, check.spec, [&check](bool passed) { std::exchange(check.on_done, {})(passed); });
  check.timer.ArmIn(std::min(check.spec.timeout, kLongestTimeout));
}

void Checker::OnOutcome(Watched& watched, Check& check, bool passed) {
  // The first outcome stands by itself: a pod that has never passed may be behind a NetworkPolicy.
  // Failures count a period apart, as the kubelet's would, so haste costs a kept pod no time.
  const CheckResult outcome = passed ? CheckResult::kPassing : CheckResult::kFailing;
  const int threshold = passed ? check.spec.success_threshold : check.spec.failure_threshold;
  if (passed || check.began >= check.next_failure_counts_from) {
    check.next_failure_counts_from = passed ? kLongAgo : check.began + check.spec.period;
    check.run = outcome == check.result ? 0 : check.run + 1;
  }
  if (check.result == CheckResult::kPending || check.run >= threshold) {
    check.result = outcome;
    check.run = 0;
  }
  if (!passed && watched.pod->interchangeable && finder_.Comparable(*watched.pod) != nullptr)
    return AskPeer(watched, check);
  check.lone_failures = 0;
  End(watched, check);
}

// If a peer fails the same check now and then, the fault may be ours, or the whole workload's.
void Checker::AskPeer(Watched& watched, Check& check) {
  const kube::PodRef peer = finder_.PeerOf(*watched.pod, watched.peer_turn);
  const std::optional<IpAddress> address = Connectable(peer->address(), allow_loopback_);
  if (!address || !HasRoomToSpare()) return End(watched, check);
  Send(check, *address, [this, &watched, &check](bool peer_passes) {
    check.lone_failures = peer_passes ? check.lone_failures + 1 : 0;
    if (!peer_passes) ++watched.peer_turn;
    if (check.fails_alone()) {
      check.result = CheckResult::kFailing;
      check.run = 0;
    }
    End(watched, check);
  });
}

void Checker::End(Watched& watched, Check& check) {
  // Only an interchangeable pod is withdrawn and returned. Any other is hurried only to its first
  // pass.
  const Instant now = scheduler_.Now();
  const bool unsettled = now < watched.started + kUnsettledFor;
  const bool failing = check.result == CheckResult::kFailing;
  const bool hurries =
      watched.pod->interchangeable ? unsettled || failing || check.run > 0 : unsettled && failing;
  check.due = std::max(check.due, now);
  check.timer.ArmAt(hurries ? std::min(check.due, check.began + 1s) : check.due);

  const auto any = [&](CheckResult result) {
    return std::ranges::find(watched.checks, result, &Check::result) != watched.checks.end();
  };
  CheckResult result = any(CheckResult::kPending) ? CheckResult::kPending : CheckResult::kPassing;
  if (any(CheckResult::kFailing)) result = CheckResult::kFailing;
  if (std::ranges::any_of(watched.checks, &Check::fails_alone)) result = CheckResult::kFailingAlone;
  if (result != std::exchange(watched.result, result)) on_result_(*watched.pod, result);
}

bool Checker::HasRoomToSpare() const {
  return in_flight_ < kMostInFlight / 2 && budget_.HalfFullAt() <= scheduler_.Now();
}

}  // namespace nlc::probes
