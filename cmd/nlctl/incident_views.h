// What has happened, as text.

#ifndef NLC_CMD_NLCTL_INCIDENT_VIEWS_H_
#define NLC_CMD_NLCTL_INCIDENT_VIEWS_H_

#include "cmd/nlctl/table.h"
#include "cmd/nlctl/words.h"
#include "nodelifecycle/v1/service.pb.h"

namespace nlc::nlctl {

void DescribeTimeline(const v1::GetTimelineResponse& timeline, Table& table);
void DescribeReport(const v1::GetReportResponse& response, Table& table);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_INCIDENT_VIEWS_H_
