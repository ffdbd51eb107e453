// What every decision about a node may consult, and the form in which a review answers.

#ifndef NLC_CONTROLLER_CONTEXT_H_
#define NLC_CONTROLLER_CONTEXT_H_

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "controller/action.h"
#include "controller/cluster/hold.h"
#include "controller/cluster/outage.h"
#include "controller/cluster/zones.h"
#include "controller/journal.h"
#include "controller/node/node_record.h"
#include "controller/now.h"
#include "controller/settings.h"

namespace nlc::controller {

struct Context {
  Context(const Settings& flags, const Now& start)
      : settings(flags),
        now(start),
        outage(flags.grace_period, start.instant, journal, stats),
        hold(settings, journal, stats),
        zones(settings, journal) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  bool nodes_loaded() const { return node_list.began != kLongAgo; }
  bool leases_loaded() const { return lease_list.began != kLongAgo; }
  bool leading() const { return leading_since != kNever; }

  // What stops every eviction from this node, whoever's taint calls for it.
  Obstacle Pausing(const NodeRecord& record) const;
  // What stops marking its pods, new NoExecute taints, and the evictions that follow from ours.
  Obstacle Holding(const NodeRecord& record) const;

  // Whether a read that had to begin at or after `needed` did, and can still be acted on.
  bool Confirms(const NodeRecord& record, const Read& read, Instant needed,
                Duration lifetime = 0s) const;
  // The same for a read of the node's Lease, or of all Leases.
  bool ConfirmsSilence(const NodeRecord& record, Instant needed, Duration lifetime = 0s) const {
    return Confirms(record, record.lease_read, needed, lifetime) ||
           Confirms(record, lease_list, needed, lifetime);
  }
  const Outages& OutagesOf(const NodeRecord& record) const {
    return outage.For(record.pool->grace_period);
  }
  // When the present silence began, or the next at the earliest.
  Instant SilenceBegan() const {
    return hold.engaged() ? hold.silence_began() : std::max(heard_since, judging_since);
  }

  const Settings settings;
  Now now;
  Journal journal;
  Stats stats;
  OutageDetector outage;
  Hold hold;
  Zones zones;

  Read node_list;
  Read lease_list;
  bool pods_loaded = false;
  // Until then the view of pods may be from before we started. That does no harm to a write that
  // carries the pod's version. An Eviction cannot, and a fence comes off because pods are absent.
  bool pods_listed_consistently = false;
  Instant loaded_at = kNever;  // when Nodes, Leases and Pods had all been loaded
  bool control_loaded = false;
  bool policy_missing = false;
  PauseState pause;
  Instant leading_since = kNever;
  Instant judging_since = kNever;   // when the Nodes and Leases had been loaded
  Instant heard_since = kLongAgo;   // see HeardSince; it may be out of date
  std::string first_lease_version;  // the newest at that time, or else the first after it

  Instant rival_seen = kLongAgo;
  std::string rival_evidence;
};

// The result of reviewing one node.
struct Agenda {
  explicit Agenda(Instant present) : now(present) {}

  // Whether `when` has come. If not, the node is reviewed again then.
  bool Reached(Instant when) {
    if (when > now) wake = std::min(wake, when);
    return when <= now;
  }
  bool MayTry(const Attempt& attempt) {
    return !attempt.in_flight && !attempt.rehearsed && Reached(attempt.retry_at);
  }

  // A request that could go out now. It is spelt out only if it does.
  struct Offer {
    Action::Kind kind;
    Step step;
    Instant due;
    const BoundPod* pod = nullptr;
    Instant retry_at = kLongAgo;  // unless it is untried, and so goes before every retry
  };

  Instant now;
  Instant wake = kNever;
  std::vector<PendingStep> steps;
  EnumArray<Lane, std::optional<Offer>, kLaneCount> offers;
  // The node is reviewed again once Context::heard_since has got this far.
  Instant awaits_heard_since = kNever;
  bool in_line = false;  // for a turn of its zone
};

inline Instant RetryTime(const Attempt& attempt) {
  return attempt.has_failed() ? attempt.retry_at : kLongAgo;
}

// `obstacle`, or else the failure that the attempt has met.
inline Obstacle OrFailure(Obstacle obstacle, const Attempt& attempt) {
  return obstacle == Obstacle::kNone && !attempt.error.empty() ? Obstacle::kRequestFails : obstacle;
}

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CONTEXT_H_
