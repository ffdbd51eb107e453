#include "cmd/nlctl/commands.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iostream>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "base/unique_fd.h"
#include "cmd/nlctl/client.h"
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

// False at the end of either. Both block, so a write is whole.
bool CopySome(int from, int to) {
  std::array<char, 32768> buffer{};
  const ssize_t size = read(from, buffer.data(), buffer.size());
  return size > 0 && write(to, buffer.data(), size) == size;
}

// How the plugin reaches a replica that listens on a Unix socket. It copies bytes both ways between
// standard input and output and "unix:PATH", until either side ends.
absl::Status DialStdio(const std::string& server) {
  constexpr std::string_view kScheme = "unix:";
  sockaddr_un address{.sun_family = AF_UNIX};
  if (!server.starts_with(kScheme))
    return InvalidArgument("--server: {} is not unix:PATH", Quoted(server));
  server.copy(address.sun_path, sizeof address.sun_path - 1, kScheme.size());
  const UniqueFd replica(socket(AF_UNIX, SOCK_STREAM, 0));
  if (connect(replica.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return absl::UnavailableError(fmt::format("{}: {}", server, std::strerror(errno)));

  std::array<pollfd, 2> sources = {{{STDIN_FILENO, POLLIN}, {replica.get(), POLLIN}}};
  while (poll(sources.data(), sources.size(), -1) > 0) {
    if (sources[0].revents != 0 && !CopySome(STDIN_FILENO, replica.get())) break;
    if (sources[1].revents != 0 && !CopySome(replica.get(), STDOUT_FILENO)) break;
  }
  return absl::OkStatus();
}

void ReportBeat(const Invocation& invocation, const v1::HeartbeatResponse& response,
                Output& output) {
  if (!output.PrintJson(response)) {
    output.table().Add(
        {{fmt::format("Renewed the Lease of {}. The next renewal is due in {}.",
                      invocation.argument, FormatDuration(ToDuration(response.interval())))}});
    output.table().Flush();
  }
  if (!response.status_required()) return;
  output.terminal().Tell(
      "Warning: ", "the node is not Ready, and no heartbeat can make it so. Post its status:");
  output.terminal().Tell(
      "  ",
      fmt::format(R"(kubectl patch node {0} --subresource=status -p '{{"status":{{"conditions":)"
                  R"([{{"type":"Ready","status":"True","reason":"AgentReady","message":"",)"
                  R"("lastHeartbeatTime":"{1}","lastTransitionTime":"{1}"}}]}}}}')",
                  invocation.argument, FormatTime(WallClockNow())));
}

// `fail` prints an error, and gives its exit code. This may replace `client` with a new one.
Exit SendHeartbeats(const Invocation& invocation, Client& client, Output& output,
                    const std::function<Exit(const absl::Status&)>& fail) {
  v1::HeartbeatRequest request;
  request.set_node(invocation.argument);
  if (!invocation.follow) {
    const absl::StatusOr<v1::HeartbeatResponse> response = client.Call(request);
    if (!response.ok()) return fail(response.status());
    ReportBeat(invocation, *response, output);
    return response->status_required() ? Exit::kStatusRequired : Exit::kDone;
  }

  // This prints only when the outcome changes, and ends only if the server refuses the heartbeat.
  Duration interval = 1s;
  Duration patience = invocation.connection.timeout;
  std::string outcome;
  while (true) {
    client.set_timeout(patience);
    const absl::StatusOr<v1::HeartbeatResponse> response = client.Call(request);
    if (response.ok()) {
      const std::string& state = v1::Node::State_Name(response->state());
      if (std::exchange(outcome, state) != state) ReportBeat(invocation, *response, output);
      interval = std::max<Duration>(ToDuration(response->interval()), 100ms);
      // Waiting longer for a replica that hangs would use up the node's grace period.
      patience = std::min(invocation.connection.timeout, std::max<Duration>(interval, 1s));
    } else if (ExitFor(response.status()) == Exit::kNoAnswer) {
      const std::string problem(Message(response.status()));
      if (std::exchange(outcome, problem) != problem) fail(response.status());
      interval = std::min<Duration>(interval, 2s);
      // A new connection may reach another replica, and uses certificates that have rotated.
      if (auto fresh = Client::Create(invocation.connection); fresh.ok()) client = *fresh;
    } else {
      return fail(response.status());
    }
    std::this_thread::sleep_for(interval);
  }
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
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);  // its log repeats what a call's status says
  const bool colour = isatty(STDOUT_FILENO) == 1 &&
                      absl::NullSafeStringView(std::getenv("NO_COLOR")).empty() &&
                      absl::NullSafeStringView(std::getenv("TERM")) != "dumb";
  return static_cast<int>(
      Run(std::move(arguments), {std::cout, std::cerr, colour}, program, remote));
}

}  // namespace nlc::nlctl
