#include "runtime/forecaster.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace nlc::runtime {

Forecaster::Forecaster(EventLoop& loop, Replica& replica, PolicyParser parse_policy)
    : loop_(loop),
      replica_(replica),
      parse_policy_(std::move(parse_policy)),
      slice_(loop, [this] { RunSlice(); }) {}

void Forecaster::Forecast(Question question, Done done) {
  std::optional<model::Policy> policy;
  if (!question.policy.empty()) {
    absl::StatusOr<model::Policy> parsed = parse_policy_(question.policy);
    if (!parsed.ok()) return done(WithContext(parsed.status(), "policy"));
    policy = *std::move(parsed);
  }
  if (busy_.exchange(true))
    return done(absl::ResourceExhaustedError("this replica is making another forecast; try again"));
  loop_.Post([this, job = Job{std::move(question.dead), std::move(policy), std::move(done),
                              MonotonicNow()}]() mutable { Begin(std::move(job)); });
}

void Forecaster::Begin(Job job) {
  job_ = std::move(job);
  if (replica_.controller().size() > kMostNodes) {
    return End(absl::FailedPreconditionError(
        fmt::format("a forecast is limited to clusters of {} nodes", kMostNodes)));
  }
  forecast_ = std::make_unique<controller::Forecast>(replica_.controller(), job_.dead, job_.policy);
  if (!forecast_->ProveOff()) job_.proved.emplace();
  slice_.ArmIn(0s);
}

void Forecaster::RunSlice() {
  constexpr Duration kSlice = 5ms;
  const Instant slice_ends = loop_.Now() + kSlice;
  const Instant limit = job_.began + (job_.proved ? kTimeLimit : kTimeLimit / 3);
  bool goes_on = true;
  while (goes_on && loop_.Now() < slice_ends) goes_on = forecast_->Advance();
  if (goes_on && slice_ends < limit) return slice_.ArmIn(0s);

  model::Future future = std::move(*forecast_).Finish();
  if (!job_.proved) {
    job_.proved = std::move(future);
    forecast_.reset();
    forecast_ =
        std::make_unique<controller::Forecast>(replica_.controller(), job_.dead, job_.policy);
    return slice_.ArmIn(0s);
  }
  for (auto& [name, fate] : future.nodes)
    fate.fenced = std::min(fate.fenced, job_.proved->nodes[name].fenced);
  future.cut_short_at = std::min(future.cut_short_at, job_.proved->cut_short_at);
  End(std::move(future));
}

void Forecaster::End(absl::StatusOr<model::Future> result) {
  const Done done = std::exchange(job_, {}).done;
  forecast_.reset();
  busy_ = false;
  done(std::move(result));
}

}  // namespace nlc::runtime
