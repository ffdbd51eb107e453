// What the controller asks for, and what it is told in return.

#ifndef NLC_CONTROLLER_ACTION_H_
#define NLC_CONTROLLER_ACTION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"
#include "controller/journal.h"
#include "kube/objects/objects.h"
#include "model/stats.h"

namespace nlc::controller {

// Work in order of urgency. Every replica serves kProbes; only one that acts serves the rest.
enum class Lane : uint8_t { kProbes, kVerdicts, kNodes, kPodReadiness, kEvictions, kControl };
inline constexpr size_t kLaneCount = 6;

// A request that takes longer than this, while the server answers others, has trouble of its own.
inline constexpr Duration kHangsAfter = 1s;

// Keys to set, or to remove where there is no value.
using MapEdit = std::vector<std::pair<std::string_view, std::optional<std::string>>>;

struct Edit {
  std::optional<std::vector<kube::Taint>> taints;  // the whole new list
  MapEdit labels;
  MapEdit annotations;

  bool empty() const { return !taints && labels.empty() && annotations.empty(); }
};

// One request. Every read is a consistent read, and every write is guarded by the uid and the
// version of the object that it carries.
struct Action {
  enum class Kind : uint8_t {
    kReadLease,
    kReadNode,
    kReadPod,
    kTrialWrite,  // to the control ConfigMap, to learn whether the store takes writes
    kMarkUnknown,
    kEditNode,
    kMarkPod,
    kRepairPod,
    kTargetPod,  // the DisruptionTarget condition
    kDeletePod,
    kEvictPod,
    kEditControl,  // creates the control ConfigMap if `control` is null
  };

  bool is_read() const { return kind <= Kind::kReadPod; }

  Kind kind;
  Lane lane;
  Step step = Step::kUpdateNode;  // what a write to a Node or a Pod is counted as
  Instant due = kLongAgo;
  Instant began = kLongAgo;
  Instant send_by = kNever;  // any later, and an outage may have voided its confirmation

  // The objects as the caches had them. A probe of a cluster without nodes has none.
  kube::NodeRef node;
  kube::LeaseRef lease;
  kube::PodRef pod;
  kube::ConfigMapRef control;

  Edit edit;
  std::optional<Symbol> turn_of_zone;  // the write has taken that zone's token
  Instant token_spent_before = kLongAgo;
  std::string proof;              // of a fence
  bool overrides_budget = false;  // of a deletion
  bool fresh_connection = false;
  std::string reason;  // for the log
};

struct Outcome {
  enum class Result : uint8_t {
    kDone,           // any object in the answer has already been reported as a change
    kGone,           // says a read
    kConflict,       // or a write found nothing, which it takes a read to confirm
    kBudgetRefused,  // by a PodDisruptionBudget
    kRejected,       // it failed, and changed nothing
    kUncertain,      // it failed, and may have been applied
    kRehearsed,      // dry-run stopped it
    kNotSent,        // leadership ended first
  };

  Result result;
  std::string error;
  bool routine = false;  // a failure that is not worth a warning
  Duration retry_after{};
  double jitter = 1;  // a random factor from 2/3 to 1 for the pause before a retry
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_ACTION_H_
