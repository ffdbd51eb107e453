// A copy of the controller, run forward in a world where some nodes have just died, all others go
// on being heard, and every request succeeds at once. It does no I/O, and must stay on the thread
// of the original.

#ifndef NLC_CONTROLLER_FORECAST_H_
#define NLC_CONTROLLER_FORECAST_H_

#include <optional>
#include <vector>

#include "controller/controller.h"
#include "model/forecast.h"

namespace nlc::controller {

class Forecast {
 public:
  Forecast(Controller controller, const std::vector<kube::NodeRef>& dead,
           const std::optional<model::Policy>& policy);

  // Gives each dead node a proof of power-off, if its pool names any. Returns whether any node got
  // a proof; if so, pods are left out from then on.
  bool ProveOff();
  // Takes one action, or lets time pass. Returns false once there is nothing more to foresee.
  bool Advance();
  model::Future Finish() &&;

 private:
  bool Act(Priority priority);
  void RepeatForOtherWorkloads(const ForNode& work);
  void NoteWaitingPods();
  bool Relist();
  void PassTime(Instant until);
  Instant NextDecision() const {
    return core_.NextDecision(follows_pods_ ? Priority::kEvictions : Priority::kNodes);
  }

  void Apply(const MarkUnknown& verdict);
  void Apply(const EditNode& write);
  void Apply(const MarkPodNetwork& mark);
  void SetReady(const kube::PodRef& pod, bool ready, bool withdrawn);
  void Evict(const kube::PodRef& pod);
  model::Future::Node* FateOf(const kube::Node& node);

  const Now& now() const { return core_.cluster().now; }

  Controller core_;
  model::Future future_;
  Instant horizon_;
  Instant losses_found_at_ = kNever;
  bool follows_pods_ = true;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_FORECAST_H_
