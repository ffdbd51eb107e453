#include "test/bench/everything.h"

#include <fmt/format.h>

#include <algorithm>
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

constexpr size_t kNodes = 5000;
constexpr size_t kFailingNodes = 250;
constexpr size_t kPodsOnEachNode = 30;
constexpr size_t kSubscribers = 10;

constexpr std::string_view kPolicy = R"(
pools:
  - name: all
    selector: {}
    eviction: {mode: Evict, after: 0s, removeStuckPods: true}
    fencing: {taints: [node.cloudprovider.kubernetes.io/shutdown], urgent: true}
)";

// Scrapes every five seconds until `is_over`, and prints what the controller used meanwhile.
void MeasurePhase(std::string_view name, const Controller& controller,
                  const std::function<bool(const Metrics&)>& is_over) {
  const Instant began = MonotonicNow();
  const Duration cpu = controller.CpuTime();
  WaitFor(
      name,
      [&] {
        SleepFor(5s);
        return is_over(controller.Scrape());
      },
      kLongWait);
  const double seconds = ToSeconds(MonotonicNow() - began);
  fmt::print("  {:<44}{:>4.0f} s{:>6.0f} millicores{:>7.1f} MiB at most so far\n", name, seconds,
             1e3 * ToSeconds(controller.CpuTime() - cpu) / seconds, PeakMebibytes(controller));
  std::fflush(stdout);
}

void MeasureRest(std::string_view name, const Controller& controller) {
  const Instant end = MonotonicNow() + 30s;
  MeasurePhase(name, controller, [end](const Metrics&) { return MonotonicNow() >= end; });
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

void RunWithEverythingOn() {
  fmt::print("\n{} nodes and {} pods, with probes, a policy and an election\n", kNodes,
             kNodes * kPodsOnEachNode);
  std::fflush(stdout);
  Stage stage(50s, 10s);
  const std::vector<std::string> failing = stage.AddZone("a", kFailingNodes);
  std::vector<std::string> nodes = stage.AddZone("b", kNodes - kFailingNodes);
  nodes.insert(nodes.end(), failing.begin(), failing.end());
  stage.RunPods(nodes, kPodsOnEachNode);

  const TempDir folder;
  const std::shared_ptr<Controller> controller = stage.StartOurs(
      WithDefaults({"--leader-elect=true", "--policy-file=" + folder.Write("policy.yaml", kPolicy)},
                   kProbingFlags));
  AwaitCaches(*controller);
  stage.AwaitProbes(*controller);
  // A new leader posts an Event for every node.
  MeasurePhase("Announcing the nodes", *controller, [](const Metrics& metrics) {
    return metrics.Value("node_lifecycle_events_total") >= kNodes;
  });
  MeasureRest("At rest", *controller);

  std::deque<Process> subscribers = Subscribe(*controller);
  Ask(*controller, {"forecast", "--zone", "a"});
  MeasureRest(fmt::format("With {} subscribers, after a forecast", kSubscribers), *controller);

  // Their machines still answer, so each pod is read and checked before it is marked.
  stage.fleet().Stop(failing);
  MeasurePhase(fmt::format("{} kubelets stop, until their pods are marked", kFailingNodes),
               *controller, [&](const Metrics& metrics) {
                 Ask(*controller, {"workloads"});
                 return metrics.Value("node_lifecycle_actions_total",
                                      {{"step", "mark_pods"}, {"result", "applied"}}) >=
                        kFailingNodes * kPodsOnEachNode;
               });
  for (Process& subscriber : subscribers) subscriber.RequireRunning();
  fmt::print("  Worst lateness of a verdict: {}\n", FormatDuration(stage.WorstLateness(failing)));
  stage.RequireVerdicts(kFailingNodes);
}

}  // namespace nlc::harness
