#ifndef NLC_CMD_NLCTL_CLIENT_H_
#define NLC_CMD_NLCTL_CLIENT_H_

#include <grpcpp/channel.h>

#include <chrono>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "cmd/nlctl/invocation.h"
#include "nodelifecycle/v1/service.grpc.pb.h"

namespace nlc::nlctl {

namespace v1 = nodelifecycle::v1;

using Stub = v1::NodeLifecycle::Stub;

inline auto RpcFor(const v1::GetStatusRequest&) { return &Stub::GetStatus; }
inline auto RpcFor(const v1::ListWorkloadsRequest&) { return &Stub::ListWorkloads; }
inline auto RpcFor(const v1::ForecastRequest&) { return &Stub::Forecast; }
inline auto RpcFor(const v1::GetTimelineRequest&) { return &Stub::GetTimeline; }
inline auto RpcFor(const v1::GetReportRequest&) { return &Stub::GetReport; }
inline auto RpcFor(const v1::GetNodeRequest&) { return &Stub::GetNode; }
inline auto RpcFor(const v1::ListNodesRequest&) { return &Stub::ListNodes; }
inline auto RpcFor(const v1::ListZonesRequest&) { return &Stub::ListZones; }
inline auto RpcFor(const v1::ListBoundPodsRequest&) { return &Stub::ListBoundPods; }
inline auto RpcFor(const v1::HeartbeatRequest&) { return &Stub::Heartbeat; }
inline auto RpcFor(const v1::WatchNodesRequest&) { return &Stub::WatchNodes; }
inline auto RpcFor(const v1::WatchBoundPodsRequest&) { return &Stub::WatchBoundPods; }

// A blocking client of one replica.
class Client {
 public:
  // It reads the certificates now, and connects when it is first used.
  static absl::StatusOr<Client> Create(const Connection& connection);
  // Over a socket that is already connected, without TLS.
  static Client Over(UniqueFd socket, Duration timeout);

  // The type of the request says which RPC is meant. It returns a StatusOr of the response.
  template <typename Request>
  auto Call(const Request& request) const {
    return Invoke(RpcFor(request), request);
  }

  // It goes on until the server ends the stream, or `receive` returns false for a response.
  template <typename Request, typename Receiver>
  absl::Status Watch(const Request& request, const Receiver& receive) const {
    grpc::ClientContext context;
    return Follow(context, *(*stub_.*RpcFor(request))(&context, request), receive);
  }

  void set_timeout(Duration timeout) { timeout_ = timeout; }

  // Whether the replica can be reached, judging by the last call.
  bool connected() const {
    return channel_->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_READY;
  }

 private:
  Client(std::shared_ptr<grpc::Channel> channel, Duration timeout)
      : channel_(std::move(channel)), timeout_(timeout) {}

  static absl::Status FromGrpc(const grpc::Status& status) {
    return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Invoke(grpc::Status (Stub::*rpc)(grpc::ClientContext*, const Request&,
                                                            Response*),
                                  const Request& request) const {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() +
                         std::chrono::ceil<std::chrono::system_clock::duration>(timeout_));
    Response response;
    NLC_RETURN_IF_ERROR(FromGrpc((*stub_.*rpc)(&context, request, &response)));
    return response;
  }

  template <typename Response, typename Receiver>
  static absl::Status Follow(grpc::ClientContext& context, grpc::ClientReader<Response>& reader,
                             const Receiver& receive) {
    bool wanted = true;
    for (Response response; reader.Read(&response);) {
      wanted = wanted && receive(std::as_const(response));
      if (!wanted) context.TryCancel();
    }
    const grpc::Status status = reader.Finish();
    return wanted ? FromGrpc(status) : absl::OkStatus();
  }

  std::shared_ptr<grpc::Channel> channel_;
  std::shared_ptr<Stub> stub_ = v1::NodeLifecycle::NewStub(channel_);
  Duration timeout_;
};

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_CLIENT_H_
