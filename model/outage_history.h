// The outages that are over, and how far they put off a verdict or an eviction. Each gives a fresh
// grace period, but they do not excuse for ever: the time between them adds up. Cheap to copy.

#ifndef NLC_MODEL_OUTAGE_HISTORY_H_
#define NLC_MODEL_OUTAGE_HISTORY_H_

#include <memory>
#include <vector>

#include "base/time.h"

namespace nlc::model {

class OutageHistory {
 public:
  OutageHistory() = default;
  explicit OutageHistory(Duration grace_period) : grace_period_(grace_period) {}

  OutageHistory WithGracePeriod(Duration grace_period) const {
    OutageHistory copy = *this;
    copy.grace_period_ = grace_period;
    return copy;
  }

  void Add(Instant began, Instant ended);
  // No silence from before `now` counts any more.
  void ExcuseAll(Instant now);

  Instant last_ended() const { return outages_ != nullptr ? outages_->back().ended : kLongAgo; }

  // When a node that was last heard at `heard` has been silent for `wait`: that long without an
  // outage, or twice that long between outages.
  Instant SilentFor(Instant heard, Duration wait) const;

  // When something that was due at `due` may be done: a grace period after the last outage, or two
  // grace periods of the time between outages after the outages began to delay it.
  Instant PutOff(Instant due) const;

  bool operator==(const OutageHistory&) const = default;

 private:
  struct Outage {
    Instant began;
    Instant ended;
  };

  // When `time` has passed since `start`, not counting outages.
  Instant AfterUptime(Instant start, Duration time) const;

  Duration grace_period_{};
  std::shared_ptr<const std::vector<Outage>> outages_;  // oldest first; null if there are none
  Instant run_began_ = kLongAgo;  // since when outages have come less than a grace period apart
};

}  // namespace nlc::model

#endif  // NLC_MODEL_OUTAGE_HISTORY_H_
