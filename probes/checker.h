// Makes pods' own readiness checks in place of a kubelet that is in doubt. It runs on the event
// loop.
//
// Each check is made once in its own period. Where a second counts, it is also made every second,
// but only with room to spare, so that haste never crowds out the checks that keep pods.

#ifndef NLC_PROBES_CHECKER_H_
#define NLC_PROBES_CHECKER_H_

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "base/token_bucket.h"
#include "model/probes.h"
#include "probes/network.h"
#include "probes/pod_finder.h"

namespace nlc::probes {

class Checker {
 public:
  // This callback must not call the Checker.
  using OnResult = std::function<void(const kube::Pod&, model::CheckResult)>;

  static constexpr size_t kMostInFlight = 256;
  // A check that cannot begin within this of its time is given up, so that overload keeps no pod.
  static constexpr Duration kMostLate = 3s;
  static constexpr Duration kLongestTimeout = 30s;
  // For this long from its start, a pod is expected to change, as in a shutdown or a boot.
  static constexpr Duration kUnsettledFor = 1min;

  Checker(Scheduler& scheduler, Network& network, PodFinder& pods, bool allow_loopback,
          OnResult on_result);

  // The pod passes once each check has, and for as long as none reaches its failure threshold.
  void Start(const kube::PodRef& pod, std::vector<kube::ReadinessCheck> checks);
  void Stop(const std::string& uid);

  size_t pods() const { return pods_.size(); }
  uint64_t checks_made() const { return checks_made_; }
  uint64_t pods_given_up() const { return pods_given_up_; }

 private:
  struct Watched;
  struct Check {
    Check(Checker& checker, Watched& watched, kube::ReadinessCheck what);

    bool fails_alone() const { return lone_failures >= spec.failure_threshold; }

    const kube::ReadinessCheck spec;
    model::CheckResult result = model::CheckResult::kPending;
    int run = 0;  // of outcomes in a row that contradict the result
    Instant next_failure_counts_from = kLongAgo;
    int lone_failures = 0;  // in a row, after each of which a peer passed
    Instant began;
    Instant due;  // by its period
    std::unique_ptr<Connection> connection;
    std::function<void(bool passed)> on_done;  // of the connection
    Timer timer;                               // for the next check, or the timeout of this one
  };
  struct Watched {
    kube::PodRef pod;
    IpAddress address;
    Instant started;
    std::list<Check> checks;
    model::CheckResult result = model::CheckResult::kPending;
    size_t peer_turn = 0;
  };

  void Begin(Watched& watched, Check& check);
  void Send(Check& check, const IpAddress& address, std::function<void(bool passed)> on_done);
  void OnOutcome(Watched& watched, Check& check, bool passed);
  void AskPeer(Watched& watched, Check& check);
  void End(Watched& watched, Check& check);
  bool HasRoomToSpare() const;

  Scheduler& scheduler_;
  Network& network_;
  PodFinder& finder_;
  const bool allow_loopback_;
  const OnResult on_result_;
  std::map<std::string, Watched> pods_;  // by uid
  TokenBucket budget_{/*per_second=*/1000, /*burst=*/250};
  size_t in_flight_ = 0;
  uint64_t checks_made_ = 0;
  uint64_t pods_given_up_ = 0;
};

}  // namespace nlc::probes

#endif  // NLC_PROBES_CHECKER_H_
