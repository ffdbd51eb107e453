// One random life of a cluster: its shape, settings and policy, a period of faults and churn, and
// then a calm in which it must come to rest.

#ifndef NLC_TEST_SIM_SCENARIO_H_
#define NLC_TEST_SIM_SCENARIO_H_

#include <cstdint>
#include <string>

#include "base/time.h"
#include "test/sim/coverage.h"
#include "test/sim/family.h"

namespace nlc::sim {

enum class Detail : uint8_t { kNone, kTimeline, kEverything };

struct Result {
  std::string failure;  // empty if every check held
  std::string timeline;
  Duration simulated{};
  Coverage coverage;
};

// The detail has no effect on what happens.
Result Simulate(Family family, uint64_t seed, Detail detail);

// Lives the seed twice. Midway through the first life it copies each replica's core, and at the
// same point of the second those copies take over. It fails unless both lives are the same.
Result SimulateWithCopies(Family family, uint64_t seed);

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_SCENARIO_H_
