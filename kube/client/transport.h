// The seam between this program and the network. Everything here runs on the event loop.

#ifndef NLC_KUBE_CLIENT_TRANSPORT_H_
#define NLC_KUBE_CLIENT_TRANSPORT_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "base/time.h"

namespace nlc::kube {

enum class Method : uint8_t { kGet, kPost, kPut, kPatch, kDelete };

struct HttpRequest {
  Method method = Method::kGet;
  std::string target;       // the escaped path and query, without the server's prefix
  std::string_view accept;  // a literal, like content_type
  std::string_view content_type;
  std::string body;

  // For the whole exchange: fetching credentials, connecting and reading the body. A stream gets
  // as long again from its head, as the server may have queued it before its own timeout began.
  Duration timeout = 30s;

  // A watch. It is kept apart from other requests, and its data may be read in batches.
  bool is_stream = false;

  // Of a list, the kind of object (a literal). Each kind has a connection of its own, as whatever
  // shares one with a list waits behind all of the list that is already on its way.
  std::string_view list_of;

  // Avoid the connections that are open now, which may lead to a dead or lagging server.
  bool fresh_connection = false;

  // If set, it is asked at the last moment before the request goes on the wire. A refusal ends
  // the exchange with kFailedPrecondition.
  std::function<bool()> may_send;
};

struct HttpHead {
  int code = 0;
  std::string content_type;
  std::optional<Duration> retry_after;
  std::optional<WallTime> date;
};

// Takes one response. No method is called from within Transport::Start, and any of them may start
// and destroy Exchanges, its own included.
class Receiver {
 public:
  virtual ~Receiver() = default;

  virtual void OnHead(const HttpHead& head) = 0;
  virtual void OnData(std::string_view data) = 0;
  // The last call: OK if a response of any HTTP code arrived whole, kDeadlineExceeded on timeout,
  // kUnauthenticated if no credentials could be had, and kUnavailable for the network.
  // The body of an error that answers a write may be missing or cut short, though the call is OK.
  virtual void OnEnd(const absl::Status& status) = 0;
};

// A request in flight. Destroying it cancels the request, and its Receiver hears no more.
class Exchange {
 public:
  virtual ~Exchange() = default;
};

class Transport {
 public:
  virtual ~Transport() = default;

  [[nodiscard]] virtual std::unique_ptr<Exchange> Start(HttpRequest request,
                                                        Receiver& receiver) = 0;
};

}  // namespace nlc::kube

#endif  // NLC_KUBE_CLIENT_TRANSPORT_H_
