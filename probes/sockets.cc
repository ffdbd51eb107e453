#include "probes/sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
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

// While a connection is late or silent, between looks at whether it has resumed.
constexpr Duration kLookInterval = 200ms;
// The looks at all connections fall on this grid, so that thousands cost few wake-ups.
using LookGrid = std::chrono::duration<int64_t, std::deci>;

// Invalid, with errno set, if it would take a descriptor that is kept for the API server and files.
UniqueFd OpenSocket(int family, int ceiling) {
  UniqueFd socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (socket.get() < ceiling) return socket;
  socket = UniqueFd();
  errno = EMFILE;
  return socket;
}

bool KeepAlive(int socket) {
  const int interval = kKeepAliveInterval / 1s;
  return SetSocketOption(socket, SOL_SOCKET, SO_KEEPALIVE, 1) &&
         SetSocketOption(socket, IPPROTO_TCP, TCP_KEEPIDLE, interval) &&
         SetSocketOption(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval) &&
         SetSocketOption(socket, IPPROTO_TCP, TCP_KEEPCNT, kKeepAliveTries);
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
  // With `half_closes`, it closes its own end once it is open, and so invites kClosed.
  Socket(EventLoop& loop, int ceiling, const IpAddress& address, uint16_t port, bool half_closes,
         std::function<void(Event)> on_event)
      : loop_(loop),
        half_closes_(half_closes),
        on_event_(std::move(on_event)),
        timer_(loop, [this] { open_ ? Look() : OnFailed(error_); }) {
    socket_ = OpenSocket(address.bits == 32 ? AF_INET : AF_INET6, ceiling);
    const int fd = socket_.get();
    error_ = socket_.valid() && KeepAlive(fd) ? BeginToConnect(fd, address, port) : errno;
    if (error_ == 0 || error_ == EINPROGRESS) {
      watch_.emplace(loop, fd, FdWatch::Events{.write = true},
                     [this](FdWatch::Events) { open_ ? OnReadable() : OnConnected(); });
    } else {
      timer_.ArmIn(0s);
    }
  }

 private:
  void OnConnected() {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (error != 0) return OnFailed(error);
    open_ = true;
    if (half_closes_) shutdown(socket_.get(), SHUT_WR);
    if (watch_) watch_->Want({.read = true});
    LookIn(kLateAfter);
    Tell(Event::kOpened);
  }

  // Any other error is a router's or a routing table's word, which is no answer from the machine.
  void OnFailed(int error) {
    watch_.reset();
    if (error == ECONNREFUSED || error == ECONNRESET || error == EPIPE)
      return Tell(Event::kRefused);
    if (error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM)
      Tell(Event::kCouldNotTry);
  }

  // A kubelet never speaks first. A peer that does is hung up on, so that it cannot keep us
  // reading.
  void OnReadable() {
    char byte = 0;
    const int error = recv(socket_.get(), &byte, 1, 0) < 0 ? errno : 0;
    if (error == EAGAIN || error == EINTR) return;
    watch_.reset();
    timer_.Disarm();
    Tell(error == 0 || error == ECONNRESET ? Event::kClosed : Event::kTimedOut);
  }

  // The kernel tells of unanswered keep-alives only by ending the connection, so we have to ask.
  void Look() {
    tcp_info info{};
    socklen_t size = sizeof info;
    getsockopt(socket_.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
    const Duration idle = std::chrono::milliseconds(info.tcpi_last_ack_recv);
    Event health = Event::kResumed;
    if (idle >= kLateAfter) health = Event::kLate;
    if (idle >= kSilentAfter && health_ != Event::kResumed) health = Event::kSilent;
    LookIn(health == Event::kResumed ? kLateAfter - idle : kLookInterval);
    if (health != std::exchange(health_, health)) Tell(health);
  }

  void LookIn(Duration delay) { timer_.ArmAt(std::chrono::ceil<LookGrid>(loop_.Now() + delay)); }

  void Tell(Event event) {
    const auto on_event = on_event_;  // a copy: it may destroy this socket
    on_event(event);
  }

  EventLoop& loop_;
  const bool half_closes_;
  const std::function<void(Event)> on_event_;
  UniqueFd socket_;
  std::optional<FdWatch> watch_;
  Timer timer_;  // for the next look, or to tell of a failure to begin
  int error_ = 0;
  bool open_ = false;
  Event health_ = Event::kResumed;  // the last of kLate, kSilent and kResumed
};

class SocketNetwork final : public Network {
 public:
  explicit SocketNetwork(EventLoop& loop)
      : loop_(loop), http_(loop, [this](int family) { return OpenSocket(family, ceiling_); }) {}

  std::unique_ptr<Connection> Connect(const IpAddress& address, uint16_t port,
                                      std::function<void(Event)> on_event) override {
    return std::make_unique<Socket>(loop_, ceiling_, address, port, /*half_closes=*/false,
                                    std::move(on_event));
  }

  std::unique_ptr<Connection> Check(const IpAddress& address, const kube::ReadinessCheck& check,
                                    std::function<void(bool)> on_done) override {
    if (check.kind != kube::ReadinessCheck::Kind::kTcp)
      return http_.Start(address, check, std::move(on_done));
    return std::make_unique<Socket>(
        loop_, ceiling_, address, check.port, /*half_closes=*/true,
        [done = std::move(on_done)](Event event) {
          if (event != Event::kOpened && event != Event::kLate && event != Event::kResumed)
            done(event == Event::kClosed);
        });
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
