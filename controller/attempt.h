#ifndef NLC_CONTROLLER_ATTEMPT_H_
#define NLC_CONTROLLER_ATTEMPT_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/interned.h"
#include "base/time.h"
#include "controller/action.h"
#include "model/timings.h"

namespace nlc::controller {

// The tries and retries of one Task. The request itself is planned afresh for each try.
class Attempt {
 public:
  struct Limits {
    Duration longest_retry;
    Duration longest_retry_after;  // if the server asks for it
  };

  void OnSent(const Action& action);
  void OnOutcome(const Action& action, const Outcome& outcome, Instant now, Limits limits);
  // After a stored write: read the object at `when`, unless the watch has shown the change by then.
  void VerifyAt(Instant when);

  // kNever while a request is in flight, or once a dry run has stopped one.
  Instant next_try() const { return in_flight_ || stopped_by_dry_run_ ? kNever : retry_at_; }
  Instant retry_at() const { return retry_at_; }
  bool in_flight() const { return in_flight_; }
  Instant sent_at() const { return sent_at_; }
  int tries() const { return tries_; }
  bool has_written() const { return has_written_; }
  bool has_failed() const { return !error_.empty(); }
  const std::string& reason() const { return reason_; }  // of its last write
  const Symbol& error() const { return error_; }
  // A write has shown the cache to be wrong about the object.
  bool must_read() const { return must_read_; }
  bool refused_by_budget() const { return refused_by_budget_; }
  bool stopped_by_dry_run() const { return stopped_by_dry_run_; }

 private:
  Instant sent_at_ = kLongAgo;
  Instant retry_at_ = kLongAgo;
  std::string reason_;
  Symbol error_;
  int tries_ = 0;
  bool in_flight_ = false;
  bool has_written_ = false;  // or tried to
  bool must_read_ = false;
  bool refused_by_budget_ = false;
  bool stopped_by_dry_run_ = false;
};

// The attempts of one node. A node that needs nothing has none.
class Attempts {
 public:
  // Adds an entry if there is none.
  Attempt& Open(const Task& task) { return attempts_[task]; }
  bool contains(const Task& task) const { return attempts_.contains(task); }
  void Forget(const Task& task) { attempts_.erase(task); }
  // Work that is not wanted now starts with a clean slate on its next occasion.
  // Returns whether it forgot any.
  bool ForgetAllBut(std::vector<Task> wanted);

  // A clean slate if there is no entry.
  const Attempt& operator[](const Task& task) const;
  bool InFlightFor(const kube::PodRef& pod) const;
  // The error of a task of the node itself, or else of a pod's task. Empty if none has failed.
  std::string_view LastError() const;

 private:
  // The node's own tasks first, and each pod's together.
  struct Order {
    bool operator()(const Task& a, const Task& b) const;
  };

  std::map<Task, Attempt, Order> attempts_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_ATTEMPT_H_
