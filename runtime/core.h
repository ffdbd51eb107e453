// The controller on the event loop: it is told the time before anything else.

#ifndef NLC_RUNTIME_CORE_H_
#define NLC_RUNTIME_CORE_H_

#include <functional>
#include <utility>

#include "base/scheduler.h"
#include "controller/controller.h"
#include "kube/client/client.h"

namespace nlc::runtime {

class Core {
 public:
  // `on_input` is called whenever the controller is about to be told something.
  Core(Scheduler& scheduler, const kube::Client& client, const controller::Settings& settings,
       bool awaits_policy, std::function<void()> on_input)
      : scheduler_(scheduler),
        client_(client),
        on_input_(std::move(on_input)),
        controller_(settings, awaits_policy, Now()) {}

  // The controller, brought up to the present.
  controller::Controller& Get() {
    controller_.SetTime(Now());
    return controller_;
  }
  // The same, for telling it something.
  controller::Controller& Inform() {
    on_input_();
    return Get();
  }

 private:
  controller::Now Now() const { return {scheduler_.Now(), client_.WallNow()}; }

  Scheduler& scheduler_;
  const kube::Client& client_;
  const std::function<void()> on_input_;
  controller::Controller controller_;
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_CORE_H_
