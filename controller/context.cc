#include "controller/context.h"

#include "controller/pause.h"

namespace nlc::controller {

Obstacle Context::Pausing(const NodeRecord& record) const {
  if (!control_loaded) return Obstacle::kLoading;  // it may hold a pause
  if (policy_missing) return Obstacle::kPolicyMissing;
  if (pause) return Obstacle::kClusterPause;
  if (PauseEnds(record.pause, now) > now.instant) return Obstacle::kNodePause;
  return Obstacle::kNone;
}

Obstacle Context::Holding(const NodeRecord& record) const {
  if (const Obstacle obstacle = Pausing(record); obstacle != Obstacle::kNone) return obstacle;
  if (outage.active()) return Obstacle::kOutage;
  return hold.holding() ? Obstacle::kHold : Obstacle::kNone;
}

bool Context::Confirms(const Read& read, Instant needed) const {
  if (outage.active() || read.began == kLongAgo ||
      read.began < std::max(needed, outage.last_ended()))
    return false;
  const Duration lifetime =
      std::max(std::min<Duration>(settings.grace_period / 10, 1s), 3 * settings.request_interval);
  return now.instant <= After(read.ended, lifetime) &&
         read.ended - read.began <= std::max<Duration>(settings.grace_period / 2, 1s);
}

}  // namespace nlc::controller
