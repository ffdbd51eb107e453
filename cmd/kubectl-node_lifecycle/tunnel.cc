#include "cmd/kubectl-node_lifecycle/tunnel.h"

#include <fmt/ranges.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/status.h"

namespace nlc::plugin {
namespace {

// A replica may be on the node that has just died, where kubectl would wait for long.
constexpr Duration kPatience = 5s;

std::pair<UniqueFd, UniqueFd> SocketPair() {
  std::array<int, 2> ends = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

absl::StatusOr<Tunnel> Open(const Kubectl& kubectl, const Release& release, const std::string& pod,
                            nlctl::Connection connection, const Capture& errors) {
  const std::string where = "--namespace=" + release.name_space;
  auto [ours, theirs] = SocketPair();
  if (release.grpc_address.starts_with("unix:")) {
    auto exec = std::make_unique<Child>(
        kubectl.Command(
            {"exec", "--stdin", "--quiet", where, "pods/" + pod, "--", "nlctl", "dial-stdio"}),
        Child::Options{.in = theirs.get(), .out = theirs.get(), .errors = errors.fd()});
    return Tunnel{{}, std::move(exec), nlctl::Client::Over(std::move(ours), connection.timeout)};
  }

  const std::string port = release.grpc_address.substr(release.grpc_address.rfind(':') + 1);
  auto forward = std::make_unique<Child>(
      kubectl.Command({"port-forward", "--address=127.0.0.1", where, "pods/" + pod, ":" + port}),
      Child::Options{.out = theirs.get(), .errors = errors.fd()});
  theirs = {};
  // It prints "Forwarding from 127.0.0.1:40123 -> 9441" in one write.
  std::array<char, 128> line{};
  pollfd printed{ours.get(), POLLIN};
  const bool has_line = poll(&printed, 1, static_cast<int>(connection.timeout / 1ms)) == 1 &&
                        read(ours.get(), line.data(), line.size() - 1) > 0;
  const std::string_view text(line.data());
  const size_t address = text.find("127.0.0.1:");
  if (!has_line || address == std::string::npos)
    return absl::UnavailableError(errors.LastLine("the port-forward does not start"));
  connection.server = text.substr(address, text.find(' ', address) - address);
  NLC_ASSIGN_OR_RETURN(nlctl::Client client, nlctl::Client::Create(connection));
  return Tunnel{std::move(ours), std::move(forward), std::move(client)};
}

absl::StatusOr<Tunnel> Reach(const Kubectl& kubectl, const Release& release, const std::string& pod,
                             const nlctl::Connection& connection) {
  const Capture errors;
  NLC_ASSIGN_OR_RETURN(Tunnel tunnel, Open(kubectl, release, pod, connection, errors));
  const absl::Status status = tunnel.client.Call(nlctl::v1::GetStatusRequest()).status();
  if (!status.ok()) return absl::UnavailableError(errors.LastLine(Message(status)));
  return tunnel;
}

// The running pods, those that are likeliest to answer first, and of those the leader.
absl::StatusOr<std::vector<std::string>> Candidates(const Kubectl& kubectl,
                                                    const Release& release) {
  NLC_ASSIGN_OR_RETURN(const Json list,
                       kubectl.Object({"get", "pods", "--namespace=" + release.name_space,
                                       "--selector=" + release.pod_selector,
                                       "--field-selector=status.phase=Running"}));
  const Arguments get = release.On("get", "leases.coordination.k8s.io/" + release.election_name);
  const Json lease = release.dry_run ? Json() : kubectl.ObjectIfAny(get).value_or(Json());
  // An identity begins with a host name, which on the host's network is the node's.
  const std::string leader = At(lease, "/spec/holderIdentity");
  const std::string host = leader.substr(0, leader.find_first_of("._"));
  std::vector<std::tuple<bool, bool, std::string, std::string>> ranked;
  for (const Json& pod : At<Json::array_t>(list, "/items")) {
    const std::string name = At(pod, "/metadata/name");
    const std::string node = At(pod, "/spec/nodeName");
    const bool ready = std::ranges::any_of(
        At<Json::array_t>(pod, "/status/conditions"), [](const Json& condition) {
          return At(condition, "/type") == "Ready" && At(condition, "/status") == "True";
        });
    const bool leads = name == host || node.substr(0, node.find('.')) == host;
    // Of dry runs, the oldest has seen most.
    ranked.emplace_back(!ready || !At(pod, "/metadata/deletionTimestamp").empty(), !leads,
                        At(pod, "/metadata/creationTimestamp"), name);
  }
  std::ranges::sort(ranked);
  std::vector<std::string> names;
  names.reserve(ranked.size());
  for (const auto& pod : ranked) names.push_back(std::get<3>(pod));
  return names;
}

}  // namespace

absl::StatusOr<Tunnel> ReachReplica(const Kubectl& kubectl, const Release& release,
                                    const nlctl::Connection& connection) {
  if (release.needs_tls && connection.cert_file.empty()) {
    return absl::UnavailableError(
        "this release has mutual TLS, so give --ca-file, --cert-file and --tls-server-name");
  }
  NLC_ASSIGN_OR_RETURN(const std::vector<std::string> pods, Candidates(kubectl, release));
  if (pods.empty()) {
    return absl::UnavailableError(
        fmt::format("no replica is running; see kubectl -n {} describe pods -l {}",
                    release.name_space, release.pod_selector));
  }
  std::vector<std::string> reasons;
  for (const std::string& pod : pods) {
    nlctl::Connection first_try = connection;
    if (&pod != &pods.back()) first_try.timeout = std::min(connection.timeout, kPatience);
    absl::StatusOr<Tunnel> tunnel = Reach(kubectl, release, pod, first_try);
    if (tunnel.ok()) tunnel->client.set_timeout(connection.timeout);
    if (!absl::IsUnavailable(tunnel.status())) return tunnel;
    reasons.push_back(fmt::format("{}: {}", pod, Message(tunnel.status())));
  }
  return absl::UnavailableError(fmt::format("no replica answers ({})", fmt::join(reasons, "; ")));
}

}  // namespace nlc::plugin
