#include "test/bench/arena.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "test/deploy/release.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/measure.h"
#include "test/nodes/replicas.h"

namespace nlc::bench {
namespace {

// The companion sits where mode `alone` does, so that no fault takes a replica with it. Only
// "proof" and "network" bring the policy into play.
constexpr std::string_view kValues = R"({
  "controlPlaneOnly": true,
  "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}],
  "replicas": 2,
  "policy": {"pools": [{"name": "all", "selector": {}, "eviction": {"podNetworkDownAfter": "0s"},
    "fencing": {"urgent": true, "taints": ["node.cloudprovider.kubernetes.io/shutdown"]}}]}
})";

nodes::ClusterOptions Layout(const Trial& trial, int workers) {
  nodes::ClusterOptions options = {.control_hosts = 2,
                                   .worker_zones = {},
                                   .built_in_controllers = trial.contender != Contender::kAlone};
  for (int zone = 0; zone < workers; ++zone)
    options.worker_zones.push_back(fmt::format("zone-{}", zone));
  return options;
}

}  // namespace

Arena::Arena(const Trial& trial, int workers) : trial_(trial), cluster_(Layout(trial, workers)) {
  for (int index = 0; index < workers; ++index) workers_.push_back(&cluster_.worker(index));
  Install(harness::Json::parse(kValues));
}

void Arena::Install(const harness::Json& values) {
  if (ours()) {
    cluster_.Install(trial_.contender == Contender::kAlone ? deploy::kAlone : deploy::kCompanion,
                     values);
  }
  AwaitHealth();
}

std::set<std::string> Arena::WorkerNames() const {
  std::set<std::string> names;
  for (const nodes::Host* worker : workers_) names.insert(worker->name());
  return names;
}

void Arena::AwaitHealth() const {
  for (const nodes::Host* worker : workers_) {
    cluster_.nodes().AwaitNot(worker->name(), "deleted", nodes::kPodPatience);
    cluster_.nodes().Await(worker->name(), "Ready=True", nodes::kPodPatience);
    for (const std::string_view taint :
         {harness::kNotReadyNoSchedule, harness::kUnreachableNoSchedule,
          harness::kUnreachableNoExecute, nodes::kFence, nodes::kPodNetworkTaint})
      cluster_.nodes().AwaitNot(worker->name(), taint);
  }
  if (!ours()) return;
  nodes::AwaitLeader(cluster_);
  nodes::AwaitFinding(cluster_, "answers", static_cast<int>(workers_.size()) + 2);
  nodes::AwaitMetric(cluster_, "node_lifecycle_hold_state", 1, {{"state", "off"}});
}

void Arena::AwaitPhase(const nodes::Host& host, int run) const {
  cluster_.AwaitHeartbeat(host);
  harness::SleepFor(Duration(10s) * run / trial_.runs);
}

std::vector<WallTime> Arena::OurWrites(std::string_view resource, WallTime since) {
  std::vector<WallTime> times;
  for (const auto& write : cluster_.control_plane().Writes(cluster_.release().User())) {
    if (write.resource == resource && write.received >= since) times.push_back(write.received);
  }
  std::ranges::sort(times);
  return times;
}

int Arena::OnsetsSince(Instant since, std::string_view suffix) {
  int onsets = 0;
  for (const nodes::Host& host : cluster_.hosts()) {
    harness::Facts before;
    for (const harness::Sighting& sighting : cluster_.nodes().History(host.name())) {
      for (const std::string& fact : sighting.facts) {
        if (sighting.time >= since && fact.ends_with(suffix) && !before.contains(fact)) ++onsets;
      }
      before = sighting.facts;
    }
  }
  return onsets;
}

}  // namespace nlc::bench
