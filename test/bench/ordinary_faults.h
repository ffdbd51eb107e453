// The ordinary failures of a node, for `scripts/bench failover`. Each leaves the lanes healthy.

#ifndef NLC_TEST_BENCH_ORDINARY_FAULTS_H_
#define NLC_TEST_BENCH_ORDINARY_FAULTS_H_

#include <vector>

#include "test/bench/arena.h"
#include "test/bench/lanes.h"

namespace nlc::bench {

std::vector<Figures> LosePower(Lanes& lanes);
std::vector<Figures> LosePowerUnderOpenConnections(Lanes& lanes);
std::vector<Figures> LoseARack(Lanes& lanes);
std::vector<Figures> PauseAMachine(Lanes& lanes);
std::vector<Figures> HangAMachine(Lanes& lanes);
std::vector<Figures> ShutAMachineDown(Lanes& lanes);
std::vector<Figures> BreakAPodNetwork(Lanes& lanes);
std::vector<Figures> DeleteALostMachinesNode(Lanes& lanes);

}  // namespace nlc::bench

#endif  // NLC_TEST_BENCH_ORDINARY_FAULTS_H_
