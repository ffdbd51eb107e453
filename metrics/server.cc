#include "metrics/server.h"

#include <fcntl.h>
#include <microhttpd.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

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

}  // namespace

// One request and its answer.
class Exchange {
 public:
  static MHD_Result OnRequest(void* server, MHD_Connection* connection, const char* path,
                              const char* method, const char* /*version*/, const char* /*body*/,
                              size_t* /*body_size*/, void** /*state*/) {
    return Exchange(*static_cast<Server*>(server), connection).Answer(method, path);
  }

  static void OnConnection(void* context, MHD_Connection* connection, void** /*state*/,
                           MHD_ConnectionNotificationCode event) {
    Server& server = *static_cast<Server*>(context);
    const int socket = SocketOf(connection);
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
      Admit(server.connections_, socket, DescriptorShares::Now().http_connections,
            ShedReason::kHttpConnections);
    } else {
      std::erase(server.connections_, socket);
      std::erase(server.scrapes_, socket);
    }
  }

 private:
  // The body of an answer to /metrics.
  struct Download {
    Server& server;
    int socket;
    Scrape scrape;
  };

  Exchange(Server& server, MHD_Connection* connection) : server_(server), connection_(connection) {}

  MHD_Result Answer(std::string_view method, std::string_view path) const {
    if (method != "GET" && method != "HEAD") {
      return SendText(MHD_HTTP_METHOD_NOT_ALLOWED, "only GET and HEAD are allowed\n");
    }
    if (path == "/metrics") return SendMetrics();
    if (path == "/healthz") {
      const Instant published = server_.board_.Cluster()->published_at;
      return SendProbe(published != Instant() && MonotonicNow() - published < kLongestLoopSilence,
                       "the event loop is not running\n");
    }
    if (path == "/readyz") {
      return SendProbe(server_.board_.Cluster()->loaded, "the caches are not loaded\n");
    }
    return SendText(MHD_HTTP_NOT_FOUND, "try /metrics, /healthz or /readyz\n");
  }

  MHD_Result SendProbe(bool passes, std::string_view complaint) const {
    return passes ? SendText(MHD_HTTP_OK, "ok\n")
                  : SendText(MHD_HTTP_SERVICE_UNAVAILABLE, complaint);
  }

  MHD_Result SendText(unsigned code, std::string_view message) const {
    std::string text(message);
    return Send(code, "text/plain; charset=utf-8",
                MHD_create_response_from_buffer(text.size(), text.data(), MHD_RESPMEM_MUST_COPY));
  }

  // The text is written only as fast as the client takes it.
  MHD_Result SendMetrics() const {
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

    const int socket = SocketOf(connection_);
    Admit(server_.scrapes_, socket, kMostScrapes, ShedReason::kHttpScrapes);
    auto* const download = new Download{
        server_, socket, Scrape(server_.board_.All(), MonotonicNow(), server_.per_node_)};
    MHD_Response* const response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, kBlockBytes, read, download, destroy);
    if (response == nullptr) destroy(download);
    return Send(MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", response);
  }

  MHD_Result Send(unsigned code, const char* content_type, MHD_Response* response) const {
    if (response == nullptr) return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    const MHD_Result result = MHD_queue_response(connection_, code, response);
    MHD_destroy_response(response);
    return result;
  }

  Server& server_;
  MHD_Connection* connection_;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options,
                                                      const model::SnapshotBoard& board) {
  std::unique_ptr<Server> server(new Server(board, options.per_node));
  if (options.bind_address.empty() || options.bind_address == "0") return server;

  const std::string context = "--metrics-bind-address " + Quoted(options.bind_address);
  const absl::StatusOr<Listener> listener = Listen(options.bind_address);
  if (!listener.ok()) return WithContext(listener.status(), context);

  // The daemon stops accepting at its limit, so that leaves room for the displaced to be closed.
  const unsigned limit = 2 * DescriptorShares::Now().http_connections;
  // The daemon closes the descriptor that it is given.
  server->daemon_ = MHD_start_daemon(
      MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr, &Exchange::OnRequest,
      server.get(),                                                                 //
      MHD_OPTION_LISTEN_SOCKET, fcntl(listener->socket.get(), F_DUPFD_CLOEXEC, 0),  //
      MHD_OPTION_CONNECTION_LIMIT, limit,                                           //
      MHD_OPTION_NOTIFY_CONNECTION, &Exchange::OnConnection, server.get(),          //
      MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,                                  //
      MHD_OPTION_END);
  if (server->daemon_ == nullptr) {
    return absl::InternalError(context + ": cannot start the HTTP server");
  }
  server->port_ = listener->port;
  return server;
}

Server::~Server() {
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

}  // namespace nlc::metrics
