#include "controller/context.h"

namespace nlc::controller {

Obstacle Context::Pausing(const NodeRecord& record) const {
  if (!control_loaded) return Obstacle::kLoading;  // it may hold a pause
  if (policy_missing) return Obstacle::kPolicyMissing;
  if (pause.active()) return Obstacle::kClusterPause;
  if (record.pause.active()) return Obstacle::kNodePause;
  return Obstacle::kNone;
}

Obstacle Context::Holding(const NodeRecord& record) const {
  if (const Obstacle obstacle = Pausing(record); obstacle != Obstacle::kNone) return obstacle;
  if (OutagesOf(record).active()) return Obstacle::kOutage;
  if (hold.holding()) return Obstacle::kHold;
  const bool in_question = settings.hold && !hold.engaged() && record.heartbeat_due > heard_since;
  return in_question ? Obstacle::kHoldInQuestion : Obstacle::kNone;
}

bool Context::Confirms(const NodeRecord& record, const Read& read, Instant needed,
                       Duration lifetime) const {
  const Outages& outages = OutagesOf(record);
  if (outages.active() || read.began == kLongAgo ||
      read.began < std::max(needed, outages.past.last_ended()))
    return false;
  const Duration grace = outages.grace_period;
  lifetime =
      std::max({lifetime, std::min<Duration>(grace / 10, 1s), 3 * settings.request_interval});
  return now.instant <= After(read.ended, lifetime) &&
         read.ended - read.began <= std::max<Duration>(grace / 2, 1s);
}

}  // namespace nlc::controller
