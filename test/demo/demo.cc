// The story that scripts/demo tells: a node fails and recovers, and then the leader does.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"
#include "test/harness/control_plane.h"
#include "test/harness/controller.h"
#include "test/harness/error.h"
#include "test/harness/fleet.h"
#include "test/harness/objects.h"
#include "test/harness/observer.h"
#include "test/harness/wait.h"

namespace nlc::harness {
namespace {

constexpr Duration kGrace = 6s;
constexpr Duration kToleration = 5s;
constexpr Duration kElectionLease = 4s;

double SecondsSinceFirstLine() {
  static const Instant kStart = MonotonicNow();
  return ToSeconds(MonotonicNow() - kStart);
}

template <typename... Args>
void Say(fmt::format_string<Args...> format, Args&&... args) {
  const std::string line = fmt::format("[{:4.1f}s] {}\n", SecondsSinceFirstLine(),
                                       fmt::format(format, std::forward<Args>(args)...));
  std::fputs(line.c_str(), stdout);  // unlike fmt::print, it does not throw on a closed pipe
  std::fflush(stdout);
}

void ShowNlctl(const Controller& replica, const std::vector<std::string>& arguments) {
  const CommandResult result = replica.Nlctl(arguments);
  if (result.exit_code != 0) Fail("nlctl failed: {}", result.errors);
  fmt::print("\n    $ nlctl {}\n", fmt::join(arguments, " "));
  std::istringstream output(result.output);
  for (std::string line; std::getline(output, line);) fmt::print("    {}\n", line);
  fmt::print("\n");
}

class Demo {
 public:
  void StartCluster() {
    for (const char* name : {"node-1", "node-2", "node-3"}) fleet_.Add({.name = name, .zone = "a"});
    fleet_.Add({.name = "node-4", .zone = "b"});
    for (const char* name : {"edge-1", "edge-2"}) {
      fleet_.Add({.name = name, .zone = "b", .lease = false});
    }
    fleet_.RunPod(
        {.name = "web", .node = "node-2", .tolerations = TolerateFailure(kToleration / 1s)});
    fleet_.RunPod({.name = "log-agent", .node = "node-2", .tolerations = TolerateFailure({})});
    Say("Six simulated kubelets are up. The two edge nodes have no Lease, and only post status.");

    leader_ = StartReplica(kReplicaA);
    leader_->AwaitLeading();
    standby_ = StartReplica(kReplicaB);
    standby_->AwaitReady();
    Say("Two replicas are up, with a grace period of {}. One leads, and one stands by.",
        FormatDuration(kGrace));
    SleepFor(2s);
    ShowNlctl(*leader_, {"nodes"});
  }

  void LoseANode() {
    Say("What would follow if node-2 died now?");
    ShowNlctl(*leader_, {"forecast", "node-2"});
    Say("Stopping the kubelet of node-2, which runs the pods web and log-agent.");
    fleet_["node-2"].Stop();
    ReportVerdict("node-2");
    const Instant tainted = nodes_.Await("node-2", kUnreachableNoExecute);
    pods_.Await("web", "Ready=False");
    pods_.Await("log-agent", "Ready=False");
    Say("It is tainted, and its pods are marked not ready, which takes them out of their "
        "Services.");
    SleepFor(1s);
    ShowNlctl(*leader_, {"status"});
    ShowNlctl(*leader_, {"explain", "node-2"});

    const Instant evicted = pods_.Await("web", "terminating");
    Say("web is evicted {:.1f}s after the taint, which it tolerates for {}. log-agent may stay.",
        ToSeconds(evicted - tainted), FormatDuration(kToleration));
  }

  void RecoverTheNode() {
    SleepFor(2s);
    Say("Starting the kubelet of node-2 again.");
    fleet_["node-2"].Revive();
    fleet_["node-2"].SyncPods();
    nodes_.AwaitNot("node-2", kUnreachableNoExecute);
    nodes_.AwaitNot("node-2", kUnreachableNoSchedule);
    Say("node-2 is Ready, and its taints are gone.");
  }

  void LoseTheLeader() {
    SleepFor(2s);
    Say("Stopping the kubelet of edge-1, and killing the leader.");
    fleet_["edge-1"].Stop();
    leader_->Kill();
    standby_->AwaitLeading();
    Say("The leader's Lease has run out and the standby leads. It kept the same deadlines.");
    ReportVerdict("edge-1");
    nodes_.Await("edge-1", kUnreachableNoSchedule);
    SleepFor(1s);
    Say("The new leader knows all that has happened.");
    ShowNlctl(*standby_, {"timeline"});
  }

  void KeepRunning() {
    Say("The cluster stays up until Ctrl-C. In another terminal, try:");
    fmt::print("\n    export KUBECONFIG={}\n",
               cluster_.WriteKubeconfig(cluster_.admin().endpoint()));
    fmt::print("    {} get nodes,pods,events\n", FindProgram("kubectl"));
    fmt::print("    {} --server={} explain edge-1\n", BuiltProgram("nlctl"),
               standby_->grpc_address());
    fmt::print("    curl http://{}/metrics\n\n", standby_->metrics_address());
    std::fflush(stdout);
    Eventually([this] { return !standby_->Running(); }, Duration::max());
    standby_->RequireRunning();
  }

 private:
  std::unique_ptr<Controller> StartReplica(std::string_view user) {
    return std::make_unique<Controller>(ControllerOptions{
        .flags = {"--kubeconfig=" + cluster_.WriteKubeconfig(cluster_.EndpointFor(user)),
                  "--node-monitor-grace-period=" + FormatDuration(kGrace),
                  "--leader-elect-lease-duration=" + FormatDuration(kElectionLease),
                  "--leader-elect-renew-deadline=3s", "--leader-elect-retry-period=500ms"}});
  }

  void ReportVerdict(const std::string& node) {
    const Instant marked = nodes_.Await(node, "Ready=Unknown");
    Say("{} is marked Ready=Unknown, {:.2f}s after its last heartbeat.", node,
        ToSeconds(marked - fleet_[node].last_heartbeat().sent));
  }

  ControlPlane cluster_{{.audit = false}};
  Fleet fleet_{cluster_.admin().endpoint(), {.heartbeat_period = 500ms}};
  Observer nodes_{cluster_.admin().endpoint(), NodePath()};
  Observer pods_{cluster_.admin().endpoint(), PodPath()};
  std::unique_ptr<Controller> leader_;
  std::unique_ptr<Controller> standby_;
};

void RunDemo(bool keep) {
  Say("Starting a throwaway etcd and kube-apiserver on loopback.");
  Demo demo;
  demo.StartCluster();
  demo.LoseANode();
  demo.RecoverTheNode();
  demo.LoseTheLeader();
  if (keep) demo.KeepRunning();
  Say("That is all; cleaning up. To look around yourself, run scripts/demo --keep");
}

}  // namespace
}  // namespace nlc::harness

int main(int argc, char** argv) {
  const bool keep = argc > 1 && std::string_view(argv[1]) == "--keep";
  return nlc::harness::RunInterruptibly([keep] { nlc::harness::RunDemo(keep); });
}
