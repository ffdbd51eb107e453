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
#include "model/policy.h"
#include "model/probes.h"

namespace nlc::controller {

struct MachineEvidence {
  bool is_lost() const { return lost_since != kNever; }
  // When the other replicas have had their say on the loss.
  Instant loss_confirmed_from() const { return std::min(lost_to_two_since, lost_unopposed_from); }

  model::Finding finding = model::Finding::kNotYetTried;  // this replica's, as far as it is trusted
  bool answers = false;                                   // by that finding, and it is not in doubt
  // Some replica reaches the machine, or we lost it less than kVerdictAfterLoss ago, or we are
  // blind. While this holds, no stuck pod is removed and a veto stands.
  bool may_run = false;
  bool is_missing = false;     // the machine is lost to this replica or to two, or in doubt
  bool has_been_lost = false;  // at any time since its last sign of life
  // The machine ran all through the loss that withdrew its pods, or only our path was at fault.
  bool outlived_loss = false;

  // Each of these is kNever unless it is so now.
  Instant lost_since = kNever;  // without a break, to this replica or to two
  Instant lost_to_two_since = kNever;
  Instant lost_unopposed_from = kNever;  // to this replica, once the others could have objected
  Instant connected_since = kNever;
  Instant awaits_try_after = kNever;  // the node was heard then, and has not been tried since
  Instant port_closed_at = kNever;    // the kubelet's, until it opens or the kubelet is heard

  Instant alive_at = kLongAgo;  // the kubelet's last sign of life
};

struct PodNetworkEvidence {
  enum class State : uint8_t {
    kUnknown,
    kWorks,
    kDown,
    kForgotten,  // the Node has the condition, and for a long time nothing has confirmed it
  };

  State state = State::kUnknown;
  model::PodsFinding finding = model::PodsFinding::kUnknown;  // this replica's, as far as it counts
  Instant silent_since = kNever;                              // by that finding
  Instant marked_since = kNever;                              // the Node has had the condition
};

struct CheckEvidence {
  model::CheckResult result = model::CheckResult::kPending;
  Instant since = kNever;
};

struct PowerEvidence {
  enum class State : uint8_t {
    kUnproven,  // the Node carries no proof
    kVoid,      // all of the Node's proofs are void
    kVetoed,    // a proof is fresh, but the machine goes on answering
    kOff,
  };

  bool has_fresh_proof() const { return state == State::kVetoed || state == State::kOff; }

  State state = State::kUnproven;
  // Of the fresh proof.
  bool was_found = false;  // already on the Node when we first saw the Node or the policy
  bool is_urgent = false;
  Symbol proof;
  Instant since = kNever;
};

struct AgentEvidence {
  // The fence agent's last answer, unless the machine has come or gone since the question.
  model::Power says = model::Power::kUnknown;
  Instant said_at = kLongAgo;
  bool proves_off = false;  // it says so, and nothing shows that the machine runs
  bool may_serve = false;   // the machine may have a pod that serves, or had a moment ago
};

struct Evidence {
  bool is_off() const { return power.state == PowerEvidence::State::kOff; }
  bool is_vetoed() const { return power.state == PowerEvidence::State::kVetoed; }
  bool carries_proof() const { return power.state != PowerEvidence::State::kUnproven; }
  CheckEvidence CheckOf(const kube::Pod& pod) const {
    const auto check = checks.find(pod.uid());
    return check != checks.end() ? check->second : CheckEvidence();
  }
  // Whether `when` has come. If not, the evidence is weighed again then.
  bool Reached(Instant when, Instant now) {
    if (when > now) changes_at = std::min(changes_at, when);
    return when <= now;
  }

  MachineEvidence machine;
  PowerEvidence power;
  AgentEvidence agent;
  PodNetworkEvidence pod_network;
  std::map<std::string, CheckEvidence, std::less<>> checks;  // by the pod's uid
  Instant changes_at = kNever;                               // by time alone
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_EVIDENCE_H_
