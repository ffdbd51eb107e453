#include "test/harness/tcp_relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "test/harness/error.h"

namespace nlc::harness {
namespace {

constexpr int kRelayPollMs = 20;
constexpr std::size_t kRelayBufferSize = 16384;
constexpr std::size_t kPacketSize = 1500;

sockaddr_in RelayAddress(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<uint16_t>(port)),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

UniqueFd RelaySocket() {
  UniqueFd fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return fd;
}

// Returns how many bytes it took, which is none once either side has gone.
std::size_t PassOn(int from, int to, bool drop, std::size_t most = kRelayBufferSize) {
  std::array<char, kRelayBufferSize> bytes{};
  const ssize_t count = recv(from, bytes.data(), most, 0);
  if (count <= 0) return 0;
  const auto size = static_cast<std::size_t>(count);
  return drop || send(to, bytes.data(), size, MSG_NOSIGNAL) == count ? size : 0;
}

}  // namespace

TcpRelay::TcpRelay(const std::string& url, bool tunnel)
    : server_port_(std::stoi(url.substr(url.rfind(':') + 1))),
      tunnel_(tunnel),
      listener_(RelaySocket()) {
  sockaddr_in address = RelayAddress(0);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0) {
    Fail("the relay cannot listen");
  }
  port_ = ntohs(address.sin_port);
  acceptor_ = std::jthread([this](const std::stop_token& stop) { Accept(stop); });
}

std::vector<std::string> TcpRelay::tunnel_requests() const {
  const MutexLock lock(mutex_);
  return tunnel_requests_;
}

void TcpRelay::Accept(const std::stop_token& stop) {
  std::vector<std::jthread> relays;
  while (!stop.stop_requested()) {
    pollfd waiting{.fd = listener_.get(), .events = POLLIN};
    if (poll(&waiting, 1, kRelayPollMs) <= 0) continue;
    UniqueFd accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    relays.emplace_back([this, stop, client = std::move(accepted), index = accepted_++]() mutable {
      Relay(client.get(), index, stop);
      client = UniqueFd();
      ++closed_;
    });
  }
}

void TcpRelay::Relay(int client, int index, const std::stop_token& stop) {
  if (tunnel_ && !OpenTunnel(client)) return;
  const UniqueFd server = RelaySocket();
  const sockaddr_in address = RelayAddress(server_port_);
  if (connect(server.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return;
  }
  while (!stop.stop_requested() && index >= cut_below_) {
    std::array<pollfd, 2> ends = {{{client, POLLIN}, {server.get(), POLLIN}}};
    poll(ends.data(), ends.size(), kRelayPollMs);
    if (ends[0].revents != 0 && PassOn(client, server.get(), /*drop=*/false) == 0) return;
    if (ends[1].revents != 0 && !Download(server.get(), client, index < deaf_below_)) return;
  }
}

bool TcpRelay::Download(int server, int client, bool drop) {
  const std::size_t rate = bytes_per_second_;
  const std::size_t size = PassOn(server, client, drop, rate == 0 ? kRelayBufferSize : kPacketSize);
  downloaded_ += size;
  if (rate == 0) return size > 0;
  Instant next_turn;
  {
    const MutexLock lock(mutex_);
    next_turn = link_free_at_ = std::max(link_free_at_, MonotonicNow()) +
                                FromSeconds(static_cast<double>(size) / static_cast<double>(rate));
  }
  std::this_thread::sleep_for(next_turn - MonotonicNow());
  return size > 0;
}

bool TcpRelay::OpenTunnel(int client) {
  std::string head;
  for (char byte = 0; !head.ends_with("\r\n\r\n"); head += byte) {
    if (recv(client, &byte, 1, 0) != 1) return false;
  }
  const MutexLock lock(mutex_);
  tunnel_requests_.push_back(head);
  constexpr std::string_view kAnswer = "HTTP/1.1 200 OK\r\n\r\n";
  return send(client, kAnswer.data(), kAnswer.size(), MSG_NOSIGNAL) > 0;
}

}  // namespace nlc::harness
