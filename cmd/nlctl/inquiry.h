// The commands that ask a replica.

#ifndef NLC_CMD_NLCTL_INQUIRY_H_
#define NLC_CMD_NLCTL_INQUIRY_H_

#include "absl/status/status.h"
#include "cmd/nlctl/client.h"
#include "cmd/nlctl/invocation.h"
#include "cmd/nlctl/output.h"

namespace nlc::nlctl {

absl::Status Inquire(const Invocation& invocation, const Client& client, Output& output);

v1::GetTimelineRequest TimelineRequest(const Invocation& invocation);
v1::GetReportRequest ReportRequest(const Invocation& invocation);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_INQUIRY_H_
