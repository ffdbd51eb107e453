// Runs this controller and kube-controller-manager on the same workloads, one after the other, and
// prints their figures with the ratios.

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <thread>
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

constexpr std::string_view kUnknown = "Ready=Unknown";
constexpr std::string_view kUnready = "Ready=False";
constexpr Duration kSettling = 10s;
constexpr Duration kLongWait = 15min;
constexpr double kMebibyte = 1 << 20;

// The tuned peer has its rate limit lifted, and sweeps every second.
enum class Subject : uint8_t { kOurs, kPeer, kTunedPeer };

class Stage {
 public:
  Stage(Duration grace, Duration heartbeat_period)
      : grace_(grace),
        fleet_(cluster_.admin().endpoint(), {.heartbeat_period = heartbeat_period, .threads = 8}) {}

  Flags CommonFlags() {
    return {"--kubeconfig=" + cluster_.WriteKubeconfig(cluster_.EndpointFor(kReplicaA)),
            "--leader-elect=false", "--node-monitor-grace-period=" + FormatDuration(grace_)};
  }

  // Process has no virtual destructor, which a shared_ptr does not need.
  std::shared_ptr<Process> Start(Subject subject) {
    Flags flags = CommonFlags();
    if (subject == Subject::kOurs)
      return std::make_shared<Controller>(ControllerOptions{.flags = flags});
    flags.emplace_back(subject == Subject::kPeer ? "--node-monitor-period=5s"
                                                 : "--node-monitor-period=1s");
    if (subject == Subject::kTunedPeer)
      flags.insert(flags.end(), {"--kube-api-qps=5000", "--kube-api-burst=5000"});
    return StartControllerManager(cluster_.WriteKubeconfig(cluster_.EndpointFor(kReplicaA)), flags);
  }

  // New nodes are admitted with a taint. Lifting it first lets every subject start alike.
  void Admit(const std::vector<std::string>& names) {
    const std::shared_ptr<Process> controller = Start(Subject::kOurs);
    for (const std::string& name : names) nodes_.AwaitNot(name, kNotReadyNoSchedule, kLongWait);
  }

  Instant Deadline(const std::string& name) { return fleet_[name].last_heartbeat().sent + grace_; }

  // Stops the kubelets, and gives the seconds by which the latest verdict missed its deadline.
  double Kill(const std::vector<std::string>& dead) {
    fleet_.Stop(dead);
    Duration worst{};
    for (const std::string& name : dead)
      worst = std::max(worst, nodes_.Await(name, kUnknown, kLongWait) - Deadline(name));
    return ToSeconds(worst);
  }

  void RequireVerdicts(size_t expected) const {
    const size_t verdicts = nodes_.EverHad(kUnknown).size();
    if (verdicts != expected)
      Fail("{} nodes were marked Unknown, and {} had died", verdicts, expected);
  }

  const Client& admin() const { return cluster_.admin(); }
  Fleet& fleet() { return fleet_; }
  const Observer& nodes() const { return nodes_; }

 private:
  const Duration grace_;
  ControlPlane cluster_{{.audit = false}};
  Fleet fleet_;
  Observer nodes_{cluster_.admin().endpoint(), NodePath()};
};

void PrintHeading(const std::string& workload, std::string_view peer) {
  fmt::print("\n{}\n  {:<34}{:>12}{:>12}{:>9}\n", workload, "", peer, "ours", "ratio");
  std::fflush(stdout);
}

void PrintRow(std::string_view measure, double peer, double ours, int decimals) {
  fmt::print("  {:<34}{:>12.{}f}{:>12.{}f}{:>8.1f}x\n", measure, peer, decimals, ours, decimals,
             peer / ours);
  std::fflush(stdout);
}

struct Footprint {
  double first_write_seconds;
  double peak_mebibytes;
  double microseconds_per_heartbeat;
};

Footprint MeasureFootprint(Stage& stage, Subject subject, const std::string& marker) {
  stage.admin().Patch(NodePath(marker), {{"spec", {{"unschedulable", true}}}});
  const Instant started = MonotonicNow();
  const std::shared_ptr<Process> process = stage.Start(subject);
  const Instant written =
      stage.nodes().Await(marker, "node.kubernetes.io/unschedulable:NoSchedule", kLongWait);
  stage.admin().Patch(NodePath(marker), {{"spec", {{"unschedulable", false}}}});
  // Ours writes before it has read every pod, and the reading must not escape the peak.
  if (subject == Subject::kOurs) {
    WaitFor(
        "the caches", [&] { return static_cast<Controller&>(*process).Get("/readyz").ok(); },
        kLongWait);
  }
  SleepFor(kSettling);

  const Duration cpu = process->CpuTime();
  const int64_t heartbeats = stage.fleet().heartbeats();
  SleepFor(30s);
  stage.RequireVerdicts(0);
  return {
      .first_write_seconds = ToSeconds(written - started),
      .peak_mebibytes = static_cast<double>(process->PeakResidentBytes()) / kMebibyte,
      .microseconds_per_heartbeat = 1e6 * ToSeconds(process->CpuTime() - cpu) /
                                    static_cast<double>(stage.fleet().heartbeats() - heartbeats)};
}

