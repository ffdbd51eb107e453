// Clients of our own ports that misbehave, against the real process's memory and descriptors.

#include <arpa/inet.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/unique_fd.h"
#include "test/e2e/fixture.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

constexpr std::string_view kShed = "node_lifecycle_clients_shed_total";

// Sends `bytes` to a port on loopback, and reads nothing.
UniqueFd Dial(const std::string& address, std::string_view bytes = "") {
  const auto port = static_cast<uint16_t>(std::stoi(address.substr(address.rfind(':') + 1)));
  const sockaddr_in to{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  UniqueFd client(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  EXPECT_EQ(connect(client.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to), 0);
  send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  return client;
}

std::string BigEndian(size_t number) {
  const uint32_t swapped = htonl(static_cast<uint32_t>(number));
  return {reinterpret_cast<const char*>(&swapped), sizeof swapped};
}

// A crowd of gRPC clients that never read. A real client's library would read for them.
struct Stall {
  std::string name;
  std::string method;
  int connections;
  size_t calls_each;
  bool wide_window = false;  // so that the answers stick in the socket, and not in gRPC

  // All that one connection sends, in HTTP/2.
  std::string Bytes() const {
    enum Type : char { kData = 0, kHeaders = 1, kSettings = 4, kWindowUpdate = 8 };
    enum Flag : char { kNone = 0, kEndStreamOrAck = 1, kEndHeaders = 4 };
    const auto frame = [](char type, char flag, size_t stream, const std::string& payload) {
      return BigEndian(payload.size()).substr(1) + type + flag + BigEndian(stream) + payload;
    };
    std::string headers;
    for (const auto& [key, value] : std::vector<std::pair<std::string, std::string>>{
             {":method", "POST"},
             {":scheme", "http"},
             {":path", "/nodelifecycle.v1.NodeLifecycle/" + method},
             {":authority", "localhost"},
             {"content-type", "application/grpc"},
             {"te", "trailers"}}) {
      headers += fmt::format("{}{}{}{}{}", '\0', static_cast<char>(key.size()), key,
                             static_cast<char>(value.size()), value);
    }
    const std::string window = BigEndian(wide_window ? 1 << 30 : 65535);
    std::string bytes = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" +
                        frame(kSettings, kNone, 0, std::string("\0\4", 2) + window) +
                        frame(kSettings, kEndStreamOrAck, 0, "");
    if (wide_window) bytes += frame(kWindowUpdate, kNone, 0, window);
    for (size_t call = 0; call < calls_each; ++call) {
      bytes += frame(kHeaders, kEndHeaders, (2 * call) + 1, headers) +
               frame(kData, kEndStreamOrAck, (2 * call) + 1, std::string(5, '\0'));
    }
    return bytes;
  }
};

void PrintTo(const Stall& stall, std::ostream* out) { *out << stall.name; }

class StalledClientsTest : public ClusterTest, public testing::WithParamInterface<Stall> {};

TEST_P(StalledClientsTest, CostLittleAndKeepNobodyOut) {
  constexpr int64_t kChartRequest = int64_t{128} << 20U;
  NodeSpec large;  // a few of these make the answers of a large cluster
  for (int i = 0; i < 200; ++i) large.labels[fmt::format("l{:062}", i)] = std::string(63, 'x');
  fleet.AddMany("node", 20, large);
  Controller& controller = StartController();
  Process reader(
      {.arguments = {BuiltProgram("nlctl"), "-s", controller.grpc_address(), "nodes", "--watch"}});
  const auto await_output = [&](std::string_view text) {
    WaitFor(text, [&] {
      reader.RequireRunning();
      return reader.Output().find(text) != std::string::npos;
    });
  };
  await_output("node-9");

  std::vector<UniqueFd> stalled;
  stalled.reserve(GetParam().connections);
  for (int i = 0; i < GetParam().connections; ++i) {
    stalled.push_back(Dial(controller.grpc_address(), GetParam().Bytes()));
  }
  WaitFor("the stalled calls to be cancelled, or to cost too much", [&] {
    return controller.PeakResidentBytes() > kChartRequest ||
           controller.Scrape().Find(kShed, {{"reason", "grpc_unread"}}) > 0;
  });
  ASSERT_LT(controller.PeakResidentBytes(), kChartRequest);

  fleet.Add({.name = "newcomer"});
  await_output("newcomer");
  WaitFor("an answer", [&] { return controller.Nlctl({"nodes"}).exit_code == 0; });
  EXPECT_LT(controller.PeakResidentBytes(), kChartRequest);
}

INSTANTIATE_TEST_SUITE_P(Ports, StalledClientsTest,
                         testing::Values(Stall{"Watches", "WatchNodes", 20, 100},
                                         Stall{"WatchesOnManyConnections", "WatchNodes", 500, 4},
                                         Stall{"Lists", "ListNodes", 20, 50},
                                         Stall{"ListsInFullSockets", "ListNodes", 500, 1, true}),
                         testing::PrintToStringParamName());

class PortsTest : public ClusterTest {
 protected:
  static void LimitDescriptors(const Process& process, rlim_t most) {
    rlimit files{};
    ASSERT_EQ(prlimit(process.pid(), RLIMIT_NOFILE, nullptr, &files), 0);
    files.rlim_cur = most;
    ASSERT_EQ(prlimit(process.pid(), RLIMIT_NOFILE, &files, nullptr), 0);
  }
};

TEST_F(PortsTest, GrpcAnswersAgainAfterDescriptorsRanOut) {
  fleet.Add({.name = "node"});
  Controller& controller = StartController();
  LimitDescriptors(controller, 3);
  const UniqueFd client = Dial(controller.grpc_address());
  controller.AwaitLog("grpc_descriptors");

  LimitDescriptors(controller, 1024);
  EXPECT_EQ(controller.Nlctl({"nodes"}).exit_code, 0);
  controller.AwaitPositive(kShed, {{"reason", "grpc_descriptors"}});
}

TEST_F(PortsTest, ClientsLeaveDescriptorsForProbesAndTheApiServer) {
  constexpr int kDescriptors = 128;
  fleet.AddMany("node", 2);
  Controller& controller = StartController();
  LimitDescriptors(controller, kDescriptors);
  std::vector<UniqueFd> idle;
  for (int i = 0; i < 2 * kDescriptors; ++i) {
    idle.push_back(Dial(controller.grpc_address()));
    idle.push_back(Dial(controller.metrics_address()));
  }

  EXPECT_EQ(controller.Get("/healthz").code, 200);
  controller.AwaitPositive(kShed, {{"reason", "grpc_connections"}});
  controller.AwaitPositive(kShed, {{"reason", "http_connections"}});
  // The displaced are closed a moment later. The wait ends before idle ones would time out.
  WaitFor(
      "a quarter of the descriptors to be free",
      [&] { return controller.Scrape().Value("process_open_fds") < kDescriptors * 0.75; }, 5s);
  fleet["node-0"].Stop();
  AwaitVerdict("node-0");

  idle.clear();
  WaitFor("an answer", [&] { return controller.Nlctl({"nodes"}).exit_code == 0; });
}

}  // namespace
}  // namespace nlc::e2e
