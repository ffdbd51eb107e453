// Passes bytes between clients and one port on loopback. Unlike FaultProxy it leaves TLS and HTTP/2
// intact, so its faults strike whole connections.

#ifndef NLC_TEST_HARNESS_TCP_RELAY_H_
#define NLC_TEST_HARNESS_TCP_RELAY_H_

#include <atomic>
#include <cstddef>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "base/time.h"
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

  // Makes a narrow link of it. What the server says then passes at this rate in all, and the
  // connections take turns.
  void Throttle(std::size_t bytes_per_second) { bytes_per_second_ = bytes_per_second; }
  // How much the server has said.
  std::size_t downloaded() const { return downloaded_; }

 private:
  void Accept(const std::stop_token& stop);
  void Relay(int client, int index, const std::stop_token& stop);
  bool OpenTunnel(int client);
  // Returns false once either side has gone.
  bool Download(int server, int client, bool drop);

  const int server_port_;
  const bool tunnel_;
  UniqueFd listener_;
  int port_ = 0;
  std::atomic<int> accepted_ = 0;
  std::atomic<int> closed_ = 0;
  std::atomic<int> deaf_below_ = 0;
  std::atomic<int> cut_below_ = 0;
  std::atomic<std::size_t> bytes_per_second_ = 0;  // zero for no limit
  std::atomic<std::size_t> downloaded_ = 0;
  mutable Mutex mutex_;
  Instant link_free_at_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> tunnel_requests_ ABSL_GUARDED_BY(mutex_);
  std::jthread acceptor_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_TCP_RELAY_H_
