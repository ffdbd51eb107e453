// A *claim* is the annotation that the leader puts on a Node before each call to switch its machine
// off. So the call has the guards of a write, and every later leader counts the machine as off.
//
//   none ── a turn of its zone ──▶ usable ── the call, or 3 s ──▶ used ── the machine is on ──▶
//   none

#ifndef NLC_CONTROLLER_NODE_CLAIM_H_
#define NLC_CONTROLLER_NODE_CLAIM_H_

#include <optional>

#include "controller/action.h"
#include "controller/now.h"
#include "kube/objects/names.h"
#include "model/timings.h"

namespace nlc::controller {

class Claim {
 public:
  // Returns when the claim was made, if it is new.
  std::optional<Instant> OnNode(const kube::Change<kube::Node>& change, const Now& now) {
    const auto stamp = kube::Find(change.after->annotations, kube::kSwitchedOffAnnotation);
    if (change.before != nullptr &&
        stamp == kube::Find(change.before->annotations, kube::kSwitchedOffAnnotation))
      return std::nullopt;
    seen_at_ = stamp ? now.instant : kNever;
    if (!stamp) return std::nullopt;
    return change.before != nullptr ? now.instant : now.InstantOfStamp(ParseTime(*stamp));
  }
  void OnSent() { in_flight_ = true; }
  void OnOutcome(const Outcome& outcome, Instant now) {
    in_flight_ = false;
    rehearsed_ = outcome.result == Outcome::Result::kDryRun;
    if (outcome.done()) usable_until_ = After(now, model::kClaimUsableFor);
  }
  void OnUsed() { usable_until_ = kLongAgo; }
  void OnHeard() { rehearsed_ = false; }

  bool stands() const { return seen_at_ != kNever; }
  bool in_flight() const { return in_flight_; }
  bool rehearsed() const { return rehearsed_; }  // by a dry run, in this silence
  Instant usable_until() const { return usable_until_; }
  // A machine that is seen to be on after this time has not been switched off.
  Instant settles_at() const { return After(seen_at_, model::kClaimSettlesAfter); }

 private:
  Instant seen_at_ = kNever;
  Instant usable_until_ = kLongAgo;
  bool in_flight_ = false;
  bool rehearsed_ = false;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_CLAIM_H_
