// The fixture of the everyday faults that Kubernetes' own controller gets through without harm to
// a workload, and so must ours. It acts alone here, with probes and default timers.

#ifndef NLC_TEST_NODES_HARMLESS_H_
#define NLC_TEST_NODES_HARMLESS_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "test/deploy/release.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/cluster.h"
#include "test/nodes/measure.h"
#include "test/nodes/replicas.h"
#include "test/nodes/shared_cluster.h"
#include "test/nodes/web_service.h"

namespace nlc::nodes {

// "web" has a pod on each worker. Each worker has a zone of its own, so no zone's pace or brake
// delays a taint. A node is in no pool until a test labels it.
struct EverydayCluster {
  static constexpr int kWorkerCount = 4;
  static constexpr int kNodeCount = kWorkerCount + 2;
  static constexpr Duration kBriefGrace = 25s;
  static constexpr std::string_view kSettings = R"({
    "probes": {"enabled": true},
    "policy": {"pools": [
      {"name": "spot", "selector": "pool=spot", "eviction": {"after": "0s"}},
      {"name": "patient", "selector": "pool=patient", "gracePeriod": "5m"},
      {"name": "brief", "selector": "pool=brief", "gracePeriod": "25s"},
      {"name": "batch", "selector": "pool=batch", "gracePeriod": "25s",
       "eviction": {"after": "0s", "removeStuckPods": true}},
      {"name": "fenced", "selector": "pool=fenced", "gracePeriod": "25s", "fencing": {
        "taints": ["node.cloudprovider.kubernetes.io/shutdown", "karpenter.sh/disrupted"]}}]}
  })";

  void AwaitHealth() {
    for (const Host& host : cluster.hosts()) {
      cluster.SetPool(host, nullptr);
      cluster.nodes().Await(host.name(), "Ready=True");
      for (const auto taint :
           {harness::kUnreachableNoSchedule, harness::kUnreachableNoExecute, kFence})
        cluster.nodes().AwaitNot(host.name(), taint);
    }
    harness::WaitFor("evicted pods to go",
                     [&] { return cluster.pods().Having("terminating").empty(); });
    web.AwaitAnswers(cluster.worker(0), {"worker-0", "worker-1", "worker-2", "worker-3"});
    AwaitLeader(cluster);
    AwaitFinding(cluster, "answers", kNodeCount);
  }

  Cluster cluster{
      {.control_hosts = 2, .worker_zones = {"a", "b", "c", "d"}, .built_in_controllers = false}};
  const deploy::Release& release = cluster.Install(deploy::kAlone, harness::Json::parse(kSettings));
  WebService web{cluster, "web", kWorkerCount};
};

class SlowHarmlessTest : public SharedClusterTest<EverydayCluster> {
 protected:
  // Whether the pod on that host answers a client on another.
  bool Serves(const WebService& service, const Host& host) const {
    return client_.Get(service.PodUrlOn(host)).ok();
  }

  bool IsDeleted(const std::string& pod) const {
    return cluster_.pods().FirstSeen(pod, "terminating") ||
           cluster_.pods().FirstSeen(pod, "deleted");
  }

  std::vector<Absence> AbsencesOf(const std::string& pod) const {
    std::vector<Absence> absences = cluster_.endpoints().Absences(began_);
    std::erase_if(absences, [&](const Absence& absence) { return absence.pod != pod; });
    return absences;
  }

  // For a pod that has left its Service, and has served again since `mended`.
  void ExpectPromptReturn(const std::string& pod, Instant mended) const {
    harness::WaitFor(pod + " to return", [&] { return cluster_.endpoints().Has(pod); });
    const std::vector<Absence> absences = AbsencesOf(pod);
    ASSERT_THAT(absences, testing::SizeIs(1)) << pod;
    // Two seconds are ours, and one is for the EndpointSlice controller.
    EXPECT_LE(Measured("back in its Service", absences[0].back - mended), 3) << pod;
  }

  const WebService& web_ = shared().web;
  const Host& client_ = worker(0);
  Host& victim_ = worker(1);
};

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_HARMLESS_H_
