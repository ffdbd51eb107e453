#include "metrics/server.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/shedding.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "model/snapshot_board.h"
#include "test/unit/metrics/sample.h"

namespace nlc::metrics {
namespace {

using testing::HasSubstr;

class ServerTest : public testing::Test {
 protected:
  void Publish(const model::ClusterSnapshot& cluster,
               const std::vector<model::NodeChange>& nodes = {}) {
    const model::SnapshotBoard::Update update = {std::make_shared<model::ClusterSnapshot>(cluster),
                                                 nodes};
    while (!board_.TryPublish([&] { return model::SnapshotBoard::Update(update); })) {
      std::this_thread::yield();
    }
  }

  absl::StatusOr<std::unique_ptr<Server>> Start(const std::string& address) const {
    return Server::Start({.bind_address = address}, board_);
  }

  int port() const { return server_->port(); }

  // Sends `bytes`, and reads nothing.
  UniqueFd Connect(const std::string& bytes) const {
    UniqueFd client(socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in to{AF_INET, htons(static_cast<uint16_t>(port())), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(client.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to), 0);
    send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return client;
  }

  std::string Ask(const std::string& request) const {
    const UniqueFd client = Connect(request + " HTTP/1.0\r\n\r\n");
    std::string answer;
    std::array<char, 4096> buffer{};
    for (ssize_t count = 0; (count = read(client.get(), buffer.data(), buffer.size())) > 0;) {
      answer.append(buffer.data(), static_cast<size_t>(count));
    }
    return answer;
  }

  int Code(const std::string& request) const {
    return std::stoi(Ask(request).substr(sizeof "HTTP/1.1"));
  }

 private:
  model::SnapshotBoard board_;
  std::unique_ptr<Server> server_ = Start("127.0.0.1:0").value();
};

TEST_F(ServerTest, HealthFollowsTheLoopAndReadinessTheCaches) {
  EXPECT_EQ(Code("GET /healthz"), 503);
  EXPECT_EQ(Code("GET /metrics"), 200);
  Publish({.published_at = MonotonicNow(), .outage = {.since = MonotonicNow()}});
  EXPECT_EQ(Code("GET /healthz"), 200);
  EXPECT_EQ(Code("GET /readyz"), 503);
  Publish({.published_at = MonotonicNow() - 11s, .loaded = true});
  EXPECT_EQ(Code("GET /healthz"), 503);
  EXPECT_EQ(Code("HEAD /readyz?verbose"), 200);
  EXPECT_EQ(Code("POST /metrics"), 405);
  EXPECT_EQ(Code("GET /../etc/passwd"), 404);
}

TEST_F(ServerTest, SeriesComeAndGoWithTheirNodeWhileTheLoopPublishes) {
  const std::jthread loop([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      Publish({}, {{.snapshot = SampleNode("busy", {.boot_id = "1"})}});
      std::this_thread::sleep_for(100us);
    }
  });
  for (const bool deleted : {false, true, false}) {
    Publish({}, {{.snapshot = SampleNode("fickle"), .deleted = deleted}});
    EXPECT_EQ(Ask("GET /metrics").find("fickle") == std::string::npos, deleted);
  }
}

TEST_F(ServerTest, StalledClientsBlockNoProbe) {
  std::vector<model::NodeChange> nodes;  // enough to fill a socket's buffers
  const Symbol bulk = std::string(128, '\x01');
  nodes.reserve(3000);
  for (int i = 0; i < 3000; ++i) {
    nodes.push_back({SampleNode(std::to_string(i), {{}, {}, bulk, bulk, bulk, bulk, bulk})});
  }
  Publish({.loaded = true}, nodes);

  // Slow readers, slow senders and silent clients, all from the probe's own address.
  for (const auto& [bytes, reason] :
       {std::pair("GET /metrics HTTP/1.0\r\n\r\n", ShedReason::kHttpScrapes),
        std::pair("GET /met", ShedReason::kHttpConnections),
        std::pair("", ShedReason::kHttpConnections)}) {
    SCOPED_TRACE(bytes);
    const uint64_t shed = ShedCount(reason);
    std::vector<UniqueFd> stalled(300);
    for (UniqueFd& client : stalled) client = Connect(bytes);

    EXPECT_THAT(Ask("GET /readyz"), HasSubstr("200 OK"));
    EXPECT_THAT(Ask("GET /metrics"), HasSubstr("node_lifecycle_node_info{node=\"999\""));
    EXPECT_GT(ShedCount(reason), shed);
    // The answers did not wait for them to time out: the last is still connected.
    pollfd last{stalled.back().get(), POLLRDHUP};
    EXPECT_EQ(poll(&last, 1, 0), 0);
  }
}

TEST_F(ServerTest, ReadsAddresses) {
  EXPECT_EQ(Start("").value()->port(), 0);
  EXPECT_EQ(Start("0").value()->port(), 0);
  EXPECT_GT(Start("localhost:0").value()->port(), 0);

  const std::string taken = ":" + std::to_string(port());
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"127.0.0.1" + taken, "cannot listen: Address already in use"},
      {"[::ffff:127.0.0.1]" + taken, "cannot listen: Address already in use"},
      {taken, "cannot listen: Address already in use"},
      {"9440", "expected HOST:PORT"},
      {"::1:9440", "expected HOST:PORT"},
      {"localhost:", "the port must be"},
      {":65536", "the port must be"},
      {":80x", "the port must be"},
  };
  for (const auto& [address, error] : cases) {
    EXPECT_THAT(std::string(Message(Start(address).status())),
                HasSubstr(fmt::format(R"(--metrics-bind-address "{}": {})", address, error)));
  }
}

}  // namespace
}  // namespace nlc::metrics
