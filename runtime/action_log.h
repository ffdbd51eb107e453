// The log's line for each write, and for each request that fails.

#ifndef NLC_RUNTIME_ACTION_LOG_H_
#define NLC_RUNTIME_ACTION_LOG_H_

#include "base/time.h"
#include "base/token_bucket.h"
#include "controller/action.h"

namespace nlc::runtime {

class ActionLog {
 public:
  void Write(const controller::Action& action, const controller::Outcome& outcome, Instant now);

 private:
  // A flood of failures must not fill the log.
  TokenBucket warnings_{/*per_second=*/5, /*burst=*/50};
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_ACTION_LOG_H_
