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
#include "test/bench/chart.h"
#include "test/bench/stage.h"
#include "test/harness/error.h"
#include "test/harness/files.h"
#include "test/harness/wait.h"

namespace nlc::harness {
namespace {

constexpr Duration kSettling = 10s;

void PrintLine(std::string_view line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

void PrintHeading(std::string_view workload, std::string_view base, std::string_view other) {
  PrintLine(fmt::format("\n{}\n  {:<40}{:>12}{:>12}{:>9}", workload, "", base, other, "ratio"));
}

void PrintRow(std::string_view measure, double base, double other, int decimals) {
  PrintLine(fmt::format("  {:<40}{:>12.{}f}{:>12.{}f}{:>8.2f}x", measure, base, decimals, other,
                        decimals, base / other));
}

double PeakMebibytes(const Process& process) {
  return static_cast<double>(process.PeakResidentBytes()) / (1U << 20U);
}

void AwaitCaches(const Controller& controller) {
  WaitFor("the caches", [&] { return controller.Get("/readyz").ok(); }, kLongWait);
}

struct Footprint {
  double first_write_seconds = 0;
  double loaded_seconds = 0;
  double peak_mebibytes = 0;
  double microseconds_per_heartbeat = 0;
};

Footprint MeasureFootprint(Stage& stage, Subject subject, const std::string& marker) {
  const Client& admin = stage.cluster().admin();
  admin.Patch(NodePath(marker), {{"spec", {{"unschedulable", true}}}});
  const Instant started = MonotonicNow();
  const std::shared_ptr<Process> process = stage.Start(subject);
  const Instant written =
      stage.nodes().Await(marker, "node.kubernetes.io/unschedulable:NoSchedule", kLongWait);
  // The peer writes only once it has read every pod. Ours does not wait for that.
  Instant loaded = written;
  if (subject == Subject::kOurs) {
    AwaitCaches(static_cast<Controller&>(*process));
    loaded = MonotonicNow();
  }
  admin.Patch(NodePath(marker), {{"spec", {{"unschedulable", false}}}});
  SleepFor(kSettling);

  const Duration cpu = process->CpuTime();
  const int64_t heartbeats = stage.fleet().heartbeats();
  SleepFor(30s);
  stage.RequireVerdicts(0);
  return {
      .first_write_seconds = ToSeconds(written - started),
      .loaded_seconds = ToSeconds(loaded - started),
      .peak_mebibytes = PeakMebibytes(*process),
      .microseconds_per_heartbeat = 1e6 * ToSeconds(process->CpuTime() - cpu) /
                                    static_cast<double>(stage.fleet().heartbeats() - heartbeats)};
}

void AtRest(size_t node_count) {
  constexpr size_t kPodsPerNode = 30;
  PrintHeading(fmt::format("{} nodes and {} pods at rest", node_count, node_count * kPodsPerNode),
               "peer", "ours");
  Stage stage(50s, 10s);
  const std::vector<std::string> nodes = stage.AddZone("a", node_count);
  stage.RunPods(nodes, kPodsPerNode);
  const Footprint ours = MeasureFootprint(stage, Subject::kOurs, nodes.back());
  const Footprint peer = MeasureFootprint(stage, Subject::kPeer, nodes.back());
  PrintRow("peak resident memory, MiB", peer.peak_mebibytes, ours.peak_mebibytes, 1);
  PrintRow("CPU per heartbeat, microseconds", peer.microseconds_per_heartbeat,
           ours.microseconds_per_heartbeat, 0);
  PrintRow("start to first write, s", peer.first_write_seconds, ours.first_write_seconds, 2);
  PrintRow("start until every pod is read, s", peer.loaded_seconds, ours.loaded_seconds, 2);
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
  const std::string name = rival == Subject::kTunedPeer ? "tuned peer" : "peer";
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

// Whether readers of the controller delay its verdicts.
void Watched() {
  constexpr size_t kNodes = 5000;
  constexpr size_t kDeaths = 20;
  constexpr size_t kSubscribers = 100;
  PrintHeading(fmt::format("{} nodes, of which {} die; with {} subscribers and constant scrapes",
                           kNodes, kDeaths, kSubscribers),
               "with", "without");
  Stage stage(50s, 20s);
  const std::vector<std::string> nodes = stage.AddZone("a", kNodes);
  const std::shared_ptr<Controller> controller = stage.StartOurs();
  const auto lateness_of = [&](const std::vector<std::string>& dead) {
    stage.fleet().Stop(dead);
    return ToSeconds(stage.WorstLateness(dead));
  };
  AwaitCaches(*controller);
  SleepFor(25s);  // until it has heard every node for itself
  const double lateness_alone = lateness_of({nodes.begin(), nodes.begin() + kDeaths});
  const double memory_alone = PeakMebibytes(*controller);

  std::vector<std::unique_ptr<Process>> subscribers;
  while (subscribers.size() < kSubscribers) {
    subscribers.push_back(std::make_unique<Process>(
        Command{.arguments = {BuiltProgram("nlctl"), "--server=" + controller->grpc_address(),
                              "nodes", "--watch"}}));
    WaitFor("a subscriber's snapshot", [&] { return !subscribers.back()->Output().empty(); });
  }
  std::vector<Duration> scrapes;
  int failed_scrapes = 0;
  std::jthread scraper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Instant began = MonotonicNow();
      if (!controller->Get("/metrics").ok()) ++failed_scrapes;
      scrapes.push_back(MonotonicNow() - began);
    }
  });
  const double lateness = lateness_of({nodes.end() - kDeaths, nodes.end()});
  scraper = {};
  for (const auto& subscriber : subscribers) subscriber->RequireRunning();
  stage.RequireVerdicts(2 * kDeaths);
  if (failed_scrapes > 0) Fail("{} of {} scrapes failed", failed_scrapes, scrapes.size());
  std::ranges::sort(scrapes);
  PrintRow("worst lateness of a verdict, s", lateness, lateness_alone, 3);
  PrintRow("peak resident memory, MiB", PeakMebibytes(*controller), memory_alone, 1);
  PrintLine(fmt::format("  {} scrapes over HTTP: median {}, 99th percentile {}, worst {}",
                        scrapes.size(), FormatDuration(scrapes[scrapes.size() / 2]),
                        FormatDuration(scrapes[scrapes.size() * 99 / 100]),
                        FormatDuration(scrapes.back())));
}

void Run(std::string_view workload) {
  if (workload == "rest") return AtRest(1000);
  if (workload == "large") return AtRest(5000);
  if (workload == "outage") return ZoneOutage(Subject::kTunedPeer, "build/outage.svg");
  if (workload == "untuned") return ZoneOutage(Subject::kPeer, "build/untuned.svg");
  if (workload == "watched") return Watched();
  Fail("unknown workload \"{}\"; see scripts/bench --help", workload);
}

}  // namespace
}  // namespace nlc::harness

int main(int argc, char** argv) {
  return nlc::harness::RunInterruptibly([&] { nlc::harness::Run(argc == 2 ? argv[1] : ""); });
}
