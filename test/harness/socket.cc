#include "test/harness/socket.h"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "test/harness/error.h"

namespace nlc::harness {

int FreePort() {
  // Linux lets a server with SO_REUSEADDR share a port with a socket that does not listen.
  Socket reservation = Socket::Bind();
  const int port = reservation.port();
  reservation.descriptor_ = -1;
  return port;
}

std::string LoopbackAddress(int port) { return fmt::format("127.0.0.1:{}", port); }

Socket Socket::Bind(const std::string& address) {
  const bool is_v6 = address == "::1";
  Socket bound(socket(is_v6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(bound.descriptor_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  const sockaddr_in v4 = {.sin_family = AF_INET, .sin_addr = {inet_addr(address.c_str())}};
  const sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
  const int result =
      is_v6 ? bind(bound.descriptor_, reinterpret_cast<const sockaddr*>(&v6), sizeof v6)
            : bind(bound.descriptor_, reinterpret_cast<const sockaddr*>(&v4), sizeof v4);
  if (result != 0) Fail("cannot bind a port on {}", address);
  return bound;
}

std::string UnusedLoopbackAddress() {
  static std::atomic<int> used = 0;
  const int index = used++;
  return fmt::format("127.{}.{}.{}", 64 + index / (250 * 250), index / 250 % 250, 1 + index % 250);
}

Socket Socket::Listen(const std::string& address) {
  Socket listener = Bind(address);
  // Accepted sockets inherit both options.
  const int on = 1;
  const timeval send_timeout = {.tv_sec = 30};
  setsockopt(listener.descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(listener.descriptor_, SOL_SOCKET, SO_SNDTIMEO, &send_timeout, sizeof send_timeout);
  if (listen(listener.descriptor_, SOMAXCONN) != 0) Fail("cannot listen on loopback");
  return listener;
}

Socket Socket::ListenOnAllOfLoopback() {
  constexpr std::string_view kDevice = "lo";
  Socket listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int descriptor = listener.descriptor_;
  // Without a call of bind, it listens on any address of its device.
  if (setsockopt(descriptor, SOL_SOCKET, SO_BINDTODEVICE, kDevice.data(), kDevice.size()) != 0 ||
      listen(descriptor, SOMAXCONN) != 0)
    Fail("cannot listen on the loopback device");
  return listener;
}

Socket::~Socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

int Socket::port() const {
  sockaddr_in6 address{};  // an IPv4 address has its port in the same place
  socklen_t size = sizeof address;
  getsockname(descriptor_, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

bool Socket::Readable(Duration timeout) const {
  pollfd wanted = {.fd = descriptor_, .events = POLLIN};
  return poll(&wanted, 1, static_cast<int>(timeout / 1ms)) > 0;
}

std::optional<Socket> Socket::Accept(Duration timeout) const {
  if (!Readable(timeout)) return std::nullopt;
  const int accepted = accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC);
  if (accepted < 0) return std::nullopt;
  return Socket(accepted);
}

bool Socket::Receive(std::string& buffer, Duration timeout) const {
  if (!Readable(timeout)) return true;
  std::array<char, 16384> bytes{};
  const ssize_t size = recv(descriptor_, bytes.data(), bytes.size(), 0);
  if (size <= 0) return false;
  buffer.append(bytes.data(), static_cast<std::size_t>(size));
  return true;
}

bool Socket::Send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t size = send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (size <= 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(size));
  }
  return true;
}

std::int64_t Socket::PacketsReceived() const {
  // glibc's tcp_info ends before the kernel's does, and the two headers cannot be mixed.
  struct {
    std::array<std::byte, 136> earlier_fields;
    std::uint32_t segments_out;
    std::uint32_t segments_in;
  } info{};
  socklen_t size = sizeof info;
  if (getsockopt(descriptor_, IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
    Fail("cannot read a socket's counters");
  return info.segments_in;
}

void Socket::SetDeaf(bool deaf) const {
  // A filter returns how many of a packet's bytes to keep.
  sock_filter keep = {.code = BPF_RET | BPF_K, .k = deaf ? 0 : UINT32_MAX};
  const sock_fprog filter = {.len = 1, .filter = &keep};
  if (setsockopt(descriptor_, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) != 0) {
    Fail("cannot attach a filter to a socket");
  }
}

}  // namespace nlc::harness
