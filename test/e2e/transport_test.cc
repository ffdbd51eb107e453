// The product's transport and credentials, in this process, against the real API server.

#include "kube/client/transport.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <list>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "base/event_loop.h"
#include "kube/config/kubeconfig.h"
#include "kube/transport/curl_transport.h"
#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/tcp_relay.h"

namespace nlc::e2e {
namespace {

using ::testing::HasSubstr;

// One exchange, and all that came of it.
struct RecordedCall : kube::Receiver {
  void OnHead(const kube::HttpHead& received) override {
    head = received;
    after("head");
  }
  void OnData(std::string_view data) override {
    body += data;
    ++deliveries;
    largest_delivery = std::max(largest_delivery, data.size());
    after("data");
  }
  void OnEnd(const absl::Status& status) override {
    end = status;
    after("end");
  }

  // The HTTP code, or else the name of the error.
  std::string Outcome() const {
    if (!end) return "unfinished";
    return end->ok() ? std::to_string(head.code) : absl::StatusCodeToString(end->code());
  }
  std::string Error() const { return end.value_or(absl::OkStatus()).ToString(); }
  auto Lines() const { return std::ranges::count(body, '\n'); }

  std::function<void(std::string_view)> after = [](std::string_view) {};
  kube::HttpHead head;
  std::string body;
  int deliveries = 0;
  size_t largest_delivery = 0;
  std::optional<absl::Status> end;
  std::unique_ptr<kube::Exchange> exchange;
};

kube::HttpRequest PostJson(std::string target, const Json& object) {
  return {.method = kube::Method::kPost,
          .target = std::move(target),
          .content_type = "application/json",
          .body = object.dump()};
}

std::string MapsPath() { return "/api/v1/namespaces/default/configmaps"; }

Json PaddedMap(size_t bytes = 0) {
  return {{"metadata", {{"generateName", "map-"}}}, {"data", {{"pad", std::string(bytes, 'x')}}}};
}

class TransportTest : public ClusterTest {
 protected:
  // The fields are added to a cluster that leads through the relay, and to a user that has none.
  void Connect(const Json& user, const Json& cluster_fields = Json::object()) {
    Json config = Json::parse(R"({"current-context": "c",
      "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
      "clusters": [{"name": "c"}], "users": [{"name": "u"}]})");
    config["users"][0]["user"] = user;
    Json& fields = config["clusters"][0]["cluster"];
    fields["server"] = "https://" + LoopbackAddress(relay_.port());
    fields["certificate-authority"] = admin.endpoint().ca_file;
    fields.update(cluster_fields);

    calls_.clear();
    auto loaded = kube::LoadConnectionConfig({.kubeconfig = dir_.Write("config", config.dump()),
                                              .get_variable = [](const char*) { return ""; }});
    ASSERT_EQ(loaded.status(), absl::OkStatus());
    transport_ = kube::MakeCurlTransport(loop_, *loaded, {"transport-test", batch_}).value();
  }
  Json Token(std::string_view user = kReplicaA) const {
    return {{"token", cluster.EndpointFor(user).token}};
  }

  RecordedCall& Start(kube::HttpRequest request) {
    RecordedCall& call = calls_.emplace_back();
    call.exchange = transport_->Start(std::move(request), call);
    return call;
  }
  std::string Progress() const {
    std::string text;
    for (const RecordedCall& call : calls_) {
      if (call.Outcome() == "201" || call.exchange == nullptr) continue;
      text += fmt::format("\n{} after {} bytes in {} lines", call.Outcome(), call.body.size(),
                          call.Lines());
    }
    return text;
  }
  void RunUntil(const std::function<bool()>& condition) {
    Timer stop(loop_, [this] { loop_.Stop(); });
    const Instant deadline = loop_.Now() + 2 * kPatience;
    while (!condition()) {
      if (loop_.Now() > deadline) throw std::runtime_error("stalled, with" + Progress());
      stop.ArmIn(2ms);
      loop_.Run();
    }
  }
  RecordedCall& Finish(RecordedCall& call) {
    RunUntil([&] { return call.end.has_value(); });
    return call;
  }
  RecordedCall& Send(kube::HttpRequest request) { return Finish(Start(std::move(request))); }
  RecordedCall& WatchMaps(bool fresh_connection = false) {
    RecordedCall& call = Start({.target = MapsPath() + "?watch=1&resourceVersion=0",
                                .timeout = 10min,
                                .is_stream = true,
                                .fresh_connection = fresh_connection});
    RunUntil([&] { return call.head.code == 200; });
    return call;
  }

