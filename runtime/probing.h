// Carries the controller's orders to the probes, and their findings back. It reads each pod that
// is to be checked, as the cache does not hold the details of readiness probes.

#ifndef NLC_RUNTIME_PROBING_H_
#define NLC_RUNTIME_PROBING_H_

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "base/token_bucket.h"
#include "kube/client/client.h"
#include "probes/checker.h"
#include "probes/prober.h"
#include "runtime/core.h"

namespace nlc::runtime {

class Probing final : private probes::PodFinder {
 public:
  static constexpr size_t kMostPods = 5000;  // that are checked at a time
  static constexpr size_t kMostReads = 4;

  Probing(Scheduler& scheduler, probes::Network& network, kube::Client& client, Core& core,
          const probes::Prober::Options& options);

  // Follows the orders that the controller has given since the last call.
  void Follow();

  model::ProbeStats stats() const;

 private:
  kube::PodRef Comparable(const kube::Pod& pod) override {
    return core_.Get().probes().Comparable(pod);
  }
  std::vector<kube::PodRef> PodsOn(const kube::Node& node) override {
    return core_.Get().probes().PodsOn(node);
  }
  kube::PodRef PeerOf(const kube::Pod& pod, size_t turn) override {
    return core_.Get().probes().PeerOf(pod, turn);
  }

  void Follow(const model::CheckOrder& order);
  void ReadNext();
  void OnRead(const kube::PodRef& pod, const kube::Response& response);
  bool IsWanted(const kube::Pod& pod) const;

  Scheduler& scheduler_;
  kube::Client& client_;
  Core& core_;
  probes::Prober prober_;
  probes::Checker checker_;
  using Pods = std::map<std::string, kube::PodRef, std::less<>>;  // by uid
  std::map<std::string, Pods> wanted_;                            // by node
  uint64_t turned_away_ = 0;
  std::deque<kube::PodRef> unread_;
  std::map<std::string, std::unique_ptr<kube::Call>> reads_;  // by uid
  // A slow API server makes every heartbeat late, again and again, so that reading each node's pods
  // would keep it slow. A real failure needs each pod read only once, which the burst allows.
  TokenBucket read_budget_{/*per_second=*/20, /*burst=*/kMostPods};
  Instant no_read_before_ = kLongAgo;
  Timer read_next_;
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_PROBING_H_
