#include "test/bench/steady_caller.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>

#include "test/harness/wait.h"

namespace nlc::bench {
namespace {

constexpr Duration kCallInterval = 50ms;
constexpr Duration kCallTimeout = 1s;

bool SendCall(const UniqueFd& socket) { return send(socket.get(), "\n", 1, MSG_NOSIGNAL) == 1; }

void CountFailure(Instant began, nodes::Calls& calls) {
  ++calls.failed;
  calls.first_failure = std::min(calls.first_failure, began);
  calls.last_failure = std::max(calls.last_failure, began);
}

}  // namespace

SteadyCaller::SteadyCaller(const nodes::Host& host, std::string address, int port, int pods)
    : host_(host), address_(std::move(address)), port_(port) {
  std::set<std::string> reached;
  harness::WaitFor("a connection to each pod", [&] {
    UniqueFd socket = Connect();
    std::array<char, 64> answer{};
    if (SendCall(socket) && recv(socket.get(), answer.data(), answer.size() - 1, 0) > 0 &&
        reached.insert(answer.data()).second)
      lines_.push_back({.socket = std::move(socket)});
    return std::cmp_equal(lines_.size(), pods);
  });
}

UniqueFd SteadyCaller::Connect() const {
  UniqueFd socket = host_.OpenSocket();
  const timeval timeout = {.tv_sec = kCallTimeout / 1s};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    setsockopt(socket.get(), SOL_SOCKET, option, &timeout, sizeof timeout);
  const sockaddr_in server = {.sin_family = AF_INET,
                              .sin_port = htons(static_cast<uint16_t>(port_)),
                              .sin_addr = {inet_addr(address_.c_str())}};
  const auto* address = reinterpret_cast<const sockaddr*>(&server);
  return connect(socket.get(), address, sizeof server) == 0 ? std::move(socket) : UniqueFd();
}

void SteadyCaller::Collect(Line& line, nodes::Calls& calls) const {
  std::array<char, 4096> bytes{};
  const ssize_t size = recv(line.socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size == 0 || (size < 0 && errno != EAGAIN)) {
    for (const Instant began : line.unanswered) CountFailure(began, calls);
    line = {.socket = Connect()};
    return;
  }
  for (auto answers = std::ranges::count(bytes, '\n'); answers > 0; --answers) {
    const Instant began = line.unanswered.front();
    line.unanswered.pop_front();
    if (MonotonicNow() - began > kCallTimeout) CountFailure(began, calls);
  }
}

nodes::Calls SteadyCaller::CallFor(Duration period) {
  nodes::Calls calls;
  const Instant end = MonotonicNow() + period;
  while (MonotonicNow() < end + kCallTimeout) {
    if (MonotonicNow() < end) {
      Line& line = lines_[static_cast<std::size_t>(calls.made++) % lines_.size()];
      line.unanswered.push_back(MonotonicNow());
      SendCall(line.socket);
    }
    harness::SleepFor(kCallInterval);
    for (Line& line : lines_) Collect(line, calls);
  }
  for (Line& line : lines_) {
    for (const Instant began : std::exchange(line.unanswered, {})) CountFailure(began, calls);
  }
  return calls;
}

}  // namespace nlc::bench
