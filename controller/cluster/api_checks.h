// When to make a request only to learn whether the API server works: a read, or a trial write.

#ifndef NLC_CONTROLLER_CLUSTER_API_CHECKS_H_
#define NLC_CONTROLLER_CLUSTER_API_CHECKS_H_

#include "base/time.h"
#include "controller/action.h"
#include "controller/cluster/api_health.h"

namespace nlc::controller {

class ApiChecks {
 public:
  explicit ApiChecks(Instant now) : last_read_(now) {}

  void AskForRead() { asked_ = true; }
  void OnReadSent(const ApiHealth& health, Instant now);
  void OnReadOutcome(const Outcome& outcome, const ApiHealth& health, Instant now);
  void OnTrialWriteSent(Instant now) { last_trial_write_ = now; }

  // Either may be in the past.
  Instant NextRead(const ApiHealth& health) const;
  Instant NextTrialWrite(const ApiHealth& health) const;
  bool read_unanswered() const { return reads_in_flight_ > 0; }

 private:
  Instant last_read_;
  Instant no_read_before_ = kLongAgo;
  bool asked_ = false;
  int reads_in_flight_ = 0;
  int failed_reads_ = 0;  // in a row
  Instant last_trial_write_ = kLongAgo;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_API_CHECKS_H_
