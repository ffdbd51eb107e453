#include "test/bench/everything.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "test/bench/stage.h"
#include "test/harness/error.h"
#include "test/harness/files.h"
#include "test/harness/wait.h"

namespace nlc::harness {
namespace {

constexpr Duration kHeartbeatPeriod = 10s;
constexpr size_t kPodsOnEachNode = 30;
constexpr size_t kSubscribers = 10;

constexpr std::string_view kPolicy = R"(
pools:
  - name: all
    selector: {}
    eviction: {mode: Evict, after: 0s, removeStuckPods: true}
    fencing: {taints: [node.cloudprovider.kubernetes.io/shutdown], urgent: true}
)";

// On a small machine the API server falls behind while it stores or lists the pods. The controller
// is not at rest then: it checks the pods of every node whose heartbeat is late.
void AwaitSteadyHeartbeats(const Fleet& fleet, size_t nodes) {
  WaitFor(
      "the heartbeats to keep their period",
      [&] {
        const int64_t before = fleet.heartbeats();
        SleepFor(kHeartbeatPeriod);
        // More than one from each node means that they are still catching up.
        const auto heard = static_cast<double>(fleet.heartbeats() - before);
        return std::abs(heard / static_cast<double>(nodes) - 1) < 0.02;
      },
      kLongWait);
}

// Scrapes every five seconds until `is_over`, and prints what the controller used meanwhile.
void MeasurePhase(std::string_view name, const Fleet& fleet, const Controller& controller,
                  const std::function<bool(const Metrics&)>& is_over) {
  const Instant began = MonotonicNow();
  const Duration cpu = controller.CpuTime();
  const int64_t heartbeats = fleet.heartbeats();
  WaitFor(
      name,
      [&] {
        SleepFor(5s);
        return is_over(controller.Scrape());
      },
      kLongWait);
  const double seconds = ToSeconds(MonotonicNow() - began);
  fmt::print(
      "  {:<44}{:>4.0f} s{:>6.0f} millicores{:>7.1f} MiB at most so far{:>5.0f} heartbeats/s\n",
      name, seconds, 1e3 * ToSeconds(controller.CpuTime() - cpu) / seconds,
      PeakMebibytes(controller), static_cast<double>(fleet.heartbeats() - heartbeats) / seconds);
  std::fflush(stdout);
}

void MeasureRest(std::string_view name, const Fleet& fleet, const Controller& controller) {
  const Instant end = MonotonicNow() + 30s;
  MeasurePhase(name, fleet, controller, [end](const Metrics&) { return MonotonicNow() >= end; });
}

std::deque<Process> Subscribe(const Controller& controller) {
  std::deque<Process> subscribers;
  while (subscribers.size() < kSubscribers) {
    const Process& subscriber = subscribers.emplace_back(
        Command{.arguments = {BuiltProgram("nlctl"), "--server=" + controller.grpc_address(),
                              "nodes", "--watch"}});
    WaitFor("a subscriber's snapshot", [&] { return !subscriber.Output().empty(); });
  }
  return subscribers;
}

void Ask(const Controller& controller, const std::vector<std::string>& question) {
  const CommandResult answer = controller.Nlctl(question);
  if (answer.exit_code != 0) Fail("nlctl {} failed: {}", question.front(), answer.errors);
}

}  // namespace

void RunWithEverythingOn(size_t nodes) {
  fmt::print("\n{} nodes and {} pods, with probes, a policy and an election\n", nodes,
             nodes * kPodsOnEachNode);
  std::fflush(stdout);
  const PodPorts unready(503);
  // With the pods in its watch cache, the API server needs most of a small machine's memory.
  Stage stage(50s, kHeartbeatPeriod, {"--watch-cache-sizes=pods#0"});
  Fleet& fleet = stage.fleet();
  const std::vector<std::string> failing = stage.AddZone("a", nodes / 20);
  const std::vector<std::string> healthy = stage.AddZone("b", nodes - failing.size());
  fleet.Stop(healthy);  // which leaves the server's time to the pods
  stage.RunPods(failing, kPodsOnEachNode, &unready);
  stage.RunPods(healthy, kPodsOnEachNode);
  AwaitSteadyHeartbeats(fleet, nodes);

  const TempDir folder;
  const std::shared_ptr<Controller> controller = stage.StartOurs(
      WithDefaults({"--leader-elect=true", "--policy-file=" + folder.Write("policy.yaml", kPolicy)},
                   kProbingFlags));
  AwaitCaches(*controller);
  stage.AwaitProbes(*controller);
  // A new leader posts an Event for every node.
  MeasurePhase("Announcing the nodes", fleet, *controller, [&](const Metrics& metrics) {
    return metrics.Value("node_lifecycle_events_total") >= static_cast<double>(nodes);
  });
  AwaitSteadyHeartbeats(fleet, nodes);
  MeasureRest("At rest", fleet, *controller);

  std::deque<Process> subscribers = Subscribe(*controller);
  Ask(*controller, {"forecast", "--zone", "a"});
  MeasureRest(fmt::format("With {} subscribers, after a forecast", kSubscribers), fleet,
              *controller);

  // Their machines still answer, so each pod is read and checked before it is marked.
  fleet.Stop(failing);
  MeasurePhase(fmt::format("{} kubelets stop, until their pods are marked", failing.size()), fleet,
               *controller, [&](const Metrics& metrics) {
                 Ask(*controller, {"workloads"});
                 return metrics.Value("node_lifecycle_actions_total",
                                      {{"step", "mark_pods"}, {"result", "applied"}}) >=
                        static_cast<double>(failing.size() * kPodsOnEachNode);
               });
  for (Process& subscriber : subscribers) subscriber.RequireRunning();
  fmt::print("  Worst lateness of a verdict: {}\n", FormatDuration(stage.WorstLateness(failing)));
  stage.RequireVerdicts(failing.size());
}

}  // namespace nlc::harness