  // The user that the server takes us for, or else the outcome.
  std::string WhoAmI() {
    const RecordedCall& call =
        Send(PostJson("/apis/authentication.k8s.io/v1/selfsubjectreviews", Json::object()));
    if (call.Outcome() != "201") return call.Outcome();
    return Json::parse(call.body)["status"]["userInfo"]["username"];
  }

  // A user whose plugin prints the file "credential".
  Json PluginThatGives(const Json& status) {
    const std::string version = "client.authentication.k8s.io/v1";
    const Json output = {{"apiVersion", version}, {"kind", "ExecCredential"}, {"status", status}};
    const Json args = Json::array({dir_.Write("credential", output.dump())});
    return {{"exec", {{"apiVersion", version}, {"command", "cat"}, {"args", args}}}};
  }

  TempDir dir_;
  TcpRelay relay_{admin.endpoint().url};
  TcpRelay tunnel_{admin.endpoint().url, /*tunnel=*/true};
  Duration batch_ = 50ms;
  EventLoop loop_;
  std::unique_ptr<kube::Transport> transport_;
  std::list<RecordedCall> calls_;
};

TEST_F(TransportTest, MultiplexesRequestsAndKeepsStreamsApart) {
  Connect(Token());
  for (int i = 0; i < 20; ++i) Start({.target = NodePath(), .accept = "application/yaml"});
  for (RecordedCall& call : calls_) {
    EXPECT_EQ(Finish(call).Outcome(), "200") << call.Error();
    EXPECT_EQ(call.head.content_type, "application/yaml");
    EXPECT_LT(std::chrono::abs(call.head.date.value_or(WallTime()) - WallClockNow()), 5min);
  }
  EXPECT_EQ(relay_.accepted(), 1);
  WatchMaps();
  WatchMaps();
  EXPECT_EQ(relay_.accepted(), 2);
}

TEST_F(TransportTest, NothingStallsUnderLoad) {
  constexpr int kMaps = 8;
  constexpr size_t kMapBytes = 500'000;
  // Just over a connection's 100 streams. Each further one costs the busy server a TLS handshake.
  constexpr int kWrites = 105;
  Connect(Token());
  const auto patiently = [this](kube::HttpRequest request) {
    request.timeout = 2 * kPatience;
    return &Start(std::move(request));
  };
  for (int i = 0; i < kMaps; ++i) patiently(PostJson(MapsPath(), PaddedMap(kMapBytes)));
  for (RecordedCall& write : calls_) ASSERT_EQ(Finish(write).Outcome(), "201") << write.Error();

  const std::vector<RecordedCall*> watches = {&WatchMaps(), &WatchMaps(), &WatchMaps()};
  std::vector<RecordedCall*> writes;
  std::vector<RecordedCall*> lists;
  for (int i = 0; i < kWrites; ++i) {
    // Dry runs, since the server hangs up on watches when a burst outruns its own encoder.
    writes.push_back(patiently(PostJson(MapsPath() + "?dryRun=All", PaddedMap())));
    if (i % 30 != 0) continue;
    lists.push_back(patiently({.target = MapsPath()}));
    // Neither may a response that is abandoned halfway hold up its neighbours.
    RecordedCall* abandoned = patiently({.target = MapsPath()});
    abandoned->after = [abandoned](std::string_view) {
      if (abandoned->body.size() > kMapBytes) abandoned->exchange.reset();
    };
  }

  for (RecordedCall* write : writes) ASSERT_EQ(Finish(*write).Outcome(), "201") << write->Error();
  EXPECT_GT(relay_.accepted(), 2);
  for (RecordedCall* list : lists) {
    ASSERT_EQ(Finish(*list).Outcome(), "200") << list->Error();
    EXPECT_EQ(Json::parse(list->body)["items"].size(), kMaps);
    EXPECT_LT(list->largest_delivery, kMapBytes);
  }
  admin.Create(MapsPath(), PaddedMap());
  for (RecordedCall* watch : watches) {
    RunUntil([&] { return watch->Lines() == kMaps + 1; });
    EXPECT_GT(watch->body.size(), kMaps * kMapBytes);
  }
}

TEST_F(TransportTest, ReadsAStreamInBatchesWithoutDelayingAnythingElse) {
  batch_ = 1h;
  Connect(Token());
  const RecordedCall& watch = WatchMaps();
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(Send(PostJson(MapsPath(), PaddedMap())).Outcome(), "201");
  }
  EXPECT_LE(watch.deliveries, 1);
  WatchMaps();  // is answered on the resting connection
  RunUntil([&] { return watch.Lines() > 0; });
}

