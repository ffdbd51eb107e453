// Which node to plan next, and which to ask for an action. There is no queue of writes, only of
// nodes: the action is decided when it can be sent.

#ifndef NLC_CONTROLLER_WORK_QUEUES_H_
#define NLC_CONTROLLER_WORK_QUEUES_H_

#include <optional>

#include "base/enum_array.h"
#include "controller/plan/plan.h"
#include "controller/time_queue.h"

namespace nlc::controller {

class WorkQueues {
 public:
  // Replaces whatever the node's last plan had put here.
  void OnPlan(const Symbol& node, const Plan& plan) {
    wakes_.Set(node, plan.wake);
    for (size_t priority = 0; priority < kPriorityCount; ++priority) {
      Instant due = kNever;
      Instant retry_at = kNever;
      for (const Offer& offer : plan.offers) {
        if (static_cast<size_t>(offer.action.priority) != priority) continue;
        offer.retry_at == kLongAgo ? due = std::get<ForNode>(offer.action.purpose).due
                                   : retry_at = offer.retry_at;
      }
      untried_[priority].Set(node, due);
      retries_[priority].Set(node, retry_at);
    }
  }

  Instant next_wake() const { return wakes_.first_time(); }
  Symbol PopWake() { return wakes_.Pop(); }

  // Untried work goes before retries, so that one object's trouble stays with it.
  std::optional<Symbol> First(Priority priority) const {
    if (!untried_[priority].empty()) return untried_[priority].first();
    if (!retries_[priority].empty()) return retries_[priority].first();
    return std::nullopt;
  }
  size_t untried(Priority priority) const { return untried_[priority].size(); }

 private:
  TimeQueue wakes_;
  EnumArray<Priority, TimeQueue, kPriorityCount> untried_;
  EnumArray<Priority, TimeQueue, kPriorityCount> retries_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_WORK_QUEUES_H_
