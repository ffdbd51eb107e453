// A model of the part of kube-controller-manager's pod garbage collector that removes the pods of a
// deleted Node. It runs in a cluster whether or not the built-in node lifecycle controller does.

#ifndef NLC_TEST_SIM_ORPHAN_COLLECTOR_H_
#define NLC_TEST_SIM_ORPHAN_COLLECTOR_H_

#include <map>
#include <string>
#include <vector>

#include "test/sim/faults.h"
#include "test/sim/store.h"

namespace nlc::sim {

class OrphanCollector {
 public:
  // BuiltIn::Options explains `hasty`.
  OrphanCollector(World& world, Store& store, const Faults& faults, bool hasty);

 private:
  void OnNodeDeleted(const Object& node);
  void Collect(const Object& node, const std::vector<ObjectRef>& pods);

  World& world_;
  Store& store_;
  const Faults& faults_;
  const bool hasty_;
  std::map<std::string, std::string> last_uids_;  // by node
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_ORPHAN_COLLECTOR_H_
