// One life of a Site: a few rounds of incidents, under the checks, and then rest.

#ifndef NLC_TEST_SIM_WORKLOADS_LIFE_H_
#define NLC_TEST_SIM_WORKLOADS_LIFE_H_

#include <functional>

#include "test/sim/cluster.h"
#include "test/sim/coverage.h"
#include "test/sim/family.h"

namespace nlc::sim {

// Calls `interlude` once, in the midst of an incident. A check that fails throws a Violation.
void LiveWithWorkloads(Cluster& cluster, Family family, Coverage& coverage,
                       const std::function<void(Cluster&)>& interlude);

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_WORKLOADS_LIFE_H_
