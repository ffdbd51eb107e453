#include "base/scheduler.h"

#include <algorithm>

namespace nlc {

Duration Scheduler::Jitter(Duration base, double spread) {
  // Not std::uniform_real_distribution, whose results differ between standard libraries.
  const double unit = static_cast<double>(random_() >> 11U) * 0x1p-53;
  return base + FromSeconds(ToSeconds(base) * spread * unit);
}

Instant Scheduler::NextTimer() const {
  return timers_.empty() ? kNever : timers_.begin()->first.first;
}

void Scheduler::FireDueTimers() {
  const Instant now = Now();
  const uint64_t first_new_ticket = next_ticket_;
  const auto due_and_old = [&] {
    return std::find_if(timers_.begin(), timers_.end(), [&](const auto& entry) {
      return entry.first.first > now || entry.first.second < first_new_ticket;
    });
  };
  for (auto it = due_and_old(); it != timers_.end() && it->first.first <= now; it = due_and_old()) {
    Timer& timer = *it->second;
    timer.Disarm();
    const std::function<void()> on_fire = timer.on_fire_;  // a copy: it may destroy its timer
    on_fire();
  }
}

void Timer::ArmAt(Instant when) {
  if (when == due()) return;
  Disarm();
  if (when == kNever) return;
  slot_ = {when, scheduler_.next_ticket_++};
  scheduler_.timers_.emplace(slot_, this);
}

void Timer::Disarm() {
  if (!armed()) return;
  scheduler_.timers_.erase(slot_);
  slot_.first = kNever;
}

}  // namespace nlc
