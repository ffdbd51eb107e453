// TCP on loopback.

#ifndef NLC_TEST_HARNESS_SOCKET_H_
#define NLC_TEST_HARNESS_SOCKET_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/time.h"

namespace nlc::harness {

// A port for a server to listen on. It stays reserved until this process ends, so neither a test
// running in parallel nor an outgoing connection takes it, even while that server restarts.
int FreePort();

// "127.0.0.1:<port>"
std::string LoopbackAddress(int port);

// Another one at each call, from 127.64.0.1 on.
std::string UnusedLoopbackAddress();

class Socket {
 public:
  // Listens on a port of the system's choice. `address` is ::1 or in 127.0.0.0/8.
  static Socket Listen(const std::string& address = "127.0.0.1");
  // Takes such a port and does not listen, so that connections to it are refused.
  static Socket Bind(const std::string& address = "127.0.0.1");
  // Listens on every address of the loopback device, and on no other.
  static Socket ListenOnAllOfLoopback();

  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Socket& operator=(Socket&&) = delete;
  ~Socket();

  int port() const;
  std::optional<Socket> Accept(Duration timeout) const;

  // Appends whatever arrives within `timeout`. Both return false once the peer has gone.
  bool Receive(std::string& buffer, Duration timeout) const;
  bool Send(std::string_view bytes) const;
  // Keep-alives included.
  std::int64_t PacketsReceived() const;
  // Makes the kernel drop every packet for this socket unanswered, or stop doing so.
  void SetDeaf(bool deaf) const;

 private:
  friend int FreePort();

  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  bool Readable(Duration timeout) const;

  int descriptor_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_SOCKET_H_
