// The one way to the API server. It runs on the event loop, never blocks and never queues: callers
// ask for budget first, so that they can decide what to send at the last moment.

#ifndef NLC_KUBE_CLIENT_CLIENT_H_
#define NLC_KUBE_CLIENT_CLIENT_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "base/scheduler.h"
#include "base/token_bucket.h"
#include "kube/client/cluster_clock.h"
#include "kube/client/request.h"
#include "kube/client/transport.h"
#include "kube/client/write_gate.h"
#include "kube/objects/stats.h"

namespace nlc::kube {

// A request in flight. Destroying it cancels the request. Its OnResponse may do so, but not its
// OnData.
class Call {
 public:
  virtual ~Call() = default;
};

class Client {
 public:
  struct Options {
    double qps = 1000;
    int burst = 2000;
  };

  using OnResponse = std::function<void(const Response&)>;
  // Takes the next bytes of a successful response. An error ends the call with that error.
  using OnData = std::function<absl::Status(std::string_view)>;
  using Observer = std::function<void(const Request&, const Response&)>;

  Client(Scheduler& scheduler, Transport& transport, const WriteGate& gate, Options options);

  // `on_response` is called once, and never before Send has returned.
  [[nodiscard]] std::unique_ptr<Call> Send(Request request, OnResponse on_response);

  // The same for a list or a watch, whose body is handed over as it arrives and is never kept.
  [[nodiscard]] std::unique_ptr<Call> Stream(Request request, OnData on_data,
                                             OnResponse on_response);

  // From when the budget allows a metered request.
  Instant BudgetReadyAt() const { return budget_.ReadyAt(); }
  // The same for work that can wait, which leaves half of the burst to work that cannot.
  Instant SpareBudgetReadyAt() const { return budget_.HalfFullAt(); }

  // Sees every response just before its caller does.
  void set_observer(Observer observer) { observer_ = std::move(observer); }

  WallClockBounds WallNow() const { return clock_.Read(scheduler_.Now(), scheduler_.WallNow()); }
  const RequestCounts& counts() const { return counts_; }

 private:
  class ActiveCall;

  void Record(const Request& request, const Response& response);

  Scheduler& scheduler_;
  Transport& transport_;
  const WriteGate& gate_;
  TokenBucket budget_;
  ClusterClock clock_;
  Observer observer_;
  RequestCounts counts_;
  std::map<std::string, Instant> refusal_logged_;  // by permission, so that retries stay quiet
};

}  // namespace nlc::kube

#endif  // NLC_KUBE_CLIENT_CLIENT_H_
