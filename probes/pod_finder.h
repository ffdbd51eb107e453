// Where the probes get pods to try. Every pod that it gives is ready, and has a readiness check, an
// address of its own and a peer: a pod like that of the same workload, on another node that is not
// this replica's.

#ifndef NLC_PROBES_POD_FINDER_H_
#define NLC_PROBES_POD_FINDER_H_

#include <cstddef>

#include "kube/objects/objects.h"

namespace nlc::probes {

class PodFinder {
 public:
  virtual ~PodFinder() = default;
  // The latest version of the pod, or null if it is no longer such a pod.
  virtual kube::PodRef Latest(const kube::Pod& pod) = 0;
  // OnNode gives no pod on the host's network. For a node with the PodNetworkDown condition, it
  // falls back on a pod without a peer. In these two, each `turn` gives another pod. They give null
  // if there is none.
  virtual kube::PodRef OnNode(const kube::Node& node, size_t turn) = 0;
  virtual kube::PodRef PeerOf(const kube::Pod& pod, size_t turn) = 0;
};

}  // namespace nlc::probes

#endif  // NLC_PROBES_POD_FINDER_H_