TEST_F(TransportTest, AReceiverMayCancelFromAnyCallback) {
  Connect(Token());
  for (const std::string_view when : {"head", "data", "end"}) {
    std::string last;
    RecordedCall& call = Start({.target = NodePath()});
    call.after = [&](std::string_view step) {
      last = step;
      if (step == when) call.exchange.reset();
    };
    RunUntil([&] { return call.exchange == nullptr; });
    EXPECT_EQ(WhoAmI(), kReplicaA);
    EXPECT_EQ(last, when);
  }
  EXPECT_EQ(relay_.accepted(), 1);
}

TEST_F(TransportTest, AsksMaySendAfterWaitingForCredentialsAndConnecting) {
  Connect(PluginThatGives(Token()));
  kube::HttpRequest request = PostJson(MapsPath(), PaddedMap());
  request.may_send = [this] { return relay_.accepted() == 0; };
  RecordedCall& withdrawn = Start(request);
  RecordedCall& neighbour = Start({.target = NodePath()});
  EXPECT_EQ(Finish(withdrawn).Outcome(), "FAILED_PRECONDITION");
  EXPECT_EQ(Finish(neighbour).Outcome(), "200") << neighbour.Error();
  EXPECT_TRUE(admin.List(MapsPath()).empty());
}

TEST_F(TransportTest, LeavesAHalfOpenConnectionAfterATimeout) {
  Connect(Token());
  EXPECT_EQ(WhoAmI(), kReplicaA);
  relay_.Deafen();
  const RecordedCall& patient = Start({.target = NodePath(), .timeout = 10min});
  EXPECT_EQ(Send({.target = NodePath(), .timeout = 300ms}).Outcome(), "DEADLINE_EXCEEDED");
  EXPECT_EQ(WhoAmI(), kReplicaA);
  EXPECT_EQ(patient.Outcome(), "unfinished");
  calls_.clear();
  RunUntil([&] { return relay_.open() == 1; });
}

TEST_F(TransportTest, AFreshConnectionLeavesOtherExchangesAlone) {
  Connect(Token());
  const RecordedCall& old_watch = WatchMaps();
  const RecordedCall& new_watch = WatchMaps(/*fresh_connection=*/true);
  EXPECT_EQ(relay_.accepted(), 2);
  admin.Create(MapsPath(), PaddedMap());
  RunUntil([&] { return old_watch.Lines() == 1 && new_watch.Lines() == 1; });
}

