// The cluster of real nodes on which `scripts/bench failover` tries one contender, with default
// timers: two control hosts, of which the first is the client, and a worker in each of some zones.

#ifndef NLC_TEST_BENCH_ARENA_H_
#define NLC_TEST_BENCH_ARENA_H_

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"
#include "test/nodes/cluster.h"

namespace nlc::bench {

enum class Contender : uint8_t { kUpstream, kAlone, kCompanion };

struct Trial {
  Contender contender = Contender::kUpstream;
  int runs = 1;
  Duration healthy_for = 0s;
  int busy_loops = 0;
  int loss_percent = 0;
};

// What one run measured, by name, with the headline first. Less is better.
using Figures = std::vector<std::pair<std::string, double>>;

class Arena {
 public:
  Arena(const Trial& trial, int workers);

  const Trial& trial() const { return trial_; }
  // Upgrades our release, if the contender has one.
  void Install(const harness::Json& values);

  nodes::Cluster& cluster() { return cluster_; }
  const nodes::Host& client() { return cluster_.host("control-0"); }
  const std::vector<nodes::Host*>& workers() const { return workers_; }
  bool ours() const { return trial_.contender != Contender::kUpstream; }
  std::set<std::string> WorkerNames() const;

  void AwaitHealth() const;
  // The first run begins just after a heartbeat, and the others evenly later in the period.
  void AwaitPhase(const nodes::Host& host, int run) const;

  // When the API server received each of our writes to that resource.
  std::vector<WallTime> OurWrites(std::string_view resource, WallTime since);
  // How often a node has gained a fact that ends in `suffix`.
  int OnsetsSince(Instant since, std::string_view suffix);

 private:
  const Trial trial_;
  nodes::Cluster cluster_;
  std::vector<nodes::Host*> workers_;
};

}  // namespace nlc::bench

#endif  // NLC_TEST_BENCH_ARENA_H_
