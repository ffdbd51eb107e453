// Runs forecasts on the event loop, one at a time and a few milliseconds on each turn, so that no
// verdict waits for one. The loop must not run once this is gone.

#ifndef NLC_RUNTIME_FORECASTER_H_
#define NLC_RUNTIME_FORECASTER_H_

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/event_loop.h"
#include "controller/forecast.h"
#include "model/forecast.h"
#include "runtime/replica.h"

namespace nlc::runtime {

class Forecaster final : public model::Forecaster {
 public:
  using PolicyParser = std::function<absl::StatusOr<model::Policy>(std::string_view text)>;

  // Copying the controller is the one part that cannot be cut into slices.
  static constexpr size_t kMostNodes = 20'000;
  static constexpr Duration kTimeLimit = 2500ms;

  Forecaster(EventLoop& loop, Replica& replica, PolicyParser parse_policy);

  void Forecast(Question question, Done done) override;

 private:
  // The first future has a proof of power-off for each node, and only its fences are kept.
  struct Job {
    std::vector<kube::NodeRef> dead;
    std::optional<model::Policy> policy;
    Done done;
    Instant began;
    std::optional<model::Future> proved;
  };

  void Begin(Job job);
  void RunSlice();
  void End(absl::StatusOr<model::Future> result);

  EventLoop& loop_;
  Replica& replica_;
  const PolicyParser parse_policy_;
  std::atomic<bool> busy_ = false;
  Job job_;
  std::unique_ptr<controller::Forecast> forecast_;
  Timer slice_;
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_FORECASTER_H_
