// What the controller asks for, and what it is told in return.

#ifndef NLC_CONTROLLER_ACTION_H_
#define NLC_CONTROLLER_ACTION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/backoff.h"
#include "base/time.h"
#include "kube/objects/objects.h"
#include "model/policy.h"
#include "model/stats.h"

namespace nlc::controller {

using model::Obstacle;
using model::Step;

// The most urgent first. Every replica sends the first two; only a leader or a dry run the rest.
enum class Priority : uint8_t {
  kApiChecks,
  kFindings,
  kVerdicts,
  kNodes,
  kPodReadiness,
  kEvictions,
  kControl,
  // Runs of fence agents. They have places of their own, so one that hangs delays no other kind.
  kPowerOffs,
  kPowerQuestions,
  kAgentChecks,
};
inline constexpr size_t kPriorityCount = 10;

// Keys to set, or to remove where there is no value.
using MapEdit = std::vector<std::pair<std::string_view, std::optional<std::string>>>;

struct Edit {
  std::optional<std::vector<kube::Taint>> taints;  // the whole new list
  MapEdit labels;
  MapEdit annotations;

  bool empty() const { return !taints && labels.empty() && annotations.empty(); }
};

// Each request carries its object as the cache had it. Every read is a consistent read, and every
// write is guarded by that object's uid and version.
struct ReadLease {
  Symbol name;
  kube::LeaseRef cached;  // null if the cache has none
};
struct ReadNode {
  kube::NodeRef node;
};
struct ReadPod {
  kube::PodRef pod;
};
struct MarkUnknown {
  kube::NodeRef node;
  kube::Grounds grounds;
};
struct EditNode {
  kube::NodeRef node;
  Edit edit;
  bool adds_failure_taint = false;
  bool adds_fence = false;
  bool adds_claim = false;
};
// Sets the PodNetworkDown condition, or removes it.
struct MarkPodNetwork {
  kube::NodeRef node;
  bool down = false;
};
// Moves the Lease's renewTime on by a microsecond.
struct ShieldLease {
  kube::LeaseRef lease;
};
struct MarkPod {
  enum class Cause : uint8_t { kSilence, kMachineLost, kFailedCheck };  // the last two withdraw it

  kube::PodRef pod;
  Cause cause = Cause::kSilence;
};
struct RepairPod {
  kube::PodRef pod;
  bool returns = false;  // as it is shown to run, without waiting for its kubelet
};
// Sets DisruptionTarget, which comes before a DeletePod.
struct TargetPod {
  kube::PodRef pod;
};
struct DeletePod {
  kube::PodRef pod;
  bool overrides_budget = false;
};
struct EvictPod {
  kube::PodRef pod;
};
// Sets the phase to Failed, as its kubelet would have, which comes before a RemovePod.
struct FailPod {
  kube::PodRef pod;
};
// A deletion with no grace period.
struct RemovePod {
  kube::PodRef pod;
};
struct CreateControl {
  MapEdit annotations;
};
struct EditControl {
  kube::ConfigMapRef control;
  MapEdit annotations;
};
// A write to the control ConfigMap, to learn whether etcd takes writes.
struct TrialWrite {};
// A server-side dry run of a write that needs this permission. Only the objects that the write
// needs are set.
struct AskPermission {
  model::Permission permission;
  kube::NodeRef node;
  kube::LeaseRef lease;
  kube::PodRef pod;
};
// A write to the findings ConfigMap, unguarded, as each replica has a key of its own.
struct PublishFindings {
  bool creates = false;
  std::vector<std::pair<std::string, std::optional<std::string>>> annotations;
};

// A run of the node's fence agent: for the status, or to switch the machine off.
struct CallAgent {
  Symbol agent;
  Symbol node;
  bool switches_off = false;
};

using Request =
    std::variant<ReadLease, ReadNode, ReadPod, MarkUnknown, EditNode, MarkPod, RepairPod, TargetPod,
                 DeletePod, EvictPod, FailPod, RemovePod, CreateControl, EditControl, TrialWrite,
                 PublishFindings, ShieldLease, AskPermission, MarkPodNetwork, CallAgent>;

inline bool IsRead(const Request& request) {
  if (const auto* call = std::get_if<CallAgent>(&request)) return !call->switches_off;
  return std::holds_alternative<ReadLease>(request) || std::holds_alternative<ReadNode>(request) ||
         std::holds_alternative<ReadPod>(request);
}

// A piece of a node's work that has its own retries, and one request in flight at most.
struct Task {
  enum class Kind : uint8_t {
    kReadLease,  // before a verdict
    kVerdict,
    kShield,
    kPodNetwork,
    kAskPower,
    kPowerOff,
    kEdit,
    kTurn,      // only remembers that a dry run has had its turn; the request is a kEdit's
    kReadNode,  // before any write to a pod
    kPodReadiness,
    kEviction,
    kDeletion,
    kRemoval,
  };

  std::string_view pod_uid() const { return pod != nullptr ? pod->uid() : ""; }

  Kind kind;
  kube::PodRef pod;  // for the last four
};

// A zone's token, as it was taken for one write.
struct Token {
  Symbol zone;
  Instant taken_at;
  Instant last_taken_at;  // the zone's previous time, restored if the write changes nothing
};

// Whom an action's outcome concerns.
struct ForApiCheck {};
struct ForControl {};
struct ForFindings {};
struct ForPermission {};
struct ForNode {
  kube::NodeRef node;
  Step step;
  Task task;
  Instant due;
  bool has_turn = false;            // of its zone
  bool for_anothers_taint = false;  // of an eviction
  std::optional<Token> token;
};

struct Action {
  Request request;
  std::variant<ForApiCheck, ForControl, ForFindings, ForPermission, ForNode> purpose;
  Priority priority;
  Instant began;
  Instant send_by = kNever;  // any later, and an outage may have voided its confirmation
  bool fresh_connection = false;
  std::string reason;  // of a write, for the log
};

inline bool IsApiCheck(const Action& action) {
  return std::holds_alternative<ForApiCheck>(action.purpose);
}

struct Outcome {
  enum class Result : uint8_t {
    kDone,           // any object in the answer has already been reported as a change
    kGone,           // a read found no such object
    kConflict,       // a write met another version, or a 404 that only a read can confirm
    kBudgetRefused,  // by a PodDisruptionBudget
    kRejected,       // it failed, and changed nothing
    kUncertain,      // it failed, and may have been applied
    kDryRun,         // the gate stopped the write, as this is a dry run
    kNotSent,        // leadership ended first, or its time ran out
  };

  bool done() const { return result == Result::kDone; }
  // The pause before the next try, after `failures` failures in a row.
  Duration Pause(int failures, Duration first, Duration longest) const {
    return FromSeconds(ToSeconds(Backoff(failures, first, longest)) * jitter);
  }

  Result result;
  std::string error;
  bool routine = false;  // a failure that is not worth a warning
  bool denied = false;   // by authorization or admission, so that a retry would be too
  model::Power power = model::Power::kUnknown;  // what a fence agent said
  Duration retry_after{};
  double jitter = 1;  // a random factor from 2/3 to 1 for the pause before a retry
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_ACTION_H_
