// Turns what the replicas see of a node's pod network into evidence.
//
//   unknown ── silent to two replicas, and not answering this one ──▶ down
//   down ── a replica reaches a pod ──▶ works
//   down ── no replica can tell for a long time ──▶ forgotten

#ifndef NLC_CONTROLLER_NODE_POD_NETWORK_H_
#define NLC_CONTROLLER_NODE_POD_NETWORK_H_

#include "controller/node/evidence.h"
#include "controller/now.h"
#include "model/probes.h"

namespace nlc::controller {

class PodNetwork {
 public:
  struct Context {
    // From the reports since the node's last heartbeat.
    int sites_that_lost_it = 0;  // other than this replica's
    bool answers_another = false;
    bool counts_twice = false;  // in a dry run or a forecast, which has no reports

    bool kubelet_in_doubt = false;
  };

  void OnProbe(const model::PodProbeState& probe) { probe_ = probe; }
  // Sets `evidence.pod_network`, once `evidence.machine` is up to date.
  void OnTime(const kube::Node& node, const Context& context, const Now& now, Evidence& evidence);

 private:
  model::PodProbeState probe_;
  Instant heard_at_ = kLongAgo;    // the first time while its pods were silent, or after a doubt
  Instant down_until_ = kLongAgo;  // kNever while the replicas confirm it
  Instant marked_since_ = kNever;
  Instant saw_mark_at_ = kNever;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_POD_NETWORK_H_
