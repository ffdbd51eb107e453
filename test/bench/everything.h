// The run from which the chart's requests are derived: the largest cluster that Kubernetes
// supports, with every feature on, readers attached, and a zone that fails.

#ifndef NLC_TEST_BENCH_EVERYTHING_H_
#define NLC_TEST_BENCH_EVERYTHING_H_

#include <cstddef>

namespace nlc::harness {

void RunWithEverythingOn(size_t nodes);

}  // namespace nlc::harness

#endif  // NLC_TEST_BENCH_EVERYTHING_H_
