// How many machines one replica can probe: the real prober and sockets, against listeners on
// loopback. The argument is the number of machines.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "base/event_loop.h"
#include "probes/prober.h"
#include "probes/sockets.h"
#include "test/harness/error.h"
#include "test/harness/files.h"
#include "test/harness/socket.h"
#include "test/unit/probes/fake_pods.h"

namespace nlc::bench {
namespace {

constexpr int kFewestConnections = 5000;

double SlabKibibytes() {
  constexpr std::string_view kLabel = "Slab:";
  const std::string text = harness::ReadFile("/proc/meminfo");
  return std::stod(text.substr(text.find(kLabel) + kLabel.size()));
}

void RunFor(EventLoop& loop, Duration length) {
  Timer end(loop, [&] { loop.Stop(); });
  end.ArmIn(length);
  loop.Run();
}

// The kernel's memory is that of the whole machine, and so of both ends of each connection.
void Probing(benchmark::State& state) {
  // A listener takes a descriptor, and its backlog holds connections without any.
  constexpr int kMachinesOfAListener = 100;
  constexpr Duration kRest = 30s;
  const int machines = static_cast<int>(state.range(0));
  EventLoop loop;
  const std::unique_ptr<probes::Network> network = probes::MakeSocketNetwork(loop);
  std::vector<model::Finding> findings(machines);
  int doubts = 0;
  probes::FakePods no_pods;
  probes::Prober prober(
      loop, *network, no_pods, {.allow_loopback = true},
      {.on_change =
           [&](const kube::Node& node, const model::ProbeState& state) {
             findings[std::stoi(node.name)] = state.finding;
             doubts += state.in_doubt ? 1 : 0;
           },
       .on_pods_change = [](const kube::Node&, const model::PodProbeState&) {},
       .pods_of = [](const kube::Node&, size_t) { return std::vector<model::Endpoint>(); }});
  std::vector<harness::Socket> listeners;
  std::string address;
  for (int machine = 0; machine < machines; ++machine) {
    if (machine % kMachinesOfAListener == 0)
      listeners.push_back(harness::Socket::Listen(address = harness::UnusedLoopbackAddress()));
    kube::Node node;
    node.name = std::to_string(machine);
    node.address = address;
    node.kubelet_port = listeners.back().port();
    prober.Follow({.node = kube::NodeRef(std::move(node)), .worker = true});
  }
  const auto count = [&](model::Finding finding) {
    return static_cast<double>(std::ranges::count(findings, finding));
  };

  const double slab = SlabKibibytes();
  for ([[maybe_unused]] auto iteration : state) {
    while (count(model::Finding::kNotYetTried) > 0) RunFor(loop, 100ms);
  }
  const double connections = count(model::Finding::kAnswers);
  state.counters["kernel_KiB_each"] = (SlabKibibytes() - slab) / connections;
  const std::clock_t own = std::clock();
  RunFor(loop, kRest);
  state.counters["own_millicores"] =
      1e3 * static_cast<double>(std::clock() - own) / CLOCKS_PER_SEC / ToSeconds(kRest);
  state.counters["answers"] = count(model::Finding::kAnswers);
  state.counters["no_room"] = count(model::Finding::kNoRoom);
  // A refusal is an answer too, but leaves no connection.
  const auto descriptors =
      std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  if (std::min(count(model::Finding::kAnswers), static_cast<double>(descriptors)) <
      kFewestConnections)
    harness::Fail("fewer than {} connections are open; see ulimit -n", kFewestConnections);
  if (doubts > 0) harness::Fail("{} live machines came into doubt", doubts);
}

BENCHMARK(Probing)->Arg(kFewestConnections)->Arg(25'000)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace nlc::bench
