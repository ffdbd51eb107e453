// The checks that every family runs under. They need only what the server stored and what crossed
// the wire. Those that need machines and serving pods are in workloads/.

#ifndef NLC_TEST_SIM_COMMON_CHECKS_H_
#define NLC_TEST_SIM_COMMON_CHECKS_H_

#include "model/policy.h"
#include "test/sim/cluster.h"
#include "test/sim/coverage.h"
#include "test/sim/lateness.h"
#include "test/sim/mass_silence.h"
#include "test/sim/never_worse.h"
#include "test/sim/safety.h"
#include "test/sim/truth.h"

namespace nlc::sim {

class CommonChecks {
 public:
  // Call it before the cluster has a node. NeverWorse explains `has_plain_zones`.
  CommonChecks(Cluster& cluster, Coverage& coverage, bool has_plain_zones);

  // Call it every eighth of a grace period. Writes are judged as they are stored.
  void OnTime(const model::Policy* policy);

  Truth& truth() { return truth_; }
  NeverWorse& upstream() { return never_worse_; }

 private:
  void CheckPlans(Process& process);
  void CheckForecast(Process& process);

  Cluster& cluster_;
  Coverage& coverage_;
  Truth truth_;  // first, so that it hears of each write before the checks do
  NeverWorse never_worse_;
  MassSilence silence_;
  Safety safety_;
  Lateness lateness_;
  int looks_ = 0;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_COMMON_CHECKS_H_
