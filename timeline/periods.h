// The periods in which an incident's workloads did not serve as before.

#ifndef NLC_TIMELINE_PERIODS_H_
#define NLC_TIMELINE_PERIODS_H_

#include <string>

#include "timeline/posting.h"

namespace nlc::timeline {

// Null if the workload has no period that still lasts.
const v1::Period* OpenPeriodOf(const v1::WorkloadHistory& history);

// Ends the workload's periods by that time, and drops those that began later.
void EndPeriods(v1::Incident& incident, const std::string& workload, WallTime time);
// Returns false, and only counts the period, if the incident has no room for it.
bool BeginPeriod(v1::Incident& incident, const std::string& workload, v1::Period::State state,
                 WallTime time);

// Drops all that came before `earliest`, and fills in the sums.
void SumUp(v1::WorkloadHistory& history, WallTime earliest, WallTime now);

}  // namespace nlc::timeline

#endif  // NLC_TIMELINE_PERIODS_H_
