// Runs this controller and kube-controller-manager on the same workloads, one after the other, and
// prints their figures with the ratios.

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "base/time.h"
#include "test/bench/chart.h"
#include "test/bench/everything.h"
#include "test/bench/lost.h"
#include "test/bench/stage.h"
#include "test/harness/error.h"
#include "test/harness/files.h"
#include "test/harness/wait.h"

// scripts/bench describes them.
ABSL_FLAG(std::string, baseline, "", "");
ABSL_FLAG(std::optional<size_t>, nodes, std::nullopt, "How many nodes rest and everything have.");

namespace nlc::harness {
namespace {

constexpr Duration kSettling = 10s;

void PrintLine(std::string_view line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

void PrintHeading(std::string_view workload, std::string_view base, std::string_view other) {
  PrintLine(fmt::format("\n{}\n  {:<40}{:>16}{:>12}{:>9}", workload, "", base, other, "ratio"));
}

void PrintRow(std::string_view measure, double base, double other, int decimals) {
  PrintLine(fmt::format("  {:<40}{:>16.{}f}{:>12.{}f}{:>8.2f}x", measure, base, decimals, other,
                        decimals, base / other));
}

struct Footprint {
  double first_write_seconds = 0;
  double loaded_seconds = 0;
  double peak_mebibytes = 0;
  double microseconds_per_heartbeat = 0;
  // For each node, in a minute.
  double packets_to_kubelet = 0;
  double connections_to_pods = 0;
};

Footprint MeasureFootprint(Stage& stage, Subject subject, const std::vector<std::string>& nodes,
                           const std::string& program = "") {
  constexpr Duration kMeasuredFor = 30s;
  const std::string& marker = nodes.back();
  const Client& admin = stage.cluster().admin();
  admin.Patch(NodePath(marker), {{"spec", {{"unschedulable", true}}}});
  const Instant started = MonotonicNow();
  const std::shared_ptr<Process> process = stage.Start(subject, program);
  const Instant written =
      stage.nodes().Await(marker, "node.kubernetes.io/unschedulable:NoSchedule", kLongWait);
  // The peer writes only once it has read every pod. Ours does not wait for that.
  Instant loaded = written;
  if (subject != Subject::kPeer) {
    AwaitCaches(static_cast<Controller&>(*process));
    loaded = MonotonicNow();
  }
  if (subject == Subject::kOursProbing) stage.AwaitProbes(static_cast<Controller&>(*process));
  admin.Patch(NodePath(marker), {{"spec", {{"unschedulable", false}}}});
  SleepFor(kSettling);

  const int64_t packets = stage.fleet().PacketsToKubelets();
  const int64_t connections = stage.pod_ports().connections();
  const auto for_each_node_and_minute = [&](int64_t count) {
    return static_cast<double>(count * (1min / kMeasuredFor)) / static_cast<double>(nodes.size());
  };
  const Duration cpu = process->CpuTime();
  const int64_t heartbeats = stage.fleet().heartbeats();
  SleepFor(kMeasuredFor);
  stage.RequireVerdicts(0);
  return {
      .first_write_seconds = ToSeconds(written - started),
      .loaded_seconds = ToSeconds(loaded - started),
      .peak_mebibytes = PeakMebibytes(*process),
      .microseconds_per_heartbeat = 1e6 * ToSeconds(process->CpuTime() - cpu) /
                                    static_cast<double>(stage.fleet().heartbeats() - heartbeats),
      .packets_to_kubelet = for_each_node_and_minute(stage.fleet().PacketsToKubelets() - packets),
      .connections_to_pods =
          for_each_node_and_minute(stage.pod_ports().connections() - connections)};
}

void PrintFootprints(const Footprint& peer, const Footprint& ours) {
  PrintRow("peak resident memory, MiB", peer.peak_mebibytes, ours.peak_mebibytes, 1);
  PrintRow("CPU per heartbeat, microseconds", peer.microseconds_per_heartbeat,
           ours.microseconds_per_heartbeat, 0);
  PrintRow("start to first write, s", peer.first_write_seconds, ours.first_write_seconds, 2);
  PrintRow("start until every pod is read, s", peer.loaded_seconds, ours.loaded_seconds, 2);
}

void AtRest(size_t node_count) {
  constexpr size_t kPodsPerNode = 30;
  PrintHeading(fmt::format("{} nodes and {} pods at rest", node_count, node_count * kPodsPerNode),
               "peer", "ours");
  Stage stage(50s, 10s);
  const std::vector<std::string> nodes = stage.AddZone("a", node_count);
  stage.RunPods(nodes, kPodsPerNode);
  const Footprint ours = MeasureFootprint(stage, Subject::kOurs, nodes);
  const Footprint probing = MeasureFootprint(stage, Subject::kOursProbing, nodes);
  const Footprint peer = MeasureFootprint(stage, Subject::kPeer, nodes);
  PrintFootprints(peer, ours);
  PrintHeading("With probes of every kubelet and pod network", "peer", "ours");
  PrintFootprints(peer, probing);
  PrintLine(fmt::format(
      "  A node gets {:.1f} packets to its kubelet and {:.1f} connections to its pods a minute.",
      probing.packets_to_kubelet, probing.connections_to_pods));

  const std::string baseline = absl::GetFlag(FLAGS_baseline);
  if (baseline.empty()) return;
  PrintHeading("Beside " + baseline, "baseline", "ours");
  PrintFootprints(MeasureFootprint(stage, Subject::kOurs, nodes, baseline), ours);
  PrintHeading("The same, with probes", "baseline", "ours");
  const Footprint before = MeasureFootprint(stage, Subject::kOursProbing, nodes, baseline);
  PrintFootprints(before, probing);
  PrintRow("packets to a kubelet in a minute", before.packets_to_kubelet,
           probing.packets_to_kubelet, 1);
}

// Times are in order, and in seconds from the first node's deadline.
struct Reaction {
  std::vector<double> deadlines;
  std::vector<double> verdicts;
  std::vector<double> pod_marks;
  double worst_lateness_seconds = 0;
  double control_plane_cpu_seconds = 0;
  double controller_cpu_seconds = 0;
};

Reaction MeasureOutage(Subject subject) {
  constexpr size_t kZoneSize = 200;
  constexpr size_t kPodsPerNode = 10;
  Stage stage(20s, 5s);
  const std::vector<std::string> dead = stage.AddZone("a", kZoneSize);
  const std::vector<std::string> pods = stage.RunPods(dead, kPodsPerNode);
  for (const std::string zone : {"b", "c"}) stage.AddZone(zone, kZoneSize);
  const Observer pod_observer(stage.cluster().admin().endpoint(), PodPath());
  const std::shared_ptr<Process> process = stage.Start(subject);
  SleepFor(kSettling);

  stage.fleet().Stop(dead);
  Instant first = kNever;
  for (const std::string& node : dead) first = std::min(first, stage.Deadline(node));
  SleepFor(first - MonotonicNow());
  const Duration control_plane_cpu = stage.cluster().CpuTime();
  const Duration controller_cpu = process->CpuTime();

  Reaction reaction{.worst_lateness_seconds = ToSeconds(stage.WorstLateness(dead))};
  for (const std::string& pod : pods) {
    const Instant marked = pod_observer.Await(pod, "Ready=False", kLongWait);
    reaction.pod_marks.push_back(ToSeconds(marked - first));
  }
  reaction.control_plane_cpu_seconds = ToSeconds(stage.cluster().CpuTime() - control_plane_cpu);
  reaction.controller_cpu_seconds = ToSeconds(process->CpuTime() - controller_cpu);
  stage.RequireVerdicts(dead.size());
  for (const std::string& node : dead) {
    reaction.deadlines.push_back(ToSeconds(stage.Deadline(node) - first));
    reaction.verdicts.push_back(ToSeconds(stage.AwaitVerdict(node) - first));
  }
  for (auto* times : {&reaction.deadlines, &reaction.verdicts, &reaction.pod_marks})
    std::ranges::sort(*times);
  return reaction;
}

void ZoneOutage(Subject rival, const std::string& chart_path) {
  constexpr std::string_view kTitle = "200 of 600 nodes die at once, with 2000 pods";
  const std::string name = rival == Subject::kTunedPeer ? "tuned upstream" : "upstream";
  PrintHeading(kTitle, name, "ours");
  const Reaction ours = MeasureOutage(Subject::kOurs);
  const Reaction peer = MeasureOutage(rival);
  PrintRow("worst lateness of a verdict, s", peer.worst_lateness_seconds,
           ours.worst_lateness_seconds, 2);
  PrintRow("until the last pod is marked, s", peer.pod_marks.back(), ours.pod_marks.back(), 1);
  PrintRow("CPU meanwhile: API server and etcd, s", peer.control_plane_cpu_seconds,
           ours.control_plane_cpu_seconds, 1);
  PrintRow("CPU meanwhile: the controller, s", peer.controller_cpu_seconds,
           ours.controller_cpu_seconds, 1);

  using bench::kOurColour;
  using bench::kPeerColour;
  WriteFile(chart_path,
            bench::DrawProgress(kTitle, "seconds after the first node's deadline",
                                {{"deadlines passed", "#999", false, ours.deadlines},
                                 {"nodes marked, ours", kOurColour, false, ours.verdicts},
                                 {"pods marked, ours", kOurColour, true, ours.pod_marks},
                                 {"nodes, " + name, kPeerColour, false, peer.verdicts},
                                 {"pods, " + name, kPeerColour, true, peer.pod_marks}}));
  PrintLine("  The chart is in " + chart_path);
}

void Run(std::string_view workload) {
  const std::optional<size_t> nodes = absl::GetFlag(FLAGS_nodes);
  // With fewer, a ReplicaSet would have two pods on a node.
  if (nodes.value_or(30) < 30) Fail("--nodes must be 30 or more");
  if (workload == "rest") return AtRest(nodes.value_or(1000));
  if (workload == "large") return AtRest(5000);
  if (workload == "outage") return ZoneOutage(Subject::kTunedPeer, "build/outage.svg");
  if (workload == "untuned") return ZoneOutage(Subject::kPeer, "build/untuned.svg");
  if (workload == "lost") return LoseAZoneOfProbedMachines();
  if (workload == "everything") return RunWithEverythingOn(nodes.value_or(5000));
  Fail("unknown workload \"{}\"; see scripts/bench --help", workload);
}

}  // namespace
}  // namespace nlc::harness

int main(int argc, char** argv) {
  const std::vector<char*> words = absl::ParseCommandLine(argc, argv);
  return nlc::harness::RunInterruptibly(
      [&] { nlc::harness::Run(words.size() == 2 ? words[1] : ""); });
}
