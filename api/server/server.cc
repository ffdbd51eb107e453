#include "api/server/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <unistd.h>

#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include "api/server/acceptor.h"
#include "api/server/backlog.h"
#include "api/server/credentials.h"
#include "api/server/endpoint.h"
#include "api/server/feed.h"
#include "api/server/service.h"
#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"

namespace nlc::api {
namespace {

void SetLimits(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(96 << 10);  // a policy file, and the names of some nodes
  builder.SetMaxSendMessageSize(16 << 20);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 256);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);  // records that nothing serves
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
  Running(model::SnapshotBoard& board, const Limits& limits, std::vector<Listener> listeners)
      : acceptor(std::move(listeners), limits.connections),
        backlog(limits.backlog_bytes),
        feed(board, limits) {}

  Acceptor acceptor;
  Backlog backlog;
  Feed feed;
  std::string socket_path;
  std::unique_ptr<grpc::Service> service;
  std::shared_ptr<grpc::ServerCredentials> credentials;
  std::unique_ptr<grpc::Server> server;
};

Server::Server() = default;

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options,
                                                      model::SnapshotBoard& board,
                                                      Backends backends, const Limits& limits) {
  NLC_ASSIGN_OR_RETURN(std::optional<Endpoint> endpoint, ChooseEndpoint(options));
  std::unique_ptr<Server> server(new Server);
  if (!endpoint) return server;
  NLC_ASSIGN_OR_RETURN(auto credentials, MakeCredentials(options));
  absl::StatusOr<std::vector<Listener>> listeners = ListenOn(*endpoint);
  if (!listeners.ok()) {
    return WithContext(listeners.status(), "--grpc-bind-address " + Quoted(options.bind_address));
  }
  endpoint->port = listeners->front().port;

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();

  auto running = std::make_unique<Running>(board, limits, *std::move(listeners));
  running->socket_path = endpoint->socket_path;
  running->credentials = std::move(credentials);
  running->service = MakeService({.board = board,
                                  .feed = running->feed,
                                  .backlog = running->backlog,
                                  .relay = options.enable_heartbeat ? backends.relay : nullptr,
                                  .forecaster = backends.forecaster,
                                  .mutual_tls = !options.client_ca_file.empty()});

  grpc::ServerBuilder builder;
  builder.RegisterService(running->service.get());
  SetLimits(builder);
  const std::shared_ptr door = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
      running->credentials);
  running->server = builder.BuildAndStart();
  if (!running->server) return absl::InternalError("cannot start the gRPC server");
  running->acceptor.Start([door](const Listener& listener, UniqueFd connection) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
    parameters.listener_fd = listener.socket.get();
    parameters.fd = connection.Release();
    door->HandleNewConnection(&parameters);
  });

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
  running_->acceptor.Stop();
  if (!running_->socket_path.empty()) unlink(running_->socket_path.c_str());
  running_->feed.Close();
  running_->server->Shutdown(std::chrono::system_clock::now() + 100ms);
}

}  // namespace nlc::api
