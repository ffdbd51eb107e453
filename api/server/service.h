#ifndef NLC_API_SERVER_SERVICE_H_
#define NLC_API_SERVER_SERVICE_H_

#include <memory>

#include "api/server/backlog.h"
#include "api/server/feed.h"
#include "model/forecast.h"
#include "model/heartbeat_relay.h"
#include "model/snapshot_board.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace nlc::api {

struct ServiceParts {
  const model::SnapshotBoard& board;
  Feed& feed;
  Backlog& backlog;
  model::HeartbeatRelay* relay;  // null if heartbeats are off
  model::Forecaster* forecaster;
  bool mutual_tls;
};

// nodelifecycle.v1.NodeLifecycle. No call holds a thread while it waits.
std::unique_ptr<grpc::Service> MakeService(const ServiceParts& parts);

}  // namespace nlc::api

#endif  // NLC_API_SERVER_SERVICE_H_
