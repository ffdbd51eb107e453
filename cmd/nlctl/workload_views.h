// What is hurt, and what would be, as text.

#ifndef NLC_CMD_NLCTL_WORKLOAD_VIEWS_H_
#define NLC_CMD_NLCTL_WORKLOAD_VIEWS_H_

#include <string_view>

#include "cmd/nlctl/table.h"
#include "cmd/nlctl/words.h"
#include "nodelifecycle/v1/service.pb.h"

namespace nlc::nlctl {

Row WorkloadHeader(bool wide);
Row WorkloadRow(const v1::Workload& workload, const v1::Replica& replica, bool wide);

// `program` takes the place of "nlctl" in the commands that it suggests.
void DescribeStatus(const v1::GetStatusResponse& status, std::string_view program, Table& table);

void DescribeForecast(const v1::ForecastResponse& forecast, bool wide, Table& table);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_WORKLOAD_VIEWS_H_
