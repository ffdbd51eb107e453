#include "test/bench/failover_faults.h"

#include <fmt/format.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "test/harness/error.h"
#include "test/harness/objects.h"
#include "test/harness/process.h"
#include "test/harness/wait.h"
#include "test/nodes/bmcs.h"
#include "test/nodes/caller.h"
#include "test/nodes/cluster.h"
#include "test/nodes/measure.h"
#include "test/nodes/web_service.h"

namespace nlc::bench {
namespace {

using nodes::Caller;
using nodes::Calls;
using nodes::Host;
using nodes::WebService;

Figures FailedRequests(const Calls& calls) {
  const double seconds =
      calls.failed == 0 ? 0 : ToSeconds(calls.last_failure - calls.first_failure);
  return {{"failed requests", calls.failed},
          {"seconds from the first of them to the last", seconds},
          {"requests made", calls.made}};
}

// `serve` plays whoever knows of the machines' power, and is called often.
std::vector<Figures> CutAStatefulSetsPower(Arena& arena, const Trial& trial,
                                           const std::function<void()>& serve) {
  constexpr Duration kLimit = 2min;
  nodes::Cluster& cluster = arena.cluster();
  const WebService database(cluster, "database", 1, {.stateful = true});
  std::vector<Figures> runs;
  for (int run = 0; run < trial.runs; ++run) {
    harness::Response answer;
    const auto serves = [&] {
      serve();
      answer = arena.client().Get(database.url(), 250ms);
      return answer.ok();
    };
    harness::WaitFor("the database", serves, nodes::kPodPatience);
    Host& victim = cluster.host(answer.body);
    arena.AwaitPhase(victim, run);
    const Instant cut = MonotonicNow();
    victim.PowerOff();
    const Duration down = harness::Eventually(serves, kLimit) ? MonotonicNow() - cut : kLimit;
    runs.push_back({{"seconds until it serves again, or 120 if it has not", ToSeconds(down)}});

    victim.PowerOn();
    harness::WaitFor("the end of the proof", [&] {
      serve();
      return !cluster.nodes().Has(victim.name(), nodes::kProof);
    });
    arena.AwaitHealth();
  }
  return runs;
}

}  // namespace

// A run takes six minutes, so they overlap: each has a zone, a worker and a workload to itself.
std::vector<Figures> CrashTheKubeletOfAnOnlyPod(const Trial& trial) {
  // The default toleration, less the second to which a taint's time is rounded and a call's own.
  constexpr Duration kUntilEviction = 298s;
  Arena arena(trial, trial.runs + 1);  // one stays healthy, or nothing would be evicted
  nodes::Cluster& cluster = arena.cluster();
  std::deque<WebService> services;
  for (int run = 0; run < trial.runs; ++run) {
    const std::string& host = cluster.worker(run).name();
    services.emplace_back(cluster, fmt::format("only-{}", run), 1, nodes::WebOptions{.host = host})
        .AwaitAnswers(arena.client(), {host});
  }
  std::deque<Caller> callers;
  for (int run = 0; run < trial.runs; ++run) {
    arena.AwaitPhase(cluster.worker(run), run);
    callers.emplace_back(arena.client(), services[run].url());
    cluster.worker(run).CrashKubelet();
  }
  std::vector<Figures> runs;
  for (int run = 0; run < trial.runs; ++run) {
    const Instant tainted = cluster.nodes().Await(
        cluster.worker(run).name(), harness::kUnreachableNoExecute, nodes::kPodPatience);
    harness::SleepFor(tainted + kUntilEviction - MonotonicNow());
    runs.push_back(FailedRequests(callers[run].Stop()));
  }
  return runs;
}

std::vector<Figures> CutKubeletsFromTheApiServer(const Trial& trial) {
  constexpr int kWorkers = 5;  // the fewest that make a hold
  Arena arena(trial, kWorkers);
  nodes::Cluster& cluster = arena.cluster();
  const WebService web(cluster, "web", kWorkers);
  web.AwaitAnswers(arena.client(), arena.WorkerNames());
  std::vector<Figures> runs;
  for (int run = 0; run < trial.runs; ++run) {
    arena.AwaitPhase(cluster.worker(0), run);
    Caller caller(arena.client(), web.url());
    std::map<const Host*, std::int64_t> dropped_before;
    for (Host* worker : arena.workers()) {
      dropped_before[worker] = worker->DroppedPackets();
      worker->Drop(cluster.ToApiServer());
    }
    harness::SleepFor(2min);
    for (Host* worker : arena.workers()) {
      if (worker->DroppedPackets() == dropped_before[worker])
        harness::Fail("{} was not cut off", worker->name());
      worker->Mend();
    }
    // The way back counts too.
    for (const Host* worker : arena.workers()) cluster.AwaitHeartbeat(*worker);
    arena.AwaitHealth();
    web.AwaitAnswers(arena.client(), arena.WorkerNames());
    runs.push_back(FailedRequests(caller.Stop()));
  }
  return runs;
}

// A cloud controller asks every five seconds, and only about nodes that are not Ready. It takes its
// taint off a node that is.
std::vector<Figures> LetTheCloudProveItOff(const Trial& trial) {
  Arena arena(trial, 2);
  nodes::Cluster& cluster = arena.cluster();
  Instant next_look = MonotonicNow();
  return CutAStatefulSetsPower(arena, trial, [&] {
    if (MonotonicNow() < next_look) return;
    while (next_look <= MonotonicNow()) next_look += 5s;
    for (const Host* host : arena.workers()) {
      const bool ready = cluster.nodes().Has(host->name(), "Ready=True");
      const bool tainted = cluster.nodes().Has(host->name(), nodes::kProof);
      if (ready && tainted) harness::RemoveTaint(cluster.admin(), host->name(), nodes::kProof);
      if (!ready && !tainted && !host->powered())
        harness::AddTaint(cluster.admin(), host->name(), nodes::kProof);
    }
  });
}

std::vector<Figures> LetAnAgentProveItOff(const Trial& trial) {
  Arena arena(trial, 2);
  nodes::Bmcs bmcs(arena.cluster());
  arena.Install(nodes::Bmcs::Values());
  return CutAStatefulSetsPower(arena, trial, [&] { bmcs.Serve(); });
}

std::vector<Figures> HarassHealthyNodes(const Trial& trial) {
  constexpr Duration kBetweenRestarts = 1min;
  constexpr Duration kKubeletDown = 10s;  // systemd's RestartSec, in kubeadm's unit
  Arena arena(trial, 3);
  nodes::Cluster& cluster = arena.cluster();
  const WebService web(cluster, "web", 3);
  web.AwaitAnswers(arena.client(), arena.WorkerNames());
  std::deque<harness::Process> load;
  for (int loop = 0; loop < trial.busy_loops; ++loop) {
    load.emplace_back(
        harness::Command{.arguments = {harness::FindProgram("sh"), "-c", "while :; do :; done"}});
  }
  const std::string by_chance = fmt::format("numgen random mod 100 < {}", trial.loss_percent);
  // Of what each host sends, and of what the control plane sends to it.
  for (Host& host : cluster.hosts()) {
    host.Drop("oifname eth0 " + by_chance);
    host.Drop(fmt::format("ip saddr {} ip daddr {} {}", nodes::kControlPlaneAddress, host.address(),
                          by_chance));
  }

  const Instant began = MonotonicNow();
  const WallTime began_on_the_wall = WallClockNow();
  int restarts = 0;
  for (; MonotonicNow() - began < trial.healthy_for; ++restarts) {
    Host& worker = cluster.worker(restarts % 3);
    worker.CrashKubelet();
    harness::SleepFor(kKubeletDown);
    worker.StartKubelet();
    harness::SleepFor(kBetweenRestarts - kKubeletDown);
    worker.RequireDaemons();
  }
  arena.AwaitHealth();

  double dropped = 0;
  for (const Host& host : cluster.hosts()) dropped += static_cast<double>(host.DroppedPackets());
  // A kubelet that starts may call its own pods unready, so the EndpointSlices cannot tell.
  const auto withdrawals =
      static_cast<int>(arena.OurWrites("pods/status", began_on_the_wall).size());
  const int taints =
      arena.OnsetsSince(began, ":NoSchedule") + arena.OnsetsSince(began, ":NoExecute");
  const int verdicts = arena.OnsetsSince(began, nodes::kUnknown);
  return {{{"withdrawals, taints and verdicts", withdrawals + taints + verdicts},
           {"our writes to pods: withdrawals and returns", withdrawals},
           {"taints", taints},
           {"verdicts", verdicts},
           {"percent of packets lost", trial.loss_percent},
           {"minutes", ToSeconds(MonotonicNow() - began) / 60},
           {"kubelet restarts", restarts},
           {"packets lost", dropped}}};
}

}  // namespace nlc::bench
