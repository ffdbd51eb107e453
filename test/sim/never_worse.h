// Compares what becomes of each pod with what becomes of it under the built-in controller alone.
// It knows nothing of probes, evidence or any timing of ours.
//
// The built-in controller's timing is partly chance, so there are two twins. The hasty one does
// everything as early as the real one could, and nothing of ours may come before it. The usual one
// has the default sweeps and rates, and we may leave no dead pod ready for longer than it does.

#ifndef NLC_TEST_SIM_NEVER_WORSE_H_
#define NLC_TEST_SIM_NEVER_WORSE_H_

#include <map>
#include <string>

#include "model/policy.h"
#include "test/sim/cluster.h"
#include "test/sim/coverage.h"
#include "test/sim/truth.h"

namespace nlc::sim {

class NeverWorse {
 public:
  // Call it before the cluster has a node. The model of the brake knows only small zones whose
  // nodes all count and have one grace period, so it is used only if `has_plain_zones`.
  NeverWorse(Cluster& cluster, const Truth& truth, Coverage& coverage, bool has_plain_zones);

  // It must outlive this. A replica's writes are judged by the policy that the replica has.
  void set_policy(const model::Policy* policy) { policy_ = policy; }

  // Whether no pool and no order of an operator's asks for other timing on the pod's node.
  bool Covers(const Object& pod) const { return Covers(pod, policy_); }
  // Since when the usual twin has had the pod out of its Services, or kNever.
  Instant UsuallyOutSince(const Object& pod) const { return usual_.at(pod.name).out_since; }
  // The last time at which the hasty twin had it out.
  Instant LastPossiblyOut(const Object& pod) const;
  bool IsDeletedInATwin(const std::string& pod) const {
    return hasty_.at(pod).deleted || usual_.at(pod).deleted;
  }

 private:
  struct Fate {
    Instant out_since = kNever;
    Instant back_at = kLongAgo;
    bool deleted = false;
  };
  using Fates = std::map<std::string, Fate>;  // by the pod's name

  static void Record(const Change& change, Fates& fates);
  bool Covers(const Object& pod, const model::Policy* policy) const;
  bool IsOrphanOfLostMachine(const Object& pod, const Author& author) const;
  void OnControllersWrite(const Change& change, const Author& author);

  Cluster& cluster_;
  const Truth& truth_;
  Coverage& coverage_;
  const model::Policy* policy_ = nullptr;
  Fates hasty_;
  Fates usual_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_NEVER_WORSE_H_
