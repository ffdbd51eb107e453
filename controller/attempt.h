#ifndef NLC_CONTROLLER_ATTEMPT_H_
#define NLC_CONTROLLER_ATTEMPT_H_

#include "base/interned.h"
#include "base/time.h"
#include "controller/action.h"
#include "controller/timings.h"

namespace nlc::controller {

// How one piece of work is getting on. What the work is gets decided afresh each time.
class Attempt {
 public:
  struct Limits {
    Duration longest_retry;
    Duration longest_retry_after;  // if the server asks for it
  };

  void OnSent(const Action& action);
  void OnOutcome(const Action& action, const Outcome& outcome, Instant now, Limits limits);
  // The write was stored. Unless the watch shows that by `when`, a read will.
  void VerifyAt(Instant when);
  // The object has changed, so a dry run has something new to say.
  void OnObjectChanged() { stopped_by_dry_run_ = false; }

  // kNever while a request is in flight, or once a dry run has stopped one.
  Instant next_try() const { return in_flight_ || stopped_by_dry_run_ ? kNever : retry_at_; }
  Instant retry_at() const { return retry_at_; }
  bool in_flight() const { return in_flight_; }
  Instant sent_at() const { return sent_at_; }
  int tries() const { return tries_; }
  bool has_written() const { return has_written_; }
  bool has_failed() const { return !error_.empty(); }
  const Symbol& error() const { return error_; }
  // A write has shown the cache to be wrong about the object.
  bool must_read() const { return must_read_; }
  bool refused_by_budget() const { return refused_by_budget_; }
  bool stopped_by_dry_run() const { return stopped_by_dry_run_; }

 private:
  Instant sent_at_ = kLongAgo;
  Instant retry_at_ = kLongAgo;
  Symbol error_;
  int tries_ = 0;
  bool in_flight_ = false;
  bool has_written_ = false;  // or tried to
  bool must_read_ = false;
  bool refused_by_budget_ = false;
  bool stopped_by_dry_run_ = false;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_ATTEMPT_H_
