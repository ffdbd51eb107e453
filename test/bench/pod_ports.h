// The readiness port of many simulated pods. It gives every request the same HTTP status.
//
// On loopback the kernel does the pod's half of a handshake in the caller's time, so a probe of a
// pod costs the controller more here than in a real cluster.

#ifndef NLC_TEST_BENCH_POD_PORTS_H_
#define NLC_TEST_BENCH_POD_PORTS_H_

#include <atomic>
#include <cstdint>
#include <stop_token>
#include <thread>

#include "test/harness/socket.h"

namespace nlc::harness {

class PodPorts {
 public:
  explicit PodPorts(int status);

  int port() const { return listener_.port(); }
  std::int64_t connections() const { return connections_; }

 private:
  void Serve(int status, const std::stop_token& stop);

  const Socket listener_ = Socket::ListenOnAllOfLoopback();
  std::atomic<std::int64_t> connections_ = 0;
  std::jthread thread_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_BENCH_POD_PORTS_H_
