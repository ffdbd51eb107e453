#ifndef NLC_TEST_DEPLOY_FIXTURE_H_
#define NLC_TEST_DEPLOY_FIXTURE_H_

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>

#include "test/deploy/release.h"
#include "test/e2e/fixture.h"
#include "test/harness/objects.h"

namespace nlc::deploy {

using namespace harness;  // NOLINT(google-build-using-namespace)

// The values for the timings of the end-to-end tests.
inline std::string ShortTimings() {
  return "flags: {node-eviction-rate: 10, node-monitor-grace-period: " +
         FormatDuration(e2e::kGrace) + "}\n";
}

// The nodes of the release's pods that are not terminating, in order.
inline std::multiset<std::string> Placement(const Release& release) {
  std::multiset<std::string> placement;
  release.cluster().admin().ForEach(PodPath("", release.name_space()), [&](const Json& pod) {
    if (pod.at("metadata").contains("deletionTimestamp")) return;
    placement.insert(pod.at("spec").value("nodeName", "(pending)"));
  });
  return placement;
}

inline Command SchedulerCommand(ControlPlane& cluster) {
  return {.arguments = {FindProgram("kube-scheduler"), "--secure-port=0", "--leader-elect=false",
                        "--kubeconfig=" + cluster.WriteKubeconfig(cluster.EndpointFor(kPeer))}};
}

class DeployTest : public e2e::ClusterTest {
 protected:
  // Whichever controller acts must mark and taint the node, evict its pod, and undo the taints.
  void FailAndRecover(const std::string& node) {
    const std::string pod = fleet.RunPods({node}, 1, {.tolerations = TolerateFailure(1)}).front();
    fleet[node].Stop();
    nodes.Await(node, "Ready=Unknown");
    nodes.Await(node, kUnreachableNoExecute);
    pods.Await(pod, "Ready=False");
    pods.Await(pod, "terminating");
    fleet[node].Revive();
    nodes.AwaitNot(node, kUnreachableNoExecute);
    nodes.AwaitNot(node, kUnreachableNoSchedule);
  }

  // Its pods must meet the `restricted` level of Pod Security. Resetting the cluster leaves it.
  std::string RestrictedNamespace() const {
    std::string name = "strict";
    if (!admin.Exists("/api/v1/namespaces/" + name)) {
      const Json labels = {{"pod-security.kubernetes.io/enforce", "restricted"}};
      admin.Create("/api/v1/namespaces", {{"metadata", {{"name", name}, {"labels", labels}}}});
    }
    return name;
  }

  void ExpectNothingForbidden(const Release& release) const {
    const auto requests = cluster.Requests(release.User());
    EXPECT_FALSE(requests.empty());
    for (const AuditRecord& request : requests) {
      EXPECT_NE(request.code, 403) << request.verb << " " << request.uri;
    }
  }
};

}  // namespace nlc::deploy

#endif  // NLC_TEST_DEPLOY_FIXTURE_H_
