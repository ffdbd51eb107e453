// What the text and the page of a report both say.

#ifndef NLC_CMD_NLCTL_INCIDENT_WORDS_H_
#define NLC_CMD_NLCTL_INCIDENT_WORDS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "cmd/nlctl/words.h"
#include "nodelifecycle/v1/service.pb.h"

namespace nlc::nlctl {

// "2026-03-01 14:05:09", in UTC.
std::string DateAndTime(const Timestamp& time);
// "14:05:09".
std::string TimeOfDay(const Timestamp& time);

// "worker-1 and worker-2", or "The cluster".
std::string SubjectOf(const v1::Incident& incident);
// "2026-03-01 14:05:09 UTC, for 6m2s", or "…, still open".
std::string PeriodOf(const v1::Incident& incident);

// "2 pods evicted".
std::string Headline(const v1::TimelineEntry& entry);
// Its taint, workloads and reason.
std::string Details(const v1::TimelineEntry& entry);
// "us", "built-in", "we would have", or empty.
std::string_view ActorOf(const v1::TimelineEntry& entry);

// Whether an impact speaks for this controller, against it, or only says what happened.
enum class Side : uint8_t { kHappened, kFor, kAgainst };
Side SideOf(const v1::Impact& impact);
// What goes after a number of pods: "would have left their Services sooner".
std::string_view Outcome(const v1::Impact& impact, bool dry_run);
// "by 41s each", or empty if it has no time.
std::string TimeOf(const v1::Impact& impact);
std::string WorkloadOf(const v1::Impact& impact);

// Whether it compares a dry run with another controller, rather than tells what was done.
bool Compares(const v1::GetReportResponse& report);
// "2 incidents since 2026-03-01 14:05:09 UTC".
std::string Coverage(const v1::GetReportResponse& report);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_INCIDENT_WORDS_H_
