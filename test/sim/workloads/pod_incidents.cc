// The incidents that strike whole workloads, and the network between pods.

#include <fmt/format.h>

#include <string>
#include <vector>

#include "test/sim/workloads/incidents.h"

namespace nlc::sim {
namespace {

std::vector<std::string> PodsOf(const Store& store, const std::string& workload) {
  std::vector<std::string> pods;
  for (const auto& [name, pod] : store.All(Kind::kPod)) {
    if (pod->workload == workload) pods.push_back(name);
  }
  return pods;
}

}  // namespace

// A replica on that node then reaches no pod elsewhere.
void Incidents::BreakPodNetwork(const std::string& node, Duration length) {
  const auto count = [this, node](int faults) {
    const bool down = (pod_network_faults_[node] += faults) > 0;
    Say(fmt::format("the pod network of {} is {}", node, down ? "down" : "up"));
    machines_.EditMachine(node, [&](Machine& machine) { machine.pod_network_down = down; });
  };
  count(+1);
  Later(length, [count] { count(-1); });
}

void Incidents::RestartNetworkPlugin(const std::string& node, Duration /*length*/) {
  BreakPodNetwork(node, random_.Between(1s, 8500ms));
}

void Incidents::BreakEveryPodNetwork(const std::string& /*node*/, Duration length) {
  for (const std::string& node : site_.nodes()) BreakPodNetwork(node, length);
}

// A NetworkPolicy keeps the replicas from one workload, which stands for a namespace, or from all.
void Incidents::Isolate(const std::string& /*node*/, Duration length) {
  const std::string workload = random_.OneOf({"web", "web", "api", ""});
  const auto set = [this, workload](Isolation isolation) {
    constexpr EnumArray<Isolation, const char*, 3> kWords = {{"passes", "drops", "rejects"}};
    Say(fmt::format("a NetworkPolicy {} packets for {}", kWords[isolation],
                    workload.empty() ? "every pod" : workload));
    site_.Isolate(workload, isolation);
  };
  set(random_.OneOf({Isolation::kDrops, Isolation::kRejects}));
  Later(length, [set] { set(Isolation::kNone); });
}

// All of its pods fail at once, or are slow under load.
void Incidents::TroubleWorkload(const std::string& /*node*/, Duration length) {
  const auto set = [this, pods = PodsOf(cluster_.store(), "web"),
                    fails = random_.Percent(50)](bool troubled) {
    Say(fmt::format("web {} {}", troubled ? "is" : "is no longer", fails ? "failing" : "slow"));
    for (const std::string& pod : pods) {
      machines_.EditContainer(pod, [&](Container& container) {
        fails ? container.healthy = !troubled : container.slow = troubled;
      });
    }
  };
  set(true);
  Later(length, [set] { set(false); });
}

// Pods fail our checks for a reason that their peers share, while their kubelet is in doubt.
void Incidents::HideWorkloadUnseen(const std::string& node, Duration length) {
  using Self = Incidents;
  const auto silence_kubelet =
      random_.OneOf<Incident>({&Self::CrashKubelet, &Self::CrashKubelet, &Self::FreezeKubelet});
  (this->*silence_kubelet)(node, length + 20s);
  const auto hide = random_.OneOf<Incident>(
      {&Self::Isolate, &Self::Isolate, &Self::TroubleWorkload, &Self::BreakEveryPodNetwork});
  const Duration delay = random_.Between(0s, 20s);
  Later(delay,
        [this, hide, node, lasts = random_.Between(2s, 30s)] { (this->*hide)(node, lasts); });
}

}  // namespace nlc::sim
