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
        connection != nullptr ? checker.End(watched, *this, /*passed=*/false)
                              : checker.Begin(watched, *this);
      }) {
  timer.ArmAt(due);
}

Checker::Checker(Scheduler& scheduler, Network& network, bool allow_loopback, OnResult on_result)
    : scheduler_(scheduler),
      network_(network),
      allow_loopback_(allow_loopback),
      on_result_(std::move(on_result)) {}

void Checker::Start(const kube::PodRef& pod, std::vector<kube::ReadinessCheck> checks) {
  constexpr size_t kMostChecks = 16;
  const std::string uid(pod->uid());
  Stop(uid);
  const std::optional<IpAddress> address = Connectable(pod->address(), allow_loopback_);
  const auto can_make = [&](const kube::ReadinessCheck& check) {
    return check.kind != kube::ReadinessCheck::Kind::kExec && check.port != 0 &&
           (check.host.empty() || check.host == pod->address());
  };
  if (!address || checks.empty() || checks.size() > kMostChecks ||
      !std::ranges::all_of(checks, can_make))
    return on_result_(*pod, CheckResult::kCannotCheck);
  Watched& watched = pods_[uid];
  watched.pod = pod;
  watched.address = *address;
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
  if (in_flight_ < kMostInFlight && budget_.TryTake(now)) {
    ++in_flight_;
    ++checks_made_;
    check.due = now + check.spec.period;
    check.connection =
        network_.Check(watched.address, check.spec,
                       [this, &watched, &check](bool passed) { End(watched, check, passed); });
    return check.timer.ArmIn(std::min(check.spec.timeout, kLongestTimeout));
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

void Checker::End(Watched& watched, Check& check, bool passed) {
  --in_flight_;
  check.connection.reset();
  // A pod on a machine that has just come back may need a moment, and must not wait a period.
  if (passed && check.result != CheckResult::kFailing) check.quick_checks = 0;
  if (check.quick_checks > 0) {
    --check.quick_checks;
    check.due += 1s - check.spec.period;
  }
  check.due = std::max(check.due, scheduler_.Now());
  check.timer.ArmAt(check.due);

  // The first outcome stands by itself: a pod that has never passed may be behind a NetworkPolicy.
  const CheckResult outcome = passed ? CheckResult::kPassing : CheckResult::kFailing;
  check.run = outcome == check.result ? 0 : check.run + 1;
  const int threshold = passed ? check.spec.success_threshold : check.spec.failure_threshold;
  if (check.run == 0 || (check.result != CheckResult::kPending && check.run < threshold)) return;
  check.result = outcome;
  check.run = 0;

  const auto any = [&](CheckResult result) {
    return std::ranges::find(watched.checks, result, &Check::result) != watched.checks.end();
  };
  if (any(CheckResult::kFailing)) return on_result_(*watched.pod, CheckResult::kFailing);
  if (!any(CheckResult::kPending)) on_result_(*watched.pod, CheckResult::kPassing);
}

}  // namespace nlc::probes
