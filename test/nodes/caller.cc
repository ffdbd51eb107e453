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
          calls_.push_back(std::async(std::launch::async, call));
          std::this_thread::sleep_for(kInterval);
        }
      }) {}

Calls Caller::Stop() {
  thread_ = {};
  Calls calls;
  for (std::future<Call>& future : std::exchange(calls_, {})) {
    const Call call = future.get();
    ++calls.made;
    if (call.response.ok()) {
      ++calls.answers[call.response.body];
      continue;
    }
    ++calls.failed;
    calls.first_failure = std::min(calls.first_failure, call.began);
    calls.last_failure = std::max(calls.last_failure, call.began);
  }
  return calls;
}

}  // namespace nlc::nodes
