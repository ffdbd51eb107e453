// Serves /metrics, /healthz and /readyz from snapshots. One thread takes turns between all the
// connections and sleeps when there are none, so a slow client delays nobody.

#ifndef NLC_METRICS_SERVER_H_
#define NLC_METRICS_SERVER_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

struct MHD_Daemon;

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

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // The port that it listens on, which the system chose if the address ends in ":0". Zero if off.
  int port() const { return port_; }

 private:
  friend class Exchange;

  Server(const model::SnapshotBoard& board, bool per_node) : board_(board), per_node_(per_node) {}

  const model::SnapshotBoard& board_;
  const bool per_node_;
  int port_ = 0;
  // Open sockets, in the order in which they last made progress. A scrape is also among the
  // connections. Only the daemon's thread uses these.
  std::vector<int> connections_;
  std::vector<int> scrapes_;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace nlc::metrics

#endif  // NLC_METRICS_SERVER_H_
