// Passes bytes between clients and one port on loopback. Unlike FaultProxy it leaves TLS and HTTP/2
// intact, so its faults strike whole connections.

#ifndef NLC_TEST_HARNESS_TCP_RELAY_H_
#define NLC_TEST_HARNESS_TCP_RELAY_H_

#include <atomic>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "base/unique_fd.h"

namespace nlc::harness {

// Thread-safe.
class TcpRelay {
 public:
  // `url` is the server's. As a `tunnel`, it acts as an HTTP proxy that leads only there.
  explicit TcpRelay(const std::string& url, bool tunnel = false);

  int port() const { return port_; }
  int accepted() const { return accepted_; }
  int open() const { return accepted_ - closed_; }
  // The heads of the CONNECT requests that it has received.
  std::vector<std::string> tunnel_requests() const;

  // Faults for the connections that are open now. The first drops all that the server says.
  void Deafen() { deaf_below_ = accepted(); }
  void Cut() { cut_below_ = accepted(); }

 private:
  void Accept(const std::stop_token& stop);
  void Relay(int client, int index, const std::stop_token& stop);
  bool OpenTunnel(int client);

  const int server_port_;
  const bool tunnel_;
  UniqueFd listener_;
  int port_ = 0;
  std::atomic<int> accepted_ = 0;
  std::atomic<int> closed_ = 0;
  std::atomic<int> deaf_below_ = 0;
  std::atomic<int> cut_below_ = 0;
  mutable Mutex mutex_;
  std::vector<std::string> tunnel_requests_ ABSL_GUARDED_BY(mutex_);
  std::jthread acceptor_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_TCP_RELAY_H_
