#include "test/bench/lost.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "test/bench/stage.h"
#include "test/harness/error.h"
#include "test/harness/process.h"
#include "test/harness/wait.h"

namespace nlc::harness {
namespace {

void RunNetworkTool(std::vector<std::string> command) {
  command[0] = FindProgram(command[0]);
  const CommandResult result = RunCommand({.arguments = command});
  if (result.exit_code != 0) Fail("{} failed: {}", command[0], result.errors);
}

// As they arrive, so that the sender gets no error.
void DropPacketsTo(const std::string& first, const std::string& last) {
  RunNetworkTool({"nft", fmt::format("table ip lost {{ chain arriving {{ type filter hook input "
                                     "priority 0; ip daddr {}-{} drop; }}; }}",
                                     first, last)});
}

std::shared_ptr<Controller> StartReplica(Stage& stage, const std::string& site) {
  std::shared_ptr<Controller> replica =
      stage.StartOurs(WithDefaults({"--leader-elect=true", "--node-name=" + site}, kProbingFlags));
  AwaitCaches(*replica);
  stage.AwaitProbes(*replica);
  return replica;
}

}  // namespace

void LoseAZoneOfProbedMachines() {
  constexpr size_t kMachinesInAZone = 200;
  constexpr size_t kPodsOnAMachine = 10;
  if (unshare(CLONE_NEWNET) != 0) Fail("lost needs root, to drop packets in a network of its own");
  RunNetworkTool({"ip", "link", "set", "lo", "up"});

  Stage stage(50s, 10s);
  // Addresses are given out in order, so those of the first zone and its pods make one range.
  const std::string first_address = UnusedLoopbackAddress();
  const std::vector<std::string> lost = stage.AddZone("a", kMachinesInAZone);
  const std::vector<std::string> pods = stage.RunPods(lost, kPodsOnAMachine);
  const std::string last_address = UnusedLoopbackAddress();
  // Every ReplicaSet has a third of its pods in each zone.
  for (const std::string zone : {"b", "c"})
    stage.RunPods(stage.AddZone(zone, kMachinesInAZone), kPodsOnAMachine);
  const Observer observer(stage.cluster().admin().endpoint(), PodPath());
  const std::shared_ptr<Controller> leader = StartReplica(stage, "site-a");
  leader->AwaitLeading();
  const std::shared_ptr<Controller> standby = StartReplica(stage, "site-b");
  SleepFor(20s);  // for the leader to announce the nodes, and for each node's pace to be measured

  const Duration control_plane_cpu = stage.cluster().CpuTime();
  const Duration leader_cpu = leader->CpuTime();
  const Instant cut = MonotonicNow();
  stage.fleet().Stop(lost);
  DropPacketsTo(first_address, last_address);
  std::vector<double> seconds;
  seconds.reserve(pods.size());
  for (const std::string& pod : pods)
    seconds.push_back(ToSeconds(observer.Await(pod, "Ready=False", 3min) - cut));
  std::ranges::sort(seconds);

  fmt::print("\n200 of 600 probed machines are lost at once, with {} pods\n", pods.size());
  fmt::print(
      "  The first pod is out after {:.1f} s, half after {:.1f} s and the last after {:.1f} s.\n",
      seconds.front(), seconds[seconds.size() / 2], seconds.back());
  fmt::print("  CPU meanwhile: {:.1f} s in the API server and etcd, and {:.1f} s in the leader.\n",
             ToSeconds(stage.cluster().CpuTime() - control_plane_cpu),
             ToSeconds(leader->CpuTime() - leader_cpu));
  if (observer.EverHad("Ready=False").size() != pods.size()) Fail("a live pod was marked");
}

}  // namespace nlc::harness
