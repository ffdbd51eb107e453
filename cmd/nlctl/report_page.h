// A report as one HTML page, with no script and nothing to fetch.

#ifndef NLC_CMD_NLCTL_REPORT_PAGE_H_
#define NLC_CMD_NLCTL_REPORT_PAGE_H_

#include <string>

#include "cmd/nlctl/words.h"
#include "nodelifecycle/v1/service.pb.h"

namespace nlc::nlctl {

std::string ReportPage(const v1::GetReportResponse& response);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_REPORT_PAGE_H_
