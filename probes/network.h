// The seam between the probes and the network. Everything here runs on the event loop.

#ifndef NLC_PROBES_NETWORK_H_
#define NLC_PROBES_NETWORK_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "base/address.h"
#include "base/time.h"
#include "kube/objects/readiness_check.h"

namespace nlc::probes {

// An open connection sends a keep-alive whenever it has heard nothing for this long, and times out
// when so many in a row go unanswered. That is Linux's most: a connection that outlasts a silence
// shows that the machine did not reboot.
inline constexpr Duration kKeepAliveInterval = 1s;
inline constexpr int kKeepAliveTries = 127;
// A connection that has heard nothing for this long is late. The kernel's timer may take up to
// 80 ms of the margin.
inline constexpr Duration kLateAfter = kKeepAliveInterval + 100ms;
// It is silent once two keep-alives have gone unanswered.
inline constexpr Duration kSilentAfter = 2500ms;

// Destroying a Connection closes the socket, and its callback is not called again.
class Connection {
 public:
  virtual ~Connection() = default;
};

// No callback is called before the method that was given it has returned, and any of them may
// destroy its Connection.
class Network {
 public:
  enum class Event : uint8_t {
    kOpened,
    kRefused,
    kCouldNotTry,  // for a reason of our own, such as a lack of descriptors
    // After kOpened.
    kLate,     // see kLateAfter
    kSilent,   // after kLate; it is still open
    kResumed,  // after either, a keep-alive has been answered
    kClosed,   // by the other end
    kTimedOut,
  };

  virtual ~Network() = default;

  // Opens a connection, on which nothing is ever sent. A machine that cannot be reached, or to
  // which there is no route, gives no event.
  [[nodiscard]] virtual std::unique_ptr<Connection> Connect(
      const IpAddress& address, uint16_t port, std::function<void(Event)> on_event) = 0;
  // Makes a readiness check once, on a connection of its own. The caller keeps the time. A
  // kernel accepts connections for a program that hangs, so a TCP check passes only once the
  // program has sent something or closed its end.
  [[nodiscard]] virtual std::unique_ptr<Connection> Check(
      const IpAddress& address, const kube::ReadinessCheck& check,
      std::function<void(bool passed)> on_done) = 0;
  // How many connections may be kept open.
  virtual size_t capacity() const = 0;
};

// A refusal shows that the other end's kernel runs, as well as an open connection does.
inline bool IsAnswer(Network::Event event) {
  return event == Network::Event::kOpened || event == Network::Event::kRefused;
}

}  // namespace nlc::probes

#endif  // NLC_PROBES_NETWORK_H_
