#include "api/server/endpoint.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/address.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/unique_fd.h"

namespace nlc::api {
namespace {

constexpr std::string_view kUnixScheme = "unix:";
constexpr size_t kLongestSocketPath = sizeof(sockaddr_un::sun_path) - 1;

absl::StatusOr<Endpoint> ParseEndpoint(std::string_view address) {
  if (address.starts_with(kUnixScheme)) {
    std::string_view path = address.substr(kUnixScheme.size());
    if (path.starts_with("///")) path.remove_prefix(2);
    if (path.empty() || path.size() > kLongestSocketPath) {
      return InvalidArgument("the path of a socket must have 1 to {} bytes", kLongestSocketPath);
    }
    return Endpoint{.socket_path = std::string(path)};
  }
  const absl::StatusOr<HostAndPort> parts = SplitAddress(address);
  if (!parts.ok()) return InvalidArgument("{} is not HOST:PORT, unix:PATH or 0", Quoted(address));
  return Endpoint{.host = parts->host.empty() ? "[::]" : parts->host, .port = parts->port};
}

absl::StatusOr<Listener> ListenOnPath(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, kLongestSocketPath);
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  const auto open = [] {
    return UniqueFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  };
  if (std::error_code ignored; std::filesystem::is_socket(path, ignored) &&
                               connect(open().get(), generic, sizeof address) != 0) {
    std::filesystem::remove(path, ignored);
  }
  Listener listener{.socket = open()};
  if (bind(listener.socket.get(), generic, sizeof address) != 0 ||
      listen(listener.socket.get(), SOMAXCONN) != 0) {
    return absl::UnavailableError("cannot listen: " + std::generic_category().message(errno));
  }
  return listener;
}

}  // namespace

std::string Endpoint::ToString() const {
  return socket_path.empty() ? fmt::format("{}:{}", host, port)
                             : fmt::format("{}{}", kUnixScheme, socket_path);
}

absl::StatusOr<std::optional<Endpoint>> ChooseEndpoint(const ServerOptions& options) {
  constexpr std::string_view kMutualTls =
      "mutual TLS (--grpc-tls-cert-file, --grpc-tls-key-file and --grpc-client-ca-file)";
  if (options.bind_address.empty() || options.bind_address == "0") {
    if (!options.enable_heartbeat) return std::nullopt;
    return InvalidArgument(
        "--enable-heartbeat needs the server that --grpc-bind-address turns off");
  }
  const absl::StatusOr<Endpoint> endpoint = ParseEndpoint(options.bind_address);
  if (!endpoint.ok()) return WithContext(endpoint.status(), "--grpc-bind-address");

  const bool mutual_tls = !options.client_ca_file.empty();
  if (options.tls_cert_file.empty() != options.tls_key_file.empty()) {
    return InvalidArgument("--grpc-tls-cert-file and --grpc-tls-key-file go together");
  }
  if (mutual_tls && options.tls_cert_file.empty()) {
    return InvalidArgument(
        "--grpc-client-ca-file needs --grpc-tls-cert-file and --grpc-tls-key-file");
  }
  if (options.enable_heartbeat && !mutual_tls) {
    return InvalidArgument("--enable-heartbeat needs {}", kMutualTls);
  }
  const bool local = !endpoint->socket_path.empty() || IsLoopback(endpoint->host);
  if (!mutual_tls && !options.insecure && !local) {
    return InvalidArgument(
        "--grpc-bind-address {} is not loopback, so it needs {} or --grpc-allow-insecure",
        Quoted(options.bind_address), kMutualTls);
  }
  return *endpoint;
}

absl::StatusOr<std::vector<Listener>> ListenOn(const Endpoint& endpoint) {
  std::vector<Listener> listeners;
  if (!endpoint.socket_path.empty()) {
    NLC_ASSIGN_OR_RETURN(listeners.emplace_back(), ListenOnPath(endpoint.socket_path));
    return listeners;
  }
  // In gRPC's addresses, either wildcard means both families.
  const bool wildcard = endpoint.host == "[::]" || endpoint.host == "0.0.0.0";
  NLC_ASSIGN_OR_RETURN(listeners.emplace_back(),
                       Listen(fmt::format("{}:{}", wildcard ? "" : endpoint.host, endpoint.port)));
  if (endpoint.host == "localhost") {
    absl::StatusOr<Listener> second = Listen(fmt::format("[::1]:{}", listeners.front().port));
    if (second.ok()) listeners.push_back(*std::move(second));
  }
  return listeners;
}

}  // namespace nlc::api
