// The countdowns that run on a node, and what becomes of evictions that fall due and cannot go.
//
//   kNone ── held by the hold or an outage ──▶ kHeld ── no longer ──────────────────▶ kReleased
//     └───── paused, or due before we started ──▶ kQueued ── its zone releases it ──────▲
//
// Evictions for a pod network that is down always queue.
// Every state returns to kNone when no pod's time has run out.

#ifndef NLC_CONTROLLER_NODE_EVICTIONS_H_
#define NLC_CONTROLLER_NODE_EVICTIONS_H_

#include <cstdint>
#include <vector>

#include "base/time.h"
#include "model/countdown.h"
#include "model/snapshot.h"

namespace nlc::controller {

class Evictions {
 public:
  struct Conditions {
    Instant now;
    Instant loaded_at;  // when this replica had loaded its caches
    Duration grace_period;
    bool paused;
    bool fenced;
    Instant next_release;  // of the node's zone
  };

  // `countdowns` are those of the taints that justify an eviction now.
  void OnCountdowns(std::vector<model::Countdown> countdowns, const model::PodList& pods,
                    const Conditions& conditions);
  void OnReleased(Instant now);

  const std::vector<model::Countdown>& countdowns() const { return countdowns_; }
  // Whether the node's next eviction takes a release slot of its zone, which spreads backlogs out.
  bool is_queued() const { return backlog_ == Backlog::kQueued; }
  // The time before which the node's overdue evictions are not sent, or kLongAgo.
  Instant release_at() const { return release_at_; }

 private:
  enum class Backlog : uint8_t { kNone, kHeld, kQueued, kReleased };

  std::vector<model::Countdown> countdowns_;
  Instant release_at_ = kLongAgo;
  Backlog backlog_ = Backlog::kNone;
  bool ran_out_before_start_ = false;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_EVICTIONS_H_
