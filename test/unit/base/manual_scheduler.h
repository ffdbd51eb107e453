#ifndef NLC_TEST_UNIT_BASE_MANUAL_SCHEDULER_H_
#define NLC_TEST_UNIT_BASE_MANUAL_SCHEDULER_H_

#include <chrono>

#include "base/scheduler.h"
#include "base/time.h"

namespace nlc {

// Time that moves only when told to. Both clocks start at their epoch.
class ManualScheduler : public Scheduler {
 public:
  ManualScheduler() : Scheduler(/*seed=*/1) {}

  Instant Now() const override { return Instant(elapsed_); }
  WallTime WallNow() const override {
    return WallTime(std::chrono::floor<WallTime::duration>(elapsed_));
  }

  void Advance(Duration step) {
    elapsed_ += step;
    FireDueTimers();
  }

 private:
  Duration elapsed_{};
};

}  // namespace nlc

#endif  // NLC_TEST_UNIT_BASE_MANUAL_SCHEDULER_H_
