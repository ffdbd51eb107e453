#include "kube/client/client.h"

#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/status.h"
#include "test/unit/kube/client/fixture.h"

namespace nlc::kube {
namespace {

struct ClientTest : ClientFixture {
  void Send(Request request = {.resource = kNodes}) {
    response.reset();
    call = client.Send(std::move(request), [this](const Response& answer) { response = answer; });
  }
  absl::StatusCode Code() const { return response.value().status.code(); }

  std::unique_ptr<Call> call;
  std::optional<Response> response;
};

TEST_F(ClientTest, KeepsNamesAndQueriesAsText) {
  Send({.resource = kLeases, .name_space = "a/b", .name = "c?d", .query = {{"k", "x&y=z"}}});
  EXPECT_EQ(Await().http.target,
            "/apis/coordination.k8s.io/v1/namespaces/a%2Fb/leases/c%3Fd?k=x%26y%3Dz");
  call.reset();
  EXPECT_EQ(FindOpen(), nullptr);
  EXPECT_FALSE(response);
}

TEST_F(ClientTest, StopsAStandbysWritesUnlessAnyReplicaMayMakeThem) {
  for (const Verb verb : {Verb::kCreate, Verb::kUpdate, Verb::kPatch, Verb::kDelete}) {
    Send({.verb = verb, .resource = kPods});
    EXPECT_FALSE(response) << "answered from within Send";
    RunFor(0s);
    EXPECT_EQ(Code(), absl::StatusCode::kFailedPrecondition);
  }
  EXPECT_TRUE(requests.empty());
  EXPECT_TRUE(client.counts().empty());
  Send({.verb = Verb::kUpdate, .resource = kLeases, .authority = Authority::kAnyReplica});
  EXPECT_TRUE(Await().http.may_send());
}

TEST_F(ClientTest, AsksTheGateAgainAtTheLastMoment) {
  gate.LeadUntil(time.Now() + 10s);
  Send({.verb = Verb::kPatch, .resource = kNodes});
  RunFor(10s - 1ns);
  EXPECT_TRUE(Await().http.may_send());
  RunFor(1ns);
  EXPECT_FALSE(Await().http.may_send());

  gate.LeadUntil(kNever);
  Send({.verb = Verb::kPatch, .resource = kNodes, .send_by = time.Now() + 1s});
  EXPECT_TRUE(Await().http.may_send());
  RunFor(2s);
  EXPECT_FALSE(Await().http.may_send());
}

TEST(WriteGate, AdmitsNothingInDryRun) {
  WriteGate gate(/*dry_run=*/true);
  gate.LeadUntil(kNever);
  EXPECT_FALSE(gate.Admits(Authority::kLeader, Instant()));
  EXPECT_FALSE(gate.Admits(Authority::kAnyReplica, Instant()));
}

TEST_F(ClientTest, KeepsHalfOfTheBurstForUrgentWork) {
  for (int i = 0; i < 20; ++i) Send({.resource = kNodes, .metered = false});
  for (int sent = 0; sent <= 11; ++sent) {
    EXPECT_EQ(client.SpareBudgetReadyAt() <= time.Now(), sent <= 5) << sent;
    EXPECT_EQ(client.BudgetReadyAt() <= time.Now(), sent <= 10) << sent;
    Send();
  }
  EXPECT_EQ(client.BudgetReadyAt(), time.Now() + 200ms);
}

TEST_F(ClientTest, MapsHttpCodesAndCountsThem) {
  using enum absl::StatusCode;
  const std::vector<std::pair<int, absl::StatusCode>> cases = {
      {302, kUnknown},          {400, kInvalidArgument}, {401, kUnauthenticated},
      {403, kPermissionDenied}, {404, kNotFound},        {409, kAborted},
      {410, kOutOfRange},       {422, kInvalidArgument}, {429, kResourceExhausted},
      {500, kInternal},         {504, kInternal}};
  for (const auto& [http, code] : cases) {
    Send();
    Await().Fail(http, /*retry_after=*/3s);
    EXPECT_EQ(response.value().status, absl::Status(code, fmt::format("HTTP {}: no", http)));
    EXPECT_EQ(response.value().retry_after, 3s);
    EXPECT_EQ(client.counts().at({"get", http}), 1U);
  }
  Send();
  Await().End(absl::DeadlineExceededError("late"));
  EXPECT_EQ(Code(), kDeadlineExceeded);
  EXPECT_EQ(client.counts().at({"get", 0}), 1U);
}

TEST_F(ClientTest, BelievesOnlyTheApiServers404) {
  for (const char* body : {"<h1>Not\nfound</h1>", R"({"message":"no route"})", "[]", ""}) {
    Send();
    Await().Answer({.code = 404, .content_type = "application/json"}, body);
    EXPECT_EQ(Code(), absl::StatusCode::kUnavailable) << body;
    EXPECT_EQ(Message(response.value().status).find('\n'), std::string::npos);
  }
  Send();
  Await().Answer({.code = 404, .content_type = "application/json"},
                 R"({"kind":"Status","message":"gone"})");
  EXPECT_EQ(response.value().status, absl::NotFoundError("HTTP 404: gone"));
}

TEST_F(ClientTest, TellsRefusalsApartByReasonAndCausesButNeverByTheirWords) {
  using encode::Field;
  using enum Refusal;
  const auto refusal = [&](int code, std::string_view reason, std::string_view details = "") {
    Send();
    Await().Answer(
        {.code = code, .content_type = std::string(kProtobuf)},
        encode::Envelope(encode::Status(code, "druid-0: disruption budget", reason, details)));
    return response.value().refusal;
  };
  EXPECT_EQ(refusal(404, "NotFound"), kNoSuchObject);
  EXPECT_EQ(refusal(422, "Invalid", Field(4, Field(3, "metadata.uid"))), kNamesake);
  EXPECT_EQ(refusal(403, "Forbidden", Field(3, "pods")), kNoPermission);
  EXPECT_EQ(
      refusal(403, "Forbidden", Field(3, "events") + Field(4, Field(1, "NamespaceTerminating"))),
      kNamespaceTerminating);
  EXPECT_EQ(refusal(429, "TooManyRequests", Field(4, Field(1, "DisruptionBudget"))),
            kDisruptionBudget);
  EXPECT_EQ(refusal(500, "InternalError", Field(4, Field(2, "failed calling"))), kAdmissionFailed);
  EXPECT_EQ(refusal(500, "InternalError"), kOther);
  // What webhooks answer.
  for (const int code : {400, 403, 404, 422, 429, 500})
    EXPECT_EQ(refusal(code, ""), kOther) << code;
  EXPECT_EQ(refusal(403, "Forbidden"), kOther);

  Send();
  Await().Answer({.code = 429, .content_type = "application/json"},
                 R"({"kind":"Status","details":{"causes":[{"reason":"DisruptionBudget"}]}})");
  EXPECT_EQ(response.value().refusal, kDisruptionBudget);
}

Response FailureOf(int code, std::string_view message, std::string_view details = "") {
  Response failure{.code = code,
                   .body = encode::Envelope(encode::Status(code, message, "", details))};
  ReadFailure(kProtobuf, failure);
  return failure;
}

TEST(ReadFailureTest, APodUnderTwoBudgetsIsRefusedByABudget) {
  const std::string words = "This pod has more than one PodDisruptionBudget, which the eviction";
  EXPECT_EQ(FailureOf(500, words).refusal, Refusal::kDisruptionBudget);
  EXPECT_EQ(FailureOf(403, words).refusal, Refusal::kOther);
  EXPECT_EQ(FailureOf(500, "admission webhook denied the request: " + words).refusal,
            Refusal::kOther);
}

TEST(ReadFailureTest, QuotesTheCauseThatNamesABudget) {
  using encode::Field;
  const auto message = [](std::string_view reason, std::string_view cause) {
    const std::string details = Field(4, Field(1, reason) + Field(2, cause));
    return std::string(FailureOf(429, "Cannot evict", details).status.message());
  };
  EXPECT_EQ(message("DisruptionBudget", "The budget db needs 2"),
            "HTTP 429: The budget db needs 2");
  EXPECT_EQ(message("DisruptionBudget", ""), "HTTP 429: Cannot evict");
  EXPECT_EQ(message("Other", "Something else"), "HTTP 429: Cannot evict");
}

TEST_F(ClientTest, RefusesAnAnswerOfTheWrongTypeOrSize) {
  Send();
  Await().Answer({.code = 200, .content_type = "text/html"}, "Please log in");
  EXPECT_EQ(Code(), absl::StatusCode::kDataLoss);

  Send();
  HeldRequest& request = Await();
  request.Accept();
  request.Data(std::string(kMaxObjectBytes, 'a'));
  EXPECT_TRUE(request.open());
  request.Data("a");
  EXPECT_FALSE(request.open());
  EXPECT_EQ(Code(), absl::StatusCode::kDataLoss);
}

TEST_F(ClientTest, NamesAMissingPermissionOnceAMinute) {
  std::vector<std::string> named;
  log::SetSink([&](log::Level, std::string_view, const log::Fields& fields) {
    named.push_back(fields.at(0).value);
  });
  for (const Duration wait : {0s, 59s, 1s}) {
    RunFor(wait);
    Send({.resource = kLeases, .name_space = "kube-node-lease", .name = "n"});
    Await().Answer(
        {.code = 403, .content_type = std::string(kProtobuf)},
        encode::Envelope(encode::Status(403, "no", "Forbidden", encode::Field(3, "leases"))));
  }
  log::SetSink({});
  EXPECT_EQ(named,
            std::vector<std::string>(2, "get leases.coordination.k8s.io in kube-node-lease"));
}

TEST(ClusterClock, BracketsALocalClockThatDisagreesWithTheServer) {
  ClusterClock clock;
  const auto read = [&](Duration local) {
    const WallClockBounds bounds =
        clock.Read(Instant(10s), WallTime(std::chrono::floor<std::chrono::seconds>(local)));
    return std::pair(bounds.earliest.time_since_epoch() / 1s,
                     bounds.latest.time_since_epoch() / 1s);
  };
  using Bounds = decltype(read(0s));
  EXPECT_EQ(read(5000s), Bounds(5000, 5000));
  clock.OnDate(WallTime(1000s), Instant(0s), Instant(0s));
  clock.OnDate(WallTime(9000s), Instant(0s), Instant(5s));  // too slow to tell the time by
  EXPECT_EQ(read(1012s), Bounds(1012, 1012));
  EXPECT_EQ(read(5000s), Bounds(1010, 5000));
  EXPECT_EQ(read(500s), Bounds(500, 1011));
}

}  // namespace
}  // namespace nlc::kube
