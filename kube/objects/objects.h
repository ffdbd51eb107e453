// The few fields of Kubernetes objects that decisions need. Once decoded, an object is immutable
// and is shared by the cache, the controller and the snapshots.

#ifndef NLC_KUBE_OBJECTS_OBJECTS_H_
#define NLC_KUBE_OBJECTS_OBJECTS_H_

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/interned.h"
#include "base/shared.h"
#include "base/time.h"

namespace nlc::kube {

// Labels, annotations or resource quantities, in the order of their keys.
using StringMap = std::vector<std::pair<Symbol, Symbol>>;

std::optional<std::string_view> Find(const StringMap& map, std::string_view key);

// Orders the resourceVersions of one kind of object. They are decimal numbers on every conformant
// server; anything else is unordered.
std::partial_ordering CompareVersions(std::string_view a, std::string_view b);

// What the caches identify an object by.
struct Identity {
  std::string_view name_space;
  std::string_view name;
  std::string_view uid;
  std::string_view version;
};

struct Metadata {
  std::string name;
  std::string uid;
  std::string version;
  StringMap annotations;  // only those under kOurPrefix

  Identity identity() const { return {.name = name, .uid = uid, .version = version}; }
  bool operator==(const Metadata&) const = default;
};

enum class ConditionStatus : uint8_t { kAbsent, kTrue, kFalse, kUnknown };

std::string_view Name(ConditionStatus status);

// Why a node was marked Unknown. A verdict on the last two came before its grace period was over.
enum class Grounds : uint8_t { kSilence, kMachineLost, kPoweredOff };

struct NodeCondition {
  Symbol type;
  ConditionStatus status = ConditionStatus::kAbsent;
  Symbol reason;
  Symbol message;
  std::optional<WallTime> last_heartbeat;
  std::optional<WallTime> last_transition;

  bool operator==(const NodeCondition&) const = default;
};

struct Taint {
  Symbol key;
  Symbol value;
  Symbol effect;
  std::optional<WallTime> time_added;

  bool operator==(const Taint&) const = default;
};

struct SystemInfo {
  Symbol machine_id;
  Symbol system_uuid;
  Symbol boot_id;
  Symbol kernel_version;
  Symbol os_image;
  Symbol container_runtime_version;
  Symbol kubelet_version;
  Symbol operating_system;
  Symbol architecture;

  bool operator==(const SystemInfo&) const = default;
};

struct Node : Metadata {
  WallTime created;
  StringMap labels;
  bool unschedulable = false;
  bool terminating = false;
  Grounds grounds = Grounds::kSilence;  // of the verdict, if it is Unknown
  std::vector<Taint> taints;
  std::vector<NodeCondition> conditions;
  Interned<StringMap> capacity;
  Interned<StringMap> allocatable;
  SystemInfo system;
  std::string address;  // its first internal one, or else its first external one
  uint16_t kubelet_port = 0;

  const NodeCondition* FindCondition(std::string_view type) const;
  ConditionStatus StatusOf(std::string_view type) const;
  ConditionStatus ready() const;
  const Taint* FindTaint(std::string_view key, std::string_view effect) const;
  bool HasTaintKey(std::string_view key) const;
  // It is being deleted, or an autoscaler is about to take it away.
  bool IsBeingRetired() const;

  bool operator==(const Node&) const = default;
};

struct Lease : Metadata {
  std::string holder;
  std::optional<WallTime> renew_time;   // as its holder last wrote it
  std::optional<WallTime> shield_time;  // what the Lease says instead, if a shield came after that

  bool operator==(const Lease&) const = default;
};

// Only its annotations matter.
struct ConfigMap : Metadata {};

struct Toleration {
  enum class Operator : uint8_t { kEqual, kExists, kGreater, kLess, kOther };

  Symbol key;
  Operator op = Operator::kEqual;
  Symbol value;
  Symbol effect;
  std::optional<int64_t> seconds;

