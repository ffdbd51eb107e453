// How much the checks have had to judge.

#ifndef NLC_TEST_SIM_COVERAGE_H_
#define NLC_TEST_SIM_COVERAGE_H_

#include <cstdint>

namespace nlc::sim {

struct Coverage {
  uint64_t verdicts = 0;
  uint64_t taints = 0;
  uint64_t fences = 0;
  uint64_t marks = 0;
  uint64_t evictions = 0;
  uint64_t early_verdicts = 0;
  uint64_t withdrawals = 0;
  uint64_t shields = 0;

  uint64_t removals = 0;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_COVERAGE_H_
