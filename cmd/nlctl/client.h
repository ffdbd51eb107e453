#ifndef NLC_CMD_NLCTL_CLIENT_H_
#define NLC_CMD_NLCTL_CLIENT_H_

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "base/unique_fd.h"
#include "cmd/nlctl/invocation.h"
#include "nodelifecycle/v1/service.pb.h"

namespace nlc::nlctl {

namespace v1 = nodelifecycle::v1;

// A blocking client of one replica.
class Client {
 public:
  // It reads the certificates now, and connects when it is first used.
  static absl::StatusOr<Client> Create(const Connection& connection);
  // Over a socket that is already connected, without TLS.
  static Client Over(UniqueFd socket, Duration timeout);

  absl::StatusOr<v1::GetStatusResponse> Call(const v1::GetStatusRequest& request) const;
  absl::StatusOr<v1::ListWorkloadsResponse> Call(const v1::ListWorkloadsRequest& request) const;
  absl::StatusOr<v1::ForecastResponse> Call(const v1::ForecastRequest& request) const;
  absl::StatusOr<v1::GetTimelineResponse> Call(const v1::GetTimelineRequest& request) const;
  absl::StatusOr<v1::GetReportResponse> Call(const v1::GetReportRequest& request) const;
  absl::StatusOr<v1::Node> Call(const v1::GetNodeRequest& request) const;
  absl::StatusOr<v1::ListNodesResponse> Call(const v1::ListNodesRequest& request) const;
  absl::StatusOr<v1::ListZonesResponse> Call(const v1::ListZonesRequest& request) const;
  absl::StatusOr<v1::ListBoundPodsResponse> Call(const v1::ListBoundPodsRequest& request) const;
  absl::StatusOr<v1::HeartbeatResponse> Call(const v1::HeartbeatRequest& request) const;

  // These go on until the server ends the stream, or `receive` returns false.
  absl::Status Watch(const v1::WatchNodesRequest& request,
                     const std::function<bool(const v1::WatchNodesResponse&)>& receive) const;
  absl::Status Watch(const v1::WatchBoundPodsRequest& request,
                     const std::function<bool(const v1::WatchBoundPodsResponse&)>& receive) const;

  void set_timeout(Duration timeout);

  // Whether the replica can be reached, judging by the last call.
  bool connected() const;

 private:
  struct Channel;

  explicit Client(std::shared_ptr<Channel> channel);

  std::shared_ptr<Channel> channel_;
};

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_CLIENT_H_
