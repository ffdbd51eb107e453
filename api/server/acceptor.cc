#include "api/server/acceptor.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/shedding.h"

namespace nlc::api {
namespace {

constexpr Duration kAcceptRetry = 100ms;
// A count takes a system call for each connection, which a flood of clients must not multiply.
constexpr Duration kRecountInterval = 100ms;

// Zero if the descriptor is closed.
ino_t InodeOf(int descriptor) {
  struct stat status = {};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

}  // namespace

Acceptor::Acceptor(std::vector<Listener> listeners, int most_connections)
    : listeners_(std::move(listeners)), most_connections_(most_connections) {}

void Acceptor::Start(Handler handler) {
  thread_ = std::jthread(
      [this, handler = std::move(handler)](const std::stop_token& stop) { Work(stop, handler); });
}

void Acceptor::Stop() { thread_ = {}; }

void Acceptor::Work(const std::stop_token& stop, const Handler& handler) {
  const std::stop_callback wake(stop, [this] {
    for (const Listener& listener : listeners_) shutdown(listener.socket.get(), SHUT_RDWR);
  });
  std::vector<pollfd> sockets;
  sockets.reserve(listeners_.size());
  for (const Listener& listener : listeners_) sockets.push_back({listener.socket.get(), POLLIN});
  while (!stop.stop_requested()) {
    poll(sockets.data(), sockets.size(), -1);
    for (const Listener& listener : listeners_) Accept(listener, handler);
  }
}

void Acceptor::Accept(const Listener& listener, const Handler& handler) {
  UniqueFd socket(accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!socket.valid()) {
    if (errno != EMFILE && errno != ENFILE && errno != ENOBUFS && errno != ENOMEM) return;
    NoteShed(ShedReason::kGrpcDescriptors);
    std::this_thread::sleep_for(kAcceptRetry);
    return;
  }
  if (!Admit(socket.get())) return NoteShed(ShedReason::kGrpcConnections);
  // As gRPC's listener sets them; a Unix socket refuses both. The timeout also drops a client that
  // leaves its socket full, whose answers gRPC keeps even after their calls are cancelled.
  SetSocketOption(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  SetSocketOption(socket.get(), IPPROTO_TCP, TCP_USER_TIMEOUT, 20'000);
  handler(listener, std::move(socket));
}

bool Acceptor::Admit(int descriptor) {
  // The kernel hands out the lowest free descriptor, so its number tells how many are in use.
  const DescriptorShares shares = DescriptorShares::Now();
  const int most = descriptor < shares.ceiling
                       ? most_connections_
                       : std::min(most_connections_, shares.spare_grpc_connections);
  inodes_.erase(descriptor);
  if (std::ssize(inodes_) >= most && MonotonicNow() >= After(counted_at_, kRecountInterval)) {
    std::erase_if(inodes_, [](const auto& entry) { return InodeOf(entry.first) != entry.second; });
    counted_at_ = MonotonicNow();
  }
  if (std::ssize(inodes_) >= most) return false;
  inodes_[descriptor] = InodeOf(descriptor);
  return true;
}

}  // namespace nlc::api
