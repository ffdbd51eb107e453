// The story that scripts/demo --real tells: the same power cut under each controller.

#include <fmt/format.h>

#include <cstdio>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/time.h"
#include "test/deploy/release.h"
#include "test/harness/error.h"
#include "test/harness/wait.h"
#include "test/nodes/caller.h"
#include "test/nodes/cluster.h"
#include "test/nodes/replicas.h"
#include "test/nodes/sandbox.h"
#include "test/nodes/web_service.h"

namespace nlc::nodes {
namespace {

void Say(const std::string& line) {
  std::fputs((line + "\n").c_str(), stdout);
  std::fflush(stdout);
}

ClusterOptions FiveHosts(bool built_in_controllers) {
  return {.control_hosts = 2,
          .worker_zones = {"a", "b", "c"},
          .built_in_controllers = built_in_controllers};
}

// Returns a line for the summary.
std::string CallThroughPowerCut(Cluster& cluster) {
  const Host& client = cluster.worker(0);
  Host& victim = cluster.worker(2);
  const WebService web(cluster, "web", 3);
  const std::string pod = web.PodOn(victim);
  web.AwaitAnswers(client, {"worker-0", "worker-1", "worker-2"});
  Say("  A Service has a pod on each of three workers. A client calls it through kube-proxy.");

  Caller caller(client, web.url());
  // The same moment for both controllers, and the worst for each.
  const Instant cut = cluster.CutPower(victim);
  const auto report = [&](Instant time, std::string_view what) {
    Say(fmt::format("  [{:4.1f}s] {}", ToSeconds(time - cut), what));
  };
  report(cut, "worker-2 loses power, just after a heartbeat.");
  report(cluster.endpoints().AwaitExit(pod, cut), "Its pod is out of the Service.");
  web.AwaitAnswers(client, {"worker-0", "worker-1"});
  harness::SleepFor(5s);  // to see that no more calls fail

  const Calls calls = caller.Stop();
  if (calls.failed == 0) harness::Fail("no call failed, so the power cut had no effect");
  return fmt::format("requests failed for {:4.1f} s ({} of them)",
                     ToSeconds(calls.last_failure - cut), calls.failed);
}

std::string UnderUpstream() {
  Say("Starting five hosts with real kubelets, under the built-in controller.");
  Cluster cluster(FiveHosts(/*built_in_controllers=*/true));
  return CallThroughPowerCut(cluster);
}

std::string UnderUs() {
  Say("Starting the same again, under two replicas of ours.");
  Cluster cluster(FiveHosts(/*built_in_controllers=*/false));
  cluster.Install(deploy::kAlone, harness::Json::object());
  AwaitLeader(cluster);
  AwaitFinding(cluster, "answers", static_cast<int>(cluster.hosts().size()));
  return CallThroughPowerCut(cluster);
}

void RunDemo() {
  const std::string upstream = UnderUpstream();
  const std::string ours = UnderUs();
  Say("\nWith default timers, and 20 requests a second:");
  Say("  kube-controller-manager    " + upstream);
  Say("  node-lifecycle-controller  " + ours);
}

}  // namespace
}  // namespace nlc::nodes

int main() {
  return nlc::nodes::RunInSandbox(
      [] { return nlc::harness::RunInterruptibly(nlc::nodes::RunDemo); });
}
