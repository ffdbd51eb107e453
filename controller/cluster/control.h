// The control ConfigMap, through which operators pause the cluster and release a hold, and on which
// the leader shows the hold to anyone with kubectl.

#ifndef NLC_CONTROLLER_CLUSTER_CONTROL_H_
#define NLC_CONTROLLER_CLUSTER_CONTROL_H_

#include <optional>
#include <utility>

#include "controller/attempt.h"
#include "controller/context.h"

namespace nlc::controller {

class Control {
 public:
  explicit Control(Context& context) : context_(context) {}

  void OnChange(kube::ConfigMapRef config_map);
  // `readable` is false if the server refuses to show it, so that nobody can have paused us by it.
  void OnLoaded(bool readable);

  // Ends a pause that has expired, and passes on to the hold what operators and leaders have said.
  void Apply(Hold::Inputs& inputs);
  // Whether a write has shown the cache to be wrong. Asking clears it.
  bool TakeDoubt() { return std::exchange(attempt_.must_read, false); }

  std::optional<Action> NextAction();
  void Finish(const Action& action, const Outcome& outcome);
  Instant NextWake() const;

 private:
  std::optional<std::string_view> Annotation(std::string_view key) const;
  std::optional<PublishedHold> Published() const;
  MapEdit WantedChanges() const;

  Context& context_;
  kube::ConfigMapRef config_map_;
  bool readable_ = false;
  std::optional<PublishedHold> unadopted_;
  Attempt attempt_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_CONTROL_H_
