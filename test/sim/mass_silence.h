// The hold as an operator sees it: which kubelets are mute, and what the control ConfigMap shows.

#ifndef NLC_TEST_SIM_MASS_SILENCE_H_
#define NLC_TEST_SIM_MASS_SILENCE_H_

#include <functional>
#include <optional>
#include <string>

#include "model/policy.h"
#include "test/sim/cluster.h"
#include "test/sim/coverage.h"
#include "test/sim/truth.h"

namespace nlc::sim {

class MassSilence {
 public:
  MassSilence(Cluster& cluster, const Truth& truth, Coverage& coverage);

  // Call it often. It throws a Violation if a hold has no cause, or comes back once it is spent.
  void Sample(const model::Policy* policy);

  // The last time at which a hold was a fair reason to leave pods alone.
  Instant last_excuse() const { return last_excuse_; }

  // Why a replica must not have begun, at `at`, to take pods from a node. Empty if it may have.
  std::string ReasonToHold(Instant at, const model::Policy* policy) const;
  // The same where a hold might yet begin, as too few workers have been heard since this node.
  std::string ReasonToWait(const Object& node, Instant at, const model::Policy* policy) const;

 private:
  using Test = std::function<bool(const Object& node)>;

  bool MayHold(Instant at) const;
  // Whether the nodes that are `silent` are nearly all of those that count.
  bool IsNearlyAll(const Test& counts, const Test& silent) const;
  // Whether it had been Unknown at `at` for that many of its grace periods.
  bool IsOld(const Object& node, Instant at, double grace_periods,
             const model::Policy* policy) const;
  // The time limit that the control ConfigMap shows, if it shows a hold.
  std::optional<Instant> ShownLimit(const Object* control) const;

  Cluster& cluster_;
  const Truth& truth_;
  Coverage& coverage_;
  const controller::Settings& settings_;
  Instant last_possible_ = kLongAgo;  // when enough kubelets may have been mute
  Instant last_certain_ = kLongAgo;   // when they were beyond doubt, with a hold shown
  Instant last_excuse_ = kLongAgo;
  std::optional<Instant> limit_;  // of the hold in the silence that is beyond doubt
  bool was_released_ = false;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_MASS_SILENCE_H_
