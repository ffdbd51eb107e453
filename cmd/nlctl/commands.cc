#include "cmd/nlctl/commands.h"

#include <grpc/support/log.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string_view>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "cmd/nlctl/client.h"
#include "cmd/nlctl/dial_stdio.h"
#include "cmd/nlctl/heartbeat.h"
#include "cmd/nlctl/inquiry.h"
#include "policy/policy_file.h"

namespace nlc::nlctl {
namespace {

constexpr std::string_view kHowToConnect =
    "To reach a replica in a cluster, use kubectl node-lifecycle, run nlctl inside its pod, or\n"
    "forward its port:\n"
    "  kubectl -n NAMESPACE exec POD -- nlctl nodes\n"
    "  kubectl -n NAMESPACE port-forward POD 9441\n"
    "Give another address with --server or $NLCTL_SERVER. A server with TLS needs --ca-file, and\n"
    "one with mutual TLS also a --cert-file and --key-file that its authority has signed.\n";

Exit CheckPolicy(const Invocation& invocation, const Terminal& terminal) {
  const std::string& path = invocation.argument;
  const absl::StatusOr<policy::KeptPolicy> kept = policy::ReadPolicyOrValues(path);
  if (!kept.ok()) {
    terminal.Tell("error: ", Message(kept.status()));
    return Exit::kRefused;
  }
  const policy::PolicyFile& file = kept->file;
  std::vector<std::string> problems = file.ignored_proofs;
  if (invocation.companion || kept->for_companion)
    std::ranges::copy(file.policy.unfit_for_companion, std::back_inserter(problems));
  for (const std::string& problem : problems)
    terminal.Tell("error: ", fmt::format("{}: {}", Printable(path), problem));
  if (!problems.empty()) return Exit::kRefused;
  for (const std::string& line : file.warnings) terminal.Tell("Warning: ", line);
  for (const std::string& line : file.advice) terminal.Tell("Warning: ", line);
  terminal.out << fmt::format("{} is {}a valid policy with {}.\n", Printable(path),
                              kept->in_values ? "a values file that has " : "",
                              Count(static_cast<int>(file.policy.pools.size()), "pool"));
  return Exit::kDone;
}

// gRPC's log repeats what a call's status says, except that a certificate or a key is invalid.
void PrintGrpcLog(gpr_log_func_args* entry) {
  const std::string_view message = entry->message;
  if (message.starts_with("Invalid ")) std::cerr << "error: " + Printable(message) + "\n";
}

}  // namespace

Exit AskServer(const Invocation& invocation, Output& output) {
  const Terminal& terminal = output.terminal();
  const std::string& server = invocation.connection.server;
  if (invocation.command == Command::kDialStdio) return terminal.Conclude(DialStdio(server));
  absl::StatusOr<Client> client = Client::Create(invocation.connection);
  if (!client.ok()) {
    terminal.Tell("error: ", Message(client.status()));
    return Exit::kBadUsage;
  }
  const auto conclude = [&](const absl::Status& status) {
    if (ExitFor(status) != Exit::kNoAnswer || client->connected()) return terminal.Conclude(status);
    terminal.Tell("error: ", fmt::format("no answer from {}: {}", server, Message(status)));
    terminal.errors << kHowToConnect;
    return Exit::kNoAnswer;
  };
  if (invocation.command == Command::kHeartbeat)
    return SendHeartbeats(invocation, *client, output, conclude);
  return conclude(Inquire(invocation, *client, output));
}

Exit Run(std::vector<std::string> arguments, const Terminal& terminal, Program program,
         Remote remote) {
  const absl::StatusOr<Invocation> invocation = ParseInvocation(program, std::move(arguments));
  if (!invocation.ok()) {
    terminal.Tell("error: ",
                  fmt::format("{}; see {} --help", Message(invocation.status()), NameOf(program)));
    return Exit::kBadUsage;
  }
  Exit exit = Exit::kDone;
  if (invocation->command == Command::kPrint) {
    terminal.out << invocation->argument;
  } else if (invocation->command == Command::kCheckPolicy) {
    exit = CheckPolicy(*invocation, terminal);
  } else {
    Output output(*invocation, terminal);
    exit = remote(*invocation, output);
  }
  if (terminal.out.flush()) return exit;
  terminal.Tell("error: ", "cannot write the output");
  return Exit::kRefused;
}

int Main(std::vector<std::string> arguments, Program program, Remote remote) {
  gpr_set_log_function(PrintGrpcLog);
  const bool colour = isatty(STDOUT_FILENO) == 1 &&
                      absl::NullSafeStringView(std::getenv("NO_COLOR")).empty() &&
                      absl::NullSafeStringView(std::getenv("TERM")) != "dumb";
  return static_cast<int>(
      Run(std::move(arguments), {std::cout, std::cerr, colour}, program, remote));
}

}  // namespace nlc::nlctl
