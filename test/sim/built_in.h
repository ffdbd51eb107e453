// A model of kube-controller-manager's node lifecycle controller, for a companion to run beside,
// and for a Twin. It writes straight to the store. It has no Events, labels, pressure taints or
// large zones. test/e2e/built_in_model_test.cc compares it with the real one.

#ifndef NLC_TEST_SIM_BUILT_IN_H_
#define NLC_TEST_SIM_BUILT_IN_H_

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "test/sim/built_in_evictions.h"
#include "test/sim/faults.h"
#include "test/sim/orphan_collector.h"
#include "test/sim/store.h"

namespace nlc::sim {

class BuiltIn {
 public:
  struct Options {
    Duration grace_period = 40s;
    Duration sweep_interval = 5s;
    Duration taint_interval = 10s;  // in each zone
    // It takes each pod away as early as the real one could with any luck: a sweep comes just as a
    // node is heard and just as its grace period ends, but as late as can be once it is Ready; each
    // node is the first in its zone's queue; and no outage and no known bug holds it up.
    bool hasty = false;
    bool brakes = true;  // in a zone that is disrupted
  };

  BuiltIn(World& world, Store& store, const Faults& faults, Options options);

 private:
  struct Memory {
    Instant heard;
    Instant failing = kLongAgo;  // at the last sweep that found it so
    std::optional<WallTime> status_time;
    std::optional<WallTime> latest_renewal;
  };
  struct Zone {
    int ready = 0;
    int not_ready = 0;
    Instant braked_since = kNever;
    Instant next_turn = kLongAgo;
    std::deque<std::string> waiting;  // for a NoExecute taint
  };

  void OnStored(const Change& change, const Author& author);
  void Hurry(const std::string& name);
  void KeepSweeping();
  void Sweep();
  void TaintInHaste(const Object& node);
  Instant LastHeard(const Object& node);
  void GiveVerdict(const Object& node);
  void MarkPod(const std::string& pod);
  void CountZones();
  void SetNoSchedule(const std::string& name);
  void SetNoExecute(const std::string& name);
  void GiveTurn(Zone& zone);

  World& world_;
  Store& store_;
  const Faults& faults_;
  const Options options_;
  BuiltInEvictions evictions_;
  OrphanCollector orphans_;
  std::map<std::string, Memory> memories_;  // by node
  std::map<std::string, Zone> zones_;
  bool all_zones_down_ = false;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_BUILT_IN_H_
