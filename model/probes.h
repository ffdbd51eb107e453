// What passes between the decisions and the probes. A *finding* is what one replica's probe shows
// of a machine, and a *report* is a finding that a replica has told the others.

#ifndef NLC_MODEL_PROBES_H_
#define NLC_MODEL_PROBES_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_array.h"
#include "base/time.h"
#include "kube/objects/objects.h"

namespace nlc::model {

// What a replica sees of a machine. All but the first two are reasons for not knowing, which is
// evidence of nothing.
enum class Finding : uint8_t {
  kAnswers,  // even with a refusal
  kLost,     // it answered before, and now neither it nor its pods do, while other workers do
  kNotYetTried,
  kNoAddress,
  kForbiddenAddress,
  kNeverAnswered,
  kBlind,    // no other worker answers either
  kProxy,    // a port on which no node listens has opened on two nodes
  kNoRoom,   // for another connection
  kHangsUp,  // and each new connection would put a line in its kubelet's log
  kSharedAddress,
  kPathAtFault,       // the node was heard, and a try that began after that still failed
  kSilentSinceStart,  // it has never answered, but its kubelet has not been heard either
};
inline constexpr auto kFindingNames = std::to_array<std::string_view>(
    {"answers", "lost", "not_yet_tried", "no_address", "forbidden_address", "never_answered",
     "blind", "proxy", "no_room", "hangs_up", "shared_address", "path_at_fault",
     "silent_since_start"});

using FindingCounts = EnumArray<Finding, int, kFindingNames.size()>;

struct ProbeState {
  Finding finding = Finding::kNotYetTried;
  Instant since = kLongAgo;  // for a loss, when the first try that went unanswered began
  bool in_doubt = false;     // the machine has stopped answering, and a fresh try is under way
  // When the oldest connection that is not silent was opened. The machine has run since then.
  Instant connected_since = kNever;
  Instant last_failed_try = kLongAgo;  // when it began; only for a machine that does not answer
  Instant port_closed_at = kLongAgo;   // when the kubelet's port last went from open to refusing

  bool operator==(const ProbeState&) const = default;
};

// What a replica sees of a node's pod network.
enum class PodsFinding : uint8_t {
  kUnknown,
  kAnswer,
  // For kPodNetworkDownAfter, the pod that answered last has been silent, and so has every other
  // pod that was tried, while the machine and pods of that workload on other nodes answered.
  kSilent,
};

struct PodProbeState {
  PodsFinding finding = PodsFinding::kUnknown;
  // Only with kSilent: when the first and the last of the unanswered tries began.
  Instant silent_since = kNever;
  Instant last_failed_try = kLongAgo;

  bool operator==(const PodProbeState&) const = default;
};

struct Report {
  Symbol replica;
  Symbol site;        // the node that the replica runs on
  bool lost = false;  // otherwise the machine answers
  // Identifies the node's last heartbeat. The next heartbeat makes the report stale.
  int64_t heartbeat = 0;
  PodsFinding pods = PodsFinding::kUnknown;

  bool operator==(const Report&) const = default;
};

struct Endpoint {
  std::string address;
  uint16_t port = 0;
};

struct ProbeOrder {
  kube::NodeRef node;
  Symbol zone;
  bool worker = false;
  bool deleted = false;
};

// The pods of a node whose readiness is to be checked from now on, in place of any before.
struct CheckOrder {
  Symbol node;
  std::vector<kube::PodRef> pods;
};

enum class CheckResult : uint8_t {
  kPending,
  kPassing,
  kFailing,
  kFailingAlone,  // up to its threshold, while a pod of its workload on another node passes each
                  // time
  kCannotCheck,
};

struct ProbeStats {
  uint64_t tries = 0;
  uint64_t checks = 0;
  size_t pods_being_checked = 0;
  uint64_t pods_given_up = 0;  // for want of room or time
};

}  // namespace nlc::model

#endif  // NLC_MODEL_PROBES_H_
