// Something that has happened, recorded once. One table, in facts.cc, says what becomes of each
// kind: its log line, its Event, its counter and its entry in the timeline.

#ifndef NLC_MODEL_FACTS_H_
#define NLC_MODEL_FACTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/log.h"
#include "kube/objects/objects.h"
#include "model/stats.h"

namespace nlc::model {

enum class Actor : uint8_t {
  kNobody,       // it was only observed
  kThisReplica,  // or, in a dry run, it would have been
  kOtherReplica,
  kBuiltIn,
  kSomebodyElse,
};

struct Fact {
  // clang-format off
  enum class Kind : uint8_t {
    // Of a node.
    kNodeRegistered, kNodeUnregistered, kNodeDeleted, kRebooted, kReplaced, kNetworkGap,
    kVerdict, kVerdictOnNewNode, kVerdictRehearsed, kVerdictAverted, kNotReady, kReadyAgain, kStarting,
    kFailureTaintAdded, kFailureTaintRemoved, kTainted, kUntainted, kFenced, kShielded, kUnshielded,
    kMachineLost, kPathAtFault, kPodsKept, kPodsKeptRehearsed, kEvacuationStarted, kEvacuationVoid,
    kPodNetworkDown, kPodNetworkRestored, kSwitchedOff, kAgentFault,
    // Of a pod.
    kPodWithdrawn, kPodMarked, kPodReturned, kEvictionBegun, kEvictionCancelled, kPodEvicted,
    kBudgetOverridden, kPodRemoved,
    // Of a node, or of the cluster if `node` is null.
    kPauseStarted, kPauseEnded,
    // Of the cluster.
    kHoldStarted, kHoldAdopted, kHoldEnded, kHoldSpent, kBrakeApplied, kBrakeReleased,
    kOutageStarted, kOutageEnded, kWritesFailed, kRivalWrote, kElected, kTookLead,
  };
  // clang-format on

  Kind kind;
  kube::NodeRef node;
  kube::PodRef pod;
  std::string reason;  // in plain words
  Actor actor = Actor::kNobody;
  std::string taint;    // "key:effect"
  log::Fields details;  // for the log line; an Event's message may name them too
  int count = 1;
  bool planned = false;  // its node is drained, so it is nothing to warn of
};

struct FactRule {
  struct Log {
    log::Level level = log::Level::kInfo;
    std::string_view line;
  };
  struct Event {
    std::string_view component;
    bool warning = false;
    std::string_view reason;
    std::string_view message;  // with {node}, {pod}, {reason} and the fact's details
  };
  struct Entry {
    std::string_view type;  // the name of a TimelineEntry.Type
    bool only_in_trouble = false;
  };

  // Each may be empty.
  Log log;
  Event event;
  uint64_t Stats::* counter = nullptr;
  Entry entry;
};

FactRule RuleOf(Fact::Kind kind);

struct Event {
  // The control ConfigMap stands for the cluster. The runtime knows its name, and the Lease's.
  enum class Subject : uint8_t { kNode, kPod, kControl, kElection };

  Subject subject;
  std::string name_space;
  std::string name;
  std::string uid;
  std::string version;

  std::string_view component;
  bool warning = false;
  std::string_view reason;
  std::string message;
};

void Log(const Fact& fact);
// Nothing if the kind has no Event, or if the act was another's, who posts the Event.
std::optional<Event> EventOf(const Fact& fact);

}  // namespace nlc::model

#endif  // NLC_MODEL_FACTS_H_
