// The same cluster under the built-in controller alone. It has a store of its own, but shares the
// machines, the kubelets and the faults, and gets a copy of each write of the operator's. So both
// live one history, even where a fault is timed by what a replica does.

#ifndef NLC_TEST_SIM_TWIN_H_
#define NLC_TEST_SIM_TWIN_H_

#include <string>

#include "test/sim/built_in.h"
#include "test/sim/faults.h"
#include "test/sim/store.h"
#include "test/sim/world.h"

namespace nlc::sim {

class Twin {
 public:
  // `original` must still be empty. In the timeline, `name` writes what the built-in controller
  // does here.
  Twin(World& world, Store& original, const Faults& faults, std::string name,
       const BuiltIn::Options& options);

  Store& store() { return store_; }

 private:
  void Copy(const Change& change);

  Store store_;
  BuiltIn built_in_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_TWIN_H_
