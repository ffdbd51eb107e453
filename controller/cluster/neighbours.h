// What a node's plan must know of other nodes and their pods: how many ready pods each workload
// has, and which addresses are in use twice. It is kept only with probes.

#ifndef NLC_CONTROLLER_CLUSTER_NEIGHBOURS_H_
#define NLC_CONTROLLER_CLUSTER_NEIGHBOURS_H_

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kube/objects/objects.h"

namespace nlc::controller {

// A node's part in it.
struct Ties {
  std::vector<size_t> depends_on;     // workloads and addresses, by their keys
  std::vector<kube::PodRef> marking;  // ready pods for which a mark has been sent

  bool operator==(const Ties&) const = default;
};

class Neighbours {
 public:
  static size_t KeyOfWorkload(const kube::Pod& pod) { return absl::HashOf(pod.workload); }
  static size_t KeyOfAddress(std::string_view address);

  void OnNode(const kube::Change<kube::Node>& change);
  void OnPod(const kube::Change<kube::Pod>& change);
  void OnTies(const Symbol& node, const Ties& before, const Ties& after);
  // The nodes whose plans depend on something that has changed since the last call.
  std::vector<Symbol> TakeAffected() { return std::exchange(affected_, {}); }

  // Whether its workload would have no ready pod without it, once the marks under way have landed.
  bool IsLastReadyPod(const kube::Pod& pod) const;
  bool IsShared(std::string_view address) const { return HoldersOf(address) > 1; }
  // Whether another Node or Pod has the address of this pod, which is bound to that node.
  bool IsShared(const kube::Pod& pod, const kube::Node& node) const;

 private:
  int HoldersOf(std::string_view address) const;
  void MoveAddress(std::string_view from, std::string_view to);
  void Affect(size_t key);

  absl::flat_hash_map<Symbol, int> ready_pods_;                              // by workload
  absl::flat_hash_map<Symbol, std::set<std::string, std::less<>>> marking_;  // uids, by workload
  // By key. A collision only makes an address seem shared, which is the safe side.
  absl::flat_hash_map<size_t, int> holders_;
  absl::flat_hash_map<size_t, std::set<Symbol, std::less<std::string_view>>> dependents_;
  std::vector<Symbol> affected_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_NEIGHBOURS_H_
