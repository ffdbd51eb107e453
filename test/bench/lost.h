// `scripts/bench lost`: how soon two replicas withdraw the pods of a large zone that falls silent.

#ifndef NLC_TEST_BENCH_LOST_H_
#define NLC_TEST_BENCH_LOST_H_

namespace nlc::harness {

// Moves this thread into a network of its own, which needs root.
void LoseAZoneOfProbedMachines();

}  // namespace nlc::harness

#endif  // NLC_TEST_BENCH_LOST_H_
