#include "runtime/lease_relay.h"

#include <gtest/gtest.h>

#include <deque>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "test/unit/base/manual_scheduler.h"

namespace nlc::runtime {
namespace {

// Keeps each request until the test answers it.
struct HeldTransport : kube::Transport {
  std::unique_ptr<kube::Exchange> Start(kube::HttpRequest request,
                                        kube::Receiver& receiver) override {
    open.emplace_back(std::move(request), &receiver);
    return std::make_unique<kube::Exchange>();
  }

  // Answers the oldest request, and returns it.
  kube::HttpRequest Answer(int code) {
    auto [request, receiver] = std::move(open.at(0));
    open.pop_front();
    receiver->OnHead(
        {.code = code, .content_type = std::string(code == 200 ? request.accept : kube::kJson)});
    if (code != 200) receiver->OnData(R"({"kind": "Status"})");
    receiver->OnEnd(absl::OkStatus());
    return request;
  }

  std::deque<std::pair<kube::HttpRequest, kube::Receiver*>> open;
};

class LeaseRelayTest : public testing::Test {
 protected:
  void Beat(const std::string& name, const std::string& uid = "uid") {
    relay.Relay(kube::NodeRef(kube::Node{{.name = name, .uid = uid}}),
                [this](const absl::Status& status) { outcomes.push_back(status.code()); });
  }

  // NOLINTBEGIN(readability-identifier-naming): a test reads these as its own variables.
  ManualScheduler scheduler;
  HeldTransport server;
  kube::WriteGate standby{/*dry_run=*/false};
  kube::Client client{scheduler, server, standby, {.qps = 1, .burst = 1}};
  std::vector<absl::StatusCode> outcomes;
  std::vector<std::string> excused;
  LeaseRelay relay{scheduler, client, [this](const std::string& node) { excused.push_back(node); }};
  // NOLINTEND(readability-identifier-naming)
};

using Codes = std::vector<absl::StatusCode>;
using enum absl::StatusCode;

TEST_F(LeaseRelayTest, CreatesAMissingLeaseEvenIfAnotherReplicaRacesIt) {
  Beat("a");
  EXPECT_EQ(server.Answer(404).method, kube::Method::kPatch);
  EXPECT_EQ(server.Answer(409).method, kube::Method::kPost);
  EXPECT_EQ(outcomes, Codes{});
  EXPECT_EQ(server.Answer(200).method, kube::Method::kPatch);
  EXPECT_EQ(outcomes, Codes{kOk});
  EXPECT_TRUE(excused.empty());
  EXPECT_LE(client.BudgetReadyAt(), scheduler.Now());
}

TEST_F(LeaseRelayTest, ServesABurstWithOneWriteThatBeginsAfterIt) {
  Beat("a");
  for (int i = 0; i < 3; ++i) Beat("a", "namesake");
  server.Answer(200);
  EXPECT_EQ(outcomes, Codes{kOk});

  scheduler.Advance(LeaseRelay::kSpacing - 1ms);
  EXPECT_TRUE(server.open.empty());
  scheduler.Advance(1ms);
  const auto lease = nlohmann::json::parse(server.Answer(200).body);
  EXPECT_EQ(lease["metadata"]["ownerReferences"][0]["uid"], "namesake");
  EXPECT_EQ(outcomes, Codes(4, kOk));

  scheduler.Advance(LeaseRelay::kSpacing);
  EXPECT_TRUE(server.open.empty());
  EXPECT_EQ(scheduler.NextTimer(), kNever);
}

TEST_F(LeaseRelayTest, ExcusesANodeWhoseWriteFails) {
  Beat("a");
  server.Answer(403);
  EXPECT_EQ(outcomes, Codes{kUnavailable});
  EXPECT_EQ(excused, std::vector<std::string>{"a"});
}

TEST_F(LeaseRelayTest, ShedsAFloodFromOneNodeAndServesTheNext) {
  for (size_t i = 0; i < LeaseRelay::kMostCallsPerNode + 2; ++i) Beat("a");
  Beat("b");
  EXPECT_EQ(outcomes, Codes{kResourceExhausted});
  EXPECT_EQ(excused, std::vector<std::string>{"a"});
  EXPECT_EQ(server.open.size(), 2);
}

TEST_F(LeaseRelayTest, BoundsItsWritesAndItsQueueAndExcusesWhomItSheds) {
  constexpr size_t kRoom = LeaseRelay::kMostWrites + LeaseRelay::kMostCalls;
  for (size_t i = 0; i <= kRoom; ++i) Beat(std::to_string(i));
  EXPECT_EQ(server.open.size(), LeaseRelay::kMostWrites);
  EXPECT_EQ(excused, std::vector{std::to_string(kRoom)});

  server.Answer(200);
  EXPECT_EQ(server.open.size(), LeaseRelay::kMostWrites);

  scheduler.Advance(LeaseRelay::kPatience + 1ms);
  while (!server.open.empty()) server.Answer(200);
  EXPECT_EQ(outcomes.size(), kRoom + 1);
  EXPECT_EQ(excused.size(), LeaseRelay::kMostCalls);
}

}  // namespace
}  // namespace nlc::runtime
