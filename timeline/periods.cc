#include "timeline/periods.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "timeline/format.h"

namespace nlc::timeline {

using v1::Period;

namespace {

WallTime EndOf(const Period& period, WallTime if_open = WallTime::max()) {
  return period.has_end_time() ? FromMessage(period.end_time()) : if_open;
}

v1::WorkloadHistory* HistoryOf(v1::Incident& incident, const std::string& workload) {
  auto& histories = *incident.mutable_workloads();
  const auto found = std::find_if(histories.begin(), histories.end(),
                                  [&](const auto& each) { return each.workload() == workload; });
  return found != histories.end() ? &*found : nullptr;
}

}  // namespace

const Period* OpenPeriodOf(const v1::WorkloadHistory& history) {
  const auto& periods = history.periods();
  return periods.empty() || periods.rbegin()->has_end_time() ? nullptr : &*periods.rbegin();
}

void EndPeriods(v1::Incident& incident, const std::string& workload, WallTime time) {
  v1::WorkloadHistory* history = HistoryOf(incident, workload);
  if (history == nullptr) return;
  auto& periods = *history->mutable_periods();
  while (!periods.empty() && FromMessage(periods.rbegin()->start_time()) >= time)
    periods.RemoveLast();
  if (!periods.empty() && EndOf(*periods.rbegin()) > time)
    *periods.rbegin()->mutable_end_time() = ToMessage(time);
}

bool BeginPeriod(v1::Incident& incident, const std::string& workload, Period::State state,
                 WallTime time) {
  constexpr size_t kBytesOfAPeriod = 32;
  v1::WorkloadHistory* history = HistoryOf(incident, workload);
  // Hindsight can make the past worse, but cannot undo downtime.
  for (int i = 0; history != nullptr && i < history->periods_size(); ++i) {
    if (history->periods(i).state() == Period::DOWN)
      time = std::max(time, EndOf(history->periods(i), time));
  }
  EndPeriods(incident, workload, time);
  if (history != nullptr && !history->periods().empty()) {
    Period& last = *history->mutable_periods()->rbegin();
    if (last.state() == state && EndOf(last) == time) {
      last.clear_end_time();
      return true;
    }
  }
  size_t bytes = 0;
  for (const v1::WorkloadHistory& each : incident.workloads())
    bytes += each.workload().size() + kBytesOfAPeriod * each.periods_size();
  // Half of the room is kept for downtime.
  if (bytes >= kMostBytesOfPeriods / (state == Period::DOWN ? 1 : 2)) {
    incident.set_unlisted_period_count(incident.unlisted_period_count() + 1);
    return false;
  }
  if (history == nullptr) history = incident.add_workloads();
  history->set_workload(workload);
  Period& period = *history->add_periods();
  period.set_state(state);
  *period.mutable_start_time() = ToMessage(time);
  return true;
}

void SumUp(v1::WorkloadHistory& history, WallTime earliest, WallTime now) {
  auto& periods = *history.mutable_periods();
  // Hindsight can leave a sliver of a period, as the wall clock is read anew each time.
  const auto is_void = [&](const Period& period) {
    return EndOf(period) <= std::max(earliest, FromMessage(period.start_time()) + 50ms);
  };
  periods.erase(std::remove_if(periods.begin(), periods.end(), is_void), periods.end());
  std::array<std::chrono::milliseconds, Period::State_ARRAYSIZE> times{};
  std::chrono::milliseconds longest{};
  for (Period& period : periods) {
    const WallTime start = std::max(earliest, FromMessage(period.start_time()));
    const auto length =
        std::chrono::floor<std::chrono::milliseconds>(std::max(start, EndOf(period, now)) - start);
    *period.mutable_start_time() = ToMessage(start);
    times.at(period.state()) += length;
    if (!period.has_end_time()) history.set_state(period.state());
    if (period.state() != Period::DOWN) continue;
    history.set_outage_count(history.outage_count() + 1);
    longest = std::max(longest, length);
  }
  *history.mutable_downtime() = ToMessage(times[Period::DOWN]);
  *history.mutable_longest_downtime() = ToMessage(longest);
  *history.mutable_unknown_time() = ToMessage(times[Period::UNKNOWN]);
  *history.mutable_dead_pod_ready_time() = ToMessage(times[Period::DEAD_POD_READY]);
  *history.mutable_degraded_time() = ToMessage(times[Period::DEGRADED]);
}

}  // namespace nlc::timeline
