#include "cmd/nlctl/client.h"

#include <fcntl.h>
#include <grpcpp/channel.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/security/credentials.h>

#include <chrono>
#include <string>
#include <string_view>
#include <utility>

#include "base/address.h"
#include "base/pem.h"
#include "base/status.h"
#include "nodelifecycle/v1/service.grpc.pb.h"

namespace nlc::nlctl {
namespace {

using Stub = v1::NodeLifecycle::Stub;

absl::StatusOr<std::string> ReadPem(std::string_view flag, const std::string& path,
                                    std::string_view kind) {
  NLC_ASSIGN_OR_RETURN(std::string text, ReadPemFile(flag, path));
  if (!path.empty() && text.find(fmt::format(" {}-----", kind)) == std::string::npos) {
    return InvalidArgument("{}: {} holds no PEM {} in UTF-8", flag, Quoted(path), kind);
  }
  return text;
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(const Connection& to) {
  if (to.ca_file.empty() && to.cert_file.empty() && to.tls_server_name.empty()) {
    return grpc::InsecureChannelCredentials();
  }
  const std::string& key_file = to.key_file.empty() ? to.cert_file : to.key_file;
  grpc::SslCredentialsOptions tls;
  NLC_ASSIGN_OR_RETURN(tls.pem_root_certs, ReadPem("--ca-file", to.ca_file, "CERTIFICATE"));
  NLC_ASSIGN_OR_RETURN(tls.pem_cert_chain, ReadPem("--cert-file", to.cert_file, "CERTIFICATE"));
  NLC_ASSIGN_OR_RETURN(tls.pem_private_key, ReadPem("--key-file", key_file, "PRIVATE KEY"));
  return grpc::SslCredentials(tls);
}

grpc::ChannelArguments Arguments(const Connection& to) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(16 << 20);
  // A watch must notice a server that has vanished, as may be behind a port-forward.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // Each client has a connection of its own, with the certificates that it read.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  const absl::StatusOr<HostAndPort> server = SplitAddress(to.server);
  if (server.ok() && IsLoopback(server->host)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (!to.tls_server_name.empty()) arguments.SetSslTargetNameOverride(to.tls_server_name);
  return arguments;
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace

struct Client::Channel {
  template <typename Request, typename Response>
  using Unary = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);
  template <typename Request, typename Response>
  using Streaming = std::unique_ptr<grpc::ClientReader<Response>> (Stub::*)(grpc::ClientContext*,
                                                                            const Request&);

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Unary<Request, Response> method, const Request& request) {
    grpc::ClientContext context;
    context.set_deadline(Deadline());
    Response response;
    NLC_RETURN_IF_ERROR(FromGrpc((*stub.*method)(&context, request, &response)));
    return response;
  }

  template <typename Request, typename Response>
  absl::Status Watch(Streaming<Request, Response> method, const Request& request,
                     const std::function<bool(const Response&)>& receive) {
    grpc::ClientContext context;
    const auto reader = (*stub.*method)(&context, request);
    bool wanted = true;
    for (Response response; reader->Read(&response);) {
      wanted = wanted && receive(response);
      if (!wanted) context.TryCancel();
    }
    const grpc::Status status = reader->Finish();
    return wanted ? FromGrpc(status) : absl::OkStatus();
  }

  std::chrono::system_clock::time_point Deadline() const {
    return std::chrono::system_clock::now() +
           std::chrono::ceil<std::chrono::system_clock::duration>(timeout);
  }

  Duration timeout;
  std::shared_ptr<grpc::Channel> channel;
  std::unique_ptr<Stub> stub = v1::NodeLifecycle::NewStub(channel);
};

Client::Client(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}

absl::StatusOr<Client> Client::Create(const Connection& connection) {
  NLC_ASSIGN_OR_RETURN(const auto credentials, Credentials(connection));
  return Client(std::make_shared<Channel>(
      Channel{connection.timeout,
              grpc::CreateCustomChannel(connection.server, credentials, Arguments(connection))}));
}

Client Client::Over(UniqueFd socket, Duration timeout) {
  fcntl(socket.get(), F_SETFL, O_NONBLOCK);
  return Client(
      std::make_shared<Channel>(Channel{timeout, grpc::CreateCustomInsecureChannelFromFd(
                                                     "replica", socket.Release(), Arguments({}))}));
}

absl::StatusOr<v1::GetStatusResponse> Client::Call(const v1::GetStatusRequest& request) const {
  return channel_->Call(&Stub::GetStatus, request);
}

absl::StatusOr<v1::ListWorkloadsResponse> Client::Call(
    const v1::ListWorkloadsRequest& request) const {
  return channel_->Call(&Stub::ListWorkloads, request);
}

absl::StatusOr<v1::ForecastResponse> Client::Call(const v1::ForecastRequest& request) const {
  return channel_->Call(&Stub::Forecast, request);
}

absl::StatusOr<v1::GetTimelineResponse> Client::Call(const v1::GetTimelineRequest& request) const {
  return channel_->Call(&Stub::GetTimeline, request);
}

absl::StatusOr<v1::GetReportResponse> Client::Call(const v1::GetReportRequest& request) const {
  return channel_->Call(&Stub::GetReport, request);
}

absl::StatusOr<v1::Node> Client::Call(const v1::GetNodeRequest& request) const {
  return channel_->Call(&Stub::GetNode, request);
}

absl::StatusOr<v1::ListNodesResponse> Client::Call(const v1::ListNodesRequest& request) const {
  return channel_->Call(&Stub::ListNodes, request);
}

absl::StatusOr<v1::ListZonesResponse> Client::Call(const v1::ListZonesRequest& request) const {
  return channel_->Call(&Stub::ListZones, request);
}

absl::StatusOr<v1::ListBoundPodsResponse> Client::Call(
    const v1::ListBoundPodsRequest& request) const {
  return channel_->Call(&Stub::ListBoundPods, request);
}

absl::StatusOr<v1::HeartbeatResponse> Client::Call(const v1::HeartbeatRequest& request) const {
  return channel_->Call(&Stub::Heartbeat, request);
}

absl::Status Client::Watch(
    const v1::WatchNodesRequest& request,
    const std::function<bool(const v1::WatchNodesResponse&)>& receive) const {
  return channel_->Watch(&Stub::WatchNodes, request, receive);
}

absl::Status Client::Watch(
    const v1::WatchBoundPodsRequest& request,
    const std::function<bool(const v1::WatchBoundPodsResponse&)>& receive) const {
  return channel_->Watch(&Stub::WatchBoundPods, request, receive);
}

void Client::set_timeout(Duration timeout) { channel_->timeout = timeout; }

bool Client::connected() const {
  return channel_->channel->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_READY;
}

}  // namespace nlc::nlctl
