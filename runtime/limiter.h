// When a request of each priority may be sent: by its places in flight, the budget, and any 429.

#ifndef NLC_RUNTIME_LIMITER_H_
#define NLC_RUNTIME_LIMITER_H_

#include "base/enum_array.h"
#include "base/time.h"
#include "controller/action.h"
#include "kube/client/client.h"

namespace nlc::runtime {

class Limiter {
 public:
  using Priority = controller::Priority;

  explicit Limiter(const kube::Client& client) : client_(client) {
    throttled_until_.fill(kLongAgo);
  }

  void OnSent(Priority priority) { ++in_flight_[priority]; }
  // A request that hangs gives up its place, unless too many have. Returns whether it did.
  bool OnHanging(Priority priority);
  void OnEnded(Priority priority, bool was_hanging, Instant now);
  // The server has asked this priority to wait, so less urgent ones do too.
  void OnThrottled(Priority priority, Instant until) { throttled_until_[priority] = until; }

  // Either may be in the past. HasPlaceAt is kNever until an answer frees a place.
  Instant HasPlaceAt(Priority priority) const;
  Instant HasBudgetAt(Priority priority) const;

 private:
  template <typename T>
  using ByPriority = EnumArray<Priority, T, controller::kPriorityCount>;

  const kube::Client& client_;
  ByPriority<int> in_flight_{};
  ByPriority<int> hanging_{};
  ByPriority<Instant> throttled_until_{};
  Instant verdicts_quiet_from_ = kLongAgo;
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_LIMITER_H_
