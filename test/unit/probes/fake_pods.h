// Pods for the probes to try. A pod's uid is the number of its machine in the FakeNetwork.

#ifndef NLC_TEST_UNIT_PROBES_FAKE_PODS_H_
#define NLC_TEST_UNIT_PROBES_FAKE_PODS_H_

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "probes/pod_finder.h"
#include "test/unit/probes/fake_network.h"

namespace nlc::probes {

inline constexpr uint16_t kPodPort = 20000;

class FakePods final : public PodFinder {
 public:
  kube::PodRef Add(int machine, const std::string& node, const std::string& workload = "web") {
    kube::Pod pod;
    static_cast<kube::PodText&>(pod) =
        kube::PodText("pod", std::to_string(machine), "1", AddressOf(machine));
    pod.node = node;
    pod.workload = workload;
    pod.port = kPodPort;
    pod.interchangeable = true;
    return pods_.emplace_back(std::move(pod));
  }
  void Remove(const kube::PodRef& pod) { std::erase(pods_, pod); }

  kube::PodRef Comparable(const kube::Pod& pod) override {
    if (PeerOf(pod, 0) == nullptr) return nullptr;
    return InTurn(0, [&](const kube::Pod& other) { return other.uid() == pod.uid(); });
  }
  std::vector<kube::PodRef> PodsOn(const kube::Node& node) override {
    std::vector<kube::PodRef> found = pods_;
    std::erase_if(found, [&](const kube::PodRef& pod) { return *pod->node != node.name; });
    return found;
  }
  kube::PodRef PeerOf(const kube::Pod& pod, size_t turn) override {
    return InTurn(turn, [&](const kube::Pod& other) {
      return other.workload == pod.workload && other.node != pod.node;
    });
  }

 private:
  template <typename Predicate>
  kube::PodRef InTurn(size_t turn, Predicate wanted) const {
    std::vector<kube::PodRef> found = pods_;
    std::erase_if(found, [&](const kube::PodRef& pod) { return !wanted(*pod); });
    return found.empty() ? nullptr : found[turn % found.size()];
  }

  std::vector<kube::PodRef> pods_;
};

}  // namespace nlc::probes

#endif  // NLC_TEST_UNIT_PROBES_FAKE_PODS_H_