  // One whose operator we do not know is given the benefit of the doubt.
  bool Tolerates(const Taint& taint) const;
  bool operator==(const Toleration&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Toleration& t) {
    return H::combine(std::move(state), t.key, t.op, t.value, t.effect, t.seconds);
  }
};

// A pod's name, uid, resourceVersion and address in one allocation. Four std::strings would nearly
// double what a pod costs.
class PodText {
 public:
  PodText() : PodText("", "", "") {}
  // Each part is cut at 255 bytes, which is more than Kubernetes allows.
  PodText(std::string_view name, std::string_view uid, std::string_view version,
          std::string_view address = "");
  PodText(const PodText& other)
      : PodText(other.name(), other.uid(), other.version(), other.address()) {}
  PodText(PodText&&) = default;
  PodText& operator=(PodText other) noexcept {
    bytes_.swap(other.bytes_);
    return *this;
  }
  ~PodText() = default;

  std::string_view name() const { return Part(0); }
  std::string_view uid() const { return Part(1); }
  std::string_view version() const { return Part(2); }
  // Empty once the pod has finished, as its address is then free for another.
  std::string_view address() const { return Part(3); }

  bool operator==(const PodText& other) const;

 private:
  std::string_view Part(int index) const;

  std::unique_ptr<char[]> bytes_;  // NOLINT(modernize-avoid-c-arrays): each part follows its length
};

struct Pod : PodText {
  Symbol name_space;
  Symbol node;
  Symbol workload;  // "namespace/Kind/name" of its controlling owner; empty if it has none
  Interned<std::vector<Toleration>> tolerations;
  WallTime bound;  // when it was created or scheduled, whichever is later
  // If it is terminating, when its termination grace ends. In four bytes, which a Pod has to spare.
  std::chrono::sys_time<std::chrono::duration<uint32_t>> grace_ends;
  uint32_t generation = 0;
  uint16_t port = 0;  // of its readiness probe, or else any that it declares
  ConditionStatus ready = ConditionStatus::kAbsent;
  bool marked_by_us : 1 = false;  // Ready is False with a reason of ours
  bool withdrawn : 1 = false;     // with that of a withdrawal
  bool failed_check : 1 = false;  // and not for the loss of its machine
  bool returned : 1 = false;      // Ready is True by our write, and not by its kubelet's
  bool has_check : 1 = false;     // a container has a readiness probe that uses the network
  bool checkable : 1 = false;     // each container has
  // Nobody takes its turning unready for a signal, as a database's operator does of a primary's.
  bool interchangeable : 1 = false;
  bool of_daemon_set : 1 = false;
  bool has_persistent_volume : 1 = false;
  bool host_network : 1 = false;
  bool is_static : 1 = false;  // its kubelet made it, from a file
  bool containers_ready : 1 = false;
  bool readiness_gates_pass : 1 = true;
  bool terminating : 1 = false;
  bool finished : 1 = false;  // its phase is Succeeded or Failed
  bool removed : 1 = false;   // deleted with no grace, so that only a finalizer keeps it
  bool safe_to_run_twice : 1 = false;
  bool disruption_target : 1 = false;      // that condition is True, for any reason
  bool taint_eviction_target : 1 = false;  // it is True, for the reason that we give

  Identity identity() const { return {name_space, name(), uid(), version()}; }
  bool operator==(const Pod&) const = default;
};

// "namespace/name".
std::string FullName(const Pod& pod);
// Its `workload`, or "namespace/Pod/name" if it has none.
Symbol WorkloadOf(const Pod& pod);
// The "Kind" in such a name.
std::string_view KindOfWorkload(std::string_view workload);

// `before` is null for an addition, and `after` for a deletion. If neither is, their uids match.
template <typename Object>
struct Change {
  Shared<Object> before;
  Shared<Object> after;
  bool watched = false;  // it came from a watch, so no version lies between the two
};

using NodeRef = Shared<Node>;
using LeaseRef = Shared<Lease>;
using PodRef = Shared<Pod>;
using ConfigMapRef = Shared<ConfigMap>;

}  // namespace nlc::kube

#endif  // NLC_KUBE_OBJECTS_OBJECTS_H_
