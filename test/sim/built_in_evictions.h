// A model of the two controllers in kube-controller-manager that take pods off a failed node: taint
// eviction, and the pod garbage collector.

#ifndef NLC_TEST_SIM_BUILT_IN_EVICTIONS_H_
#define NLC_TEST_SIM_BUILT_IN_EVICTIONS_H_

#include <map>
#include <string>

#include "test/sim/faults.h"
#include "test/sim/store.h"

namespace nlc::sim {

// From a change to what the built-in controllers do about it without waiting for a sweep.
inline constexpr Duration kBuiltInReacts = 10ms;

class BuiltInEvictions {
 public:
  // BuiltIn::Options explains `hasty`.
  BuiltInEvictions(World& world, Store& store, const Faults& faults, bool hasty);

 private:
  void JudgePodsOn(const std::string& name);
  void CountFromFirstTaint(const Object& pod);
  void EvictIfDue(const Object& pod);
  void CollectGarbage();

  World& world_;
  Store& store_;
  const Faults& faults_;
  const bool hasty_;
  std::map<std::string, Instant> deadlines_;      // by the pod's uid
  std::map<std::string, Instant> tainted_since_;  // the same
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_BUILT_IN_EVICTIONS_H_
