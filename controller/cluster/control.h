// The control ConfigMap, through which operators pause the cluster and release a hold, and on which
// the leader shows the hold to anyone with kubectl, and to its successor.

#ifndef NLC_CONTROLLER_CLUSTER_CONTROL_H_
#define NLC_CONTROLLER_CLUSTER_CONTROL_H_

#include <optional>
#include <string_view>
#include <utility>

#include "controller/action.h"
#include "controller/attempt.h"
#include "controller/cluster/hold.h"
#include "controller/pause.h"
#include "kube/objects/names.h"

namespace nlc::controller {

class Control {
 public:
  explicit Control(const Settings& settings) : settings_(settings) {}

  void OnChange(kube::ConfigMapRef config_map, const Now& now, Journal& journal);
  // `readable` is false if the server refuses to show the ConfigMap. We then assume no pause.
  void OnLoaded(bool readable, Journal& journal);
  void OnTime(const Now& now, Journal& journal) { pause_.Expire({}, now, journal); }
  // The hold that the ConfigMap shows. Each change is returned once.
  std::optional<PublishedHold> TakePublishedHold() {
    return std::exchange(unadopted_, std::nullopt);
  }

  // The write that would bring the ConfigMap up to date, even if it is too soon to send.
  std::optional<Request> Plan(const Hold& hold, bool outage, const Now& now) const;
  Instant next_try() const { return attempt_.next_try(); }
  void OnSent(const Action& action) { attempt_.OnSent(action); }
  void OnOutcome(const Action& action, const Outcome& outcome, Instant now) {
    const model::FlagGrace grace = settings_.grace();
    attempt_.OnOutcome(action, outcome, now, {grace.longest_retry(), grace.longest_retry_after()});
  }
  void OnUpToDate() {
    if (!attempt_.in_flight()) attempt_ = {};
  }

  bool loaded() const { return access_ != Access::kNotYetKnown; }
  const Pauses& pause() const { return pause_; }
  // An operator's reason for releasing the hold.
  std::optional<std::string_view> release() const {
    return Annotation(kube::kReleaseHoldAnnotation);
  }
  Instant NextWake(const Now& now) const;

 private:
  enum class Access : uint8_t { kNotYetKnown, kReadable, kRefused };

  std::optional<std::string_view> Annotation(std::string_view key) const;
  std::optional<PublishedHold> Published() const;
  MapEdit WantedChanges(const Hold& hold, bool outage, const Now& now) const;

  Settings settings_;
  Access access_ = Access::kNotYetKnown;
  kube::ConfigMapRef config_map_;
  Pauses pause_;
  std::optional<PublishedHold> unadopted_;
  Attempt attempt_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_CONTROL_H_
