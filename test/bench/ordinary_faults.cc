// The built-in controller judges each node by itself, so its runs overlap. We wait when several
// machines are lost at once, so our runs do not overlap where that wait would count.

#include "test/bench/ordinary_faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <deque>
#include <string>

#include "test/bench/steady_caller.h"
#include "test/harness/error.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/caller.h"
#include "test/nodes/measure.h"
#include "test/nodes/replicas.h"

namespace nlc::bench {
namespace {

using nodes::Host;

// For kube-proxy to follow the EndpointSlice, and to see that no more calls fail.
constexpr Duration kAftermath = 3s;
// How long a fault that a contender may never mend is watched. It exceeds upstream's 55 s.
constexpr Duration kWatchedFor = 60s;

// Of a fault that began at `began`, and whose last pod left its Service at `left`.
Figures Outcome(nodes::Caller& caller, Instant began, Instant left) {
  harness::SleepFor(left + kAftermath - MonotonicNow());
  const nodes::Calls calls = caller.Stop();
  if (calls.failed == 0) harness::Fail("no call failed, so the fault had no effect");
  return {{"seconds until the pod is out of its Service", ToSeconds(left - began)},
          {"seconds for which requests fail", ToSeconds(calls.last_failure - began)},
          {"failed requests", calls.failed}};
}

Instant AwaitExit(Lanes& lanes, const Lane& lane, Instant since) {
  return lanes.cluster().endpoints().AwaitExit(lane.pod, since);
}

Instant AwaitReturn(Lanes& lanes, const Lane& lane) {
  harness::WaitFor(
      lane.pod + " to return", [&] { return lanes.cluster().endpoints().Has(lane.pod); },
      nodes::kPodPatience);
  return MonotonicNow();
}

auto PowerOn(Lanes& lanes) {
  return [&lanes](Host& victim) {
    victim.PowerOn();
    lanes.NoteMended(victim);
  };
}

}  // namespace

std::vector<Figures> LosePower(Lanes& lanes) {
  const auto strike = [&](const Lane& lane) {
    lanes.AwaitCalm(lane.victim);
    lanes.AwaitPhase(lane.victim, lane.run);
    nodes::Caller caller(lanes.client(), lane.web.url());
    const Instant cut = MonotonicNow();
    lane.victim.PowerOff();
    return Outcome(caller, cut, AwaitExit(lanes, lane, cut));
  };
  return lanes.Run({.overlaps = !lanes.ours(), .strike = strike, .restore = PowerOn(lanes)});
}

// These runs overlap for all. That delays our withdrawals, which this client does not notice.
std::vector<Figures> LosePowerUnderOpenConnections(Lanes& lanes) {
  const auto strike = [&](const Lane& lane) {
    SteadyCaller caller(lanes.client(), lane.web.address(), kLinesPort, 3);
    if (caller.CallFor(1s).failed > 0) harness::Fail("calls fail before the power cut");
    const Instant cut = MonotonicNow();
    lane.victim.PowerOff();
    const nodes::Calls calls = caller.CallFor(cut + kWatchedFor - MonotonicNow());
    if (calls.failed == 0) harness::Fail("no call failed, so the power cut had no effect");
    return Figures{
        {"seconds for which requests fail, of the 60 watched", ToSeconds(calls.last_failure - cut)},
        {"failed requests", calls.failed},
        {"requests made", calls.made}};
  };
  return lanes.Run({.strike = strike, .restore = PowerOn(lanes)});
}

std::vector<Figures> LoseARack(Lanes& lanes) {
  constexpr int kRackSize = 3;
  const nodes::WebService web(lanes.cluster(), "racked", Lanes::kWorkers);
  std::vector<Figures> runs;
  for (int run = 0; run < lanes.trial().runs; ++run) {
    // Two racks take turns, so that each has calmed down by its next.
    const auto first = lanes.workers().begin() + run % 2 * kRackSize;
    const std::vector<Host*> rack(first, first + kRackSize);
    web.AwaitAnswers(lanes.client(), lanes.WorkerNames());
    for (const Host* host : rack) lanes.AwaitCalm(*host);
    lanes.AwaitPhase(*rack[0], run);
    nodes::Caller caller(lanes.client(), web.url());
    const Instant cut = MonotonicNow();
    harness::ParallelFor(rack.size(), [&](std::size_t index) { rack[index]->PowerOff(); });

    Instant last = cut;
    for (const Host* host : rack)
      last = std::max(last, lanes.cluster().endpoints().AwaitExit(web.PodOn(*host), cut));
    runs.push_back(Outcome(caller, cut, last));
    runs.back()[0].first = "seconds until the last pod is out of its Service";
    for (Host* host : rack) PowerOn(lanes)(*host);
    lanes.AwaitHealth();
  }
  web.Delete();
  return runs;
}

std::vector<Figures> PauseAMachine(Lanes& lanes) {
  const auto strike = [&](const Lane& lane) {
    lanes.AwaitCalm(lane.victim);
    lanes.AwaitPhase(lane.victim, lane.run);
    nodes::Caller caller(lanes.client(), lane.web.url());
    const Instant paused = MonotonicNow();
    const Instant resumed = lane.victim.Pause(8s);
    const bool left = lanes.cluster().endpoints().PodsThatLeft(paused).contains(lane.pod);
    const Instant back = left ? AwaitReturn(lanes, lane) : resumed;
    const nodes::Calls calls = caller.Stop();
    if (calls.failed == 0) harness::Fail("no call failed, so the pause had no effect");
    return Figures{{"failed requests", calls.failed},
                   {"seconds for which requests fail", ToSeconds(calls.last_failure - paused)},
                   {"seconds out of its Service after the pause", ToSeconds(back - resumed)}};
  };
  const auto restore = [&](const Host& victim) { lanes.NoteMended(victim); };
  return lanes.Run({.overlaps = !lanes.ours(), .strike = strike, .restore = restore});
}

std::vector<Figures> HangAMachine(Lanes& lanes) {
  const auto strike = [&](const Lane& lane) {
    lanes.AwaitPhase(lane.victim, lane.run);
    nodes::Caller caller(lanes.client(), lane.web.url());
    const Instant hung = MonotonicNow();
    lane.victim.Hang();
    Figures figures = Outcome(caller, hung, AwaitExit(lanes, lane, hung));
    const Instant thawed = MonotonicNow();
    lane.victim.Wake();
    figures.emplace_back("seconds from the thaw until it is back",
                         ToSeconds(AwaitReturn(lanes, lane) - thawed));
    return figures;
  };
  // A kubelet that has hung for long may report that its runtime is down, until its next status.
  const auto restore = [&](const Host& victim) { lanes.cluster().AwaitHeartbeat(victim); };
  return lanes.Run({.strike = strike, .restore = restore});
}

// As systemd does it without a graceful shutdown: first the kubelet stops, and then the containers.
// The kernel goes on answering, as it does while other units take their time to stop.
std::vector<Figures> ShutAMachineDown(Lanes& lanes) {
  const auto strike = [&](const Lane& lane) {
    lanes.AwaitPhase(lane.victim, lane.run);
    nodes::Caller caller(lanes.client(), lane.web.url());
    lane.victim.CrashKubelet();
    const Instant stopped = MonotonicNow();
    lane.web.KillServer(lane.victim);
    return Outcome(caller, stopped, AwaitExit(lanes, lane, stopped));
  };
  return lanes.Run({.strike = strike, .restore = [](Host& victim) { victim.StartKubelet(); }});
}

std::vector<Figures> BreakAPodNetwork(Lanes& lanes) {
  const auto strike = [&](const Lane& lane) {
    nodes::Cluster& cluster = lanes.cluster();
    if (lanes.ours()) nodes::AwaitPodsTried(cluster, lane.victim);
    lanes.AwaitPhase(lane.victim, lane.run);
    nodes::Caller caller(lanes.client(), lane.web.url());
    const Instant broken = MonotonicNow();
    lane.victim.BreakPodNetwork();
    const auto seconds_until = [&](const auto& condition) {
      harness::Eventually(condition, broken + kWatchedFor - MonotonicNow());
      return ToSeconds(std::min(MonotonicNow() - broken, kWatchedFor));
    };
    const double tainted = seconds_until(
        [&] { return cluster.nodes().Has(lane.victim.name(), nodes::kPodNetworkTaint); });
    if (seconds_until([&] { return !cluster.endpoints().Has(lane.pod); }) < ToSeconds(kWatchedFor))
      harness::SleepFor(kAftermath);
    const nodes::Calls calls = caller.Stop();
    if (calls.failed == 0) harness::Fail("no call failed, so the pod network still works");
    return Figures{{"seconds for which requests fail, of the 60 watched",
                    ToSeconds(calls.last_failure - broken)},
                   {"seconds until the taint, or 60 if there is none", tainted},
                   {"failed requests", calls.failed}};
  };
  // These pods are not evicted, and show the replicas when a pod network works again.
  std::deque<nodes::WebService> residents;
  for (int lane = 0; lane < std::min(lanes.trial().runs, Lanes::kLanes); ++lane) {
    residents.emplace_back(
        lanes.cluster(), fmt::format("resident-{}", lane), 1,
        nodes::WebOptions{.host = lanes.workers()[lane]->name(), .stateful = true});
  }
  std::vector<Figures> runs = lanes.Run(
      {.moves_pods = true, .strike = strike, .restore = [](Host& victim) { victim.Mend(); }});
  harness::ParallelFor(residents.size(), [&](std::size_t index) { residents[index].Delete(); });
  return runs;
}

std::vector<Figures> DeleteALostMachinesNode(Lanes& lanes) {
  constexpr Duration kDeletedAfter = 5s;  // the period at which a cloud controller looks
  const auto strike = [&](const Lane& lane) {
    const std::string& name = lane.victim.name();
    lanes.AwaitPhase(lane.victim, lane.run);
    const Instant cut = MonotonicNow();
    lane.victim.PowerOff();
    harness::SleepFor(cut + kDeletedAfter - MonotonicNow());
    lanes.cluster().admin().Delete(harness::NodePath(name));
    const Instant deleted = MonotonicNow();
    const Instant serves = lane.web.AwaitAnswerNotFrom(lanes.client(), {name});
    return Figures{
        {"seconds from the deletion until a replacement serves", ToSeconds(serves - deleted)},
        {"seconds from the power cut until then", ToSeconds(serves - cut)}};
  };
  return lanes.Run({.pods = 1, .moves_pods = true, .strike = strike, .restore = PowerOn(lanes)});
}

}  // namespace nlc::bench
