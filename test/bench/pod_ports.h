// The readiness port of every simulated pod. It accepts connections, and closes them.
//
// On loopback the kernel does the pod's half of a handshake in the caller's time, so a probe of a
// pod costs the controller more here than in a real cluster.

#ifndef NLC_TEST_BENCH_POD_PORTS_H_
#define NLC_TEST_BENCH_POD_PORTS_H_

#include <atomic>
#include <cstdint>
#include <thread>

#include "test/harness/socket.h"

namespace nlc::harness {

class PodPorts {
 public:
  PodPorts();

  int port() const { return listener_.port(); }
  std::int64_t connections() const { return connections_; }

 private:
  const Socket listener_ = Socket::ListenOnAllOfLoopback();
  std::atomic<std::int64_t> connections_ = 0;
  std::jthread thread_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_BENCH_POD_PORTS_H_
