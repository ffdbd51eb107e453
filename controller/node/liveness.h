// Whether a node is being heard.
//
//   kHeard ── Ready becomes Unknown ──▶ kSilentSinceVerdict
//     ▲──── a heartbeat, or no longer Unknown ────┘

#ifndef NLC_CONTROLLER_NODE_LIVENESS_H_
#define NLC_CONTROLLER_NODE_LIVENESS_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/time.h"
#include "kube/objects/objects.h"
#include "leases/heartbeats.h"

namespace nlc::controller {

class Liveness {
 public:
  // First sight counts as hearing the node. A Node that is made later inherits no shield.
  void OnFirstSight(const kube::Node& node, const kube::Lease* lease, bool at_start, Instant now) {
    heartbeats_.OnFirstSight(node, lease, now);
    shield_time_ = lease != nullptr ? lease->shield_time : std::nullopt;
    shielded_at_ = shield_time_ && at_start ? std::optional(kLongAgo) : std::nullopt;
    state_ = node.ready() == kube::ConditionStatus::kUnknown ? State::kSilentSinceVerdict
                                                             : State::kHeard;
  }
  // These two return whether the node was heard.
  bool OnLease(const kube::Lease& lease, Instant now, bool watched) {
    const bool heard = Hear(heartbeats_.OnLease(lease, now, watched));
    if (lease.shield_time && lease.shield_time != std::exchange(shield_time_, lease.shield_time))
      shielded_at_ = now;
    return heard;
  }
  bool OnStatus(const kube::Node& node, Instant now, bool watched) {
    return Hear(heartbeats_.OnStatus(node, now, watched));
  }
  void PresumeHeard(Instant until) { heartbeats_.PresumeHeard(until); }
  // A heartbeat reached us and we could not store it.
  void OnRelayFailed(Instant now) { relay_failed_at_ = now; }
  void OnVerdict() { state_ = State::kSilentSinceVerdict; }
  void OnVerdictLifted() { state_ = State::kHeard; }

  bool silent_since_verdict() const { return state_ == State::kSilentSinceVerdict; }
  bool ever_heard() const { return source() != leases::Source::kFirstSight; }
  leases::Source source() const { return heartbeats_.source(); }
  Instant last_heard() const { return heartbeats_.last_heard(); }
  // The start of the silence that counts against the node, outages aside.
  Instant silent_since() const { return std::max(last_heard(), relay_failed_at_); }
  // The last shield since the node's last heartbeat. kLongAgo if that was before we first saw the
  // node.
  std::optional<Instant> shielded_at() const { return shielded_at_; }
  // When the built-in controller last had reason to think the node alive.
  Instant lease_moved_at() const { return std::max(last_heard(), shielded_at_.value_or(kLongAgo)); }
  // The invariant that a heartbeat ends a shield.
  bool shield_follows_heartbeat() const {
    return shielded_at_.value_or(kLongAgo) == kLongAgo || shielded_at_ >= last_heard();
  }
  std::optional<Duration> pace() const { return heartbeats_.pace(); }

 private:
  enum class State : uint8_t { kHeard, kSilentSinceVerdict };

  bool Hear(bool heard) {
    if (!heard) return false;
    state_ = State::kHeard;
    shielded_at_.reset();
    return true;
  }

  leases::Heartbeats heartbeats_;
  Instant relay_failed_at_ = kLongAgo;
  std::optional<WallTime> shield_time_;
  std::optional<Instant> shielded_at_;
  State state_ = State::kHeard;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_LIVENESS_H_
