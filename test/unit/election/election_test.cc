#include "election/election.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "test/unit/kube/client/fixture.h"

namespace nlc::election {
namespace {

// With the default timings: a term of 15 s, a renew deadline of 10 s, and a retry period of 2 s.
struct ElectionTest : ClientFixture {
  using Json = nlohmann::json;

  // Answers one request as the API server would.
  void Serve() {
    HeldRequest& request = NextRequest();
    if (request.http.method != kube::Method::kGet) {
      const Json sent = Json::parse(request.http.body);
      if (sent["metadata"].value("resourceVersion", "") != Version()) return request.Fail(409);
      Store(sent);
    }
    lease.is_null() ? request.Fail(404) : request.Succeed(lease.dump());
  }
  void ServeFor(Duration duration) {
    for (const Instant end = time.Now() + duration; time.Now() < end; RunFor(10ms)) {
      for (RunFor(0s); Pending() != nullptr; RunFor(0s)) Serve();
    }
  }
  HeldRequest* Pending() const {
    for (const auto& request : requests) {
      if (request->open() && !request->Has("?")) return request.get();
    }
    return nullptr;
  }
  HeldRequest& NextRequest() { return Pending() != nullptr ? *Pending() : Await("/leases/lock"); }

  std::string Version() const { return lease.is_null() ? "" : std::to_string(version); }
  void Store(const Json& written) {
    lease = written;
    lease["metadata"]["resourceVersion"] = std::to_string(++version);
  }
  void RivalWrites(const std::string& holder = "rival") {
    Store({{"metadata", {{"name", "lock"}, {"labels", {{"team", "x"}}}}},
           {"spec",
            {{"holderIdentity", holder},
             {"leaseDurationSeconds", 15},
             {"renewTime", version},
             {"leaseTransitions", 4}}}});
  }
  // The watch, which is otherwise never answered, reports the Lease.
  void Hint() {
    const std::string spec = encode::Field(1, Holder());
    Await("limit=").Succeed(
        encode::Page(Version(), {encode::Meta("lock", "u", Version()) + encode::Field(2, spec)}));
  }
  std::string Holder() const { return lease.at("spec").at("holderIdentity"); }
  bool Leads() const { return gate.Leads(time.Now()); }

