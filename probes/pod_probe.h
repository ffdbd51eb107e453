// What this replica sees of one node's pod network. Every few seconds it opens and closes one
// connection to the readiness port of one pod, as a load balancer would, and stays with a pod that
// answers. When that pod falls silent, it also tries the node's other pods in turn, and pods of the
// same workload on other nodes. A NetworkPolicy, a workload that fails everywhere and a fault at
// this replica silence those peers too, and so show nothing.

#ifndef NLC_PROBES_POD_PROBE_H_
#define NLC_PROBES_POD_PROBE_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "base/scheduler.h"
#include "model/probes.h"
#include "probes/network.h"
#include "probes/pod_finder.h"
#include "probes/probe.h"

namespace nlc::probes {

class PodProbe {
 public:
  // With kPodNetworkDownAfter, this bounds how long a broken pod network goes unnoticed.
  static constexpr Duration kInterval = 8s;

  // `machine` is the probe of the same node, and must outlive this one.
  PodProbe(Scheduler& scheduler, Prober& owner, PodFinder& pods, const Probe& machine);

 private:
  enum class Phase : uint8_t { kResting, kBooked, kTrying };

  void OnTimer();
  void Begin();
  kube::PodRef NextComparable(const std::vector<kube::PodRef>& pods);
  void Try(const kube::PodRef& pod);
  void TryPeers();
  void OnSilence();
  void Rest(Duration interval, model::PodProbeState state);

  Scheduler& scheduler_;
  Prober& owner_;
  PodFinder& pods_;
  const Probe& machine_;
  model::PodProbeState state_;
  Phase phase_ = Phase::kResting;
  kube::PodRef reached_;  // the pod that answered last
  bool reached_is_silent_ = false;
  Instant silent_since_ = kNever;  // without a break, while its peers answered
  size_t turn_ = 0;
  int fruitless_rounds_ = 0;  // in a row, in which no pod here or elsewhere answered
  // Of the present round of tries.
  Instant began_;
  bool peer_answered_ = false;
  bool could_not_try_ = false;
  std::vector<std::unique_ptr<Connection>> tries_;
  Timer timer_;  // ends the phase
};

}  // namespace nlc::probes

#endif  // NLC_PROBES_POD_PROBE_H_
