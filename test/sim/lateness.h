// What the owner of a workload may count on when a machine is off: its Node is Unknown, and its
// pods are unready, and then gone. Each step has a bound, which only the faults and incidents that
// really happened can move.

#ifndef NLC_TEST_SIM_LATENESS_H_
#define NLC_TEST_SIM_LATENESS_H_

#include <map>
#include <string>
#include <string_view>

#include "model/policy.h"
#include "test/sim/cluster.h"
#include "test/sim/coverage.h"
#include "test/sim/mass_silence.h"
#include "test/sim/truth.h"

namespace nlc::sim {

class Lateness {
 public:
  Lateness(Cluster& cluster, const Truth& truth, const MassSilence& silence, Coverage& coverage);

  // Call it often. It throws a Violation if a step is late.
  void OnTime(const model::Policy* policy);

 private:
  // The last times at which there was a reason to leave a node alone.
  struct Excuses {
    Instant paused = kLongAgo;
    Instant braked = kLongAgo;
    Instant all_down = kLongAgo;
  };

  void NoteExcuses(const model::Policy* policy);
  void CheckVerdict(const Object& node, const model::Policy* policy) const;
  void CheckTaint(const Object& node, const model::Pool& pool) const;
  void CheckUnready(const Object& pod, const Object& node, const model::Pool& pool) const;
  void CheckGone(const Object& pod, const Object& node, const model::Pool& pool) const;

  void Require(bool late, Check check, const Object& object, std::string_view what,
               Instant due) const;

  // When the silence that brought a verdict is over a grace period long, were that verdict early.
  Instant GraceEnds(const Object& node, const model::Pool& pool) const;
  // When a verdict is due if nothing more goes wrong.
  Instant VerdictDue(const Object& node, Duration grace) const;
  bool WereWatchesStuckUnnoticed(Instant at) const;
  // From when a replica has led with a true view. Short outages count only if `even_blips`.
  Instant AbleSince(bool even_blips = true) const;
  // The same, and nothing told it to leave this node's pods alone.
  Instant FreeSince(const Object& node, bool even_blips = true) const;
  // Whether, since `from`, short outages have left `time` clear, and the last is well over.
  bool HasBeenClearFor(Duration time, Instant from) const;
  Instant SeenBy(const Object& node, const Object& pod) const;
  Duration PacedFor(double nodes) const;
  // From when no webhook has kept writes to this object out.
  Instant WritableSince(const Object& object) const;

  Cluster& cluster_;
  const Truth& truth_;
  const MassSilence& silence_;
  Coverage& coverage_;
  const controller::Settings& settings_;
  const Duration grace_;
  Instant now_;
  std::map<std::string, Excuses> excuses_;  // by node
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_LATENESS_H_
