// The fixture of the end-to-end tests. Each test starts with an empty cluster on a real control
// plane, and a failure prints the controllers' logs and what happened to Nodes and Pods. With
// E2E_VERBOSE set, a test that passes does too.
//
//   using DetectionTest = ClusterTest;
//
//   TEST_F(DetectionTest, MarksASilentNode) {
//     fleet.AddMany("node", 3);
//     StartController();
//     fleet["node-0"].Stop();
//     nodes.Await("node-0", "Ready=Unknown");
//   }

#ifndef NLC_TEST_E2E_FIXTURE_H_
#define NLC_TEST_E2E_FIXTURE_H_

#include <gtest/gtest.h>

#include <initializer_list>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "test/harness/client.h"
#include "test/harness/control_plane.h"
#include "test/harness/controller.h"
#include "test/harness/fault_proxy.h"
#include "test/harness/files.h"
#include "test/harness/fleet.h"
#include "test/harness/observer.h"
#include "test/harness/process.h"

namespace nlc::e2e {

// The tests are written in the harness's vocabulary.
using namespace harness;  // NOLINT(google-build-using-namespace)

// The timings that every controller gets unless a test overrides them.
inline constexpr Duration kGrace = 4s;
inline constexpr Duration kStartupGrace = 6s;
inline constexpr Duration kElectionLease = 5s;
inline constexpr Duration kRenewDeadline = 4s;

// In kube-system. It is also the name of the control ConfigMap.
inline constexpr std::string_view kElectionName = "node-lifecycle-controller";

using Names = std::vector<std::string>;

class ClusterTest : public testing::Test {
 protected:
  ClusterTest();
  void TearDown() override;

  // Starts a replica as kReplicaA, or at `endpoint`, and waits until it is ready and leads.
  Controller& StartController(const Flags& flags = {});
  Controller& StartController(std::initializer_list<std::string> flags) {
    return StartController(Flags(flags));  // or a braced list could also be an Endpoint
  }
  Controller& StartController(const Endpoint& endpoint, const Flags& flags = {});
  // Starts a replica as kReplicaB, and waits until it is ready.
  Controller& StartStandby(const Flags& flags = {});
  // These wait for nothing. The second is given no kubeconfig.
  Controller& LaunchController(const Endpoint& endpoint, const Flags& flags = {});
  Controller& LaunchController(ControllerOptions options);

  // Starts the real kube-controller-manager as kPeer, with the same timings.
  Process& LaunchPeer(const Flags& flags = {});

  // A proxy that reaches the API server as `user`.
  FaultProxy& StartProxy(std::string_view user = kReplicaA);

  // The flag for a policy that puts every node in one pool, with these settings in YAML.
  std::string PolicyFlag(std::string_view settings) const;

  // Waits until a stopped kubelet's node is Unknown, fails the test if that came early, and returns
  // when it was seen.
  Instant AwaitVerdict(const std::string& node, Duration grace = kGrace);

  // Sets annotations of ours, named without their prefix. Null removes one.
  void Annotate(const std::string& path, const Json& annotations) const;
  // Gives kNobody these rules of a ClusterRole, and returns its endpoint.
  Endpoint NobodyWith(const Json& rules) const;

  // Runs a pod whose controlling owner is that workload; for a Deployment, its ReplicaSet.
  void RunOwnedPod(const PodSpec& pod, const std::string& kind, const std::string& name) const;

  // What nlctl prints as JSON. It must succeed.
  static Json AskJson(const Controller& replica, Flags arguments);
  // Waits until nlctl prints `text`, however it is aligned and wrapped.
  static void ExpectShown(const Controller& controller, const Flags& arguments,
                          std::string_view text);

  // NOLINTBEGIN(readability-identifier-naming): a test reads these as its own variables.
  ControlPlane& cluster;
  const Client& admin;
  Fleet fleet;
  Observer nodes;
  Observer pods;
  // NOLINTEND(readability-identifier-naming)

 private:
  Instant started_ = MonotonicNow();
  TempDir policy_dir_;
  std::list<FaultProxy> proxies_;
  std::list<Controller> controllers_;
  std::vector<std::unique_ptr<Process>> peers_;
};

}  // namespace nlc::e2e

#endif  // NLC_TEST_E2E_FIXTURE_H_
