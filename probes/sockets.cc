#include "probes/sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <optional>
#include <utility>

#include "base/listener.h"
#include "base/shedding.h"
#include "base/unique_fd.h"
#include "probes/http_check.h"

namespace nlc::probes {
namespace {

using Event = Network::Event;

constexpr size_t kMostConnections = 20'000;
// The process's own descriptors have the lowest numbers, so they count against the ceiling.
constexpr int kOpenAtRest = 32;

// Invalid if it would take a descriptor that is kept for the API server and files.
UniqueFd OpenSocket(int family, int ceiling) {
  UniqueFd socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  return socket.get() < ceiling ? std::move(socket) : UniqueFd();
}

// Returns 0 or the error.
int BeginToConnect(int socket, const IpAddress& address, uint16_t port) {
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&v4.sin_addr, address.bytes.data(), sizeof v4.sin_addr);
  std::memcpy(&v6.sin6_addr, address.bytes.data(), sizeof v6.sin6_addr);
  const int result = address.bits == 32
                         ? connect(socket, reinterpret_cast<const sockaddr*>(&v4), sizeof v4)
                         : connect(socket, reinterpret_cast<const sockaddr*>(&v6), sizeof v6);
  return result == 0 ? 0 : errno;
}

class Socket final : public Connection {
 public:
  Socket(EventLoop& loop, UniqueFd socket, const IpAddress& address, uint16_t port,
         std::function<void(Event)> on_event)
      : socket_(std::move(socket)),
        on_event_(std::move(on_event)),
        failed_(loop, [this] { OnFailed(error_); }) {
    const int fd = socket_.get();
    const int interval = kKeepAliveInterval / 1s;
    const bool ready = socket_.valid() && SetSocketOption(fd, SOL_SOCKET, SO_KEEPALIVE, 1) &&
                       SetSocketOption(fd, IPPROTO_TCP, TCP_KEEPIDLE, interval) &&
                       SetSocketOption(fd, IPPROTO_TCP, TCP_KEEPINTVL, interval) &&
                       SetSocketOption(fd, IPPROTO_TCP, TCP_KEEPCNT, kKeepAliveTries);
    error_ = ready ? BeginToConnect(fd, address, port) : EMFILE;
    if (error_ == 0 || error_ == EINPROGRESS) {
      watch_.emplace(loop, fd, FdWatch::Events{.write = true},
                     [this](FdWatch::Events) { open_ ? OnReadable() : OnConnected(); });
    } else {
      failed_.ArmIn(0s);
    }
  }

 private:
  void OnConnected() {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (error != 0) return OnFailed(error);
    open_ = true;
    if (watch_) watch_->Want({.read = true});
    Tell(Event::kOpened);
  }

  void OnFailed(int error) {
    watch_.reset();
    if (error == ECONNREFUSED || error == ECONNRESET || error == EPIPE)
      return Tell(Event::kRefused);
    // A router that says that there is no way to the machine is no answer from the machine.
    const bool unreachable = error == EHOSTUNREACH || error == ENETUNREACH || error == EHOSTDOWN ||
                             error == ENETDOWN || error == ETIMEDOUT;
    if (!unreachable) Tell(Event::kCouldNotTry);
  }

  // A kubelet never speaks first. Whatever does is hung up on, so that it cannot keep us reading.
  void OnReadable() {
    char byte = 0;
    const int error = recv(socket_.get(), &byte, 1, 0) < 0 ? errno : 0;
    if (error == EAGAIN || error == EINTR) return;
    watch_.reset();
    Tell(error == 0 || error == ECONNRESET ? Event::kClosed : Event::kTimedOut);
  }

  void Tell(Event event) {
    const auto on_event = on_event_;  // a copy: it may destroy this socket
    on_event(event);
  }

  UniqueFd socket_;
  const std::function<void(Event)> on_event_;
  std::optional<FdWatch> watch_;
  Timer failed_;
  int error_ = 0;
  bool open_ = false;
};

class SocketNetwork final : public Network {
 public:
  explicit SocketNetwork(EventLoop& loop)
      : loop_(loop), http_(loop, [this](int family) { return OpenSocket(family, ceiling_); }) {}

  std::unique_ptr<Connection> Connect(const IpAddress& address, uint16_t port,
                                      std::function<void(Event)> on_event) override {
    return std::make_unique<Socket>(loop_,
                                    OpenSocket(address.bits == 32 ? AF_INET : AF_INET6, ceiling_),
                                    address, port, std::move(on_event));
  }

  std::unique_ptr<Connection> Check(const IpAddress& address, const kube::ReadinessCheck& check,
                                    std::function<void(bool)> on_done) override {
    if (check.kind != kube::ReadinessCheck::Kind::kTcp)
      return http_.Start(address, check, std::move(on_done));
    return Connect(address, check.port,
                   [done = std::move(on_done)](Event event) { done(event == Event::kOpened); });
  }

  // The other half is for fresh tries, readiness checks and the clients of gRPC.
  size_t capacity() const override {
    return std::min(static_cast<size_t>(std::max(ceiling_ - kOpenAtRest, 0)) / 2, kMostConnections);
  }

 private:
  EventLoop& loop_;
  const int ceiling_ = DescriptorShares::Now().ceiling;
  HttpChecks http_;
};

}  // namespace

std::unique_ptr<Network> MakeSocketNetwork(EventLoop& loop) {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  return std::make_unique<SocketNetwork>(loop);
}

}  // namespace nlc::probes
