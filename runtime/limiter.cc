#include "runtime/limiter.h"

#include <algorithm>

#include "model/timings.h"

namespace nlc::runtime {
namespace {

using Places = EnumArray<controller::Priority, int, controller::kPriorityCount>;

// In a zone outage the API server is the bottleneck, and each pod write in flight lengthens its
// answer to a verdict. So pods have fewer places for as long as verdicts keep coming.
constexpr Places kPlaces = {{4, 1, 32, 8, 12, 8, 1, 4, 8, 1}};
constexpr Places kPlacesAmidVerdicts = {{4, 1, 32, 8, 2, 2, 1, 4, 8, 1}};
constexpr Duration kVerdictLull = 250ms;
constexpr int kMostHanging = 64;  // of each priority

}  // namespace

bool Limiter::OnHanging(Priority priority) {
  if (priority == Priority::kApiChecks || hanging_[priority] >= kMostHanging) return false;
  --in_flight_[priority];
  ++hanging_[priority];
  return true;
}

void Limiter::OnEnded(Priority priority, bool was_hanging, Instant now) {
  --(was_hanging ? hanging_ : in_flight_)[priority];
  if (priority == Priority::kAgentChecks)
    throttled_until_[priority] = After(now, model::kAgentCheckPause);
  if (priority == Priority::kVerdicts && !was_hanging)
    verdicts_quiet_from_ = After(now, kVerdictLull);
}

Instant Limiter::HasPlaceAt(Priority priority) const {
  if (in_flight_[priority] < kPlacesAmidVerdicts[priority]) return kLongAgo;
  const bool full =
      in_flight_[priority] >= kPlaces[priority] || in_flight_[Priority::kVerdicts] > 0;
  return full ? kNever : verdicts_quiet_from_;
}

Instant Limiter::HasBudgetAt(Priority priority) const {
  if (priority == Priority::kApiChecks) return kLongAgo;  // they keep a pace of their own
  if (priority >= Priority::kPowerOffs) return throttled_until_[priority];  // no API requests
  Instant from =
      priority <= Priority::kNodes ? client_.BudgetReadyAt() : client_.SpareBudgetReadyAt();
  for (size_t urgent = 1; urgent <= static_cast<size_t>(priority); ++urgent)
    from = std::max(from, throttled_until_[urgent]);
  return from;
}

}  // namespace nlc::runtime
