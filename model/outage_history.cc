#include "model/outage_history.h"

#include <algorithm>
#include <utility>

#include "model/timings.h"

namespace nlc::model {

void OutageHistory::Add(Instant began, Instant ended) {
  constexpr size_t kMostOutages = 128;
  began = std::max(began, last_ended());
  if (began >= After(last_ended(), grace_period_)) run_began_ = began;
  std::vector<Outage> outages = outages_ != nullptr ? *outages_ : std::vector<Outage>();
  if (outages.size() == kMostOutages) {
    // Joining the oldest two can make a deadline later, but never earlier.
    outages[1].began = outages[0].began;
    outages.erase(outages.begin());
  }
  outages.push_back({began, ended});
  outages_ = std::make_shared<const std::vector<Outage>>(std::move(outages));
}

void OutageHistory::ExcuseAll(Instant now) {
  outages_ = std::make_shared<const std::vector<Outage>>(1, Outage{kLongAgo, now});
  run_began_ = now;
}

Instant OutageHistory::SilentFor(Instant heard, Duration wait) const {
  if (heard >= last_ended()) return After(heard, wait);
  return std::min(After(last_ended(), wait), AfterUptime(heard, NodeGrace{wait}.excused_for()));
}

Instant OutageHistory::PutOff(Instant due) const {
  const Instant fresh_grace_ends = After(last_ended(), grace_period_);
  if (due >= fresh_grace_ends) return due;
  const Duration excused = NodeGrace{grace_period_}.excused_for();
  return std::min(fresh_grace_ends, AfterUptime(std::max(due, run_began_), excused));
}

Instant OutageHistory::AfterUptime(Instant start, Duration time) const {
  for (const Outage& outage : *outages_) {
    if (outage.ended <= start) continue;
    if (After(start, time) <= outage.began) break;
    if (outage.began > start) time -= outage.began - start;
    start = outage.ended;
  }
  return After(start, time);
}

}  // namespace nlc::model
