// All that is known of a node's machine and of its pods, from probes, readiness checks and proofs
// of power-off. NodeState brings it up to date before each plan, and planners read nothing else for
// that.

#ifndef NLC_CONTROLLER_NODE_EVIDENCE_H_
#define NLC_CONTROLLER_NODE_EVIDENCE_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>

#include "base/interned.h"
#include "base/time.h"
#include "kube/objects/objects.h"
#include "model/probes.h"

namespace nlc::controller {

struct MachineEvidence {
  bool is_lost() const { return lost_since != kNever; }

  model::Finding finding = model::Finding::kNotYetTried;  // this replica's, as far as it is trusted
  bool answers = false;                                   // by that finding, and it is not in doubt
  // Some replica reaches it, or did less than a long pause ago, or we have gone blind since. So
  // nothing is done to its pods that cannot be undone.
  bool may_run = false;
  bool is_missing = false;     // it is lost, or in doubt
  bool has_been_lost = false;  // at any time since its last sign of life
  // It ran all through the loss for which its pods were withdrawn, or only our path was at fault.
  bool outlived_loss = false;

  // Each of these is kNever unless it is so now.
  Instant lost_since = kNever;  // without a break, to this replica or to two
  Instant lost_to_two_since = kNever;
  Instant lost_unopposed_from = kNever;  // to this replica, once the others could have objected
  Instant connected_since = kNever;
  Instant awaits_try_after = kNever;  // the node was heard then, and has not been tried since
};

struct PowerEvidence {
  enum class State : uint8_t {
    kUnproven,  // the Node carries no proof
    kVoid,      // it carries only void ones
    kVetoed,    // it carries a fresh one, but the machine goes on answering
    kOff,
  };

  bool has_fresh_proof() const { return state == State::kVetoed || state == State::kOff; }

  State state = State::kUnproven;
  // Of the fresh proof.
  bool was_found = false;  // it was there before we knew to look for it
  Symbol proof;
  Instant since = kNever;
};

struct Evidence {
  bool is_off() const { return power.state == PowerEvidence::State::kOff; }
  bool is_vetoed() const { return power.state == PowerEvidence::State::kVetoed; }
  bool carries_proof() const { return power.state != PowerEvidence::State::kUnproven; }
  model::CheckResult CheckOf(const kube::Pod& pod) const {
    const auto check = checks.find(pod.uid());
    return check != checks.end() ? check->second : model::CheckResult::kPending;
  }
  // Whether `when` has come. If not, the evidence is weighed again then.
  bool Reached(Instant when, Instant now) {
    if (when > now) changes_at = std::min(changes_at, when);
    return when <= now;
  }

  MachineEvidence machine;
  PowerEvidence power;
  std::map<std::string, model::CheckResult, std::less<>> checks;  // by the pod's uid
  Instant changes_at = kNever;                                    // by time alone
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_EVIDENCE_H_
