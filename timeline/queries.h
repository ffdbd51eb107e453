// The answers that come from a timeline, whether a replica or the kubectl plugin has read it.

#ifndef NLC_TIMELINE_QUERIES_H_
#define NLC_TIMELINE_QUERIES_H_

#include "absl/status/statusor.h"
#include "base/time.h"
#include "nodelifecycle/v1/service.pb.h"
#include "timeline/posting.h"

namespace nlc::timeline {

// Neither fills in `replica`.
absl::StatusOr<v1::GetTimelineResponse> Answer(const v1::GetTimelineRequest& request,
                                               v1::Timeline timeline, WallTime now);
absl::StatusOr<v1::GetReportResponse> Answer(const v1::GetReportRequest& request,
                                             v1::Timeline timeline, WallTime now);

}  // namespace nlc::timeline

#endif  // NLC_TIMELINE_QUERIES_H_
