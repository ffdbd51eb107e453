#include "test/bench/failover_faults.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string_view>

#include "test/deploy/release.h"
#include "test/harness/error.h"
#include "test/harness/objects.h"
#include "test/harness/process.h"
#include "test/harness/wait.h"
#include "test/nodes/caller.h"
#include "test/nodes/cluster.h"
#include "test/nodes/measure.h"
#include "test/nodes/replicas.h"
#include "test/nodes/web_service.h"

namespace nlc::bench {
namespace {

using nodes::Caller;
using nodes::Calls;
using nodes::Host;
using nodes::WebService;

// The companion sits where mode `alone` does, so that no fault takes a replica with it.
constexpr std::string_view kValues = R"({
  "controlPlaneOnly": true,
  "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}],
  "replicas": 2,
  "policy": {"pools": [{"name": "all", "selector": {}, "fencing": {
    "urgent": true, "taints": ["node.cloudprovider.kubernetes.io/shutdown"]}}]}
})";

// Two control hosts, of which the first is the client, and a worker in each of so many zones.
class Arena {
 public:
  Arena(const Trial& trial, int workers) : trial_(trial), cluster_(Layout(trial, workers)) {
    for (int index = 0; index < workers; ++index) workers_.push_back(&cluster_.worker(index));
    if (ours()) {
      cluster_.Install(trial.contender == Contender::kAlone ? deploy::kAlone : deploy::kCompanion,
                       harness::Json::parse(kValues));
    }
    AwaitHealth();
  }

  nodes::Cluster& cluster() { return cluster_; }
  const Host& client() { return cluster_.host("control-0"); }
  const std::vector<Host*>& workers() const { return workers_; }
  bool ours() const { return trial_.contender != Contender::kUpstream; }

  std::set<std::string> WorkerNames() const {
    std::set<std::string> names;
    for (const Host* worker : workers_) names.insert(worker->name());
    return names;
  }

  void AwaitHealth() const {
    for (const Host* worker : workers_) {
      cluster_.nodes().Await(worker->name(), "Ready=True", nodes::kPodPatience);
      for (const std::string_view taint :
           {harness::kNotReadyNoSchedule, harness::kUnreachableNoSchedule,
            harness::kUnreachableNoExecute, nodes::kFence})
        cluster_.nodes().AwaitNot(worker->name(), taint);
    }
    if (!ours()) return;
    nodes::AwaitLeader(cluster_);
    nodes::AwaitFinding(cluster_, "answers", static_cast<int>(workers_.size()) + 2);
    nodes::AwaitMetric(cluster_, "node_lifecycle_hold_state", 1, {{"state", "off"}});
  }

  // The first run begins just after a heartbeat, and the others evenly later in the period.
  void AwaitPhase(const Host& host, int run) const {
    cluster_.AwaitHeartbeat(host);
    harness::SleepFor(Duration(10s) * run / trial_.runs);
  }

  // When the API server received each of our writes to that resource.
  std::vector<WallTime> OurWrites(std::string_view resource, WallTime since,
                                  std::string_view name = "") {
    std::vector<WallTime> times;
    for (const auto& write : cluster_.control_plane().Writes(cluster_.release().User())) {
      if (write.resource == resource && write.received >= since && write.name.ends_with(name))
        times.push_back(write.received);
    }
    std::ranges::sort(times);
    return times;
  }

  double VerdictsSince(Instant since) {
    double verdicts = 0;
    for (const Host& host : cluster_.hosts()) {
      bool was_unknown = false;
      for (const harness::Sighting& sighting : cluster_.nodes().History(host.name())) {
        const bool unknown = sighting.facts.contains(nodes::kUnknown);
        if (unknown && !was_unknown && sighting.time >= since) ++verdicts;
        was_unknown = unknown;
      }
    }
    return verdicts;
  }

 private:
  static nodes::ClusterOptions Layout(const Trial& trial, int workers) {
    nodes::ClusterOptions options = {.control_hosts = 2,
                                     .worker_zones = {},
                                     .built_in_controllers = trial.contender != Contender::kAlone};
    for (int zone = 0; zone < workers; ++zone)
      options.worker_zones.push_back(fmt::format("zone-{}", zone));
    return options;
  }

  const Trial trial_;
  nodes::Cluster cluster_;
  std::vector<Host*> workers_;
};

