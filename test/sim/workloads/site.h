// A random cluster with default timers, whose pods serve and whose replicas may run on its nodes.

#ifndef NLC_TEST_SIM_WORKLOADS_SITE_H_
#define NLC_TEST_SIM_WORKLOADS_SITE_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/policy.h"
#include "test/sim/cluster.h"
#include "test/sim/family.h"
#include "test/sim/never_worse.h"
#include "test/sim/orphan_collector.h"

namespace nlc::sim {

class Site {
 public:
  static Cluster::Options RandomOptions(Family family, uint64_t seed);

  Site(Cluster& cluster, Family family, const NeverWorse& upstream);

  // Adds the nodes and their pods, and starts the controllers.
  void Build();
  // Replaces the pods that were deleted, here or in a twin, as their owners would.
  void ReplacePods();
  // Those that do not run, if their machines have power.
  void StartReplicas();
  // For the present and future pods of a workload, or of all if it is empty.
  void Isolate(const std::string& workload, Isolation isolation);

  const model::Policy& policy() const { return policy_; }
  const std::vector<std::string>& nodes() const { return nodes_; }
  const std::vector<std::string>& replicas() const { return replicas_; }

 private:
  void AddPool(const std::string& name);
  void AddProbeTimes(model::Pool& pool);
  void AddControls(model::Pool& pool);
  void AddAgent(model::Pool& pool);
  void AddNode(int zones);
  void AddPod(const std::string& node);

  Cluster& cluster_;
  const NeverWorse& upstream_;
  Random& random_;
  const Family family_;
  bool is_one_large_pool_ = false;
  model::Policy policy_;
  std::optional<OrphanCollector> orphans_;  // unless it is part of the built-in controller's model
  std::map<std::string, Isolation> isolation_at_first_;  // by workload
  std::vector<std::string> nodes_;
  std::vector<std::string> replicas_;
  std::map<std::string, ServerSpec> pods_;
  std::map<std::string, Flags> flags_;  // by replica
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_WORKLOADS_SITE_H_
