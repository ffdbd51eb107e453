// TCP on loopback.

#ifndef NLC_TEST_HARNESS_SOCKET_H_
#define NLC_TEST_HARNESS_SOCKET_H_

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

class Socket {
 public:
  // Listens on a port of the system's choice.
  static Socket Listen();

  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Socket& operator=(Socket&&) = delete;
  ~Socket();

  int port() const;
  std::optional<Socket> Accept(Duration timeout) const;

  // Appends whatever arrives within `timeout`. Both return false once the peer has gone.
  bool Receive(std::string& buffer, Duration timeout) const;
  bool Send(std::string_view bytes) const;

 private:
  friend int FreePort();

  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  static Socket Bind();
  bool Readable(Duration timeout) const;

  int descriptor_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_SOCKET_H_
