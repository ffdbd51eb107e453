#ifndef NLC_METRICS_CLUSTER_METRICS_H_
#define NLC_METRICS_CLUSTER_METRICS_H_

#include "base/time.h"
#include "metrics/families.h"
#include "model/snapshot.h"

namespace nlc::metrics {

// Everything that needs no look at single nodes.
void AddClusterMetrics(const model::ClusterSnapshot& cluster, Instant now, Families& out);

}  // namespace nlc::metrics

#endif  // NLC_METRICS_CLUSTER_METRICS_H_
