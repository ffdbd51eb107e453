#include <gmock/gmock.h>

#include <deque>
#include <future>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "api/server/endpoint.h"
#include "base/mutex.h"
#include "cmd/nlctl/commands.h"
#include "test/harness/certificates.h"
#include "test/harness/files.h"
#include "test/harness/wait.h"
#include "test/unit/api/fixture.h"

namespace nlc::api {
namespace {

using harness::KeyPair;
using testing::HasSubstr;
using testing::StartsWith;

// It answers at once with each outcome in turn, or never for one that is absent. The last repeats.
class ScriptedRelay : public model::HeartbeatRelay {
 public:
  void Relay(kube::NodeRef node, Done done) override {
    const MutexLock lock(mutex_);
    uids_ += node->uid + " ";
    if (const std::optional<absl::Status>& outcome = outcomes_.front()) done(*outcome);
    if (outcomes_.size() > 1) outcomes_.pop_front();
  }
  void AnswerWith(std::deque<std::optional<absl::Status>> outcomes) {
    const MutexLock lock(mutex_);
    outcomes_ = std::move(outcomes);
  }
  std::string uids() {
    const MutexLock lock(mutex_);
    return uids_;
  }

 private:
  Mutex mutex_;
  std::deque<std::optional<absl::Status>> outcomes_ = {absl::OkStatus()};
  std::string uids_;
};

class AccessTest : public ServerTest {
 protected:
  AccessTest() {
    Install(authority.IssueServer(), authority);
    Publish({Draft("a"), Draft("b", kube::ConditionStatus::kUnknown)});
    Serve(options, &relay, {.streams_per_node = 1});
  }
  ~AccessTest() override { server.reset(); }

  void Install(const KeyPair& serving, const harness::CertificateAuthority& clients) const {
    dir.Write("tls.crt", harness::ReadFile(serving.certificate_file));
    dir.Write("tls.key", harness::ReadFile(serving.key_file));
    dir.Write("ca.crt", harness::ReadFile(clients.certificate_file()));
  }

  nlctl::Client With(const KeyPair& pair, const std::string& ca_file = "") {
    return Connect({.ca_file = ca_file.empty() ? authority.certificate_file() : ca_file,
                    .cert_file = pair.certificate_file,
                    .key_file = pair.key_file});
  }

  nlctl::Client AsNode(const std::string& name) {
    return With(authority.IssueClient("system:node:" + name, {"edge", "system:nodes"}));
  }

