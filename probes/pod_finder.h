// Where the probes get pods to try. A pod is *comparable* if it is ready, and has a readiness
// check, an address of its own and a peer: a pod like that of the same workload, on another node
// that is not this replica's.

#ifndef NLC_PROBES_POD_FINDER_H_
#define NLC_PROBES_POD_FINDER_H_

#include <vector>

#include "kube/objects/objects.h"

namespace nlc::probes {

class PodFinder {
 public:
  virtual ~PodFinder() = default;
  // The latest version of the pod, or null unless that is comparable.
  virtual kube::PodRef Comparable(const kube::Pod& pod) = 0;
  // The node's pods that have an address of their own on the pod network.
  virtual std::vector<kube::PodRef> PodsOn(const kube::Node& node) = 0;
  // Each `turn` gives another peer, or null if there is none.
  virtual kube::PodRef PeerOf(const kube::Pod& pod, size_t turn) = 0;
};

}  // namespace nlc::probes

#endif  // NLC_PROBES_POD_FINDER_H_
