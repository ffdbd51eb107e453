// The server's side of sockets.

#ifndef NLC_BASE_LISTENER_H_
#define NLC_BASE_LISTENER_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "base/unique_fd.h"

namespace nlc {

struct Listener {
  UniqueFd socket;  // non-blocking
  int port = 0;
};

// Listens on HOST:PORT or [IPV6]:PORT, or with :PORT on every IPv4 and IPv6 address.
absl::StatusOr<Listener> Listen(std::string_view address);

bool SetSocketOption(int socket, int level, int option, int value);

// Ends a connection and discards what it has yet to send. The socket's owner still closes it.
void Disconnect(int socket);

}  // namespace nlc

#endif  // NLC_BASE_LISTENER_H_
