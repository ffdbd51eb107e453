// When a node's taints evict each of its pods.

#ifndef NLC_MODEL_COUNTDOWN_H_
#define NLC_MODEL_COUNTDOWN_H_

#include <optional>
#include <vector>

#include "base/time.h"
#include "kube/objects/names.h"
#include "kube/objects/objects.h"
#include "model/outage_history.h"

namespace nlc::model {

struct BoundPod {
  kube::PodRef pod;
  Instant bound_at;
};

// A taint that evicts, unless something holds it back: a NoExecute taint, or that of a pod network
// that is down, where the pool asks.
struct Countdown {
  bool is_for_pod_network() const { return *taint.effect == kube::kNoSchedule; }

  kube::Taint taint;
  Instant since;
  Instant swapped_at = kLongAgo;  // when this failure taint took the place of the other
  // The end of a grace period after a start, or a zone's next release.
  Instant not_before = kLongAgo;
  OutageHistory outages;                 // empty unless the taint is ours
  std::optional<Duration> default_stay;  // of a pod that chose no time: its pool's eviction.after
  bool evacuates = false;  // only a pod that tolerates the taint for ever stays at all
  bool theirs = false;     // the built-in controller runs it
  bool held = false;       // by a hold, a pause or an outage

  bool operator==(const Countdown&) const = default;
};

// kNever if the pod tolerates the taint for ever.
Instant ToleratedUntil(const BoundPod& bound, const Countdown& countdown);

struct Eviction {
  const Countdown* cause;
  Instant tolerated_until;
  Instant due;  // no earlier than tolerated_until
};

// The first countdown to run out for this pod, preferring one that is not held. Nothing if the pod
// tolerates them all for ever, or is already terminating.
std::optional<Eviction> PlanEviction(const BoundPod& bound,
                                     const std::vector<Countdown>& countdowns);

}  // namespace nlc::model

#endif  // NLC_MODEL_COUNTDOWN_H_