TEST_F(TransportTest, NeverRepeatsAWriteByItself) {
  for (const bool http2 : {true, false}) {
    TcpRelay relay(http2 ? admin.endpoint().url : StartProxy().endpoint().url);
    Connect(Token(),
            {{"server", (http2 ? "https://" : "http://") + LoopbackAddress(relay.port())}});
    EXPECT_EQ(WhoAmI(), kReplicaA);
    relay.Deafen();
    RecordedCall& write = Start(PostJson(MapsPath(), PaddedMap()));
    RunUntil([&] { return !admin.List(MapsPath()).empty(); });
    relay.Cut();
    EXPECT_EQ(Finish(write).Outcome(), "UNAVAILABLE");
    EXPECT_EQ(WhoAmI(), kReplicaA);
    EXPECT_EQ(admin.List(MapsPath()).size(), 1);
    admin.Delete(MapsPath());
  }
}

// The server refuses these without reading their bodies, and resets their streams.
TEST_F(TransportTest, GetsTheAnswerToAWriteThatIsRefusedEarly) {
  for (const auto& [user, expected] :
       {std::pair(Token(kNobody), "403"), std::pair(Json{{"token", "revoked"}}, "401")}) {
    Connect(user);
    for (const size_t size : {0, 900'000}) {
      const kube::HttpRequest write = PostJson(MapsPath(), PaddedMap(size));
      for (int i = 0; i < 10; ++i)
        EXPECT_EQ(Send(write).Outcome(), expected) << calls_.back().Error();
    }
  }
}

TEST_F(TransportTest, EndsAStreamThatIsCut) {
  Connect(Token());
  RecordedCall& watch = WatchMaps();
  relay_.Cut();
  EXPECT_EQ(Finish(watch).Outcome(), "UNAVAILABLE");
  WatchMaps();
}

TEST_F(TransportTest, AStreamThatWasQueuedGetsItsWholeTime) {
  FaultProxy& proxy = StartProxy();
  proxy.Delay(Watches(), 1s);
  Connect(Token(), {{"server", proxy.endpoint().url}});
  const Instant began = loop_.Now();
  const RecordedCall& watch =
      Send({.target = MapsPath() + "?watch=1&resourceVersion=0", .timeout = 4s, .is_stream = true});
  EXPECT_EQ(watch.Outcome(), "DEADLINE_EXCEEDED");
  EXPECT_GE(ToSeconds(loop_.Now() - began), 5);
}

TEST_F(TransportTest, VerifiesTheServer) {
  const CertificateAuthority stranger("stranger");
  const std::string unlisted = fmt::format("https://unlisted.localhost:{}", relay_.port());
  const std::vector<std::pair<Json, std::string_view>> cases = {
      {{{"certificate-authority", stranger.certificate_file()}}, "UNAVAILABLE"},
      {{{"certificate-authority", nullptr}}, "UNAVAILABLE"},
      {{{"certificate-authority", nullptr}, {"insecure-skip-tls-verify", true}}, kReplicaA},
      {{{"server", unlisted}}, "UNAVAILABLE"},
      {{{"server", unlisted}, {"tls-server-name", "localhost"}}, kReplicaA},
      {{{"tls-server-name", "unlisted.localhost"}}, "UNAVAILABLE"},
  };
  for (const auto& [fields, expected] : cases) {
    Connect(Token(), fields);
    EXPECT_EQ(WhoAmI(), expected) << fields;
    if (expected == "UNAVAILABLE") {
      EXPECT_THAT(calls_.back().Error(), HasSubstr("certificate"));
    }
  }
}

TEST_F(TransportTest, GoesThroughAProxy) {
  Connect(Token(), {{"server", "https://api.localhost:6443"},
                    {"tls-server-name", "localhost"},
                    {"proxy-url", "http://me:secret@" + LoopbackAddress(tunnel_.port())}});
  EXPECT_EQ(WhoAmI(), kReplicaA);
  const RecordedCall& watch = WatchMaps();
  admin.Create(MapsPath(), PaddedMap());
  RunUntil([&] { return watch.Lines() == 1; });
  ASSERT_EQ(tunnel_.tunnel_requests().size(), 2);
  const std::string head = tunnel_.tunnel_requests().front();
  EXPECT_THAT(head, HasSubstr("CONNECT api.localhost:6443 "));
  EXPECT_THAT(head, HasSubstr("Proxy-Authorization: Basic bWU6c2VjcmV0"));
  EXPECT_EQ(head.find("Bearer"), std::string::npos);
}

TEST_F(TransportTest, SpeaksPlainHttpUnderAPrefixWithoutCredentials) {
  FaultProxy proxy(cluster.EndpointFor(kReplicaB), "/clusters/one");
  Connect(Token(), {{"server", proxy.endpoint().url + "/"}});
  EXPECT_EQ(WhoAmI(), kReplicaB);
  EXPECT_EQ(Send(PostJson(MapsPath(), PaddedMap(1'040'000))).Outcome(), "201");
  const Headers headers = proxy.Seen(Calls("POST")).back().headers;
  EXPECT_FALSE(headers.contains("authorization") || headers.contains("expect"));
  EXPECT_EQ(headers.at("user-agent"), "transport-test");

  proxy.Answer(Calls(), {.code = 307, .headers = {{"location", "/"}, {"retry-after", "7"}}}, 1);
  const RecordedCall& redirected = Send({.target = NodePath()});
  EXPECT_EQ(redirected.Outcome(), "307");
  EXPECT_EQ(redirected.head.retry_after, 7s);
  proxy.Heal();
  calls_.clear();
}

TEST_F(TransportTest, Impersonates) {
  Json user = Token();
  user["as"] = "somebody";
  user["as-groups"] = Json::array({"one", "two"});
  user["as-user-extra"]["example.com/reason"] = Json::array({"testing"});
  Connect(user);
  EXPECT_EQ(WhoAmI(), "somebody");
  EXPECT_THAT(calls_.back().body, HasSubstr(R"("one","two")"));
  EXPECT_THAT(calls_.back().body, HasSubstr(R"("example.com/reason":["testing"])"));
}

TEST_F(TransportTest, ReadsARotatedTokenFileAfterA401) {
  Connect({{"tokenFile", dir_.Write("token", "revoked\n")}});
  dir_.Write("token", cluster.EndpointFor(kReplicaB).token + "\n");
  EXPECT_EQ(WhoAmI(), "401");
  EXPECT_EQ(WhoAmI(), kReplicaB);
}

TEST_F(TransportTest, ReconnectsWithARotatedCertificate) {
  const auto install = [this](const KeyPair& pair) {
    dir_.Write("tls.crt", harness::ReadFile(pair.certificate_file));
    dir_.Write("tls.key", harness::ReadFile(pair.key_file));
  };
  install(cluster.authority().IssueClient("expired", {}, -1h));
  Connect({{"client-certificate", "tls.crt"}, {"client-key", "tls.key"}});
  install(cluster.authority().IssueClient("renewed"));
  EXPECT_EQ(WhoAmI(), "401");
  EXPECT_EQ(WhoAmI(), "renewed");
  RunUntil([&] { return relay_.open() == 1; });
}

TEST_F(TransportTest, UsesWhatAPluginGives) {
  Connect(PluginThatGives({{"token", "revoked"}}));
  EXPECT_EQ(WhoAmI(), "401");
  const KeyPair pair = cluster.authority().IssueClient("holder");
  PluginThatGives({{"clientCertificateData", harness::ReadFile(pair.certificate_file)},
                   {"clientKeyData", harness::ReadFile(pair.key_file)}});
  WaitFor("the plugin to run again", [&] { return WhoAmI() == "holder"; });

  Connect(PluginThatGives(Json::object()));
  EXPECT_EQ(WhoAmI(), "UNAUTHENTICATED");
  EXPECT_EQ(WhoAmI(), "UNAUTHENTICATED");  // from memory, yet not from within Start
}

}  // namespace
}  // namespace nlc::e2e
