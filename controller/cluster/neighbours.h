// What a node's plan must know of other nodes and their pods: how many ready and withdrawn pods
// each workload has, which of them can be tried, and which addresses are or were in use twice. It
// is kept only with probes.

#ifndef NLC_CONTROLLER_CLUSTER_NEIGHBOURS_H_
#define NLC_CONTROLLER_CLUSTER_NEIGHBOURS_H_

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kube/objects/objects.h"

namespace nlc::controller {

// What one node's plan reads from Neighbours, and adds to it.
struct Ties {
  std::vector<size_t> depends_on;     // workloads and addresses, by their keys
  std::vector<kube::PodRef> marking;  // ready pods for which a mark has been sent

  bool operator==(const Ties&) const = default;
};

class Neighbours {
 public:
  // How many are left of a workload's pods that were ready before any was withdrawn.
  enum class Left : uint8_t { kNone, kSome, kHalf /* or more */ };

  static size_t KeyOfWorkload(const kube::Pod& pod) { return absl::HashOf(pod.workload); }
  static size_t KeyOfAddress(std::string_view address);

  void OnNode(const kube::Change<kube::Node>& change, Instant now);
  void OnPod(const kube::Change<kube::Pod>& change, Instant now);
  void OnTies(const Symbol& node, const Ties& before, const Ties& after);
  // The nodes whose plans depend on something that has changed since the last call.
  std::vector<Symbol> TakeAffected() { return std::exchange(affected_, {}); }

  // What would stay ready without this pod, once the marks under way have landed.
  Left LeftWithout(const kube::Pod& pod) const;
  // Whether the pod is ready, and has a readiness check and an address of its own.
  bool CanTry(const kube::Pod& pod, Instant now) const;
  // Such a pod of the same workload, on neither the pod's node nor `site`, or null. Each `turn`
  // gives another.
  kube::PodRef PeerOf(const kube::Pod& pod, const Symbol& site, size_t turn, Instant now) const;
  // Whether another Node or Pod has the address of a node, or has had it since `since`.
  bool WasShared(std::string_view address, Instant since) const;
  // The same for a pod, which is bound to that node.
  bool WasShared(const kube::Pod& pod, const kube::Node& node, Instant since) const;

 private:
  struct Counts {
    int ready = 0;
    int withdrawn = 0;

    bool operator==(const Counts&) const = default;
  };

  static Counts CountsOf(const kube::Pod* pod);
  void Count(const kube::Pod* pod, int sign);
  void ListPeer(const kube::Change<kube::Pod>& change);
  void MoveAddress(std::string_view from, std::string_view to, Instant now);
  void Affect(size_t key);

  absl::flat_hash_map<Symbol, Counts> workloads_;
  absl::flat_hash_map<Symbol, std::vector<kube::PodRef>> peers_;             // by workload
  absl::flat_hash_map<Symbol, std::set<std::string, std::less<>>> marking_;  // uids, by workload
  // By key. A collision only makes an address seem shared, which is the safe side.
  absl::flat_hash_map<size_t, int> holders_;
  absl::flat_hash_map<size_t, Instant> shared_until_;  // of an address that still has a holder
  absl::flat_hash_map<size_t, std::set<Symbol, std::less<std::string_view>>> dependents_;
  std::vector<Symbol> affected_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_NEIGHBOURS_H_
