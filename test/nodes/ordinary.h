// The fixture of the ordinary failures of a node, and of the false alarms that resemble them. Two
// replicas run on the control hosts, with probes and default timers.

#ifndef NLC_TEST_NODES_ORDINARY_H_
#define NLC_TEST_NODES_ORDINARY_H_

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>

#include "test/deploy/release.h"
#include "test/harness/objects.h"
#include "test/nodes/cluster.h"
#include "test/nodes/measure.h"
#include "test/nodes/replicas.h"
#include "test/nodes/shared_cluster.h"
#include "test/nodes/web_service.h"

namespace nlc::nodes {

// "web" has a pod on each worker, and each worker has a zone of its own. A node is in no pool until
// a test labels it.
struct OrdinaryCluster {
  static constexpr std::string_view kSettings = R"({
    "controlPlaneOnly": true,
    "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}],
    "replicas": 2,
    "policy": {"pools": [
      {"name": "strict", "selector": "pool=strict", "eviction": {"podNetworkDownAfter": "2s"}}]}
  })";

  // Each suite sets these before its cluster starts.
  static inline std::string_view mode;
  static inline int workers = 0;

  static ClusterOptions Layout() {
    ClusterOptions options = {
        .control_hosts = 2, .worker_zones = {}, .built_in_controllers = mode != deploy::kAlone};
    for (int zone = 0; zone < workers; ++zone)
      options.worker_zones.push_back(fmt::format("zone-{}", zone));
    return options;
  }

  // The replacement of a pod waits until the pod's worker is back.
  static void OneOnEachWorker(harness::Json& pod) {
    pod["topologySpreadConstraints"][0]["minDomains"] = workers;
  }

  void AwaitHealth() {
    std::set<std::string> names;
    for (const Host& host : cluster.hosts()) {
      cluster.nodes().AwaitNot(host.name(), "deleted");
      cluster.nodes().Await(host.name(), "Ready=True");
      cluster.SetPool(host, nullptr);
      for (const auto taint :
           {harness::kUnreachableNoSchedule, harness::kUnreachableNoExecute, kPodNetworkTaint})
        cluster.nodes().AwaitNot(host.name(), taint);
      if (host.name().starts_with("worker")) names.insert(host.name());
    }
    web.AwaitAnswers(cluster.host("control-0"), names);
    AwaitLeader(cluster);
    AwaitFinding(cluster, "answers", workers + 2);
  }

  Cluster cluster{Layout()};
  const deploy::Release& release = cluster.Install(mode, harness::Json::parse(kSettings));
  WebService web{cluster, "web", workers, {.edit = OneOnEachWorker}};
};

class OrdinaryFixture : public SharedClusterTest<OrdinaryCluster> {
 protected:
  static void Choose(std::string_view mode, int workers) {
    OrdinaryCluster::mode = mode;
    OrdinaryCluster::workers = workers;
  }

  // Whether the pod on that host answers a client on another.
  bool Serves(const WebService& service, const Host& host) const {
    return client_.Get(service.PodUrlOn(host)).ok();
  }

  bool IsDeleted(const std::string& pod) const {
    return cluster_.pods().FirstSeen(pod, "terminating") ||
           cluster_.pods().FirstSeen(pod, "deleted");
  }

  const WebService& web_ = shared().web;
  const Host& client_ = cluster_.host("control-0");
};

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_ORDINARY_H_
