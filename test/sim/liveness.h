// What must happen in good time: dead nodes are found, and the cluster comes to rest.

#ifndef NLC_TEST_SIM_LIVENESS_H_
#define NLC_TEST_SIM_LIVENESS_H_

#include <string>

#include "controller/policy.h"
#include "test/sim/cluster.h"
#include "test/sim/truth.h"

namespace nlc::sim {

class Liveness {
 public:
  Liveness(Cluster& cluster, const Truth& truth)
      : cluster_(cluster), truth_(truth), settings_(cluster.flags().controller) {}

  // The Lease may have to run out before anyone leads again.
  void OnLeaderLost() { leader_lost_ = cluster_.world().now(); }
  // A node may have been given a shorter grace period, after a longer one.
  void OnPoolsChanged() { pools_changed_ = cluster_.world().now(); }

  // Throws a Violation if a node should have been marked by now.
  void CheckDeadNodesAreFound(const controller::Policy* policy) const;

  // Something that is still to be done, given that no fault, pause or hold is left. Empty if none.
  std::string Unfinished(const controller::Policy* policy) const;

 private:
  Instant VerdictDue(const Object& node, const controller::Policy* policy) const;
  std::string UnfinishedOnNode(const Object& node, const Census& census,
                               const controller::Pool& pool) const;
  std::string UnfinishedOnPod(const Object& pod, const controller::Policy* policy) const;

  Cluster& cluster_;
  const Truth& truth_;
  const controller::Settings& settings_;
  Instant leader_lost_ = kLongAgo;
  Instant pools_changed_ = kLongAgo;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_LIVENESS_H_
