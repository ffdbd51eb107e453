// An arena of seven workers that the ordinary faults share, as it takes longer to start than most
// of them. A lane is one of the first five workers, and a workload with a pod there and on each of
// the last two. So five runs can overlap, and no client's failures are of another run.

#ifndef NLC_TEST_BENCH_LANES_H_
#define NLC_TEST_BENCH_LANES_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/time.h"
#include "test/bench/arena.h"
#include "test/nodes/host.h"
#include "test/nodes/web_service.h"

namespace nlc::bench {

// Besides HTTP, a lane's pods answer each line on this port with their node's name.
inline constexpr int kLinesPort = 8081;

struct Lane {
  int run = 0;
  nodes::Host& victim;
  const nodes::WebService& web;
  std::string pod;  // on the victim
};

struct LaneFault {
  int pods = 3;  // or 1, for a workload with a pod on the victim alone
  // Whether runs may overlap. Not if one changes how soon the contender acts on another.
  bool overlaps = true;
  // Whether the victim's pod may be replaced elsewhere.
  bool moves_pods = false;
  // Runs on a thread of its own, so it can start no daemon.
  std::function<Figures(const Lane&)> strike;
  std::function<void(nodes::Host&)> restore;
};

class Lanes : public Arena {
 public:
  static constexpr int kLanes = 5;
  static constexpr int kWorkers = 7;

  explicit Lanes(const Trial& trial) : Arena(trial, kWorkers) {}

  std::vector<Figures> Run(const LaneFault& fault);

  // After a late keep-alive, a replica is slower about that machine for a while. A real failure
  // seldom follows another so closely, so runs wait that out.
  void NoteMended(const nodes::Host& host);
  void AwaitCalm(const nodes::Host& host) const;

 private:
  // For a workload that begins on the victim, and can move only to workers that do not fail.
  nodes::WebOptions Beside(const nodes::Host& victim) const;
  Lane Prepare(int run, int pods);

  std::map<std::string, nodes::WebService> services_;
  std::map<std::string, Instant> calm_at_;
};

}  // namespace nlc::bench

#endif  // NLC_TEST_BENCH_LANES_H_
