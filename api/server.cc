#include "api/server.h"

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>
#include <optional>
#include <string_view>
#include <utility>

#include "api/credentials.h"
#include "api/endpoint.h"
#include "api/feed.h"
#include "api/service.h"
#include "base/log.h"
#include "base/status.h"

namespace nlc::api {
namespace {

// gRPC tells why it cannot listen only in its log. While this is set, errors go here instead.
thread_local std::string* captured_error = nullptr;

void RouteGrpcLog(gpr_log_func_args* entry) {
  if (captured_error != nullptr && entry->severity == GPR_LOG_SEVERITY_ERROR) {
    *captured_error = entry->message;
    return;
  }
  // Any stranger can cause an error by failing a handshake, so it is not worth a warning.
  log::Debug("Message from gRPC", {{"text", entry->message}});
}

// The operating system's part of a gRPC error, if it has one.
std::string_view RootCause(std::string_view error) {
  constexpr std::string_view kField = "os_error:\"";
  const size_t start = error.rfind(kField);
  if (start == std::string_view::npos) return error;
  error.remove_prefix(start + kField.size());
  return error.substr(0, error.find('"'));
}

absl::Status CannotListen(const Endpoint& endpoint, std::string_view cause) {
  return absl::UnavailableError(fmt::format("--grpc-bind-address: cannot listen on {}: {}",
                                            Printable(endpoint.ToString()), Printable(cause)));
}

void SetLimits(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(64 << 10);
  builder.SetMaxSendMessageSize(16 << 20);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 256);
  // Only reflection takes a thread for each call.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(size_t{128} << 20U).SetMaxThreads(16));

  // Peers that have vanished or never speak give their connections back.
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 300'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
}

}  // namespace

struct Server::Running {
  Running(controller::SnapshotBoard& board, const WatchLimits& limits) : feed(board, limits) {}

  Feed feed;
  std::unique_ptr<grpc::Service> service;
  std::shared_ptr<grpc::ServerCredentials> credentials;
  std::unique_ptr<grpc::Server> server;
};

Server::Server() = default;

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options,
                                                      controller::SnapshotBoard& board,
                                                      HeartbeatRelay* relay,
                                                      const WatchLimits& limits) {
  NLC_ASSIGN_OR_RETURN(std::optional<Endpoint> endpoint, ChooseEndpoint(options));
  std::unique_ptr<Server> server(new Server);
  if (!endpoint) return server;
  // gRPC would take the socket away from its owner.
  if (!endpoint->socket_path.empty() && SocketIsLive(endpoint->socket_path)) {
    return CannotListen(*endpoint, "Address already in use");
  }

  gpr_set_log_function(RouteGrpcLog);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();

  auto running = std::make_unique<Running>(board, limits);
  NLC_ASSIGN_OR_RETURN(running->credentials, MakeCredentials(options));
  running->service = MakeService({.board = board,
                                  .feed = running->feed,
                                  .relay = options.enable_heartbeat ? relay : nullptr,
                                  .mutual_tls = !options.client_ca_file.empty(),
                                  .longest_lag = limits.lag});

  grpc::ServerBuilder builder;
  builder.RegisterService(running->service.get());
  SetLimits(builder);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  int port = 0;
  builder.AddListeningPort(endpoint->ToString(), running->credentials, &port);

  std::string error;
  captured_error = &error;
  running->server = builder.BuildAndStart();
  captured_error = nullptr;
  if (!running->server) return CannotListen(*endpoint, RootCause(error));

  endpoint->port = port;
  server->address_ = endpoint->ToString();
  server->running_ = std::move(running);
  log::Info("Serving gRPC", {{"address", server->address_},
                             {"tls", !options.tls_cert_file.empty()},
                             {"client_certificates", !options.client_ca_file.empty()},
                             {"heartbeat", options.enable_heartbeat}});
  return server;
}

Server::~Server() {
  if (!running_) return;
  running_->feed.Close();
  running_->server->Shutdown(std::chrono::system_clock::now() + 100ms);
}

}  // namespace nlc::api
