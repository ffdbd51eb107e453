#include "test/bench/stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "test/harness/error.h"
#include "test/harness/wait.h"

namespace nlc::harness {
namespace {

constexpr std::string_view kMarkedUnknown = "Ready=Unknown";

}  // namespace

double PeakMebibytes(const Process& process) {
  return static_cast<double>(process.PeakResidentBytes()) / (1U << 20U);
}

void AwaitCaches(const Controller& controller) {
  WaitFor("the caches", [&] { return controller.Get("/readyz").ok(); }, kLongWait);
}

Stage::Stage(Duration grace, Duration heartbeat_period, const Flags& api_server_flags)
    : grace_(grace),
      cluster_({.audit = false, .api_server_flags = api_server_flags}),
      fleet_(cluster_.admin().endpoint(),
             {.heartbeat_period = heartbeat_period, .threads = 8, .on_loopback = true}) {}

std::vector<std::string> Stage::AddZone(const std::string& zone, size_t nodes) {
  std::vector<std::string> names = fleet_.AddMany(zone, nodes, {.zone = zone});
  node_count_ += nodes;
  const std::shared_ptr<Controller> controller = StartOurs();
  for (const std::string& name : names) nodes_.AwaitNot(name, kNotReadyNoSchedule, kLongWait);
  return names;
}

std::vector<std::string> Stage::RunPods(const std::vector<std::string>& nodes, size_t per_node,
                                        const PodPorts* ports) {
  // No controller is running, and the heartbeats would take a third of the server's time.
  fleet_.Stop(nodes);
  std::vector<std::string> pods(nodes.size() * per_node);
  ParallelFor(pods.size(), [&](size_t index) {
    const std::string& node = nodes[index / per_node];
    pods[index] = fmt::format("{}-pod-{}", node, index % per_node);
    fleet_.RunPod({.name = pods[index],
                   .node = node,
                   .replica_set = fmt::format("shop-{}", index % nodes.size()),
                   .readiness_port = (ports == nullptr ? pod_ports_ : *ports).port()});
  });
  fleet_.Revive(nodes);
  return pods;
}

Flags Stage::CommonFlags() const {
  return {"--leader-elect=false", "--node-monitor-grace-period=" + FormatDuration(grace_)};
}

std::shared_ptr<Controller> Stage::StartOurs(const Flags& flags, const std::string& program) {
  ControllerOptions options = {
      .flags = WithDefaults(flags, WithDefaults({"--kubeconfig=" + Kubeconfig()}, CommonFlags()))};
  if (!program.empty()) options.program = program;
  return std::make_shared<Controller>(options);
}

void Stage::AwaitProbes(const Controller& controller) const {
  WaitFor("a connection to every kubelet", [&] {
    SleepFor(1s);
    const Metrics metrics = controller.Scrape();
    const auto nodes = static_cast<double>(node_count_);
    // A refusal is an answer too, but leaves no connection.
    return metrics.Find("node_lifecycle_probe_nodes", {{"finding", "answers"}}) == nodes &&
           metrics.Value("process_open_fds") > nodes;
  });
}

std::shared_ptr<Process> Stage::Start(Subject subject, const std::string& program) {
  if (subject == Subject::kOurs) return StartOurs({}, program);
  if (subject == Subject::kOursProbing) return StartOurs(kProbingFlags, program);
  Flags flags = {"--node-monitor-period=5s"};
  if (subject == Subject::kTunedPeer)
    flags = {"--node-monitor-period=1s", "--kube-api-qps=5000", "--kube-api-burst=5000"};
  return StartControllerManager(Kubeconfig(), WithDefaults(flags, CommonFlags()));
}

Instant Stage::AwaitVerdict(const std::string& node) const {
  return nodes_.Await(node, kMarkedUnknown, kLongWait);
}

Duration Stage::WorstLateness(const std::vector<std::string>& dead) {
  Duration worst{};
  for (const std::string& node : dead) {
    const Duration lateness = AwaitVerdict(node) - Deadline(node);
    if (lateness < 0s) Fail("{} was marked {} early", node, FormatDuration(-lateness));
    worst = std::max(worst, lateness);
  }
  return worst;
}

void Stage::RequireVerdicts(size_t expected) const {
  const size_t verdicts = nodes_.EverHad(kMarkedUnknown).size();
  if (verdicts != expected)
    Fail("{} nodes were marked Unknown, and {} had died", verdicts, expected);
}

}  // namespace nlc::harness
