#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "kube/objects/stats.h"
#include "metrics/families.h"
#include "model/stats.h"

namespace nlc::metrics {
namespace {

using model::ClusterSnapshot;
using model::ZoneSnapshot;

// In the order of ZoneState and of HoldSnapshot::State.
constexpr std::array<std::string_view, 3> kZoneStateLabels = {"normal", "partial_disruption",
                                                              "full_disruption"};
constexpr std::array<std::string_view, 4> kHoldStateLabels = {"off", "suspected", "active",
                                                              "spent"};

void AddReplica(const ClusterSnapshot& cluster, Instant now, Families& out) {
  const model::ReplicaSnapshot& replica = cluster.replica;
  if (!replica.election.empty()) {
    out.Gauge("leader_election_master_status", "Whether this replica holds the election Lease.")
        .Add(replica.leading, {{"name", replica.election}});
  }
  out.Gauge("node_lifecycle_leading", "Whether this replica acts on the cluster.")
      .Add(replica.leading);
  out.Gauge("node_lifecycle_dry_run", "Whether this replica runs in dry-run.").Add(replica.dry_run);
  out.Gauge("node_lifecycle_snapshot_age_seconds", "Time since the event loop last published.")
      .Add(SecondsBetween(cluster.published_at, now));
  out.Gauge("node_lifecycle_grace_period_seconds", "The grace period of nodes outside any pool.")
      .Add(ToSeconds(cluster.grace_period));
  out.Gauge("node_lifecycle_policy_rejected", "Whether the policy file is rejected.")
      .Add(!replica.policy_error.empty());
  out.Gauge("node_lifecycle_policy_missing", "Whether no good policy was ever read.")
      .Add(cluster.policy_missing);
  out.Gauge("node_lifecycle_timeline_failing", "Whether the timeline cannot be read or stored.")
      .Add(!cluster.timeline.error.empty());
}

void AddCaches(const ClusterSnapshot& cluster, Instant now, Families& out) {
  const auto each_cache = [&](const auto& value) {
    for (const kube::CacheStats& cache : cluster.replica.caches) {
      out.Add(value(cache), {{"resource", cache.resource}});
    }
  };
  out.Gauge("node_lifecycle_cache_loaded", "Whether the cache is complete.");
  each_cache([](const kube::CacheStats& cache) { return cache.loaded; });
  out.Gauge("node_lifecycle_cache_forbidden", "Whether loading it is refused for permissions.");
  each_cache([](const kube::CacheStats& cache) { return cache.forbidden; });
  out.Gauge("node_lifecycle_cache_objects", "Objects in the cache.");
  each_cache([](const kube::CacheStats& cache) { return cache.objects; });
  out.Gauge("node_lifecycle_cache_age_seconds", "Time since the last sign that it is current.");
  each_cache(
      [&](const kube::CacheStats& cache) { return SecondsBetween(cache.last_contact, now); });

  out.Counter("node_lifecycle_watch_restarts_total", "Watches that were started again.");
  for (const kube::CacheStats& cache : cluster.replica.caches) {
    for (size_t i = 0; i < kube::kRestartNames.size(); ++i) {
      out.Add(cache.restarts[i],
              {{"resource", cache.resource}, {"reason", kube::kRestartNames[i]}});
    }
  }
}

void AddApiServer(const ClusterSnapshot& cluster, Instant now, Families& out) {
  out.Counter("node_lifecycle_api_requests_total", "Finished requests to the API server.");
  for (const auto& [key, count] : cluster.replica.requests) {
    const auto& [verb, code] = key;
    out.Add(count, {{"verb", verb}, {"code", code == 0 ? "none" : std::to_string(code)}});
  }
  const model::WriterStats& writer = cluster.replica.writer;
  out.Gauge("node_lifecycle_api_requests_in_flight", "Confirming reads and writes under way.")
      .Add(writer.requests_in_flight);
  out.Gauge("node_lifecycle_events_queued", "Events that wait to be written.")
      .Add(writer.events_queued);
  out.Counter("node_lifecycle_events_total", "Events, by what became of them.")
      .AddEach(writer.events, "result", model::kEventFateNames);

  const model::OutageSnapshot& outage = cluster.outage;
  out.Gauge("node_lifecycle_api_proof_age_seconds",
            "Time since the API server was last seen to work.")
      .Add(SecondsBetween(outage.last_worked, now));
  std::array<bool, model::kOutageCauseNames.size()> causes{};
  causes[static_cast<size_t>(outage.cause)] = outage.since != kNever;
  out.Gauge("node_lifecycle_outage", "Whether an outage now stops all verdicts.")
      .AddEach(causes, "cause", model::kOutageCauseNames);
  out.Counter("node_lifecycle_outages_total", "Outages that have begun.")
      .AddEach(cluster.stats.outages, "cause", model::kOutageCauseNames);
}

void AddDecisions(const model::Stats& stats, Families& out) {
  out.Counter("node_lifecycle_heartbeats_total", "Heartbeats heard.");
  out.Add(stats.lease_heartbeats, {{"source", "lease"}});
  out.Add(stats.status_heartbeats, {{"source", "status"}});

  out.Counter("node_lifecycle_broken_invariants_total", "Bugs that the controller found in itself.")
      .Add(stats.broken_invariants);
  out.Counter("node_lifecycle_actions_total", "Writes to nodes and pods, by the step they served.");
  for (size_t i = 0; i < model::kStepNames.size(); ++i) {
    const std::string_view step = model::kStepNames[i];
    out.Add(stats.applied[i], {{"step", step}, {"result", "applied"}});
    out.Add(stats.failed[i], {{"step", step}, {"result", "failed"}});
    out.Add(stats.dry_run[i], {{"step", step}, {"result", "rehearsed"}});
  }
  out.Histogram("node_lifecycle_verdict_lateness_seconds",
                "Time from a node's deadline to its verdict.", stats.verdict_lateness);
  out.Counter("node_lifecycle_verdicts_averted_total",
              "Confirming reads that found a heartbeat which the cache had missed.")
      .Add(stats.verdicts_averted);
}

void AddHoldAndPause(const ClusterSnapshot& cluster, Instant now, Families& out) {
  const model::HoldSnapshot& hold = cluster.hold;
  std::array<bool, kHoldStateLabels.size()> states{};
  states[static_cast<size_t>(hold.state)] = true;
  out.Gauge("node_lifecycle_hold_state", "The state of the cluster-wide hold.")
      .AddEach(states, "state", kHoldStateLabels);
  const bool active = hold.state == model::HoldSnapshot::State::kActive;
  out.Gauge("node_lifecycle_hold_remaining_seconds", "Time until the active hold ends.")
      .Add(active ? SecondsBetween(now, hold.until) : 0);
  out.Counter("node_lifecycle_holds_total", "Holds that have begun.").Add(cluster.stats.holds);
  out.Gauge("node_lifecycle_workers", "Nodes that count towards the hold.").Add(hold.workers);
  out.Gauge("node_lifecycle_overdue_workers", "Workers that are overdue.")
      .Add(hold.overdue_workers);

  const std::optional<model::Pause>& pause = cluster.pause;
  double remaining = pause ? std::numeric_limits<double>::infinity() : 0;
  if (pause && pause->until) {
    remaining = std::max(
        0.0, std::chrono::duration<double>(*pause->until - cluster.published_wall).count());
  }
  out.Gauge("node_lifecycle_cluster_paused", "Whether the whole cluster is paused.")
      .Add(pause.has_value());
  out.Gauge("node_lifecycle_cluster_pause_age_seconds", "Time since this replica saw it begin.")
      .Add(pause ? SecondsBetween(pause->since, now) : 0);
  out.Gauge("node_lifecycle_cluster_pause_remaining_seconds", "Time until the pause expires.")
      .Add(remaining);
}

void AddOtherController(const ClusterSnapshot& cluster, Instant now, Families& out) {
  const model::Stats& stats = cluster.stats;
  out.Counter("node_lifecycle_dry_run_comparisons_total",
              "Verdicts, compared with those of the controller that acts.")
      .AddEach(stats.comparisons, "result", model::kComparisonNames);
  out.Histogram("node_lifecycle_dry_run_lead_seconds",
                "How much earlier our verdict was, when both gave it.", stats.verdict_lead);
  out.Counter("node_lifecycle_rival_writes_total", "Writes by another controller with this job.")
      .Add(stats.rival_writes);
  out.Gauge("node_lifecycle_rival_age_seconds", "Time since the last such write.")
      .Add(SecondsBetween(cluster.rival_seen, now));
}

void AddBuiltIn(const ClusterSnapshot& cluster, Families& out) {
  const model::BuiltInSnapshot& built_in = cluster.built_in;
  out.Gauge("node_lifecycle_companion",
            "Whether this replica works beside the built-in controller.")
      .Add(cluster.replica.companion);
  out.Gauge("node_lifecycle_unattended_nodes",
            "Nodes on which the other controller should long have acted.")
      .Add(built_in.unattended_nodes);
  out.Gauge("node_lifecycle_nobody_acts", "Whether any node is unattended.")
      .Add(built_in.unattended_nodes > 0);
  if (!cluster.replica.companion) return;
  out.Gauge("node_lifecycle_shielded_nodes",
            "Nodes from which the built-in controller is held back.")
      .Add(built_in.shielded_nodes);
  out.Gauge("node_lifecycle_built_in_grace_contradicted",
            "Whether its last verdict contradicted --built-in-grace-period.")
      .Add(built_in.contradiction.has_value());
  out.Gauge("node_lifecycle_policy_keys_ignored", "Keys of the policy that cannot work beside it.")
      .Add(built_in.ignored_policy.size());
  out.Gauge("node_lifecycle_write_refused", "Whether the cluster refuses this kind of write.");
  for (size_t i = 0; i < model::kPermissionNames.size(); ++i)
    out.Add(!built_in.refusals[i].empty(), {{"write", model::kPermissionNames[i]}});
}

void AddProbes(const ClusterSnapshot& cluster, Families& out) {
  const std::optional<model::ProbeStats>& probes = cluster.replica.probes;
  if (!probes) return;
  const model::Stats& stats = cluster.stats;
  out.Gauge("node_lifecycle_probe_nodes", "Nodes, by what this replica sees of their machines.")
      .AddEach(cluster.findings, "finding", model::kFindingNames);
  out.Gauge("node_lifecycle_probe_exchange_failing", "Whether findings cannot be exchanged.")
      .Add(!cluster.findings_error.empty());
  out.Counter("node_lifecycle_probe_tries_total", "Connections that probes have tried to open.")
      .Add(probes->tries);
  out.Counter("node_lifecycle_machines_lost_total", "Machines that stopped answering.")
      .Add(stats.machines_lost);
  out.Counter("node_lifecycle_losses_refuted_total",
              "Nodes that were heard while they seemed lost.")
      .Add(stats.losses_refuted);
  out.Counter("node_lifecycle_early_verdicts_total", "Verdicts that probes made early.")
      .Add(stats.early_verdicts);
  out.Counter("node_lifecycle_pods_kept_total",
              "Pods left ready after a verdict, as they still serve.")
      .Add(stats.pods_kept);
  out.Gauge("node_lifecycle_checked_pods", "Pods whose readiness this replica is checking.")
      .Add(probes->pods_being_checked);
  out.Counter("node_lifecycle_readiness_checks_total", "Readiness checks made.")
      .Add(probes->checks);
  out.Counter("node_lifecycle_checks_given_up_total",
              "Pods left unchecked, for want of room or time.")
      .Add(probes->pods_given_up);
}

void AddZones(const ClusterSnapshot& cluster, Families& out) {
  const auto each_zone = [&](auto ZoneSnapshot::* field) {
    for (const ZoneSnapshot& zone : cluster.zones) {
      out.Add(zone.*field, {{"region", zone.region}, {"zone", zone.name}});
    }
  };
  out.Gauge("node_lifecycle_zone_nodes", "Nodes that count towards the zone's state.");
  each_zone(&ZoneSnapshot::size);
  out.Gauge("node_lifecycle_zone_not_ready_nodes", "Those of them that are not Ready.");
  each_zone(&ZoneSnapshot::not_ready);
  out.Gauge("node_lifecycle_zone_overdue_nodes", "Those of them that are Ready but overdue.");
  each_zone(&ZoneSnapshot::overdue);
  out.Gauge("node_lifecycle_zone_waiting_nodes", "Nodes in the zone's queue for a taint.");
  each_zone(&ZoneSnapshot::waiting);
  out.Gauge("node_lifecycle_zone_taint_rate", "NoExecute taints allowed each second.");
  each_zone(&ZoneSnapshot::rate);
  out.Gauge("node_lifecycle_zone_looking_ahead", "Whether overdue nodes make new taints wait.");
  each_zone(&ZoneSnapshot::looking_ahead);

  out.Gauge("node_lifecycle_zone_state", "The zone's state.");
  for (const ZoneSnapshot& zone : cluster.zones) {
    for (size_t i = 0; i < kZoneStateLabels.size(); ++i) {
      out.Add(i == static_cast<size_t>(zone.state),
              {{"region", zone.region}, {"zone", zone.name}, {"state", kZoneStateLabels[i]}});
    }
  }
  out.Gauge("node_lifecycle_all_zones_down", "Whether no zone has a Ready node.")
      .Add(cluster.all_zones_down);
}

void AddUpstream(const ClusterSnapshot& cluster, Families& out) {
  const model::ReplicaSnapshot& replica = cluster.replica;
  out.Histogram("node_collector_update_node_health_duration_seconds",
                "Time for one write to a Node.", replica.writer.node_update);
  out.Histogram("node_collector_update_all_nodes_health_duration_seconds",
                "Time for one pass over whatever was due.", replica.writer.pass);
  out.Counter("taint_eviction_controller_pod_deletions_total", "Pods evicted for a taint.")
      .Add(cluster.stats.applied[model::Step::kEvictPods]);
  out.Histogram("taint_eviction_controller_pod_deletion_duration_seconds",
                "Time from a pod's deadline to its eviction.", cluster.stats.deletion_lateness);

  // Upstream's standbys export no zones, and dashboards that sum over replicas rely on that.
  if (!replica.leading && !replica.dry_run) return;
  const auto each_zone = [&](const auto& value) {
    for (const ZoneSnapshot& zone : cluster.zones) out.Add(value(zone), {{"zone", zone.key}});
  };
  out.Gauge("node_collector_zone_size", "Nodes that count towards the zone's state.");
  each_zone([](const ZoneSnapshot& zone) { return zone.size; });
  out.Gauge("node_collector_unhealthy_nodes_in_zone", "Those of them that are not Ready.");
  each_zone([](const ZoneSnapshot& zone) { return zone.not_ready; });
  out.Gauge("node_collector_zone_health", "The percentage of them that are Ready.");
  each_zone([](const ZoneSnapshot& zone) {
    return zone.size == 0 ? 100 : 100.0 * (zone.size - zone.not_ready) / zone.size;
  });
  out.Counter("node_collector_evictions_total", "Nodes tainted NoExecute on the zone's budget.");
  each_zone([](const ZoneSnapshot& zone) { return zone.taints_added; });
}

}  // namespace

void AddClusterMetrics(const ClusterSnapshot& cluster, Instant now, Families& out) {
  AddReplica(cluster, now, out);
  AddCaches(cluster, now, out);
  AddApiServer(cluster, now, out);
  AddDecisions(cluster.stats, out);
  AddHoldAndPause(cluster, now, out);
  AddOtherController(cluster, now, out);
  AddBuiltIn(cluster, out);
  AddProbes(cluster, out);
  AddZones(cluster, out);
  AddUpstream(cluster, out);
}

}  // namespace nlc::metrics
