// The faults of `scripts/bench failover` that each need an arena of their own.

#ifndef NLC_TEST_BENCH_FAILOVER_FAULTS_H_
#define NLC_TEST_BENCH_FAILOVER_FAULTS_H_

#include <vector>

#include "test/bench/arena.h"

namespace nlc::bench {

std::vector<Figures> CrashTheKubeletOfAnOnlyPod(const Trial& trial);
std::vector<Figures> CutKubeletsFromTheApiServer(const Trial& trial);
std::vector<Figures> LetTheCloudProveItOff(const Trial& trial);
std::vector<Figures> LetAnAgentProveItOff(const Trial& trial);
// One run, whatever the trial says.
std::vector<Figures> HarassHealthyNodes(const Trial& trial);

}  // namespace nlc::bench

#endif  // NLC_TEST_BENCH_FAILOVER_FAULTS_H_
