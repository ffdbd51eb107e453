#include "base/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "base/address.h"
#include "base/status.h"

namespace nlc {
namespace {

// kNotFound means that the host or the machine lacks this family, so another is worth trying.
absl::StatusOr<Listener> ListenIn(int family, const HostAndPort& address) {
  const addrinfo hints{.ai_flags = AI_PASSIVE, .ai_family = family, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.empty() ? nullptr : address.host.c_str(),
                                    std::to_string(address.port).c_str(), &hints, &found)) {
    return absl::NotFoundError(fmt::format("cannot resolve the host: {}", gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);

  UniqueFd socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const auto set = [&](int level, int option, int value) {
    return SetSocketOption(socket.get(), level, option, value);
  };
  if (!socket.valid() || !set(SOL_SOCKET, SO_REUSEADDR, 1) ||
      (family == AF_INET6 && !set(IPPROTO_IPV6, IPV6_V6ONLY, 0)) ||
      bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0 ||
      getsockname(socket.get(), found->ai_addr, &found->ai_addrlen) != 0) {
    const int error = errno;
    return absl::Status(
        error == EAFNOSUPPORT ? absl::StatusCode::kNotFound : absl::StatusCode::kUnavailable,
        "cannot listen: " + std::generic_category().message(error));
  }
  // Connections inherit this. Without it the kernel queues megabytes for each client that does not
  // read, and counts them against the container's memory.
  set(IPPROTO_TCP, TCP_NOTSENT_LOWAT, 16 << 10);
  const in_port_t port = family == AF_INET6
                             ? reinterpret_cast<const sockaddr_in6*>(found->ai_addr)->sin6_port
                             : reinterpret_cast<const sockaddr_in*>(found->ai_addr)->sin_port;
  return Listener{.socket = std::move(socket), .port = ntohs(port)};
}

}  // namespace

absl::StatusOr<Listener> Listen(std::string_view address) {
  NLC_ASSIGN_OR_RETURN(HostAndPort parts, SplitAddress(address));
  parts.host = std::string(WithoutBrackets(parts.host));
  // IPv6's wildcard covers both families. For a name with both, clients expect IPv4.
  const bool wildcard = parts.host.empty();
  absl::StatusOr<Listener> listener = ListenIn(wildcard ? AF_INET6 : AF_INET, parts);
  if (!absl::IsNotFound(listener.status())) return listener;
  return ListenIn(wildcard ? AF_INET : AF_INET6, parts);
}

bool SetSocketOption(int socket, int level, int option, int value) {
  return setsockopt(socket, level, option, &value, sizeof value) == 0;
}

void Disconnect(int socket) {
  const linger discard{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket, SOL_SOCKET, SO_LINGER, &discard, sizeof discard);
  shutdown(socket, SHUT_RDWR);
}

}  // namespace nlc