  // NOLINTBEGIN(readability-identifier-naming): a test reads these as its own variables.
  harness::CertificateAuthority authority;
  harness::TempDir dir;
  ServerOptions options{.bind_address = "127.0.0.1:0",
                        .tls_cert_file = dir.Path("tls.crt"),
                        .tls_key_file = dir.Path("tls.key"),
                        .client_ca_file = dir.Path("ca.crt"),
                        .enable_heartbeat = true};
  ScriptedRelay relay;
  // NOLINTEND(readability-identifier-naming)
};

// For each RPC about node "a", in the order of the service: '+' if allowed, '-' if denied, and '?'
// for any other failure.
std::string Rights(const nlctl::Client& client) {
  const auto glance = [](const auto&) { return false; };
  std::string rights;
  for (const absl::Status& status :
       {client.Call(Named("a")).status(), client.Call(v1::ListNodesRequest()).status(),
        client.Watch(v1::WatchNodesRequest(), glance), client.Call(v1::ListZonesRequest()).status(),
        client.Call(About<v1::ListBoundPodsRequest>("a")).status(),
        client.Watch(About<v1::WatchBoundPodsRequest>("a"), glance),
        client.Call(About<v1::HeartbeatRequest>("a")).status()}) {
    const char failure = absl::IsPermissionDenied(status) ? '-' : '?';
    rights += status.ok() ? '+' : failure;
  }
  return rights;
}

TEST_F(AccessTest, TellsANodeNothingOfWorkloadsOrIncidents) {
  const nlctl::Client node = AsNode("a");
  v1::ForecastRequest forecast;
  forecast.add_nodes("a");
  for (const absl::Status& status :
       {node.Call(v1::GetStatusRequest()).status(), node.Call(v1::ListWorkloadsRequest()).status(),
        node.Call(forecast).status(), node.Call(About<v1::GetTimelineRequest>("a")).status(),
        node.Call(v1::GetReportRequest()).status()})
    EXPECT_TRUE(absl::IsPermissionDenied(status)) << status;
}

TEST_F(AccessTest, GivesEachCertificateItsRights) {
  harness::CertificateAuthority foreign("foreign");
  EXPECT_EQ(Rights(With(authority.IssueClient("alice", {"system:masters"}))), "++++++-");
  EXPECT_EQ(Rights(AsNode("a")), "+---+++");
  EXPECT_EQ(Rights(AsNode("b")), "-------");
  EXPECT_EQ(Rights(AsNode("")), "-------");
  EXPECT_EQ(Rights(With(authority.IssueClient("system:node:a"))), "-------");
  EXPECT_EQ(Rights(With(authority.IssueClient("a", {"system:nodes"}))), "-------");
  EXPECT_EQ(Rights(With(authority.IssueClient("alice", {}, -1h))), "???????");
  EXPECT_EQ(Rights(With(foreign.IssueClient("system:node:a", {"system:nodes"}))), "???????");
  EXPECT_EQ(Rights(With({})), "???????");
  EXPECT_EQ(Rights(Connect()), "???????");
  EXPECT_EQ(relay.uids(), "uid-a ");
}

TEST_F(AccessTest, TellsANodeNothingOfTheOthers) {
  std::vector<Draft> clones = {Draft("a"), Draft("secret")};
  for (Draft& node : clones) node.object.system.machine_id = "same";
  cluster.rival_seen = MonotonicNow();
  cluster.rival_evidence = "marked node secret";
  Publish(clones);
  const std::string answer = AsNode("a").Call(Named("a")).value().DebugString();
  EXPECT_THAT(answer, HasSubstr("SHARED_IDENTITY"));
  EXPECT_THAT(answer, testing::Not(HasSubstr("secret")));
}

TEST_F(AccessTest, TellsANodeWhatHoldsItBackButNotTheClustersAffairs) {
  Draft node("a", kube::ConditionStatus::kUnknown);
  node.steps = {{model::Step::kTaint, kLongAgo, model::Obstacle::kClusterPause}};
  cluster.pause = model::Pause{"secret"};
  cluster.zones[0].state = model::ZoneState::kPartialDisruption;
  Publish({node});
  const std::string to_operator =
      With(authority.IssueClient("alice")).Call(Named("a")).value().DebugString();
  const std::string to_node = AsNode("a").Call(Named("a")).value().DebugString();
  EXPECT_THAT(to_node, HasSubstr("CLUSTER_PAUSE"));
  for (const char* text : {"secret", "ZONE_BRAKE"}) {
    EXPECT_THAT(to_operator, HasSubstr(text));
    EXPECT_THAT(to_node, testing::Not(HasSubstr(text)));
  }
}

TEST_F(AccessTest, LimitsTheWatchesOfEachNode) {
  const auto glance = [&](const char* name) {
    return AsNode(name).Watch(About<v1::WatchBoundPodsRequest>(name), [](auto&) { return false; });
  };
  const absl::Status first = AsNode("a").Watch(About<v1::WatchBoundPodsRequest>("a"), [&](auto&) {
    EXPECT_TRUE(absl::IsResourceExhausted(glance("a")));
    EXPECT_EQ(glance("b"), absl::OkStatus());
    return false;
  });
  EXPECT_EQ(first, absl::OkStatus());
}

TEST_F(AccessTest, AnswersAHeartbeatAsTheRelayDoes) {
  const auto beat = [&](const char* name) {
    return AsNode(name).Call(About<v1::HeartbeatRequest>(name));
  };
  EXPECT_FALSE(beat("a").value().status_required());
  EXPECT_EQ(beat("a").value().interval().seconds(), 10);
  EXPECT_TRUE(beat("b").value().status_required());
  EXPECT_THAT(Outcome(beat("ghost")), StartsWith("NOT_FOUND"));
  relay.AnswerWith({absl::UnavailableError("etcd is down")});
  EXPECT_EQ(Outcome(beat("a")), "UNAVAILABLE: etcd is down");
}

TEST_F(AccessTest, AnAgentBeatsOnThroughAHangAndAShutdownUntilItIsRefused) {
  Draft node("a");
  node.rules.grace_period = 1s;
  Publish({node});
  relay.AnswerWith({absl::OkStatus(), std::nullopt, absl::CancelledError(),
                    absl::PermissionDeniedError("enough")});
  const KeyPair agent = authority.IssueClient("system:node:a", {"system:nodes"});
  std::ostringstream output;
  EXPECT_EQ(nlctl::Run({"heartbeat", "a", "--repeat", "--request-timeout=1h",
                        "--server=" + server->address(), "--ca-file", authority.certificate_file(),
                        "--cert-file", agent.certificate_file, "--key-file", agent.key_file},
                       {output, output}),
            nlctl::Exit::kRefused);
  EXPECT_THAT(output.str(), testing::EndsWith("enough\n"));
}

TEST_F(AccessTest, StopsWhileTheRelayHasNotAnswered) {
  relay.AnswerWith({std::nullopt});
  auto call = std::async(std::launch::async, [client = AsNode("a")] {
    return client.Call(About<v1::HeartbeatRequest>("a"));
  });
  harness::WaitFor("the heartbeat", [&] { return !relay.uids().empty(); });
  server.reset();
  EXPECT_FALSE(call.get().ok());
}

TEST_F(AccessTest, FollowsRotationAndOutlastsBrokenFiles) {
  harness::CertificateAuthority next("next");
  const KeyPair old_client = authority.IssueClient("alice");
  const KeyPair new_client = next.IssueClient("alice");
  const KeyPair new_server = next.IssueServer();

  dir.Write("tls.crt", harness::ReadFile(new_server.certificate_file));  // the key lags behind
  EXPECT_EQ(Outcome(With(old_client).Call(Named("a"))), "OK");

  Install(new_server, next);
  EXPECT_EQ(Outcome(With(new_client, next.certificate_file()).Call(Named("a"))), "OK");
  EXPECT_FALSE(With(old_client, next.certificate_file()).Call(Named("a")).ok());
}

TEST_F(AccessTest, ReadsFilesAsEditorsSaveThemAndNamesABadOne) {
  const auto start = [&] { return Outcome(Server::Start(options, board, {&relay})); };
  const std::string key = harness::ReadFile(options.tls_key_file);
  dir.Write("tls.key", "\xEF\xBB\xBF" + absl::StrReplaceAll(key, {{"\n", "\r\n"}}));
  EXPECT_EQ(start(), "OK");
  dir.Write("ca.crt", "nonsense");
  EXPECT_THAT(start(), HasSubstr("--grpc-client-ca-file holds no PEM certificate"));
  options.tls_key_file = authority.IssueServer().key_file;
  EXPECT_THAT(start(), HasSubstr("--grpc-tls-key-file is not the key of --grpc-tls-cert-file"));
  options.tls_cert_file = dir.Path("missing");
  EXPECT_THAT(start(), HasSubstr("--grpc-tls-cert-file: "));
}

TEST(EndpointTest, OpensToTheNetworkOnlyOnPurpose) {
  const std::vector<std::pair<ServerOptions, std::string>> cases = {
      {{}, "127.0.0.1:9441"},
      {{"127.8.0.1:0"}, "127.8.0.1:0"},
      {{"[::1]:1"}, "[::1]:1"},
      {{"localhost:1"}, "localhost:1"},
      {{"unix:///run/x"}, "unix:/run/x"},
      {{"0"}, "off"},
      {{""}, "off"},
      {{":1"}, "is not loopback, so it needs mutual TLS"},
      {{"127.example.com:1"}, "is not loopback"},
      {{"0.0.0.0:1", "crt", "key"}, "or --grpc-allow-insecure"},
      {{":1", "crt", "key", "ca"}, "[::]:1"},
      {{.bind_address = "0.0.0.0:1", .insecure = true}, "0.0.0.0:1"},
      {{"9441"}, "is not HOST:PORT"},
      {{"::1:9441"}, "is not HOST:PORT"},
      {{"localhost:65536"}, "is not HOST:PORT"},
      {{"unix:"}, "the path of a socket"},
      {{.tls_key_file = "key"}, "go together"},
      {{.client_ca_file = "ca"}, "--grpc-client-ca-file needs"},
      {{.insecure = true, .enable_heartbeat = true}, "--enable-heartbeat needs mutual TLS"},
      {{.bind_address = "0", .enable_heartbeat = true}, "--enable-heartbeat needs the server"},
  };
  for (const auto& [options, expected] : cases) {
    const auto endpoint = ChooseEndpoint(options);
    if (endpoint.ok()) {
      EXPECT_EQ(*endpoint ? (*endpoint)->ToString() : "off", expected);
    } else {
      EXPECT_THAT(Outcome(endpoint), HasSubstr(expected));
      EXPECT_THAT(expected, HasSubstr(" ")) << "an address was expected";
    }
  }
}

TEST_F(ServerTest, RefusesAnAddressThatIsInUse) {
  const harness::TempDir dir;
  for (const std::string& address : {std::string("127.0.0.1:0"), "unix:" + dir.Path("socket")}) {
    Serve({.bind_address = address});
    EXPECT_EQ(Outcome(Server::Start({.bind_address = server->address()}, board, {})),
              "UNAVAILABLE: --grpc-bind-address \"" + server->address() +
                  "\": cannot listen: Address already in use");
    EXPECT_EQ(Outcome(Connect().Call(v1::ListNodesRequest())), "OK");
  }
}

}  // namespace
}  // namespace nlc::api
