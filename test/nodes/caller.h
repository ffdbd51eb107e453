// A client that calls a URL twenty times a second, each time on a fresh connection. A call that
// hangs does not delay the next.

#ifndef NLC_TEST_NODES_CALLER_H_
#define NLC_TEST_NODES_CALLER_H_

#include <deque>
#include <future>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "base/time.h"
#include "test/nodes/host.h"

namespace nlc::nodes {

// From a call that failed until the next that did not.
struct Outage {
  Instant began;
  Instant ended = kNever;
};

// A call that has no answer in a second has failed. Times are those at which calls began.
struct Calls {
  int made = 0;
  int failed = 0;
  Instant first_failure = kNever;
  Instant last_failure = kLongAgo;
  std::vector<Outage> outages;
  std::map<std::string, int> answers;  // how often each body came
};

class Caller {
 public:
  // Calls from `host`, which must keep its power.
  Caller(const Host& host, std::string url);

  // Waits for the calls in flight.
  Calls Stop();

 private:
  struct Call {
    Instant began;
    harness::Response response;
  };

  void CountOldestCall();

  // These two are the thread's, until it is joined.
  std::deque<std::future<Call>> in_flight_;
  Calls calls_;
  std::jthread thread_;
};

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_CALLER_H_
