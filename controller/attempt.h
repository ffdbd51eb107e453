#ifndef NLC_CONTROLLER_ATTEMPT_H_
#define NLC_CONTROLLER_ATTEMPT_H_

#include "base/time.h"
#include "controller/action.h"

namespace nlc::controller {

// How one piece of work is getting on. What the work is gets decided afresh each time.
struct Attempt {
  // The work is not wanted now, so its next occasion starts with a clean slate.
  void Rest() {
    if (!in_flight) *this = {};
  }

  void Finish(const Action& action, const Outcome& outcome, Instant now, Duration grace_period);

  void Begin(Instant now) {
    in_flight = true;
    began = now;
  }
  // Untried work goes first.
  bool has_failed() const { return !error.empty(); }

  Instant began = kLongAgo;
  Instant retry_at = kLongAgo;
  Symbol error;
  int tries = 0;
  bool in_flight = false;
  bool must_read = false;  // the cache was wrong about the object
  bool rehearsed = false;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_ATTEMPT_H_
