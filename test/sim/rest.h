// Once the faults have ended, the cluster must come to rest.

#ifndef NLC_TEST_SIM_REST_H_
#define NLC_TEST_SIM_REST_H_

#include <string>

#include "model/policy.h"
#include "test/sim/cluster.h"
#include "test/sim/truth.h"

namespace nlc::sim {

class Rest {
 public:
  Rest(Cluster& cluster, const Truth& truth)
      : cluster_(cluster), truth_(truth), settings_(cluster.flags().controller) {}

  // Something that is still to be done, given that no fault, pause or hold is left. Empty if none.
  std::string Unfinished(const model::Policy* policy) const;

 private:
  std::string UnfinishedOnNode(const Object& node, const Census& census,
                               const model::Pool& pool) const;
  std::string UnfinishedOnPod(const Object& pod, const model::Policy* policy) const;
  bool NeedsFence(const Object& node, const model::Pool& pool) const;

  Cluster& cluster_;
  const Truth& truth_;
  const controller::Settings& settings_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_REST_H_
