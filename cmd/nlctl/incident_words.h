// The words for incidents that the timeline, the report and its page share.

#ifndef NLC_CMD_NLCTL_INCIDENT_WORDS_H_
#define NLC_CMD_NLCTL_INCIDENT_WORDS_H_

#include <string>
#include <string_view>

#include "cmd/nlctl/words.h"
#include "nodelifecycle/v1/service.pb.h"

namespace nlc::nlctl {

// "2026-03-01 14:05:09", in UTC.
std::string DateAndTime(const Timestamp& time);
// "14:05:09", with the date if that is not the incident's.
std::string TimeIn(const v1::Incident& incident, const Timestamp& time);

// "worker-1, worker-2", or "The cluster".
std::string SubjectOf(const v1::Incident& incident);
// "2026-03-01 14:05:09 UTC, for 6m2s", or "…, still open".
std::string PeriodOf(const v1::Incident& incident);
// "node-5 was lost at 08:13:40 and fenced at 08:16:54. It is still down."
std::string StoryOf(const v1::Incident& incident);

// Whether the entry shows that its nodes are failing, or that they no longer are.
bool BeginsFailure(const v1::TimelineEntry& entry);
bool EndsFailure(const v1::TimelineEntry& entry);
// "2 pods evicted".
std::string Headline(const v1::TimelineEntry& entry);
// Its taint, workloads and reason.
std::string Details(const v1::TimelineEntry& entry);
// "us", "built-in", "we would have", or empty.
std::string_view ActorOf(const v1::TimelineEntry& entry);

// "down", "degraded".
std::string_view WordsFor(v1::Period::State state);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_INCIDENT_WORDS_H_
