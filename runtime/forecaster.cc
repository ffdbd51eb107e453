#include "runtime/forecaster.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace nlc::runtime {

void ForecastAdapter::Forecast(Question question, Done done) {
  std::optional<model::Policy> policy;
  if (!question.policy.empty()) {
    absl::StatusOr<model::Policy> parsed = parse_policy_(question.policy);
    if (!parsed.ok()) return done(WithContext(parsed.status(), "policy"));
    policy = *std::move(parsed);
  }
  if (busy_.exchange(true))
    return done(absl::ResourceExhaustedError("this replica is making another forecast; try again"));
  loop_.Post(
      [this, dead = std::move(question.dead), policy = std::move(policy), done = std::move(done)] {
        forecaster_.Begin(dead, policy, [this, done](absl::StatusOr<model::Future> future) {
          busy_ = false;
          done(std::move(future));
        });
      });
}

void Forecaster::Begin(std::vector<kube::NodeRef> dead, std::optional<model::Policy> policy,
                       Done done) {
  if (core_.Get().nodes().entries.size() > kMostNodes) {
    return done(absl::FailedPreconditionError(
        fmt::format("a forecast is limited to clusters of {} nodes", kMostNodes)));
  }
  job_ = {std::move(dead), std::move(policy), std::move(done), scheduler_.Now()};
  forecast_ = std::make_unique<controller::Forecast>(core_.Get(), job_.dead, job_.policy);
  if (!forecast_->ProveOff()) job_.proved.emplace();
  slice_.ArmIn(0s);
}

void Forecaster::RunSlice() {
  constexpr Duration kSlice = 5ms;
  const Instant slice_ends = scheduler_.Now() + kSlice;
  const Instant limit = job_.began + (job_.proved ? kTimeLimit : kTimeLimit / 3);
  bool goes_on = true;
  while (goes_on && scheduler_.Now() < slice_ends) goes_on = forecast_->Advance();
  if (goes_on && slice_ends < limit) return slice_.ArmIn(0s);

  model::Future future = std::move(*forecast_).Finish();
  if (!job_.proved) {
    job_.proved = std::move(future);
    forecast_.reset();
    forecast_ = std::make_unique<controller::Forecast>(core_.Get(), job_.dead, job_.policy);
    return slice_.ArmIn(0s);
  }
  for (auto& [name, fate] : future.nodes)
    fate.fenced = std::min(fate.fenced, job_.proved->nodes[name].fenced);
  future.cut_short_at = std::min(future.cut_short_at, job_.proved->cut_short_at);
  forecast_.reset();
  std::exchange(job_, {}).done(std::move(future));
}

}  // namespace nlc::runtime
