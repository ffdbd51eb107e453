// Time, timers and random numbers: the seam at which the simulation replaces the outside world. A
// Scheduler and its Timers belong to one thread.

#ifndef NLC_BASE_SCHEDULER_H_
#define NLC_BASE_SCHEDULER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <utility>

#include "base/time.h"

namespace nlc {

class Timer;

class Scheduler {
 public:
  explicit Scheduler(uint64_t seed) : random_(seed) {}
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler() = default;

  virtual Instant Now() const = 0;
  virtual WallTime WallNow() const = 0;

  // A random duration from `base` up to `base * (1 + spread)`.
  Duration Jitter(Duration base, double spread);

  // When the earliest timer is due, or kNever.
  Instant NextTimer() const;

  // Fires the timers that are due, earliest first. One that is armed meanwhile waits for the next
  // call, so that timers cannot starve I/O.
  void FireDueTimers();

 private:
  friend class Timer;
  using Slot = std::pair<Instant, uint64_t>;  // the second keeps ties in the order of arming

  std::map<Slot, Timer*> timers_;
  uint64_t next_ticket_ = 0;
  std::mt19937_64 random_;
};

// Calls a function once each time it is armed. The function may re-arm or destroy its Timer.
class Timer {
 public:
  Timer(Scheduler& scheduler, std::function<void()> on_fire)
      : scheduler_(scheduler), on_fire_(std::move(on_fire)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { Disarm(); }

  // Replaces any earlier setting. kNever disarms.
  void ArmAt(Instant when);
  void ArmIn(Duration delay) { ArmAt(After(scheduler_.Now(), delay)); }
  // Arms the timer for `when`, unless it is already armed for an earlier time.
  void ArmBy(Instant when) {
    if (when < due()) ArmAt(when);
  }
  void Disarm();

  Instant due() const { return slot_.first; }
  bool armed() const { return due() != kNever; }

 private:
  friend class Scheduler;

  Scheduler& scheduler_;
  std::function<void()> on_fire_;
  Scheduler::Slot slot_{kNever, 0};
};

}  // namespace nlc

#endif  // NLC_BASE_SCHEDULER_H_
