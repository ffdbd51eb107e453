#include "timeline/ledger.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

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
    ledger.Add({time, node, Tally{v1::Impact::UNREADY, workload, /*pods=*/1, /*open=*/1}});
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
  EXPECT_LE(report.incidents(0).entries_size(), 10);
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
  EXPECT_GT(ledger.timeline().incidents_size(), 200);
  EXPECT_EQ(ledger.timeline().incidents().rbegin()->nodes(0), "node-599");

  Recover(ledger, time + 30 * 24h - 5min);
  EXPECT_EQ(ledger.timeline().incidents_size(), 1);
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
}

TEST(TimelineFormatTest, RefusesDamageOrReadsOnSafely) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the seed repeats on purpose
  const google::protobuf::LogSilencer silence;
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
