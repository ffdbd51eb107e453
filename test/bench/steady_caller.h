// A client that keeps its connections open, as those of HTTP/2 and gRPC do unless they send pings.
// A call that has no answer in a second fails, and only the kernel ends a connection.

#ifndef NLC_TEST_BENCH_STEADY_CALLER_H_
#define NLC_TEST_BENCH_STEADY_CALLER_H_

#include <deque>
#include <string>
#include <vector>

#include "base/time.h"
#include "base/unique_fd.h"
#include "test/nodes/caller.h"
#include "test/nodes/host.h"

namespace nlc::bench {

// For a server that answers each line with one that names its node.
class SteadyCaller {
 public:
  // Returns once it has one connection from `host` to each of so many pods.
  SteadyCaller(const nodes::Host& host, std::string address, int port, int pods);

  // Calls twenty times a second, on each connection in turn.
  nodes::Calls CallFor(Duration period);

 private:
  struct Line {
    UniqueFd socket;
    std::deque<Instant> unanswered;  // when each call began
  };

  UniqueFd Connect() const;
  void Collect(Line& line, nodes::Calls& calls) const;

  const nodes::Host& host_;
  const std::string address_;
  const int port_;
  std::vector<Line> lines_;
};

}  // namespace nlc::bench

#endif  // NLC_TEST_BENCH_STEADY_CALLER_H_
