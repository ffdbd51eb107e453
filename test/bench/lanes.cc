#include "test/bench/lanes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <nlohmann/json.hpp>
#include <set>

#include "test/harness/wait.h"

namespace nlc::bench {
namespace {

constexpr Duration kSlowerFor = 30s;

void AnswerLines(harness::Json& pod) {
  harness::Json& script = pod["containers"][0]["command"][2];
  script = fmt::format("busybox nc -ll -p {} -e sh -c 'while read _; do echo $NODE; done' & {}",
                       kLinesPort, script.get<std::string>());
}

}  // namespace

nodes::WebOptions Lanes::Beside(const nodes::Host& victim) const {
  const harness::Json hosts = {victim.name(), workers()[kLanes]->name(),
                               workers()[kLanes + 1]->name()};
  const auto confine = [hosts](harness::Json& pod) {
    pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
       ["nodeSelectorTerms"][0]["matchExpressions"][0] = {
           {"key", "kubernetes.io/hostname"}, {"operator", "In"}, {"values", hosts}};
    AnswerLines(pod);
  };
  return {.host = victim.name(), .edit = confine};
}

void Lanes::NoteMended(const nodes::Host& host) {
  if (ours()) calm_at_[host.name()] = MonotonicNow() + kSlowerFor;
}

void Lanes::AwaitCalm(const nodes::Host& host) const {
  const auto found = calm_at_.find(host.name());
  if (found != calm_at_.end()) harness::SleepFor(found->second - MonotonicNow());
}

Lane Lanes::Prepare(int run, int pods) {
  const int lane = run % kLanes;
  nodes::Host& victim = *workers()[lane];
  const std::string name = fmt::format("{}-{}", pods == 1 ? "only" : "web", lane);
  const auto [place, is_new] = services_.try_emplace(name, cluster(), name, pods, Beside(victim));
  if (is_new) {
    harness::Json patch;
    patch["spec"]["ports"][0] = {{"name", "web"}, {"port", nodes::kWebPort}};
    patch["spec"]["ports"][1] = {{"name", "lines"}, {"port", kLinesPort}};
    cluster().admin().Patch("/api/v1/namespaces/default/services/" + name, patch);
  }
  const nodes::WebService& web = place->second;
  std::set<std::string> hosts = {victim.name()};
  for (int other = 1; other < pods; ++other) hosts.insert(workers()[kWorkers - other]->name());
  web.AwaitAnswers(client(), hosts);
  return {.run = run, .victim = victim, .web = web, .pod = web.PodOn(victim)};
}

std::vector<Figures> Lanes::Run(const LaneFault& fault) {
  const int at_once = fault.overlaps ? kLanes : 1;
  std::vector<Figures> runs(trial().runs);
  for (int first = 0; first < trial().runs; first += at_once) {
    std::vector<Lane> lanes;
    for (int run = first; run < std::min(first + at_once, trial().runs); ++run)
      lanes.push_back(Prepare(run, fault.pods));
    harness::ParallelFor(lanes.size(), [&](std::size_t index) {
      runs[lanes[index].run] = fault.strike(lanes[index]);
    });
    for (const Lane& lane : lanes) fault.restore(lane.victim);
    if (fault.moves_pods) {
      harness::ParallelFor(lanes.size(), [&](std::size_t index) { lanes[index].web.Delete(); });
      for (const Lane& lane : lanes) services_.erase(std::string(lane.web.name()));
    }
    AwaitHealth();
  }
  return runs;
}

}  // namespace nlc::bench
