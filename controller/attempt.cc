#include "controller/attempt.h"

#include <algorithm>
#include <utility>

#include "controller/journal.h"

namespace nlc::controller {

void Attempt::OnSent(const Action& action) {
  Require(!in_flight_, "a piece of work has one request in flight at most");
  in_flight_ = true;
  sent_at_ = action.began;
  if (IsRead(action.request)) return;
  has_written_ = true;
  reason_ = action.reason;
}

void Attempt::OnOutcome(const Action& action, const Outcome& outcome, Instant now, Limits limits) {
  // Work can take two writes and lose a race or two. More tries mean that someone is undoing it.
  constexpr int kTriesWithoutPause = 3;
  const auto pause = [&](int failures) {
    return outcome.Pause(failures, model::kFirstRetry, limits.longest_retry);
  };

  in_flight_ = false;
  switch (outcome.result) {
    using enum Outcome::Result;
    case kNotSent:
      return;
    case kDryRun:
      stopped_by_dry_run_ = true;
      return;
    case kDone:
      // Reading the Lease does not refresh the Node that a write conflicted with.
      if (!std::holds_alternative<ReadLease>(action.request)) must_read_ = false;
      if (IsRead(action.request)) return;
      error_ = {};
      if (++tries_ > kTriesWithoutPause) retry_at_ = After(now, pause(tries_ - kTriesWithoutPause));
      return;
    case kConflict:
      must_read_ = true;
      retry_at_ = now;
      if (++tries_ <= kTriesWithoutPause) return;
      error_ = outcome.error;
      retry_at_ = After(now, pause(tries_ - kTriesWithoutPause));
      return;
    case kBudgetRefused:
      refused_by_budget_ = true;
      [[fallthrough]];
    case kGone:
    case kRejected:
    case kUncertain:
      error_ = outcome.error;
      retry_at_ = After(now, std::max(pause(++tries_),
                                      std::min(outcome.retry_after, limits.longest_retry_after)));
      return;
  }
}

void Attempt::VerifyAt(Instant when) {
  must_read_ = true;
  retry_at_ = when;
}

bool Attempts::Order::operator()(const Task& a, const Task& b) const {
  return std::pair(a.pod_uid(), a.kind) < std::pair(b.pod_uid(), b.kind);
}

bool Attempts::ForgetAllBut(std::vector<Task> wanted) {
  std::ranges::sort(wanted, Order());
  return std::erase_if(attempts_, [&](const auto& entry) {
           return !entry.second.in_flight() &&
                  !std::ranges::binary_search(wanted, entry.first, Order());
         }) > 0;
}

const Attempt& Attempts::operator[](const Task& task) const {
  static const auto* const kUntried = new Attempt;
  const auto it = attempts_.find(task);
  return it != attempts_.end() ? it->second : *kUntried;
}

bool Attempts::InFlightFor(const kube::PodRef& pod) const {
  for (auto it = attempts_.lower_bound({Task::Kind{}, pod});
       it != attempts_.end() && it->first.pod_uid() == pod->uid(); ++it) {
    if (it->second.in_flight()) return true;
  }
  return false;
}

std::string_view Attempts::LastError() const {
  for (const auto& [task, attempt] : attempts_) {
    if (attempt.has_failed()) return attempt.error();
  }
  return "";
}

}  // namespace nlc::controller
