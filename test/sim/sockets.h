// One process's TCP connections to machines and pods, with a kernel's retries and keep-alives.

#ifndef NLC_TEST_SIM_SOCKETS_H_
#define NLC_TEST_SIM_SOCKETS_H_

#include <functional>
#include <memory>
#include <vector>

#include "probes/network.h"
#include "test/sim/machines.h"
#include "test/sim/world.h"

namespace nlc::sim {

class Sockets final : public probes::Network {
 public:
  // Runs a task on the process's event loop.
  using Post = std::function<void(std::function<void()>)>;

  Sockets(World& world, Machines& machines, Place place, Post post);

  std::unique_ptr<probes::Connection> Connect(const IpAddress& address, uint16_t port,
                                              std::function<void(Event)> on_event) override;
  std::unique_ptr<probes::Connection> Check(const IpAddress& address,
                                            const kube::ReadinessCheck& check,
                                            std::function<void(bool passed)> on_done) override;
  size_t capacity() const override { return 10'000; }

  const Place& place() const { return place_; }

 private:
  struct Socket;
  class Handle;
  using SocketRef = std::shared_ptr<Socket>;

  SocketRef Open(const IpAddress& address, uint16_t port, std::function<void(Event)> on_event);
  void Knock(const SocketRef& socket);
  void AwaitReaction(const SocketRef& socket);
  void OnMachinesChanged();
  void AwaitKeepAlive(const SocketRef& socket);
  void KeepAlive(const SocketRef& socket, int unanswered);
  Machines::Reply ReplyTo(const Socket& socket);
  void TellAtLook(const SocketRef& socket, Duration delay, Event event);
  void Tell(const SocketRef& socket, Event event);

  World& world_;
  const Machines& machines_;
  const Place place_;
  const Post post_;
  std::vector<SocketRef> open_;  // to kubelets
  std::vector<SocketRef> to_proxy_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_SOCKETS_H_
