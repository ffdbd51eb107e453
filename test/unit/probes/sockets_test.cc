// The real Network, against servers of the test's own on loopback.

#include "probes/sockets.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "test/harness/certificates.h"
#include "test/harness/socket.h"
#include "test/harness/stub_server.h"

namespace nlc::probes {
namespace {

using harness::StubServer;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class SocketsTest : public testing::TestWithParam<std::string> {
 protected:
  using enum Network::Event;
  using enum kube::ReadinessCheck::Kind;

  static const std::string& Host() { return GetParam(); }
  static std::string WithPort(int port) {
    return fmt::format(fmt::runtime(Host() == "::1" ? "[{}]:{}" : "{}:{}"), Host(), port);
  }

  void Run() {
    Timer patience(loop_, [this] {
      ADD_FAILURE() << "nothing happened";
      loop_.Stop();
    });
    patience.ArmIn(30s);
    loop_.Run();
  }

  std::unique_ptr<Connection> Connect(int port) {
    auto connection = network_->Connect(ParseIp(Host()).value_or(IpAddress()),
                                        static_cast<uint16_t>(port), [this](Network::Event event) {
                                          events_.push_back(event);
                                          loop_.Stop();
                                        });
    EXPECT_TRUE(events_.empty()) << "a callback came before Connect had returned";
    Run();
    return connection;
  }

  bool Passes(int port, kube::ReadinessCheck check) {
    check.port = static_cast<uint16_t>(port);
    bool passed = false;
    std::unique_ptr<Connection> connection;
    connection = network_->Check(ParseIp(Host()).value_or(IpAddress()), check, [&](bool outcome) {
      passed = outcome;
      loop_.Stop();
      connection.reset();
    });
    Run();
    return passed;
  }

  EventLoop loop_;
  const std::unique_ptr<Network> network_ = MakeSocketNetwork(loop_);
  std::vector<Network::Event> events_;
};

TEST_P(SocketsTest, OpensSendsNothingAndSeesThePeerClose) {
  const auto listener = harness::Socket::Listen(Host());
  const auto connection = Connect(listener.port());
  {
    const harness::Socket peer = listener.Accept(30s).value();  // NOLINT(*-optional-access)
    std::string received;
    EXPECT_TRUE(peer.Receive(received, 50ms));
    EXPECT_EQ(received, "");
  }
  Run();
  EXPECT_THAT(events_, ElementsAre(kOpened, kClosed));
}

TEST_P(SocketsTest, SeesARefusal) {
  const auto closed = harness::Socket::Bind(Host());
  Connect(closed.port());
  EXPECT_THAT(events_, ElementsAre(kRefused));
}

TEST_P(SocketsTest, TakesAPeerThatSpeaksForOneThatHungUp) {
  const auto listener = harness::Socket::Listen(Host());
  const auto connection = Connect(listener.port());
  const std::optional<harness::Socket> peer = listener.Accept(30s);
  ASSERT_TRUE(peer && peer->Send("hello"));
  Run();
  EXPECT_THAT(events_, ElementsAre(kOpened, kClosed));
}

TEST_P(SocketsTest, AConnectionOutlastsASilence) {
  const auto listener = harness::Socket::Listen(Host());
  const auto connection = Connect(listener.port());
  const harness::Socket peer = listener.Accept(30s).value();  // NOLINT(*-optional-access)
  peer.SetDeaf(true);
  Run();
  Run();
  peer.SetDeaf(false);
  Run();
  EXPECT_THAT(events_, ElementsAre(kOpened, kLate, kSilent, kResumed));
}

TEST_P(SocketsTest, AnErrorOfRoutingIsNeitherAnAnswerNorALackOfRoom) {
  // Without an interface this address has no route, so connect fails at once and sends nothing.
  const auto unroutable =
      network_->Connect(ParseIp("fe80::1").value_or(IpAddress()), 1,
                        [this](Network::Event event) { events_.push_back(event); });
  const auto listener = harness::Socket::Listen(Host());
  const auto connection = Connect(listener.port());
  EXPECT_TRUE(Passes(StubServer(Host()).port(), {.kind = kHttp}));
  EXPECT_THAT(events_, ElementsAre(kOpened));
}

TEST_P(SocketsTest, ATcpCheckWaitsForTheProgramAndNotOnlyItsKernel) {
  const auto hung = harness::Socket::Listen(Host());
  std::optional<bool> passed;
  const auto check = network_->Check(ParseIp(Host()).value_or(IpAddress()),
                                     {.kind = kTcp, .port = static_cast<uint16_t>(hung.port())},
                                     [&](bool outcome) {
                                       passed = outcome;
                                       loop_.Stop();
                                     });
  EXPECT_TRUE(Passes(StubServer(Host()).port(), {.kind = kTcp})) << "it closes its end too";
  EXPECT_EQ(passed, std::nullopt);
  ASSERT_TRUE(hung.Accept(30s));
  Run();
  EXPECT_EQ(passed, true);
}

TEST_P(SocketsTest, EveryCheckFailsAtAClosedPort) {
  const auto closed = harness::Socket::Bind(Host());
  for (const auto kind : {kTcp, kHttp, kHttps, kGrpc}) {
    EXPECT_FALSE(Passes(closed.port(), {.kind = kind}));
  }
}

TEST_P(SocketsTest, AnHttpCheckPassesFrom200To399) {
  StubServer server(Host());
  for (const int code : {200, 204, 399, 400, 404, 500, 503}) {
    server.Answer({.code = code});
    EXPECT_EQ(Passes(server.port(), {.kind = kHttp}), code < 400) << code;
  }
  server.Answer({.code = 200, .body = std::string(100'000, 'x')});
  EXPECT_TRUE(Passes(server.port(), {.kind = kHttp})) << "a long answer is cut, and counts";
}

TEST_P(SocketsTest, AnHttpsCheckTrustsAnyCertificate) {
  harness::CertificateAuthority authority;
  StubServer server(Host(), authority.IssueServer("DNS:elsewhere.example"));
  EXPECT_TRUE(Passes(server.port(), {.kind = kHttps}));
  server.Answer({.code = 503});
  EXPECT_FALSE(Passes(server.port(), {.kind = kHttps}));
  EXPECT_EQ(server.requests().size(), 2U);
}

TEST_P(SocketsTest, JudgesTheLastAnswerOfUpToTenOnTheSameHost) {
  StubServer server(Host());
  StubServer last(Host());
  server.Answer(
      {.code = 302, .headers = {{"location", "http://" + WithPort(last.port()) + "/in"}}});
  EXPECT_TRUE(Passes(server.port(), {.kind = kHttp}));
  last.Answer({.code = 500});
  EXPECT_FALSE(Passes(server.port(), {.kind = kHttp}));
  EXPECT_THAT(last.requests(), ElementsAre(StartsWith("GET /in "), StartsWith("GET /in ")));

  server.Answer({.code = 307, .headers = {{"location", "/again"}}});
  EXPECT_FALSE(Passes(server.port(), {.kind = kHttp}));
  EXPECT_EQ(server.requests().size(), 2U + 10U);
}

TEST_P(SocketsTest, FollowsNoRedirectToAnotherHostAndUsesNoProxy) {
  StubServer server(Host());
  const StubServer other("127.0.0.2");
  const std::string url = fmt::format("http://127.0.0.2:{}", other.port());
  server.Answer({.code = 302, .headers = {{"location", url}}});
  // NOLINTBEGIN(concurrency-mt-unsafe): the servers' threads do not read the environment.
  for (const char* name : {"no_proxy", "NO_PROXY"}) unsetenv(name);
  for (const char* name : {"http_proxy", "all_proxy"}) setenv(name, url.c_str(), 1);
  EXPECT_TRUE(Passes(server.port(), {.kind = kHttp}));
  for (const char* name : {"http_proxy", "all_proxy"}) unsetenv(name);
  // NOLINTEND(concurrency-mt-unsafe)
  EXPECT_EQ(server.requests().size(), 1U);
  EXPECT_THAT(other.requests(), testing::IsEmpty());
}

TEST_P(SocketsTest, APathStaysAPath) {
  const StubServer server(Host());
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "/"},
      {"ready?full=1&x=%41", "/ready?full=1&x=%41"},
      {"/a b\r\nX-More: 1", "/a%20b%0D%0AX-More:%201"},
      {"@user/../x", "/@user/../x"},
      {std::string("/a\0\xff", 4), "/a%00%FF"}};
  for (const auto& [path, sent] : cases) {
    ASSERT_TRUE(Passes(server.port(), {.kind = kHttp, .path = path})) << sent;
    EXPECT_THAT(server.requests().back(), StartsWith("GET " + sent + " HTTP/1.1\r\n"));
  }
}

TEST_P(SocketsTest, SendsThePodsHeadersUnlessOneCouldEndItsLine) {
  const StubServer server(Host());
  const auto passes_with = [&](const std::string& name, const std::string& value) {
    return Passes(server.port(), {.kind = kHttp, .headers = {{name, value}}});
  };
  ASSERT_TRUE(passes_with("Host", "shop.example"));
  EXPECT_THAT(server.requests().back(), HasSubstr("\r\nHost: shop.example\r\n"));
  EXPECT_THAT(server.requests().back(), HasSubstr("\r\nUser-Agent: kube-probe/"));
  ASSERT_TRUE(passes_with("X-Probe", ""));
  EXPECT_THAT(server.requests().back(), HasSubstr("\r\nX-Probe:\r\n"));

  ASSERT_TRUE(passes_with("Accept", ""));
  EXPECT_THAT(server.requests().back(), testing::Not(HasSubstr("Accept")));
  EXPECT_FALSE(passes_with("X-A", "1\r\nX-B: 2"));
  EXPECT_FALSE(passes_with("X-A: 1\nX-B", "2"));
  EXPECT_FALSE(passes_with("X A", "1"));
  EXPECT_FALSE(passes_with("X-A", std::string(20'000, 'x')));
  EXPECT_EQ(server.requests().size(), 3U);
}

TEST_P(SocketsTest, AGrpcCheckPassesOnlyForAServiceThatIsServing) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::CallbackGenericService nothing_else;
  int port = 0;
  const std::unique_ptr<grpc::Server> server =
      grpc::ServerBuilder()
          .AddListeningPort(WithPort(0), grpc::InsecureServerCredentials(), &port)
          .RegisterCallbackGenericService(&nothing_else)
          .BuildAndStart();
  ASSERT_NE(server, nullptr);
  server->GetHealthCheckService()->SetServingStatus("up", true);
  server->GetHealthCheckService()->SetServingStatus("down", false);
  EXPECT_TRUE(Passes(port, {.kind = kGrpc}));
  EXPECT_TRUE(Passes(port, {.kind = kGrpc, .grpc_service = "up"}));
  EXPECT_FALSE(Passes(port, {.kind = kGrpc, .grpc_service = "down"}));
  EXPECT_FALSE(Passes(port, {.kind = kGrpc, .grpc_service = "unknown"}));

  const StubServer plain(Host());
  EXPECT_FALSE(Passes(plain.port(), {.kind = kGrpc}));
}

INSTANTIATE_TEST_SUITE_P(Loopback, SocketsTest, testing::Values("127.0.0.1", "::1"));

}  // namespace
}  // namespace nlc::probes
