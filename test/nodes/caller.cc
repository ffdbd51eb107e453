#include "test/nodes/caller.h"

#include <algorithm>
#include <stop_token>
#include <utility>

namespace nlc::nodes {
namespace {

constexpr Duration kInterval = 50ms;

}  // namespace

Caller::Caller(const Host& host, std::string url)
    : thread_([this, &host, url = std::move(url)](const std::stop_token& stop) {
        const auto call = [&host, url] {
          return Call{.began = MonotonicNow(), .response = host.Get(url)};
        };
        while (!stop.stop_requested()) {
          in_flight_.push_back(std::async(std::launch::async, call));
          std::this_thread::sleep_for(kInterval);
          // Each holds a thread's stack until it is counted.
          while (!in_flight_.empty() &&
                 in_flight_.front().wait_for(0s) == std::future_status::ready)
            CountOldestCall();
        }
      }) {}

Calls Caller::Stop() {
  thread_ = {};
  while (!in_flight_.empty()) CountOldestCall();
  return calls_;
}

void Caller::CountOldestCall() {
  const Call call = in_flight_.front().get();
  in_flight_.pop_front();
  ++calls_.made;
  const bool in_outage = !calls_.outages.empty() && calls_.outages.back().ended == kNever;
  if (!in_outage && !call.response.ok()) calls_.outages.push_back({call.began});
  if (call.response.ok()) {
    if (in_outage) calls_.outages.back().ended = call.began;
    ++calls_.answers[call.response.body];
    return;
  }
  ++calls_.failed;
  calls_.first_failure = std::min(calls_.first_failure, call.began);
  calls_.last_failure = std::max(calls_.last_failure, call.began);
}

}  // namespace nlc::nodes
