// The controller's side of the probes: it takes their findings in, and gives them their orders. It
// is a view of a Controller, and lasts only for a call.

#ifndef NLC_CONTROLLER_PROBE_LINK_H_
#define NLC_CONTROLLER_PROBE_LINK_H_

#include <utility>
#include <vector>

#include "controller/cluster/cluster_state.h"
#include "controller/node_table.h"
#include "model/probes.h"

namespace nlc::controller {

class ProbeLink {
 public:
  // The runtime follows these in order: probes, then tries, then checks.
  struct Orders {
    std::vector<model::ProbeOrder> probes;
    std::vector<Symbol> tries;  // of these nodes, at once
    std::vector<model::CheckOrder> checks;
  };

  ProbeLink(NodeTable& nodes, ClusterState& cluster, Orders& orders)
      : nodes_(nodes), cluster_(cluster), orders_(orders) {}

  // For the runtime.
  Orders TakeOrders() { return std::exchange(orders_, {}); }
  std::vector<model::Endpoint> PodsToTry(const kube::Node& node, size_t most) const;
  // As probes::PodFinder has them.
  kube::PodRef Comparable(const kube::Pod& pod) const;
  std::vector<kube::PodRef> PodsOn(const kube::Node& node) const;
  kube::PodRef PeerOf(const kube::Pod& pod, size_t turn) const;
  void OnProbe(const kube::Node& node, const model::ProbeState& probe);
  void OnPodProbe(const kube::Node& node, const model::PodProbeState& probe);
  void OnCheck(const kube::Pod& pod, model::CheckResult result);
  void OnFindings(const kube::Change<kube::ConfigMap>& change);

  // For the controller.
  void OnNode(const kube::Change<kube::Node>& change, const NodeState& node);
  void OnPod(const kube::Change<kube::Pod>& change);
  void OnPlan(const Symbol& node, const Outlook& before, const Outlook& after);

 private:
  void TouchAffectedNeighbours();

  NodeTable& nodes_;
  ClusterState& cluster_;
  Orders& orders_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_PROBE_LINK_H_
