// What operators may set for groups of nodes. policy/ reads it from a file.

#ifndef NLC_MODEL_POLICY_H_
#define NLC_MODEL_POLICY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "kube/objects/selector.h"

namespace nlc::model {

// What admission gives to a pod that says nothing about the failure taints.
inline constexpr std::chrono::seconds kDefaultToleration = 300s;

enum class EvictionMode : uint8_t {
  kDelete,  // as upstream does
  kEvict,   // through the Eviction API, which honours PodDisruptionBudgets
  kNever,   // not for the not-ready and unreachable taints; a fence and others' taints still evict
};

enum class AgentAction : uint8_t { kCheck, kPowerOff };
enum class Power : uint8_t { kUnknown, kOn, kOff };  // as a fence agent reports it

// Any one of these taints and conditions proves that a node is powered off, as our own taint does.
struct Fencing {
  bool powers_off() const { return agent_action == AgentAction::kPowerOff; }

  std::vector<std::string> taints;      // keys, with any effect
  std::vector<std::string> conditions;  // types, when True
  bool urgent = false;  // one missed heartbeat is enough, and we remove the pods ourselves
  Symbol agent;         // the name of a program; empty for none
  AgentAction agent_action = AgentAction::kCheck;
};

inline constexpr Duration kForever = Duration::max();

// For how long a machine must be lost before each step, as the policy gives it.
struct ProbeTimes {
  std::optional<Duration> withdraw_after;
  std::optional<Duration> verdict_after;
};

// The same with its defaults, which depend on the flags.
struct Haste {
  Duration withdraw_after = kForever;
  Duration verdict_after = kForever;
  bool gives_verdict = false;  // a companion's is early only where the pool asks
};

struct Pool {
  std::string name;
  kube::Selector selector;
  Duration grace_period{};  // zero stands for the flag's value, here and in the next field
  Duration startup_grace_period{};
  Duration recovery_delay{};
  EvictionMode eviction = EvictionMode::kDelete;
  std::optional<Duration> max_eviction_wait;       // for kEvict: after this long, delete
  std::optional<Duration> evict_after;             // for a pod that chose no time of its own
  std::optional<Duration> pod_network_down_after;  // then its interchangeable pods are evicted
  bool remove_stuck_pods = false;                  // that are safe to run twice
  Fencing fencing;
  ProbeTimes probes;
  // The controller fills these in.
  Haste haste;
  bool has_own_grace = false;  // its grace period is set, or is not the built-in controller's
};

struct Policy {
  std::vector<Pool> pools;  // the first that matches a node wins
  // The keys that cannot work beside the built-in controller, each with its line and the reason.
  std::vector<std::string> unfit_for_companion;
};

}  // namespace nlc::model

#endif  // NLC_MODEL_POLICY_H_
