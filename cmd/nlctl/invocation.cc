#include "cmd/nlctl/invocation.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/address.h"
#include "base/status.h"
#include "base/version.h"

namespace nlc::nlctl {
namespace {

void DeclareConnection(CLI::App& app, Connection& connection, std::string& timeout) {
  app.add_option("-s,--server", connection.server, "A replica, as HOST:PORT or unix:PATH")
      ->envname("NLCTL_SERVER")
      ->capture_default_str();
  app.add_option("--ca-file", connection.ca_file, "Use TLS, and trust these authorities")
      ->envname("NLCTL_CA_FILE");
  app.add_option("--cert-file", connection.cert_file, "Use TLS, with this client certificate")
      ->envname("NLCTL_CERT_FILE");
  app.add_option("--key-file", connection.key_file, "Its key, if that is in another file")
      ->envname("NLCTL_KEY_FILE");
  app.add_option("--tls-server-name", connection.tls_server_name,
                 "The name in the server's certificate, if it is not the host")
      ->envname("NLCTL_TLS_SERVER_NAME");
  app.add_option("--request-timeout", timeout, "How long to wait for an answer")
      ->capture_default_str();
}

void DeclareCommands(CLI::App& app, Invocation& invocation) {
  const auto declare = [&](CLI::App& parent, const char* name, Command command, const char* help) {
    CLI::App* subcommand = parent.add_subcommand(name, help);
    subcommand->callback([&invocation, command] { invocation.command = command; });
    return subcommand;
  };
  const auto with_node = [&](CLI::App* subcommand) {
    subcommand->add_option("NODE", invocation.argument, "The name of a node")->required();
    return subcommand;
  };

  CLI::App* nodes = declare(app, "nodes", Command::kNodes, "List nodes and what is next for each");
  nodes->add_flag("-w,--watch", invocation.follow, "Go on to print changes");
  nodes->add_option("-l,--selector", invocation.selector, "A label selector, as for kubectl");
  nodes->add_option("--zone", invocation.zone, "Only the nodes of this ZONE or REGION/ZONE");
  nodes->add_option("--state", invocation.states, fmt::format("Any of {}", kStatusWords))
      ->delimiter(',')
      ->allow_extra_args(false);

  with_node(declare(app, "explain", Command::kExplain,
                    "Say why a node is in its state, what is next, and what holds that back"));
  with_node(declare(app, "pods", Command::kPods, "List a node's pods, and when each is evicted"))
      ->add_flag("-w,--watch", invocation.follow, "List them again when any changes");
  declare(app, "zones", Command::kZones, "List zones and the pace of their taints");
  with_node(declare(app, "heartbeat", Command::kHeartbeat, "Renew a node's Lease, as that node"))
      ->add_flag("--repeat", invocation.follow, "Keep doing so, at the pace that the server asks");

  CLI::App* policy = app.add_subcommand("policy", "Work with policy files");
  policy->require_subcommand(1);
  CLI::App* check =
      declare(*policy, "check", Command::kCheckPolicy, "Check a policy file; it needs no server");
  check->add_option("FILE", invocation.argument, "The file")->required();
  check->add_flag("--companion", invocation.companion,
                  "Refuse what cannot work beside the built-in controller");
}

absl::Status CheckConnection(const Connection& connection) {
  if (connection.timeout <= 0s) return InvalidArgument("--request-timeout must be above 0");
  if (connection.cert_file.empty() && !connection.key_file.empty()) {
    return InvalidArgument("--key-file needs --cert-file");
  }
  const std::string& server = connection.server;
  // gRPC also takes dns:HOST:PORT.
  const absl::StatusOr<HostAndPort> parts = SplitAddress(
      server.substr(server.starts_with("dns:") && std::ranges::count(server, ':') > 1 ? 4 : 0));
  const bool has_host = parts.ok() && !parts->host.empty() && server.find('/') == std::string::npos;
  if (!has_host && !server.starts_with("unix:")) {
    return InvalidArgument("--server: {} is not HOST:PORT or unix:PATH", Quoted(server));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Invocation> ParseInvocation(std::vector<std::string> arguments) {
  Invocation invocation;
  std::string timeout = FormatDuration(invocation.connection.timeout);
  CLI::App app("Asks node-lifecycle-controller why, and what happens next.", "nlctl");
  app.fallthrough();
  app.require_subcommand(0, 1);
  app.option_defaults()->take_last();
  app.set_version_flag("--version", fmt::format("nlctl {} ({})", Version(), Commit()));
  app.add_option("-o,--output", invocation.output, "More columns, or JSON")
      ->check(CLI::IsMember({"wide", "json"}));
  DeclareConnection(app, invocation.connection, timeout);
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  DeclareCommands(app, invocation);
  app.footer(
      "Exit codes: 0 done, 1 refused, 2 bad usage, 3 no answer for now, 4 the heartbeat is stored\n"
      "but the node must post its status.");

  try {
    std::reverse(arguments.begin(), arguments.end());  // as CLI11 wants them
    app.parse(arguments);
  } catch (const CLI::CallForVersion& version) {
    return Invocation{.argument = fmt::format("{}\n", version.what())};
  } catch (const CLI::CallForHelp&) {
    return Invocation{.argument = app.help()};
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(error.what());
  }
  if (invocation.command == Command::kPrint) return Invocation{.argument = app.help()};

  NLC_ASSIGN_OR_RETURN(invocation.connection.timeout,
                       WithContext(ParseDuration(timeout), "--request-timeout"));
  NLC_RETURN_IF_ERROR(CheckConnection(invocation.connection));
  return invocation;
}

}  // namespace nlc::nlctl
