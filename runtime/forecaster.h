// Runs forecasts on the event loop, one at a time and a few milliseconds on each turn, so that no
// verdict waits for one.

#ifndef NLC_RUNTIME_FORECASTER_H_
#define NLC_RUNTIME_FORECASTER_H_

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/event_loop.h"
#include "controller/forecast.h"
#include "model/forecast.h"
#include "runtime/core.h"

namespace nlc::runtime {

class Forecaster {
 public:
  using Done = model::Forecaster::Done;

  // Copying the controller is the one part that cannot be cut into slices.
  static constexpr size_t kMostNodes = 20'000;
  static constexpr Duration kTimeLimit = 2500ms;

  Forecaster(Scheduler& scheduler, Core& core)
      : scheduler_(scheduler), core_(core), slice_(scheduler, [this] { RunSlice(); }) {}

  // Without a policy, the one in force applies.
  void Begin(std::vector<kube::NodeRef> dead, std::optional<model::Policy> policy, Done done);

 private:
  // The first future has a proof of power-off for each node, and only its fences are kept.
  struct Job {
    std::vector<kube::NodeRef> dead;
    std::optional<model::Policy> policy;
    Done done;
    Instant began;
    std::optional<model::Future> proved;
  };

  void RunSlice();

  Scheduler& scheduler_;
  Core& core_;
  Job job_;
  std::unique_ptr<controller::Forecast> forecast_;
  Timer slice_;
};

// Carries questions from gRPC's threads to the event loop, which must not run once this is gone.
class ForecastAdapter final : public model::Forecaster {
 public:
  using PolicyParser = std::function<absl::StatusOr<model::Policy>(std::string_view text)>;

  ForecastAdapter(EventLoop& loop, runtime::Forecaster& forecaster, PolicyParser parse_policy)
      : loop_(loop), forecaster_(forecaster), parse_policy_(std::move(parse_policy)) {}

  void Forecast(Question question, Done done) override;

 private:
  EventLoop& loop_;
  runtime::Forecaster& forecaster_;
  const PolicyParser parse_policy_;
  std::atomic<bool> busy_ = false;
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_FORECASTER_H_