void AtRest(size_t node_count) {
  constexpr size_t kPodsPerNode = 30;
  PrintHeading(fmt::format("{} nodes and {} pods at rest", node_count, node_count * kPodsPerNode),
               "peer");
  Stage stage(50s, 10s);
  const std::vector<std::string> nodes = stage.fleet().AddMany("node", node_count, {.zone = "a"});
  stage.Admit(nodes);
  stage.fleet().RunPods(nodes, kPodsPerNode);
  const Footprint ours = MeasureFootprint(stage, Subject::kOurs, nodes.back());
  const Footprint peer = MeasureFootprint(stage, Subject::kPeer, nodes.back());
  PrintRow("peak resident memory, MiB", peer.peak_mebibytes, ours.peak_mebibytes, 1);
  PrintRow("CPU per heartbeat, microseconds", peer.microseconds_per_heartbeat,
           ours.microseconds_per_heartbeat, 0);
  PrintRow("start to first write, s", peer.first_write_seconds, ours.first_write_seconds, 2);
}

struct Reaction {
  double worst_lateness_seconds;
  double last_pod_seconds;  // from the first node's deadline
};

Reaction MeasureOutage(Subject subject) {
  constexpr size_t kZoneSize = 200;
  constexpr size_t kPodsPerNode = 10;
  Stage stage(20s, 5s);
  const std::vector<std::string> dead = stage.fleet().AddMany("a", kZoneSize, {.zone = "a"});
  for (const std::string zone : {"b", "c"})
    stage.Admit(stage.fleet().AddMany(zone, kZoneSize, {.zone = zone}));
  const std::vector<std::string> pods = stage.fleet().RunPods(dead, kPodsPerNode);
  const Observer pod_observer(stage.admin().endpoint(), PodPath());
  const std::shared_ptr<Process> process = stage.Start(subject);
  SleepFor(kSettling);

  const double lateness = stage.Kill(dead);
  Instant first_deadline = kNever;
  for (const std::string& name : dead)
    first_deadline = std::min(first_deadline, stage.Deadline(name));
  Instant last_mark = kLongAgo;
  for (const std::string& pod : pods)
    last_mark = std::max(last_mark, pod_observer.Await(pod, kUnready, kLongWait));
  stage.RequireVerdicts(dead.size());
  return {lateness, ToSeconds(last_mark - first_deadline)};
}

void ZoneOutage() {
  PrintHeading("200 of 600 nodes die at once, with 2000 pods", "tuned peer");
  const Reaction ours = MeasureOutage(Subject::kOurs);
  const Reaction peer = MeasureOutage(Subject::kTunedPeer);
  PrintRow("worst lateness of a verdict, s", peer.worst_lateness_seconds,
           ours.worst_lateness_seconds, 2);
  PrintRow("until the last pod is marked, s", peer.last_pod_seconds, ours.last_pod_seconds, 1);
}

// Whether readers of the controller delay its verdicts.
void Watched() {
  constexpr size_t kNodes = 5000;
  constexpr size_t kDeaths = 20;
  constexpr size_t kSubscribers = 100;
  fmt::print("\n{} nodes, of which {} die: alone, then with readers\n", kNodes, kDeaths);
  Stage stage(50s, 20s);
  const std::vector<std::string> nodes = stage.fleet().AddMany("node", kNodes, {.zone = "a"});
  stage.Admit(nodes);
  Controller controller({.flags = stage.CommonFlags()});
  controller.AwaitReady();
  SleepFor(25s);  // until it has heard every node for itself
  fmt::print("  worst lateness alone: {:.3f} s\n",
             stage.Kill({nodes.begin(), nodes.begin() + kDeaths}));

  std::vector<std::unique_ptr<Process>> subscribers;
  while (subscribers.size() < kSubscribers) {
    subscribers.push_back(std::make_unique<Process>(
        Command{.arguments = {BuiltProgram("nlctl"), "--server=" + controller.grpc_address(),
                              "nodes", "--watch"}}));
    WaitFor("a subscriber's snapshot", [&] { return !subscribers.back()->Output().empty(); });
  }
  std::vector<Duration> scrapes;
  std::jthread scraper([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(1s)) {
      const Instant began = MonotonicNow();
      if (controller.Get("/metrics").ok()) scrapes.push_back(MonotonicNow() - began);
    }
  });
  const double lateness = stage.Kill({nodes.end() - kDeaths, nodes.end()});
  scraper = {};
  for (const auto& subscriber : subscribers) subscriber->RequireRunning();
  stage.RequireVerdicts(2 * kDeaths);
  if (scrapes.empty()) Fail("no scrape succeeded");
  std::ranges::sort(scrapes);
  fmt::print("  worst lateness with {} subscribers and a scrape a second: {:.3f} s\n", kSubscribers,
             lateness);
  fmt::print("  a scrape over HTTP: median {}, worst {}\n",
             FormatDuration(scrapes[scrapes.size() / 2]), FormatDuration(scrapes.back()));
}

void Run(std::string_view workload) {
  if (workload == "rest") return AtRest(1000);
  if (workload == "large") return AtRest(5000);
  if (workload == "outage") return ZoneOutage();
  if (workload == "watched") return Watched();
  Fail("unknown workload \"{}\"; choose from rest, outage, large and watched", workload);
}

}  // namespace
}  // namespace nlc::harness

int main(int argc, char** argv) {
  return nlc::harness::RunInterruptibly([&] { nlc::harness::Run(argc == 2 ? argv[1] : ""); });
}
