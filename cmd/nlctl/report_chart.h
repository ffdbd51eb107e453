// The chart of one incident: clock time across, and a lane for each node and each workload.

#ifndef NLC_CMD_NLCTL_REPORT_CHART_H_
#define NLC_CMD_NLCTL_REPORT_CHART_H_

#include "cmd/nlctl/html.h"
#include "cmd/nlctl/report.h"

namespace nlc::nlctl {

// With its legend, and with what it leaves out.
Html Chart(const Report::Incident& incident, const v1::GetReportResponse& report);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_REPORT_CHART_H_
