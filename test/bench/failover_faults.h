// The faults of `scripts/bench failover`. Each starts a cluster of real nodes with default timers,
// and shares it between its runs.

#ifndef NLC_TEST_BENCH_FAILOVER_FAULTS_H_
#define NLC_TEST_BENCH_FAILOVER_FAULTS_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"

namespace nlc::bench {

enum class Contender : uint8_t { kUpstream, kAlone, kCompanion };

struct Trial {
  Contender contender = Contender::kUpstream;
  int runs = 1;
  Duration healthy_for = 0s;
  int busy_loops = 0;
};

// What one run measured, by name, with the headline first. Less is better.
using Figures = std::vector<std::pair<std::string, double>>;

std::vector<Figures> LosePower(const Trial& trial);
std::vector<Figures> CrashTheKubeletOfAnOnlyPod(const Trial& trial);
std::vector<Figures> CutKubeletsFromTheApiServer(const Trial& trial);
std::vector<Figures> ProveAStatefulSetsNodeOff(const Trial& trial);
// One run, whatever the trial says.
std::vector<Figures> HarassHealthyNodes(const Trial& trial);

}  // namespace nlc::bench

#endif  // NLC_TEST_BENCH_FAILOVER_FAULTS_H_
