// Carries requests and watches between replicas and the server, and is where most faults bite.

#ifndef NLC_TEST_SIM_NETWORK_H_
#define NLC_TEST_SIM_NETWORK_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kube/client/transport.h"
#include "test/sim/api_server.h"
#include "test/sim/faults.h"
#include "test/sim/request.h"

namespace nlc::sim {

class Process;

// Sees the traffic as a replica does.
class Wiretap {
 public:
  virtual ~Wiretap() = default;

  virtual void OnSent(const Request& request) = 0;
  // Just before the replica is told. A request that timed out has the code 0.
  virtual void OnAnswered(const Request& request, const Answer& answer) = 0;
};

class Network {
 public:
  // Gives the HTTP code with which to refuse a request, or 0 to let it through.
  using Filter = std::function<int(const Request&)>;

  // Each way takes from 1 ms up to `longest_latency`.
  Network(World& world, Store& store, ApiServer& server, const Faults& faults,
          Duration longest_latency);

  std::unique_ptr<kube::Exchange> Start(Process& from, kube::HttpRequest http,
                                        kube::Receiver& receiver);
  // Call it when a fault begins or ends.
  void OnFaultsChanged();
  // For the replica of this name, or for all.
  void BreakOpenConnections(std::string_view replica);

  uint64_t requests_begun() const { return requests_begun_; }

  void set_filter(Filter filter) { filter_ = std::move(filter); }
  // Sees each request as it is begun, before it is on the wire.
  void set_on_start(std::function<void(const Request&)> see) { on_start_ = std::move(see); }
  void set_wiretap(Wiretap* wiretap) { wiretap_ = wiretap; }

 private:
  struct Transfer;
  class Handle;
  using TransferRef = std::shared_ptr<Transfer>;

  void Send(const TransferRef& transfer);
  void Arrive(const TransferRef& transfer);
  bool CallWebhook(const TransferRef& transfer);
  std::optional<Answer> Obstruct(const Transfer& transfer);
  void OpenWatch(const TransferRef& transfer);
  void Pump(const TransferRef& watch);
  void Reply(const TransferRef& transfer, Answer answer, bool last);
  void Reset(const TransferRef& transfer, std::string_view why);
  void Deliver(const TransferRef& transfer, std::function<void()> hand_over);
  void TimeOut(Transfer& transfer);
  bool IsCutOff(const Transfer& transfer) const;
  Random& RandomFor(const Transfer& transfer);
  Duration Latency(const Transfer& transfer);

  World& world_;
  ApiServer& server_;
  const Faults& faults_;
  const Duration longest_latency_;
  Random timeline_random_{/*seed=*/1};
  Filter filter_;
  std::function<void(const Request&)> on_start_;
  Wiretap* wiretap_ = nullptr;
  uint64_t requests_begun_ = 0;
  std::vector<TransferRef> watches_;
  std::vector<TransferRef> frozen_;
  std::map<std::string, Instant, std::less<>> broken_at_;  // by the replica's name
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_NETWORK_H_
