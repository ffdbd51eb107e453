#ifndef NLC_METRICS_PROCESS_METRICS_H_
#define NLC_METRICS_PROCESS_METRICS_H_

#include "metrics/families.h"

namespace nlc::metrics {

// The build, the log, and the standard process_* figures.
void AddProcessMetrics(Families& out);

}  // namespace nlc::metrics

#endif  // NLC_METRICS_PROCESS_METRICS_H_
