// What the simulated server stores. These are not the types of kube/, so that a fault in those
// cannot hide from the checks.

#ifndef NLC_TEST_SIM_OBJECT_H_
#define NLC_TEST_SIM_OBJECT_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace nlc::sim {

inline constexpr std::string_view kHomeNamespace = "kube-system";
inline constexpr std::string_view kHomeName = "node-lifecycle-controller";
inline constexpr std::string_view kFindingsName = "node-lifecycle-controller-findings";
inline constexpr std::string_view kTimelineName = "node-lifecycle-controller-timeline";
inline constexpr std::string_view kPodNamespace = "default";

// Each kind lives in one namespace, so a kind and a name identify an object.
enum class Kind : uint8_t {
  kNode,
  kLease,
  kPod,
  kControl,
  kElection,
  kEvent,
  kFindings,
  kTimeline
};
inline constexpr size_t kKindCount = 8;

std::string_view Name(Kind kind);

using Strings = std::map<std::string, std::string, std::less<>>;

struct Condition {
  std::string type;
  std::string status;
  std::string reason;
  std::string message;
  std::optional<WallTime> last_heartbeat;
  std::optional<WallTime> last_transition;

  bool operator==(const Condition&) const = default;
};

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  std::optional<WallTime> added;

  bool operator==(const Taint&) const = default;
};

struct Toleration {
  std::string key;
  std::string op = "Exists";
  std::string value;
  std::string effect;
  std::optional<int64_t> seconds;

  bool operator==(const Toleration&) const = default;
};

enum class ReadinessProbe : uint8_t { kNone, kExec, kTcp, kHttp };
// A second container, such as a mesh's proxy. It outlives the first, and so does its HTTP check.
enum class Sidecar : uint8_t { kNone, kChecked, kUnchecked };
enum class Volume : uint8_t { kNone, kScratch, kClaim, kEphemeralClaim };
inline constexpr Duration kReadinessPeriod = 2s;
inline constexpr int kFailureThreshold = 3;
inline constexpr std::chrono::seconds kTerminationGrace = 30s;

struct Object {
  const Condition* FindCondition(std::string_view type) const;
  // Empty if there is no such condition.
  std::string_view StatusOf(std::string_view type) const;
  // Adds the condition if need be.
  Condition& ConditionOf(std::string_view type);
  // Moves the transition time only if the status changes.
  Condition& SetCondition(std::string_view type, std::string_view status, std::string_view reason,
                          WallTime now);
  bool HasTaint(std::string_view key, std::string_view effect) const;
  bool GatesAreTrue() const;
  // A Lease's renewTime, or a Node's Ready.lastHeartbeatTime.
  std::optional<WallTime> heartbeat() const;

  bool operator==(const Object&) const = default;

  Kind kind = Kind::kNode;
  std::string name;
  std::string uid;
  uint64_t version = 0;
  WallTime created;
  std::optional<WallTime> deleted;  // when a terminating pod's grace runs out
  Strings labels;
  Strings annotations;
  std::vector<Condition> conditions;
  std::string address;  // of a node, or of a pod that has a container

  // Nodes.
  bool unschedulable = false;
  std::vector<Taint> taints;
  std::string boot_id;

  // Pods.
  std::string node;
  std::vector<Toleration> tolerations;
  std::vector<std::string> readiness_gates;
  std::string workload;  // the name of its owner
  std::string owner_kind;
  ReadinessProbe probe = ReadinessProbe::kNone;  // of its first container
  Sidecar sidecar = Sidecar::kNone;
  Volume volume = Volume::kNone;
  std::string phase = "Running";
  bool host_network = false;
  bool has_finalizer = false;
  bool removed = false;  // so that only its finalizer keeps it

  // Leases.
  std::string holder;
  std::optional<WallTime> renewed;
  std::string election_spec;  // JSON, as its last writer gave it
};

using ObjectRef = std::shared_ptr<const Object>;

// With its machine, or for its own check.
bool IsWithdrawn(const Object& pod);
bool IsWithdrawnForItsCheck(const Object& pod);
bool IsFailureTaint(const Taint& taint);
std::string ZoneOf(const Object& node);
// kNever if the pod tolerates it for ever.
Instant ToleratedUntil(const Object& pod, const Taint& taint, Instant since);

// Such as "node n1: Ready=Unknown (NodeStatusUnknown) +a=b:NoExecute". Either side may be null.
// Empty for a bare heartbeat.
std::string DescribeChange(const Object* before, const Object* after);

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_OBJECT_H_