  Json lease;
  int version = 0;
  std::vector<bool> changes;
  Election election{time,
                    client,
                    gate,
                    {.name_space = "ns", .name = "lock"},
                    "me",
                    {.watch_period = 1h, .patience = 10s, .longest_backoff = 10s},
                    [this](bool leading) { changes.push_back(leading); }};
};

TEST_F(ElectionTest, CreatesTheLeaseAndRenewsItWithOneRequestAPeriod) {
  ServeFor(21s);
  EXPECT_EQ(lease["spec"], (Json{{"holderIdentity", "me"},
                                 {"leaseDurationSeconds", 15},
                                 {"acquireTime", "1970-01-01T00:00:00.000000Z"},
                                 {"renewTime", "1970-01-01T00:00:20.000000Z"},
                                 {"leaseTransitions", 0}}));
  EXPECT_EQ(client.counts(),
            (kube::RequestCounts{{{"get", 404}, 1}, {{"create", 200}, 1}, {{"update", 200}, 10}}));
  EXPECT_EQ(changes, std::vector{true});
}

TEST_F(ElectionTest, WaitsOutATermFromTheLastChangeThatItSaw) {
  RivalWrites();
  ServeFor(14s);
  RivalWrites();
  Hint();
  ServeFor(15s);
  EXPECT_FALSE(Leads());
  EXPECT_EQ(election.leader(), "rival");
  ServeFor(10ms);
  EXPECT_TRUE(Leads());
  EXPECT_EQ(lease["spec"]["leaseTransitions"], 5);
  EXPECT_EQ(lease["metadata"]["labels"]["team"], "x");
}

TEST_F(ElectionTest, TakesAReleasedLeaseAtOnce) {
  RivalWrites();
  ServeFor(1s);
  RivalWrites("");
  Hint();
  ServeFor(10ms);
  EXPECT_TRUE(Leads());
}

TEST_F(ElectionTest, StandsByAfterLosingARace) {
  RivalWrites("");
  Serve();
  RivalWrites();
  ServeFor(10s);
  EXPECT_TRUE(changes.empty());
  EXPECT_EQ(Holder(), "rival");
}

TEST_F(ElectionTest, LapsesOneRenewDeadlineAfterTheLastGoodRenewalWasSent) {
  ServeFor(1s);
  NextRequest();
  ASSERT_EQ(elapsed(), 2s);
  RunFor(3s);
  Serve();
  EXPECT_TRUE(gate.Leads(Instant(12s - 1ns)));
  EXPECT_FALSE(gate.Leads(Instant(12s))) << "even if no timer gets to run";
  RunFor(7s);
  EXPECT_EQ(changes, (std::vector{true, false}));
  RunFor(3s);
  Serve();
  EXPECT_FALSE(Leads()) << "that renewal was sent a whole renew deadline ago";
  ServeFor(10ms);
  EXPECT_EQ(changes, (std::vector{true, false, true}));
}

TEST_F(ElectionTest, RidesOutErrorsWithinTheRenewDeadline) {
  ServeFor(1s);
  NextRequest().Fail(500);
  NextRequest().Succeed("not JSON");
  NextRequest().End(absl::UnavailableError("reset"));
  ServeFor(20s);
  EXPECT_EQ(changes, std::vector{true});
}

TEST_F(ElectionTest, ADeposedLeaderStopsAtOnceAndWaitsOutTheNewTerm) {
  ServeFor(1s);
  RivalWrites();
  Hint();
  ServeFor(10ms);
  EXPECT_FALSE(Leads());
  ServeFor(14s);
  EXPECT_EQ(Holder(), "rival");
}

TEST_F(ElectionTest, ALeaderRecreatesItsDeletedLease) {
  ServeFor(1s);
  lease = nullptr;
  ServeFor(2s);
  EXPECT_EQ(Holder(), "me");
  EXPECT_EQ(changes, std::vector{true});
}

TEST_F(ElectionTest, AStandbyWaitsAWholeTermFromFindingTheLeaseDeleted) {
  RivalWrites();
  ServeFor(1s);
  RunFor(1min);  // cut off, while the rival goes on renewing
  lease = nullptr;
  ServeFor(15s);
  EXPECT_FALSE(Leads());
  ServeFor(10ms);
  EXPECT_TRUE(Leads());
}

TEST_F(ElectionTest, ALapsedLeaderDoesNotTakeADeletedLeaseForItsOwn) {
  ServeFor(1s);
  RunFor(1min);  // cut off, while a rival takes over
  lease = nullptr;
  ServeFor(15s);
  EXPECT_FALSE(Leads());
  ServeFor(1s);
  EXPECT_TRUE(Leads());
}

TEST_F(ElectionTest, ResigningClosesTheGateAndThenFreesTheLease) {
  ServeFor(1s);
  int done = 0;
  election.Resign([&] { ++done; });
  EXPECT_FALSE(Leads());
  ServeFor(10ms);
  EXPECT_EQ(done, 1);
  ServeFor(30s);
  EXPECT_EQ(Holder(), "");
  EXPECT_EQ(changes, (std::vector{true, false}));
}

TEST_F(ElectionTest, ResigningLeavesARivalsLeaseAlone) {
  ServeFor(1s);
  RivalWrites();
  election.Resign([] {});
  ServeFor(30s);
  EXPECT_EQ(Holder(), "rival");
}

TEST_F(ElectionTest, ResigningGivesUpOnceOnAServerThatDoesNotAnswer) {
  ServeFor(1s);
  int done = 0;
  election.Resign([&] { ++done; });
  RunFor(3s);
  EXPECT_EQ(done, 1);
  ServeFor(10s);
  EXPECT_EQ(done, 1);
}

}  // namespace
}  // namespace nlc::election
