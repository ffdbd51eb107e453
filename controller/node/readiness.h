// What a node's Ready condition says, and since when.
//
//   kStarting ── True ──▶ kReady ── False, Unknown ──▶ kFailed ── True ──▶ kRecovering
//                           ▲                             ▲                    │
//                           │                             └── False, Unknown ──┤
//                           └──────────── the pool's recovery delay is over ───┘
//
// A node stays kStarting, whatever it reports, until it has been Ready once. A kReady node whose
// kubelet announces a graceful shutdown is kShutDown in place of kFailed, and comes back as kReady.

#ifndef NLC_CONTROLLER_NODE_READINESS_H_
#define NLC_CONTROLLER_NODE_READINESS_H_

#include <cstdint>

#include "base/time.h"
#include "controller/now.h"
#include "kube/objects/objects.h"

namespace nlc::controller {

class Readiness {
 public:
  // What happened before we saw the node can be read only from its stamps. `is_new` means that it
  // was created while we watched.
  void OnFirstSight(const kube::Node& node, bool is_new, Duration startup_grace_period,
                    const Now& now);
  // The condition has a new status. A verdict was or would have been due at `deadline`.
  void OnChange(const kube::Node& node, Instant deadline, Instant now);
  void OnRecovered() { state_ = is_recovering() ? State::kReady : state_; }

  // A verdict that was sent may show up in the watch, whatever became of its answer.
  void OnVerdictSent() { verdict_may_land_ = true; }
  void OnVerdictSettled() { verdict_may_land_ = false; }

  bool is_ready() const { return state_ == State::kReady || state_ == State::kRecovering; }
  bool has_failed() const { return state_ == State::kFailed || state_ == State::kShutDown; }
  bool is_recovering() const { return state_ == State::kRecovering; }
  // Each is kNever unless that is so now.
  Instant ready_since() const { return is_ready() ? since_ : kNever; }
  Instant failed_at() const { return is_ready() ? kNever : since_; }
  Instant unknown_since() const { return unknown_since_; }
  bool verdict_may_land() const { return verdict_may_land_; }

 private:
  enum class State : uint8_t { kStarting, kReady, kFailed, kShutDown, kRecovering };

  Instant since_ = kNever;  // it has been Ready, or has not
  Instant unknown_since_ = kNever;
  State state_ = State::kStarting;
  bool verdict_may_land_ = false;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_READINESS_H_