Figures FailedRequests(const Calls& calls) {
  const double seconds =
      calls.failed == 0 ? 0 : ToSeconds(calls.last_failure - calls.first_failure);
  return {{"failed requests", calls.failed},
          {"seconds from the first of them to the last", seconds},
          {"requests made", calls.made}};
}

}  // namespace

std::vector<Figures> LosePower(const Trial& trial) {
  Arena arena(trial, 3);
  nodes::Cluster& cluster = arena.cluster();
  const WebService web(cluster, "web", 3);
  std::vector<Figures> runs;
  for (int run = 0; run < trial.runs; ++run) {
    Host& victim = cluster.worker(run % 3);
    web.AwaitAnswers(arena.client(), arena.WorkerNames());
    const std::string pod = web.PodOn(victim);
    arena.AwaitPhase(victim, run);
    Caller caller(arena.client(), web.url());
    const Instant cut = MonotonicNow();
    const WallTime cut_on_the_wall = WallClockNow();
    victim.PowerOff();

    const Instant left = cluster.endpoints().AwaitExit(pod, cut);
    const Instant verdict =
        cluster.nodes().Await(victim.name(), nodes::kUnknown, nodes::kPodPatience);
    harness::SleepFor(5s);  // to see that no more calls fail
    const Calls calls = caller.Stop();
    if (calls.failed == 0) harness::Fail("no call failed, so the power cut had no effect");
    if (arena.VerdictsSince(cut) != 1) harness::Fail("a live node got a verdict");
    Figures& figures = runs.emplace_back(
        Figures{{"seconds for which requests fail", ToSeconds(calls.last_failure - cut)},
                {"failed requests", calls.failed},
                {"seconds until the node is Unknown", ToSeconds(verdict - cut)},
                {"seconds until the pod is out of its Service", ToSeconds(left - cut)}});
    if (arena.ours()) {
      const auto first_write = [&](std::string_view resource, std::string_view name) {
        const std::vector<WallTime> times = arena.OurWrites(resource, cut_on_the_wall, name);
        if (times.empty()) harness::Fail("the audit log has no write to {} {}", resource, name);
        return ToSeconds(times.front() - cut_on_the_wall);
      };
      figures.emplace_back("seconds until the pod's patch", first_write("pods/status", pod));
      figures.emplace_back("seconds until the first finding",
                           first_write("configmaps", "findings"));
    }
    victim.PowerOn();
    arena.AwaitHealth();
  }
  return runs;
}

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

std::vector<Figures> ProveAStatefulSetsNodeOff(const Trial& trial) {
  constexpr Duration kLimit = 2min;
  Arena arena(trial, 2);
  nodes::Cluster& cluster = arena.cluster();
  const WebService database(cluster, "database", 1, {.stateful = true});
  std::vector<Figures> runs;
  for (int run = 0; run < trial.runs; ++run) {
    harness::Response answer;
    const auto serves = [&] {
      answer = arena.client().Get(database.url(), 250ms);
      return answer.ok();
    };
    harness::WaitFor("the database", serves, nodes::kPodPatience);
    Host& victim = cluster.host(answer.body);
    arena.AwaitPhase(victim, run);
    victim.PowerOff();
    const Instant proof = MonotonicNow();
    harness::AddTaint(cluster.admin(), victim.name(), nodes::kProof);

    const Duration down = harness::Eventually(serves, kLimit) ? MonotonicNow() - proof : kLimit;
    runs.push_back({{"seconds until it serves again, or 120 if it has not", ToSeconds(down)}});
    harness::RemoveTaint(cluster.admin(), victim.name(), nodes::kProof);
    victim.PowerOn();
    arena.AwaitHealth();
  }
  return runs;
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
  // Of what each host sends, and of what the control plane sends to it.
  for (Host& host : cluster.hosts()) {
    host.Drop("oifname eth0 numgen random mod 100 == 0");
    host.Drop(fmt::format("ip saddr {} ip daddr {} numgen random mod 100 == 0",
                          nodes::kControlPlaneAddress, host.address()));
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
  const auto pod_writes =
      static_cast<double>(arena.OurWrites("pods/status", began_on_the_wall).size());
  return {{{"withdrawals and verdicts", pod_writes + arena.VerdictsSince(began)},
           {"minutes", ToSeconds(MonotonicNow() - began) / 60},
           {"kubelet restarts", restarts},
           {"packets lost", dropped}}};
}

}  // namespace nlc::bench
