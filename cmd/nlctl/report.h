// What a report says, as text or as a page.

#ifndef NLC_CMD_NLCTL_REPORT_H_
#define NLC_CMD_NLCTL_REPORT_H_

#include <string>
#include <vector>

#include "cmd/nlctl/words.h"
#include "nodelifecycle/v1/service.pb.h"

namespace nlc::nlctl {

// It points into the response that it was made from.
struct Report {
  struct Downtime {
    std::string workload;
    std::string in_all;
    std::string longest;
    std::string outages;
    std::string remark;  // "still down", "perhaps 12s more"
  };
  struct Comparison {
    std::string heading;
    Lines sentences;  // never empty
  };
  struct Workload {
    std::string name;
    std::string summary;  // "down for 1m16s; 1 pod evicted"
    const v1::WorkloadHistory* history = nullptr;
  };
  struct Incident {
    const v1::Incident* record;
    std::vector<Workload> workloads;  // the worst first
    Lines omissions;
  };

  explicit Report(const v1::GetReportResponse& response);

  std::string title;
  std::string coverage;
  std::vector<Downtime> downtimes;  // the worst first
  std::string other_workloads;      // a sentence, or empty
  Comparison gains;
  Comparison costs;
  std::string basis;                // of the comparison
  std::vector<Incident> incidents;  // the newest first
};

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_REPORT_H_
