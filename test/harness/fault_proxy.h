// Stands between a client and the API server, and misbehaves on demand. It speaks plain HTTP/1.1,
// as `kubectl proxy` does, and lends its own credentials to a request that has none.

#ifndef NLC_TEST_HARNESS_FAULT_PROXY_H_
#define NLC_TEST_HARNESS_FAULT_PROXY_H_

#include <functional>
#include <limits>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "base/time.h"
#include "test/harness/client.h"
#include "test/harness/socket.h"

namespace nlc::harness {

// Chooses the requests that a fault applies to.
using Match = std::function<bool(const Request&)>;

Match AnyRequest();
// Watches whose target contains `part`.
Match Watches(std::string part = "");
// Requests other than watches, with that method (any, if empty) and `part` in their target.
Match Calls(std::string method = "", std::string part = "");

// Thread-safe.
class FaultProxy {
 public:
  static constexpr int kAlways = std::numeric_limits<int>::max();

  // With a `path_prefix`, such as "/clusters/one", it answers 404 outside it.
  explicit FaultProxy(Endpoint upstream, std::string path_prefix = "");
  ~FaultProxy();

  Endpoint endpoint() const;

  // Faults that last until Heal, for new requests:
  // Answers with a Status of that code (and Retry-After, for 429) instead of forwarding.
  void Refuse(Match match, int code, int times = kAlways);
  // Gives this answer instead of forwarding.
  void Answer(Match match, Response answer, int times = kAlways);
  // Waits before forwarding.
  void Delay(Match match, Duration delay);

  // Faults that last until Heal, for open exchanges too:
  // Delivers what the server says that much later.
  void Lag(Match match, Duration lag);
  // Keeps what the server says until Heal.
  void Stall(Match match) { Lag(std::move(match), 24h); }
  // Passes nothing either way, yet leaves the connection open. Heal does not bring it back.
  void BlackHole(Match match);

  void Heal();

  // Faults that strike the open exchanges once, and return how many they hit:
  int Cut(const Match& match);
  // Puts `bytes` into the answer.
  int Corrupt(const Match& match, const std::string& bytes);

  // The requests that have arrived so far, without the prefix.
  std::vector<Request> Seen(const Match& match) const;

 private:
  struct Rule;
  struct Exchange;

  void AddRule(Rule rule);
  int Strike(const Match& match, const std::function<void(Exchange&)>& strike);
  void Accept(const std::stop_token& stop);
  // These return whether the connection can take another request.
  bool Serve(const Socket& socket, Request request, const std::stop_token& stop);
  bool Forward(const Socket& socket, Exchange& exchange, const std::stop_token& stop);
  // The sum of the rules for `request`. Only on its arrival is an answer used up.
  Rule FaultFor(const Request& request, bool arriving);

  const Client upstream_;
  const std::string path_prefix_;
  const Socket listener_ = Socket::Listen();
  mutable Mutex mutex_;
  std::vector<Rule> rules_ ABSL_GUARDED_BY(mutex_);
  std::vector<Request> seen_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::weak_ptr<Exchange>> exchanges_ ABSL_GUARDED_BY(mutex_);
  std::jthread acceptor_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_FAULT_PROXY_H_
