#include "timeline/ledger.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <optional>
#include <random>
#include <string>

#include "timeline/format.h"
#include "timeline/queries.h"

namespace nlc::timeline {
namespace {

constexpr WallTime kNoon(1'800'000'000s);

void FailNode(Ledger& ledger, const std::string& node, WallTime time, int pods) {
  ledger.Add({time, node, Happening{Entry::VERDICT, Entry::CONTROLLER, std::string(500, 'r')}});
  for (int pod = 0; pod < pods; ++pod) {
    const Symbol workload = fmt::format("shop/Deployment/{}-{}", node, pod);
    ledger.Add({time, node, Happening{.type = Entry::PODS_MARKED, .workload = workload}});
    ledger.Add({time, node,
                Tally{v1::Impact::UNREADY, workload, /*pods=*/1, /*open=*/1, 0s,
                      static_cast<uint32_t>(std::hash<std::string>()(*workload))}});
    ledger.Add({time, node, Turn{workload, v1::Period::DOWN, time}});
    ledger.Add({time, "", Turn{workload, v1::Period::STATE_UNSPECIFIED, time + 1s}});
  }
}

void Recover(Ledger& ledger, WallTime time) {
  ledger.Settle([](const Symbol&) { return false; }, /*holding=*/false, time);
}

TEST(LedgerTest, SumsUpAZonesFailureWithoutLosingACount) {
  constexpr int kNodes = 2000;
  Ledger ledger(/*dry_run=*/false);
  for (int i = 0; i < kNodes; ++i)
    FailNode(ledger, fmt::format("ip-10-0-{}.eu-west-1.compute.internal", i), kNoon + i * 5ms, 5);
  const std::string stored = Encode(ledger.Serialize("replica", kNoon + 1min));
  EXPECT_LT(stored.size(), 256 << 10) << "the API server's limit for annotations";

  const auto report = Answer(v1::GetReportRequest(), Decode(stored).value(), kNoon + 65s).value();
  ASSERT_EQ(report.incidents_size(), 1);
  EXPECT_EQ(report.incidents(0).node_count(), kNodes);
  EXPECT_LE(report.incidents(0).entries_size(), 16);
  int verdicts = 0;
  for (const Entry& entry : report.incidents(0).entries())
    verdicts += entry.type() == Entry::VERDICT ? entry.node_count() : 0;
  EXPECT_EQ(verdicts, kNodes);
  EXPECT_EQ(report.totals(0).pod_count(), kNodes * 5);
  EXPECT_NEAR(report.totals(0).pod_time().seconds() / (kNodes * 5.0), 60, 0.1);
}

TEST(LedgerTest, DropsTheOldestIncidentsForRoomAndForAge) {
  Ledger ledger(/*dry_run=*/false);
  WallTime time = kNoon;
  for (int i = 0; i < 600; ++i) {
    FailNode(ledger, fmt::format("node-{}", i), time += 10min, 3);
    Recover(ledger, time + 1min);
  }
  EXPECT_LE(ledger.Serialize("replica", time).size(), kMostBytes);
  EXPECT_GT(ledger.timeline().incidents_size(), 150);
  EXPECT_EQ(ledger.timeline().incidents().rbegin()->nodes(0), "node-599");

  Recover(ledger, time + 30 * 24h - 5min);
  EXPECT_EQ(ledger.timeline().incidents_size(), 1);
}

class ReportTest : public testing::Test {
 protected:
  void Tell(Duration time, const std::string& node, Entry::Type type, bool planned = false) {
    ledger_.Add({At(time), node, Happening{type}, planned});
  }
  void Turns(Duration time, const std::string& node, v1::Period::State state) {
    ledger_.Add({At(time + 1s), node, Turn{"shop/Deployment/web", state, At(time)}});
  }
  void Marks(Duration time, const std::string& node, uint32_t pod) {
    for (const int open : {1, -1}) {
      ledger_.Add(
          {At(time + (open > 0 ? 0s : 10s)), node,
           Tally{v1::Impact::UNREADY, "shop/Deployment/web", std::max(open, 0), open, 0s, pod}});
    }
  }
  v1::GetReportResponse Report(Duration time, std::optional<std::chrono::seconds> since = {}) {
    v1::GetReportRequest request;
    if (since) *request.mutable_since() = ToMessage(*since);
    return Answer(request, Decode(Encode(ledger_.Serialize("a", At(time)))).value(), At(time))
        .value();
  }
  static WallTime At(Duration time) { return kNoon + std::chrono::floor<WallTime::duration>(time); }

  Ledger ledger_{/*dry_run=*/false};
};

TEST_F(ReportTest, AnIncidentIsTheNodesThatFailedTogether) {
  Tell(0s, "a", Entry::MACHINE_LOST);
  Tell(9s, "b", Entry::MACHINE_LOST);
  for (int i = 1; i <= 10; ++i) Tell(i * 1min, fmt::format("later-{}", i), Entry::MACHINE_LOST);
  Tell(11min, "a", Entry::FENCED);
  const v1::GetReportResponse report = Report(12min);
  ASSERT_EQ(report.incidents_size(), 11);
  EXPECT_THAT(report.incidents(0).nodes(), testing::ElementsAre("a", "b"));
  EXPECT_EQ(report.incidents(0).entries().rbegin()->type(), Entry::FENCED);
}

TEST_F(ReportTest, TimeThatTwoIncidentsShareCountsOnce) {
  const auto hurt = [&](const std::string& node, v1::Period::State state, Duration from,
                        Duration to) {
    Tell(to - 10s, node, Entry::MACHINE_LOST);
    ledger_.Add({At(to - 10s), node, Turn{"shop/Deployment/web", state, At(from)}});
    ledger_.Add({At(to), "", Turn{"shop/Deployment/web", v1::Period::STATE_UNSPECIFIED, At(to)}});
  };
  hurt("a", v1::Period::UNKNOWN, 0s, 60s);
  hurt("b", v1::Period::DOWN, 50s, 120s);
  hurt("c", v1::Period::UNKNOWN, 110s, 180s);
  const v1::GetReportResponse report = Report(4min);
  ASSERT_EQ(report.incidents_size(), 3);
  EXPECT_EQ(report.workloads(0).downtime().seconds(), 70);
  EXPECT_EQ(report.workloads(0).unknown_time().seconds(), 110);
}

TEST_F(ReportTest, PlannedWorkIsNoIncidentAndPushesNoneOut) {
  Tell(0s, "dead", Entry::MACHINE_LOST);
  for (int i = 0; i < 5000; ++i) {
    Tell(1s + i * 1min, fmt::format("spare-{}", i), Entry::MACHINE_LOST, /*planned=*/true);
    Recover(ledger_, At(1s + i * 1min));
  }
  const v1::GetReportResponse report = Report(5000min);
  EXPECT_LT(ledger_.timeline().incidents_size(), 4000);
  ASSERT_EQ(report.incidents_size(), 1);
  EXPECT_THAT(report.incidents(0).nodes(), testing::ElementsAre("dead"));
}

TEST_F(ReportTest, DowntimeOutlastsItsNodeAndCountsOnlyFromSince) {
  Tell(1s, "a", Entry::MACHINE_LOST);
  Turns(0s, "a", v1::Period::DOWN);
  Tell(20s, "a", Entry::NODE_DELETED);
  Recover(ledger_, At(21s));
  EXPECT_FALSE(Report(50s).incidents(0).has_end_time());
  Turns(76s, "", v1::Period::STATE_UNSPECIFIED);
  Turns(200s, "b", v1::Period::DOWN);

  const v1::WorkloadHistory whole = Report(230s).workloads(0);
  EXPECT_EQ(FromMessage(whole.downtime()), 106s);
  EXPECT_EQ(FromMessage(whole.longest_downtime()), 76s);
  EXPECT_EQ(whole.outage_count(), 2);
  EXPECT_EQ(whole.state(), v1::Period::DOWN);
  EXPECT_EQ(FromMessage(Report(230s, 160s).workloads(0).downtime()), 36s);
}

TEST_F(ReportTest, HindsightCorrectsThePast) {
  Turns(0s, "a", v1::Period::UNKNOWN);
  Turns(12s, "a", v1::Period::DOWN);
  EXPECT_EQ(FromMessage(Report(20s).workloads(0).downtime()), 8s);
  Turns(0s, "a", v1::Period::UNKNOWN);
  EXPECT_EQ(FromMessage(Report(20s).workloads(0).downtime()), 0s);
  EXPECT_EQ(FromMessage(Report(20s).workloads(0).unknown_time()), 20s);
}

TEST_F(ReportTest, APodCountsOnceAndNotBeforeSince) {
  Marks(0s, "a", 1);
  Marks(20s, "a", 1);
  Marks(20s, "a", 2);
  Tell(510s, "a", Entry::FENCED);
  Recover(ledger_, At(9min));
  Marks(10min, "a", 1);
  EXPECT_EQ(Report(11min).incidents(0).impacts(0).pod_count(), 2);
  EXPECT_EQ(Report(11min).totals(0).pod_count(), 2);
  const v1::Impact recent = Report(11min, 3min).totals(0);
  EXPECT_EQ(recent.pod_count(), 1);
  EXPECT_EQ(FromMessage(recent.pod_time()), 10s);
}

// As version 1 stores it. Every later release must read this.
constexpr const char* kVersion1 =
    "1:"
    "CmcKBgiApKfaBhoGCICkp9oGKAEyCHdvcmtlci0xOgEASikIAhABGgYIgKSn2gYiBgiApKfaBioOc2lsZW50IGZvciA1MH"
    "M4AUIBAFIbChNzaG9wL0RlcGxveW1lbnQvd2ViEAEYAigCEgYIgKSn2gYaB3JlcGxpY2EiBgiApKfaBg==";

TEST(TimelineFormatTest, ReadsVersion1) {
  const v1::Timeline timeline = Decode(kVersion1).value();
  const auto report = Answer(v1::GetReportRequest(), timeline, kNoon + 1min).value();
  const Entry& verdict = report.incidents(0).entries(0);
  EXPECT_EQ(verdict.type(), Entry::VERDICT);
  EXPECT_EQ(verdict.actor(), Entry::CONTROLLER);
  EXPECT_EQ(FromMessage(verdict.event_time()), kNoon);
  EXPECT_THAT(verdict.nodes(), testing::ElementsAre("worker-1"));
  EXPECT_EQ(report.incidents(0).impacts(0).workload(), "shop/Deployment/web");
  EXPECT_EQ(report.totals(0).pod_time().seconds(), 120);
  EXPECT_TRUE(report.incidents(0).predates_downtime());
}

TEST(TimelineFormatTest, RefusesWhatNoLedgerWouldStore) {
  const auto refuses = [](const auto& edit) {
    v1::Timeline timeline = Decode(kVersion1).value();
    edit(timeline, *timeline.mutable_incidents(0));
    return absl::IsDataLoss(Decode(Encode(timeline.SerializeAsString())).status());
  };
  const auto refuses_repeated = [&](int times, const auto& edit) {
    return refuses([&](v1::Timeline& timeline, v1::Incident& incident) {
      for (int i = 0; i < times; ++i) edit(timeline, incident);
    });
  };
  const auto add_incident = [](auto& timeline, auto&) { timeline.add_incidents(); };
  EXPECT_FALSE(refuses_repeated(1, add_incident));
  EXPECT_TRUE(refuses_repeated(20'000, add_incident));
  EXPECT_TRUE(refuses_repeated(95'000, add_incident));
  EXPECT_TRUE(refuses_repeated(1000, [](auto&, auto& incident) { incident.add_entries(); }));
  EXPECT_TRUE(refuses_repeated(1000, [](auto&, auto& incident) { incident.add_impacts(); }));
  EXPECT_TRUE(refuses_repeated(50'000, [](auto&, auto& incident) { incident.add_nodes(); }));
  EXPECT_TRUE(refuses_repeated(
      20'000, [](auto&, auto& incident) { incident.mutable_entries(0)->add_node_indexes(0); }));
  EXPECT_TRUE(refuses_repeated(
      20'000, [](auto&, auto& incident) { incident.add_troubled_node_indexes(0); }));
  EXPECT_TRUE(refuses([](auto&, auto& incident) { incident.set_nodes(0, std::string(254, 'n')); }));
  EXPECT_TRUE(refuses([](auto&, auto& incident) {
    incident.mutable_entries(0)->set_reason(std::string(1000, 'r'));
  }));
}

void ExpectToOpenWhole(Ledger& ledger) {
  const std::string serialized = ledger.Serialize("replica", kNoon);
  const absl::StatusOr<v1::Timeline> opened = Decode(Encode(serialized));
  ASSERT_TRUE(opened.ok()) << opened.status();
  EXPECT_TRUE(opened->SerializeAsString() == serialized);
}

TEST(TimelineFormatTest, OpensTheLargestIncidentThatALedgerStores) {
  Ledger ledger(/*dry_run=*/false);
  std::string wide = "x";  // so that a cut falls within a character
  for (int i = 0; i < 100; ++i) wide += "\U0001F5A5";
  const auto name = [](int i) { return fmt::format("{:x<253}", i); };
  for (int i = 0; i < 500; ++i) FailNode(ledger, name(i), kNoon, 1);
  for (int i = 0; i < 2000; ++i) {
    const auto type = static_cast<Entry::Type>(i < 200 ? 1 : 1 + (i % Entry::Type_MAX));
    const auto actor = static_cast<Entry::Actor>(i / Entry::Type_MAX % Entry::Actor_ARRAYSIZE);
    const std::string text = std::to_string(i) + wide;
    const auto impact = static_cast<v1::Impact::Type>(i % v1::Impact::Type_ARRAYSIZE);
    ledger.Add({kNoon, name(i % 500), Happening{type, actor, wide, text, text}});
    ledger.Add({kNoon, name(i % 500), Tally{impact, text, /*pods=*/1}});
  }
  ASSERT_GT(ledger.timeline().incidents(0).entries_size(), kMostEntries + 80);
  ASSERT_GT(ledger.timeline().incidents(0).impacts_size(), kMostImpacts);
  ExpectToOpenWhole(ledger);
  EXPECT_GT(ledger.timeline().ByteSizeLong(), kMostBytes);
}

TEST(TimelineFormatTest, OpensTheMostIncidentsThatALedgerStores) {
  Ledger ledger(/*dry_run=*/false);
  for (int i = 0; i < 10'000; ++i) ledger.Add({kNoon + i * 3min, "", Tally{}});
  ExpectToOpenWhole(ledger);
  EXPECT_GT(ledger.timeline().incidents_size(), 4500);
  EXPECT_NEAR(ledger.timeline().ByteSizeLong(), kMostBytes - 20, 20);
}

TEST(TimelineFormatTest, RefusesDamageOrReadsOnSafely) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the seed repeats on purpose
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text = kVersion1;
    text[2 + random() % (text.size() - 2)] = static_cast<char>('A' + random() % 58);
    const absl::StatusOr<v1::Timeline> timeline = Decode(text);
    refused += absl::IsDataLoss(timeline.status()) ? 1 : 0;
    if (!timeline.ok()) continue;
    Ledger ledger(/*dry_run=*/false);
    ledger.Replace(*timeline);
    FailNode(ledger, "worker-1", kNoon, 1);
    EXPECT_TRUE(Answer(v1::GetReportRequest(), ledger.timeline(), kNoon).ok());
  }
  EXPECT_GT(refused, 500);
}

}  // namespace
}  // namespace nlc::timeline
