#include "cmd/node-lifecycle-controller/options.h"

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string_view>

#include "base/status.h"
#include "base/time.h"
#include "base/version.h"
#include "cmd/node-lifecycle-controller/flag_set.h"
#include "kube/objects/validation.h"

namespace nlc::cmd {
namespace {

// The options, and the flags that are not stored as they are given.
struct CommandLine : Options {
  double unhealthy_zone_threshold = controller.unhealthy_zone_threshold;
  Duration monitor_period = 5s;
  std::string node_name;
  std::string resource_lock = "leases";
  std::string logging_format = "text";
  bool companion = false;
  bool help = false;
  bool version = false;
};

void DeclareConnection(CommandLine& line, FlagSet& flags) {
  flags.Group("Connection");
  flags.Add("--kubeconfig", line.connection.kubeconfig,
            "Else $KUBECONFIG, the pod's service account, or ~/.kube/config");
  flags.Add("--context", line.connection.context, "The kubeconfig's context to use");
  flags.Add("--master", line.connection.master, "The API server's URL, replacing any other");
  flags.Add("--kube-api-qps", line.client.qps, "Requests a second; negative for no limit");
  flags.Add("--kube-api-burst", line.client.burst, "Requests that may be sent at once");
}

void DeclareDecisions(CommandLine& line, FlagSet& flags) {
  controller::Settings& settings = line.controller;
  flags.Group("Decisions");
  flags.Add("--node-monitor-grace-period", settings.grace_period,
            "The silence after which a node is marked Unknown");
  flags.Add("--node-startup-grace-period", settings.startup_grace_period,
            "The same, for a node that has never posted its status");
  flags.Add("--node-monitor-period", line.monitor_period,
            "Has no effect: each node is judged at its own deadline");
  flags.Add("--node-eviction-rate", settings.eviction_rate,
            "Nodes a second that may be tainted NoExecute in each zone");
  flags.Add("--secondary-node-eviction-rate", settings.secondary_eviction_rate,
            "The same, in a large zone that is partly disrupted");
  flags.Add("--large-cluster-size-threshold", settings.large_zone_size,
            "A zone with more nodes than this is large");
  flags.Add("--unhealthy-zone-threshold", line.unhealthy_zone_threshold,
            "The share of nodes not Ready at which a zone is partly disrupted");
  flags.Add("--hold", settings.hold, "Hold evictions back while nearly every node is silent");
  flags.Add("--hold-threshold", settings.hold_threshold,
            "The share of every zone's workers that must be overdue for a hold");
  flags.Add("--hold-time-limit", settings.hold_time_limit, "The longest that a hold lasts");
  flags.Add("--repair-pod-readiness", settings.repair_pod_readiness,
            "Undo our Ready=False on pods that keep it after their node has recovered");
  flags.Add("--policy-file", line.policy_file, "A YAML file of pools, reloaded when it changes");
  flags.Add("--dry-run", settings.dry_run, "Write nothing, and report what would have been done");
  flags.Add("--timeline-file", line.timeline_file,
            "Where a dry run keeps its timeline; else only in memory");
}

void DeclareCompanion(CommandLine& line, FlagSet& flags) {
  flags.Group("Beside the built-in controller");
  flags.Add("--companion", line.companion,
            "Work beside the built-in controller, going earlier than it or holding it back");
  flags.Add(
      "--built-in-grace-period", line.controller.built_in_grace_period,
      "That controller's grace period, or less. With --companion it is also the default for ours");
}

void DeclareProbes(CommandLine& line, FlagSet& flags) {
  flags.Group("Probes");
  flags.Add(
      "--probe-nodes", line.controller.probe_nodes,
      "Watch each node's machine, to take dead pods out of Services sooner and keep serving ones");
  flags.Add("--node-name", line.node_name,
            "The node that this replica runs on; else the host's name");
  flags.Add("--probe-loopback", line.probe_loopback,
            "Probe loopback addresses too, for a cluster on one machine");
}

void DeclareFencing(CommandLine& line, FlagSet& flags) {
  flags.Group("Fence agents");
  flags.Add("--fence-agents-dir", line.fencing.agents, "Where the agents that pools name are");
  flags.Add("--fence-options-dir", line.fencing.options,
            "Their options: a file for each node, and _defaults for all");
}

void DeclareElection(CommandLine& line, FlagSet& flags) {
  election::ElectionSettings& election = line.election;
  flags.Group("Leader election");
  flags.Add("--leader-elect", election.enabled, "Act only while holding the election Lease");
  flags.Add("--leader-elect-lease-duration", election.lease_duration,
            "How long standbys wait for a silent leader");
  flags.Add("--leader-elect-renew-deadline", election.renew_deadline,
            "How long the leader acts without a successful renewal");
  flags.Add("--leader-elect-retry-period", election.retry_period, "The time between renewals");
  flags.Add("--leader-elect-resource-lock", line.resource_lock, "The only kind of lock");
  flags.Add("--leader-elect-resource-name", election.name,
            "The name of the Lease and of the control ConfigMap");
  flags.Add("--leader-elect-resource-namespace", election.name_space,
            "Their namespace; else the pod's own, or kube-system");
}

void DeclareServing(CommandLine& line, FlagSet& flags) {
  flags.Group("Serving");
  flags.Add("--metrics-bind-address", line.metrics.bind_address,
            "Where to serve /metrics, /healthz and /readyz; 0 for nowhere");
  flags.Add("--per-node-metrics", line.metrics.per_node, "Export series for each node");
  flags.Add("--grpc-bind-address", line.api.bind_address,
            "Where to serve the gRPC API; 0 for nowhere");
  flags.Add("--grpc-tls-cert-file", line.api.tls_cert_file, "The gRPC server's certificate");
  flags.Add("--grpc-tls-key-file", line.api.tls_key_file, "Its private key");
  flags.Add("--grpc-client-ca-file", line.api.client_ca_file,
            "The authorities that sign the certificates of gRPC clients");
  flags.Add("--grpc-allow-insecure", line.api.insecure,
            "Serve gRPC beyond loopback without mutual TLS");
  flags.Add("--enable-heartbeat", line.api.enable_heartbeat,
            "Serve the Heartbeat RPC, which needs mutual TLS");

  flags.Group("Output");
  flags.Add("-v,--v", line.log.verbosity, "Verbosity; 4 and more adds debug lines");
  flags.Add("--logging-format", line.logging_format, "Either text or json");
  flags.Add("--version", line.version, "Print the version and exit");
  flags.Add("-h,--help", line.help, "Print this help and exit");
}

absl::Status CheckRanges(const CommandLine& line) {
  struct Rule {
    std::string_view flag;
    bool holds;
    std::string_view demand;
  };
  const controller::Settings& settings = line.controller;
  const std::initializer_list<Rule> rules = {
      {"--node-monitor-grace-period", settings.grace_period >= 1s, "at least 1s"},
      {"--node-startup-grace-period", settings.startup_grace_period >= 1s, "at least 1s"},
      {"--built-in-grace-period", settings.built_in_grace_period >= 1s, "at least 1s"},
      {"--node-eviction-rate", settings.eviction_rate >= 0, "0 or more"},
      {"--secondary-node-eviction-rate", settings.secondary_eviction_rate >= 0, "0 or more"},
      {"--large-cluster-size-threshold", settings.large_zone_size >= 0, "0 or more"},
      {"--unhealthy-zone-threshold",
       line.unhealthy_zone_threshold >= 0 && line.unhealthy_zone_threshold <= 1, "from 0 to 1"},
      {"--hold-threshold", settings.hold_threshold > 0 && settings.hold_threshold <= 1,
       "above 0 and at most 1"},
      {"--hold-time-limit", settings.hold_time_limit > 0s, "above 0; --hold=false turns it off"},
      {"--kube-api-burst", line.client.burst >= 0 || line.client.qps < 0, "0 or more"},
      {"--leader-elect-resource-lock", line.resource_lock == "leases", "leases"},
      {"--logging-format", line.logging_format == "text" || line.logging_format == "json",
       "text or json"},
      {"--fence-agents-dir", !line.fencing.agents.empty(), "a folder"},
      {"--fence-options-dir", !line.fencing.options.empty(), "a folder"},
      {"--v", line.log.verbosity >= 0, "0 or more"},
  };
  for (const Rule& rule : rules) {
    if (!rule.holds) return InvalidArgument("{} must be {}", rule.flag, rule.demand);
  }
  return absl::OkStatus();
}

absl::Status CheckElection(const election::ElectionSettings& election) {
  NLC_RETURN_IF_ERROR(
      WithContext(kube::ValidateObjectName(election.name), "--leader-elect-resource-name"));
  if (!election.name_space.empty()) {
    NLC_RETURN_IF_ERROR(WithContext(kube::ValidateNamespace(election.name_space),
                                    "--leader-elect-resource-namespace"));
  }
  if (!election.enabled) return absl::OkStatus();

  if (election.retry_period <= 0s) {
    return InvalidArgument("--leader-elect-retry-period must be above 0");
  }
  if (election.lease_duration < 1s) {
    return InvalidArgument("--leader-elect-lease-duration must be at least 1s");
  }
  if (election.lease_duration <= election.renew_deadline) {
    return InvalidArgument(
        "--leader-elect-lease-duration ({}) must be longer than --leader-elect-renew-deadline ({})",
        FormatDuration(election.lease_duration), FormatDuration(election.renew_deadline));
  }
  if (election.renew_deadline <= election.retry_period + election.retry_period / 5) {
    return InvalidArgument(
        "--leader-elect-renew-deadline ({}) must be longer than 1.2 times "
        "--leader-elect-retry-period ({})",
        FormatDuration(election.renew_deadline), FormatDuration(election.retry_period));
  }
  return absl::OkStatus();
}

// As in client-go, zero stands for that library's default, and a negative rate for no limit.
kube::Client::Options ResolveBudget(kube::Client::Options given) {
  if (given.qps < 0) return {.qps = 1e9, .burst = 1'000'000'000};
  return {.qps = given.qps == 0 ? 5 : given.qps, .burst = given.burst == 0 ? 10 : given.burst};
}

}  // namespace

absl::StatusOr<std::variant<Options, std::string>> ParseOptions(int argc, const char* const* argv) {
  CommandLine line;
  FlagSet flags("node-lifecycle-controller",
                "Marks Kubernetes nodes whose heartbeats stop, taints them and evicts their pods.");
  DeclareConnection(line, flags);
  DeclareDecisions(line, flags);
  DeclareCompanion(line, flags);
  DeclareProbes(line, flags);
  DeclareFencing(line, flags);
  DeclareElection(line, flags);
  DeclareServing(line, flags);
  const std::span arguments(argv, static_cast<size_t>(argc));
  NLC_RETURN_IF_ERROR(flags.Parse(arguments.subspan(arguments.empty() ? 0 : 1)));
  if (line.help) return flags.Help();
  if (line.version) return fmt::format("node-lifecycle-controller {} ({})\n", Version(), Commit());

  NLC_RETURN_IF_ERROR(CheckRanges(line));
  NLC_RETURN_IF_ERROR(CheckElection(line.election));
  if (line.api.enable_heartbeat && line.controller.dry_run) {
    return InvalidArgument("--enable-heartbeat writes Leases, which --dry-run forbids");
  }

  if (!line.timeline_file.empty() && !line.controller.dry_run) {
    return InvalidArgument(
        "--timeline-file needs --dry-run; a leader stores its timeline in the cluster");
  }
  if (!line.node_name.empty())
    NLC_RETURN_IF_ERROR(WithContext(kube::ValidateObjectName(line.node_name), "--node-name"));
  if (line.companion) line.controller.mode = controller::Mode::kCompanion;
  if (line.companion && !flags.WasGiven("--node-monitor-grace-period"))
    line.controller.grace_period = line.controller.built_in_grace_period;
  line.controller.site = line.node_name;
  line.client = ResolveBudget(line.client);
  line.controller.unhealthy_zone_threshold = static_cast<float>(line.unhealthy_zone_threshold);
  line.log.json = line.logging_format == "json";
  return static_cast<const Options&>(line);
}

}  // namespace nlc::cmd
