// The gRPC server: nodelifecycle.v1.NodeLifecycle, health and reflection. It runs on threads of its
// own, and sees the controller only through snapshots.

#ifndef NLC_API_SERVER_SERVER_H_
#define NLC_API_SERVER_SERVER_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "api/server/options.h"
#include "model/forecast.h"
#include "model/heartbeat_relay.h"
#include "model/snapshot_board.h"

namespace nlc::api {

// What answers the RPCs that snapshots cannot. Each must outlive the server.
struct Backends {
  model::HeartbeatRelay* relay = nullptr;  // may be null without `enable_heartbeat`
  model::Forecaster* forecaster = nullptr;
};

class Server {
 public:
  // `board` must outlive the server.
  // If the options turn the server off, the result is a Server that does nothing.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options,
                                                       model::SnapshotBoard& board,
                                                       Backends backends,
                                                       const Limits& limits = {});

  // Ends every call, without waiting for its client or for the relay.
  ~Server();

  // Where it listens, with the port that was picked in place of 0. Empty if it is off.
  const std::string& address() const { return address_; }

 private:
  struct Running;

  Server();

  std::string address_;
  std::unique_ptr<Running> running_;
};

}  // namespace nlc::api

#endif  // NLC_API_SERVER_SERVER_H_
