#include "test/sim/scenario.h"

#include <fmt/format.h>

#include <exception>
#include <functional>
#include <map>

#include "controller/controller.h"
#include "kube/objects/names.h"
#include "test/sim/cluster.h"
#include "test/sim/common_checks.h"
#include "test/sim/core_scenario.h"
#include "test/sim/rest.h"
#include "test/sim/workloads/life.h"
#include "test/sim/workloads/site.h"

namespace nlc::sim {
namespace {

Cluster::Options RandomOptions(uint64_t seed) {
  Random random(~seed);
  Cluster::Options options{.seed = seed};
  options.longest_latency = random.OneOf<Duration>({1ms, 5ms, 20ms});
  options.page_size = random.OneOf({3, 500, 500});
  options.flags.has_policy_file = random.Percent(50);
  if (random.Percent(15)) options.flags.client = {.qps = 20, .burst = 30};

  controller::Settings& settings = options.flags.controller;
  const auto grace = random.OneOf<Duration>({12s, 20s, 50s});
  settings.grace_period = grace;
  settings.startup_grace_period = grace * 6 / 5;
  settings.eviction_rate = random.OneOf({2, 5, 20}) / ToSeconds(grace);
  settings.secondary_eviction_rate = settings.eviction_rate / 2;
  settings.large_zone_size = random.OneOf({4, 50});
  settings.hold = random.Percent(85);
  settings.hold_threshold = random.OneOf({0.5, 0.8, 0.8});
  settings.hold_time_limit = random.OneOf<Duration>({3 * grace, 15min, 15min});
  settings.repair_pod_readiness = random.Percent(30);

  election::ElectionSettings& election = options.flags.election;
  election.enabled = random.Percent(75);
  election.renew_deadline = grace / random.OneOf({2, 5});
  election.lease_duration = election.renew_deadline * 3 / 2;
  election.retry_period = election.renew_deadline / 3;
  return options;
}

std::string Describe(const Flags& flags) {
  const controller::Settings& settings = flags.controller;
  return fmt::format(
      "grace period {}, {:.2f} taints a second, large zones from {}, hold {} at {} for {}, "
      "renew deadline {}, {} requests a second",
      FormatDuration(settings.grace_period), settings.eviction_rate, settings.large_zone_size + 1,
      settings.hold ? "on" : "off", settings.hold_threshold,
      FormatDuration(settings.hold_time_limit),
      flags.election.enabled ? FormatDuration(flags.election.renew_deadline) : "none",
      flags.client.qps);
}

using Interlude = std::function<void(Cluster&)>;

void Live(Cluster& cluster, Coverage& coverage, const Interlude& interlude) {
  cluster.Say(Describe(cluster.flags()));
  CommonChecks checks(cluster, coverage, /*has_plain_zones=*/false);
  CoreScenario scenario(cluster, checks.truth(), coverage);
  const Rest rest(cluster, checks.truth());
  const controller::Settings& settings = cluster.flags().controller;
  const Duration grace = settings.grace_period;
  World& world = cluster.world();
  const auto pass = [&](Duration time) {
    for (const Instant end = world.now() + time; world.now() < end;) {
      cluster.Advance(grace / 8);
      checks.OnTime(scenario.policy());
    }
  };
  const Duration period = scenario.Begin();
  pass(period / 2);
  interlude(cluster);
  pass(period / 2);
  scenario.End();
  pass(grace);

  // Time for the slowest chain: a verdict, a hold, a turn for each taint and fence, a toleration.
  const Duration turns = FromSeconds(3 * CoreScenario::kMostNodes / settings.eviction_rate);
  const Instant limit = world.now() + 25 * grace + turns;
  for (std::string work; !(work = rest.Unfinished(scenario.policy())).empty(); pass(grace / 2)) {
    coverage.Require("convergence", world.now() <= limit, "{}", work);
    const ObjectRef control = cluster.store().Find(Kind::kControl, kHomeName);
    if (control != nullptr && control->annotations.contains(kube::kHoldAnnotation))
      cluster.AnnotateControl(kube::kReleaseHoldAnnotation, "the failure is real");
  }
}

Result Run(Family family, uint64_t seed, Detail detail, const Interlude& interlude) {
  Cluster::Options options =
      family == Family::kCore ? RandomOptions(seed) : Site::RandomOptions(family, seed);
  options.keeps_timeline = detail != Detail::kNone;
  Cluster cluster(options);
  Result result;
  try {
    family == Family::kCore ? Live(cluster, result.coverage, interlude)
                            : LiveWithWorkloads(cluster, family, result.coverage, interlude);
  } catch (const std::exception& error) {
    result.failure = error.what();
  }
  result.timeline = cluster.Timeline(detail == Detail::kEverything);
  result.simulated = cluster.world().now() - kStart;
  return result;
}

}  // namespace

Result Simulate(Family family, uint64_t seed, Detail detail) {
  return Run(family, seed, detail, [](Cluster&) {});
}

Result SimulateWithCopies(Family family, uint64_t seed) {
  std::map<std::string, controller::Controller> copies;
  const Result original = Run(family, seed, Detail::kEverything, [&](Cluster& cluster) {
    for (const auto& process : cluster.processes()) {
      if (process->running()) copies.emplace(process->identity(), process->core());
    }
  });
  // The originals have run to their end and been destroyed, which must not have touched the copies.
  Result copied = Run(family, seed, Detail::kEverything, [&](Cluster& cluster) {
    for (const auto& process : cluster.processes()) {
      if (process->running()) process->core() = copies.at(process->identity());
    }
  });
  if (copied.timeline != original.timeline) copied.failure = "[copy] the copies had another future";
  return copied;
}

}  // namespace nlc::sim
