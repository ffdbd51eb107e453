// Builds the real outside world around a Replica, and runs it until a signal.

#include <fmt/format.h>
#include <unistd.h>
#include <uuid.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "api/server/server.h"
#include "base/event_loop.h"
#include "base/log.h"
#include "base/status.h"
#include "base/version.h"
#include "cmd/node-lifecycle-controller/logging.h"
#include "cmd/node-lifecycle-controller/options.h"
#include "kube/config/kubeconfig.h"
#include "kube/transport/curl_transport.h"
#include "metrics/server.h"
#include "policy/policy_file.h"
#include "policy/reloader.h"
#include "probes/sockets.h"
#include "runtime/forecaster.h"
#include "runtime/lease_relay.h"
#include "runtime/replica.h"

namespace nlc::cmd {
namespace {

// Waking up costs more than a heartbeat does, so watches are read in batches. A heartbeat that
// waits is only ever heard later, so this can make a verdict late by as much, but never early.
constexpr Duration kWatchBatch = 80ms;

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  return Printable(host.data());
}

// The host's name and a random UUID, as client-go has it. Two processes never share an identity.
std::string NewIdentity() {
  std::array<unsigned char, sizeof(uuid_t)> uuid{};
  uuid_generate_random(uuid.data());
  std::array<char, UUID_STR_LEN> text{};
  uuid_unparse_lower(uuid.data(), text.data());
  return fmt::format("{}_{}", HostName(), text.data());
}

runtime::Replica::Options ReplicaOptions(const Options& options,
                                         const kube::ConnectionConfig& connection,
                                         probes::Network* probe_network,
                                         fencing::Agents* fence_agents) {
  controller::Settings settings = options.controller;
  if (settings.site.empty()) settings.site = HostName();
  election::ElectionSettings election = options.election;
  if (election.name_space.empty()) election.name_space = connection.pod_namespace;
  if (election.name_space.empty()) election.name_space = "kube-system";
  return {.identity = NewIdentity(),
          .client = options.client,
          .controller = std::move(settings),
          .election = std::move(election),
          .awaits_policy = !options.policy_file.empty(),
          .probe_network = probe_network,
          .fence_agents = fence_agents,
          .probe_loopback = options.probe_loopback,
          .timeline_file = options.timeline_file};
}

absl::StatusOr<model::Policy> ParsePolicy(std::string_view text) {
  NLC_ASSIGN_OR_RETURN(policy::PolicyFile file, policy::ParsePolicy(text));
  return std::move(file.policy);
}

absl::Status Run(const Options& options) {
  EventLoop loop;
  std::function<void()> stop;
  loop.OnSignals({SIGTERM, SIGINT}, [&](int signal) {
    log::Info("Stopping", {{"signal", signal}});
    // A second signal does not wait for the Lease to be released.
    std::exchange(stop, [&loop] { loop.Stop(); })();
  });

  NLC_ASSIGN_OR_RETURN(const kube::ConnectionConfig connection,
                       kube::LoadConnectionConfig(options.connection));
  NLC_ASSIGN_OR_RETURN(
      const auto transport,
      kube::MakeCurlTransport(loop, connection,
                              {.user_agent = fmt::format("node-lifecycle-controller/{}", Version()),
                               .stream_batch = kWatchBatch}));
  const Logging logging(options.log);

  model::SnapshotBoard board;
  const auto probe_network =
      options.controller.probe_nodes ? probes::MakeSocketNetwork(loop) : nullptr;
  const auto fence_agents = fencing::MakeProgramAgents(loop, options.fencing);
  const runtime::Replica::Options replica_options =
      ReplicaOptions(options, connection, probe_network.get(), fence_agents.get());
  runtime::Replica replica(loop, *transport, board, replica_options);
  stop = [&] { replica.Stop([&loop] { loop.Stop(); }); };
  runtime::LeaseRelay relay(loop, replica.client(),
                            [&](const std::string& node) { replica.OnRelayFailed(node); });
  runtime::RelayAdapter relay_adapter(loop, relay);
  runtime::ForecastAdapter forecaster(loop, replica.forecaster(), ParsePolicy);

  NLC_ASSIGN_OR_RETURN(const auto metrics_server, metrics::Server::Start(options.metrics, board));
  NLC_ASSIGN_OR_RETURN(const auto api_server,
                       api::Server::Start(options.api, board, {&relay_adapter, &forecaster}));
  log::Info("Starting", {{"version", Version()},
                         {"commit", Commit()},
                         {"identity", replica_options.identity},
                         {"dry_run", options.controller.dry_run},
                         {"companion", options.controller.companion()},
                         {"metrics_port", metrics_server->port()}});

  if (options.controller.grace_period <= policy::kLongestHealthySilence &&
      !options.controller.companion()) {
    log::Warning("--node-monitor-grace-period is so short that it may blame a healthy kubelet",
                 {{"healthy_silence", FormatDuration(policy::kLongestHealthySilence)}});
  }

  std::optional<policy::Reloader> reloader;
  if (!options.policy_file.empty()) {
    reloader.emplace(loop, options.policy_file, [&](const absl::StatusOr<model::Policy>& policy) {
      replica.SetPolicy(policy);
    });
  }
  loop.Run();
  return absl::OkStatus();
}

absl::Status Main(int argc, const char* const* argv) {
  NLC_ASSIGN_OR_RETURN(const auto parsed, ParseOptions(argc, argv));
  if (const auto* options = std::get_if<Options>(&parsed)) return Run(*options);
  fmt::print("{}", std::get<std::string>(parsed));
  return absl::OkStatus();
}

}  // namespace
}  // namespace nlc::cmd

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a bug throws
  // Any client could make gRPC write an error to our log, by failing a handshake.
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);
  std::signal(SIGPIPE, SIG_IGN);
  const absl::Status status = nlc::cmd::Main(argc, argv);
  if (status.ok()) return EXIT_SUCCESS;
  fmt::print(stderr, "node-lifecycle-controller: {}\n", nlc::Printable(nlc::Message(status)));
  return EXIT_FAILURE;
}
