#include "test/sim/sockets.h"

#include <fmt/format.h>

#include <string>
#include <utility>

namespace nlc::sim {
namespace {

constexpr Duration kRoundTrip = 2ms;
constexpr Duration kRetransmission = 1s;
// Real sockets ask the kernel about a connection only on this grid, and at every other point of it
// while the connection is late.
using LookGrid = std::chrono::duration<int64_t, std::deci>;

}  // namespace

struct Sockets::Socket {
  std::string address;
  uint16_t port = 0;
  std::function<void(Event)> on_event;  // null once its owner has closed it
  bool wants_reaction = false;          // of the program, which kOpened then stands for
  bool wants_page = false;              // and kRefused for a bad page

  // Once it is open to a kubelet.
  std::string node;
  int run = 0;
  Instant opened;
  bool ended = false;
  bool keeping_alive = false;
  bool late = false;
};

class Sockets::Handle final : public probes::Connection {
 public:
  explicit Handle(SocketRef socket) : socket_(std::move(socket)) {}
  ~Handle() override { socket_->on_event = nullptr; }

 private:
  SocketRef socket_;
};

Sockets::Sockets(World& world, Machines& machines, Place place, Post post)
    : world_(world), machines_(machines), place_(std::move(place)), post_(std::move(post)) {
  machines.AddListener([this] { OnMachinesChanged(); });
}

std::unique_ptr<probes::Connection> Sockets::Connect(const IpAddress& address, uint16_t port,
                                                     std::function<void(Event)> on_event) {
  return std::make_unique<Handle>(Open(address, port, std::move(on_event)));
}

Sockets::SocketRef Sockets::Open(const IpAddress& address, uint16_t port,
                                 std::function<void(Event)> on_event) {
  const auto& bytes = address.bytes;
  auto socket = std::make_shared<Socket>(
      Socket{fmt::format("{}.{}.{}.{}", bytes[0], bytes[1], bytes[2], bytes[3]), port,
             std::move(on_event)});
  world_.In(kRoundTrip, [this, socket] { Knock(socket); });
  return socket;
}

std::unique_ptr<probes::Connection> Sockets::Check(const IpAddress& address,
                                                   const kube::ReadinessCheck& check,
                                                   std::function<void(bool passed)> on_done) {
  const SocketRef socket = Open(address, check.port, [done = std::move(on_done)](Event event) {
    done(event == Event::kOpened);
  });
  socket->wants_reaction = true;
  socket->wants_page = check.kind != kube::ReadinessCheck::Kind::kTcp;
  return std::make_unique<Handle>(socket);
}

void Sockets::Knock(const SocketRef& socket) {
  if (!socket->on_event) return;
  const Machines::Reply reply = ReplyTo(*socket);
  if (reply == Machines::Reply::kNothing)
    return world_.In(kRetransmission, [this, socket] { Knock(socket); });
  if (reply == Machines::Reply::kRefusal) return Tell(socket, Event::kRefused);
  if (socket->wants_reaction) return AwaitReaction(socket);
  socket->node = machines_.NodeAt(socket->address);
  if (machines_.proxied()) {
    to_proxy_.push_back(socket);
  } else if (!socket->node.empty()) {
    socket->run = machines_.machine(socket->node).run;
    socket->opened = world_.now();
    open_.push_back(socket);
    if (machines_.loss_percent() > 0) AwaitKeepAlive(socket);
  }
  Tell(socket, Event::kOpened);
}

void Sockets::AwaitReaction(const SocketRef& socket) {
  if (!machines_.ProgramReacts(place_, socket->address, socket->port))
    return world_.In(kRetransmission, [this, socket] { Knock(socket); });
  const bool good = !socket->wants_page || machines_.PageIsGood(socket->address, socket->port);
  Tell(socket, good ? Event::kOpened : Event::kRefused);
}

// Keep-alives are played out only after a change, as until then each would be answered.
void Sockets::OnMachinesChanged() {
  if (!machines_.proxied()) {
    for (const SocketRef& socket : std::exchange(to_proxy_, {}))
      world_.In(kRoundTrip, [this, socket] { Tell(socket, Event::kClosed); });
  }
  std::erase_if(open_, [](const SocketRef& socket) { return !socket->on_event || socket->ended; });
  for (const SocketRef& socket : open_) {
    const Machine& machine = machines_.machine(socket->node);
    if (machine.runs_programs() && !machine.firewalled && machine.run != socket->run &&
        machine.containers_start <= world_.now() && machines_.Carries(socket->node, place_)) {
      socket->ended = true;
      world_.In(kRoundTrip, [this, socket] { Tell(socket, Event::kClosed); });
    } else {
      AwaitKeepAlive(socket);
    }
  }
}

void Sockets::AwaitKeepAlive(const SocketRef& socket) {
  if (std::exchange(socket->keeping_alive, true)) return;
  const Duration drift = machines_.machine(socket->node).keep_alive_drift;
  const Duration idle = (world_.now() - socket->opened + drift) % probes::kKeepAliveInterval;
  world_.In(probes::kKeepAliveInterval - idle, [this, socket] { KeepAlive(socket, 0); });
}

void Sockets::KeepAlive(const SocketRef& socket, int unanswered) {
  using probes::kKeepAliveInterval;
  if (!socket->on_event || socket->ended) return;
  const bool times_out = unanswered == probes::kKeepAliveTries;
  if (!times_out && ReplyTo(*socket) == Machines::Reply::kNothing) {
    socket->late = true;
    if (unanswered == 0) TellAtLook(socket, probes::kLateAfter - kKeepAliveInterval, Event::kLate);
    if (unanswered == 1)
      TellAtLook(socket, probes::kSilentAfter - 2 * kKeepAliveInterval, Event::kSilent);
    return world_.In(kKeepAliveInterval,
                     [this, socket, unanswered] { KeepAlive(socket, unanswered + 1); });
  }
  socket->keeping_alive = false;
  socket->ended = times_out || machines_.NodeAt(socket->address) != socket->node ||
                  machines_.machine(socket->node).run != socket->run;
  if (socket->ended) return Tell(socket, times_out ? Event::kTimedOut : Event::kClosed);
  if (std::exchange(socket->late, false)) TellAtLook(socket, LookGrid(1), Event::kResumed);
  if (machines_.loss_percent() > 0) AwaitKeepAlive(socket);
}

// The packet may be lost, and so may the answer.
Machines::Reply Sockets::ReplyTo(const Socket& socket) {
  const int loss = machines_.loss_percent();
  if (loss > 0 && (world_.random().Percent(loss) || world_.random().Percent(loss)))
    return Machines::Reply::kNothing;
  return machines_.ReplyTo(place_, socket.address, socket.port);
}

void Sockets::TellAtLook(const SocketRef& socket, Duration delay, Event event) {
  world_.At(std::chrono::ceil<LookGrid>(world_.now() + delay), [this, socket, event] {
    if (!socket->ended) Tell(socket, event);
  });
}

void Sockets::Tell(const SocketRef& socket, Event event) {
  post_([socket, event] {
    // A copy, as the callback may close the socket.
    if (const auto on_event = socket->on_event) on_event(event);
  });
}

}  // namespace nlc::sim
