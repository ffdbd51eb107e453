#include "metrics/server.h"

#include <fcntl.h>
#include <microhttpd.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/listener.h"
#include "base/shedding.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/time.h"
#include "metrics/scrape.h"
#include "model/snapshot_board.h"

namespace nlc::metrics {
namespace {

constexpr Duration kLongestLoopSilence = 10s;  // a live loop publishes every second

constexpr size_t kMostScrapes = 16;  // each keeps a view of every node alive
constexpr unsigned kIdleSeconds = 10;

int SocketOf(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

// A new socket displaces those that have been idle longest, so slow clients cannot block the
// kubelet's health checks. The daemon still closes the displaced sockets.
void Admit(std::vector<int>& sockets, int socket, size_t places, ShedReason reason) {
  std::erase(sockets, socket);
  sockets.push_back(socket);
  for (; sockets.size() > places; sockets.erase(sockets.begin())) {
    Disconnect(sockets.front());
    NoteShed(reason);
  }
}

void NoteProgress(std::vector<int>& sockets, int socket) {
  if (std::erase(sockets, socket) > 0) sockets.push_back(socket);
}

MHD_Result Send(MHD_Connection* connection, unsigned code, const char* content_type,
                MHD_Response* response) {
  if (response == nullptr) return MHD_NO;
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
  MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
  const MHD_Result result = MHD_queue_response(connection, code, response);
  MHD_destroy_response(response);
  return result;
}

class HttpServer final : public Server {
 public:
  HttpServer(const model::SnapshotBoard& board, bool per_node)
      : board_(board), per_node_(per_node) {}

  absl::Status Serve(std::string_view address) {
    NLC_ASSIGN_OR_RETURN(const Listener listener, Listen(address));
    port_ = listener.port;
    // The daemon stops accepting at its limit, so that leaves room for the displaced to be closed.
    const unsigned limit = 2 * DescriptorShares::Now().http_connections;
    // The daemon closes the descriptor that it is given.
    daemon_.reset(MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr, &OnRequest, this,  //
        MHD_OPTION_LISTEN_SOCKET, fcntl(listener.socket.get(), F_DUPFD_CLOEXEC, 0),         //
        MHD_OPTION_CONNECTION_LIMIT, limit,                                                 //
        MHD_OPTION_NOTIFY_CONNECTION, &OnConnection, this,                                  //
        MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,                                        //
        MHD_OPTION_END));
    return daemon_ ? absl::OkStatus() : absl::InternalError("cannot start the HTTP server");
  }

  int port() const override { return port_; }

 private:
  // The body of an answer to /metrics.
  struct Download {
    HttpServer& server;
    int socket;
    Scrape scrape;
  };

  static void OnConnection(void* context, MHD_Connection* connection, void** /*state*/,
                           MHD_ConnectionNotificationCode event) {
    HttpServer& server = *static_cast<HttpServer*>(context);
    const int socket = SocketOf(connection);
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
      Admit(server.connections_, socket, DescriptorShares::Now().http_connections,
            ShedReason::kHttpConnections);
    } else {
      std::erase(server.connections_, socket);
      std::erase(server.scrapes_, socket);
    }
  }

  static MHD_Result OnRequest(void* server, MHD_Connection* connection, const char* path,
                              const char* method, const char* /*version*/, const char* /*body*/,
                              size_t* /*body_size*/, void** /*state*/) {
    return static_cast<HttpServer*>(server)->Answer(connection, method, path);
  }

  MHD_Result Answer(MHD_Connection* connection, std::string_view method, std::string_view path) {
    const auto say = [connection](unsigned code, std::string text) {
      return Send(connection, code, "text/plain; charset=utf-8",
                  MHD_create_response_from_buffer(text.size(), text.data(), MHD_RESPMEM_MUST_COPY));
    };
    const auto probe = [&](bool passes, const char* complaint) {
      return passes ? say(MHD_HTTP_OK, "ok\n") : say(MHD_HTTP_SERVICE_UNAVAILABLE, complaint);
    };
    if (method != "GET" && method != "HEAD") {
      return say(MHD_HTTP_METHOD_NOT_ALLOWED, "only GET and HEAD are allowed\n");
    }
    if (path == "/metrics") return SendMetrics(connection);
    if (path == "/healthz") {
      const Instant published = board_.Cluster()->published_at;
      return probe(published != Instant() && MonotonicNow() - published < kLongestLoopSilence,
                   "the event loop is not running\n");
    }
    if (path == "/readyz") return probe(board_.Cluster()->loaded, "the caches are not loaded\n");
    return say(MHD_HTTP_NOT_FOUND, "try /metrics, /healthz or /readyz\n");
  }

  // The text is written only as fast as the client takes it.
  MHD_Result SendMetrics(MHD_Connection* connection) {
    constexpr size_t kBlockBytes = 32768;
    const auto read = [](void* context, uint64_t /*offset*/, char* buffer, size_t size) {
      auto& [server, socket, scrape] = *static_cast<Download*>(context);
      NoteProgress(server.connections_, socket);
      NoteProgress(server.scrapes_, socket);
      const size_t count = scrape.Read({buffer, size});
      if (count > 0) return static_cast<ssize_t>(count);
      std::erase(server.scrapes_, socket);
      return MHD_CONTENT_READER_END_OF_STREAM;
    };
    const auto destroy = [](void* download) { delete static_cast<Download*>(download); };

    const int socket = SocketOf(connection);
    Admit(scrapes_, socket, kMostScrapes, ShedReason::kHttpScrapes);
    auto* const download =
        new Download{*this, socket, Scrape(board_.All(), MonotonicNow(), per_node_)};
    MHD_Response* const response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, kBlockBytes, read, download, destroy);
    if (response == nullptr) destroy(download);
    return Send(connection, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", response);
  }

  const model::SnapshotBoard& board_;
  const bool per_node_;
  int port_ = 0;
  // Open sockets, in the order in which they last made progress. A scrape is also among the
  // connections. Only the daemon's thread uses these, so the daemon must stop before they go.
  std::vector<int> connections_;
  std::vector<int> scrapes_;
  std::unique_ptr<MHD_Daemon, decltype(&MHD_stop_daemon)> daemon_{nullptr, MHD_stop_daemon};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options,
                                                      const model::SnapshotBoard& board) {
  auto server = std::make_unique<HttpServer>(board, options.per_node);
  const std::string& address = options.bind_address;
  if (address.empty() || address == "0") return server;
  NLC_RETURN_IF_ERROR(
      WithContext(server->Serve(address), "--metrics-bind-address " + Quoted(address)));
  return server;
}

}  // namespace nlc::metrics
