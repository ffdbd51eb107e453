// Serves /metrics, /healthz and /readyz from snapshots. One thread takes turns between all the
// connections and sleeps when there are none, so a slow client delays nobody.

#ifndef NLC_METRICS_SERVER_H_
#define NLC_METRICS_SERVER_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace nlc::model {
class SnapshotBoard;
}  // namespace nlc::model

namespace nlc::metrics {

struct ServerOptions {
  std::string bind_address = ":9440";  // HOST:PORT, [IPV6]:PORT or :PORT; "" and "0" mean off
  bool per_node = true;
};

class Server {
 public:
  // `board` must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options,
                                                       const model::SnapshotBoard& board);

  virtual ~Server() = default;

  // The port that it listens on, which the system chose if the address ends in ":0". Zero if off.
  virtual int port() const = 0;
};

}  // namespace nlc::metrics

#endif  // NLC_METRICS_SERVER_H_
