#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>

#include "runtime/event_correlator.h"
#include "runtime/event_recorder.h"
#include "test/unit/kube/client/fixture.h"

namespace nlc::runtime {
namespace {

using model::EventFate;
using model::WriterStats;

Event About(const std::string& node, std::string message = "m") {
  return {.subject = Event::Subject::kNode,
          .name = node,
          .uid = "uid-" + node,
          .component = "node-controller",
          .reason = "Why",
          .message = std::move(message)};
}

struct CorrelatorTest : testing::Test {
  std::optional<NamedEvent> At(std::chrono::seconds when, Event event) {
    return correlator.Correlate(std::move(event), Instant(when), WallTime(when));
  }
  EventCorrelator correlator;
};

TEST_F(CorrelatorTest, CountsARepeatUnderTheFirstName) {
  const NamedEvent first = At(1s, About("a")).value();
  EXPECT_NE(At(1s, About("a", "other")).value().name, first.name);
  Event namesake = About("a");
  namesake.uid = "new";
  EXPECT_EQ(At(2s, namesake).value().count, 1);
  const NamedEvent repeat = At(9s, About("a")).value();
  EXPECT_EQ(repeat.name, first.name);
  EXPECT_EQ(repeat.count, 2);
  EXPECT_EQ(repeat.first, WallTime(1s));
  EXPECT_EQ(repeat.last, WallTime(9s));
}

TEST_F(CorrelatorTest, CombinesFromTheTenthMessageUntilTenQuietMinutes) {
  for (int i = 1; i < 10; ++i)
    EXPECT_EQ(At(0s, About("a", std::to_string(i))).value().event.message, std::to_string(i));
  const NamedEvent tenth = At(0s, About("a", "10")).value();
  EXPECT_EQ(tenth.event.message, "(combined from similar events): 10");
  EXPECT_EQ(At(600s, About("a", "11")).value().name, tenth.name);
  EXPECT_EQ(At(1201s, About("a", "12")).value().event.message, "12");
}

TEST_F(CorrelatorTest, LimitsEachObjectTo25AndThenOneEveryFiveMinutes) {
  for (int i = 0; i < 25; ++i) EXPECT_TRUE(At(0s, About("a")));
  EXPECT_FALSE(At(299s, About("a")));
  EXPECT_TRUE(At(299s, About("b")));
  EXPECT_EQ(At(301s, About("a")).value().count, 27);
}

TEST(EventName, IsValidHoweverLongTheObjectsName) {
  const std::string stem(235, 'a');
  EXPECT_EQ(EventName(About(stem + ".bbbbbbbbbbbbbbbbb"), 0x1234567890abcdef),
            stem + ".1234567890abcdef");
}

struct RecorderTest : ClientFixture {
  RecorderTest() { gate.LeadUntil(kNever); }
  void Pump() {
    if (recorder.wants_to_send()) recorder.SendNext();
  }
  void Add(Event event) {
    recorder.Add(std::move(event));
    Pump();
  }

  WriterStats stats;
  EventRecorder recorder{time, client, stats, [this] { Pump(); }};
};

TEST_F(RecorderTest, PatchesARepeatAndCreatesItIfTheFirstHasExpired) {
  Add(About("a", "\"quoted\""));
  Add(About("a", "\"quoted\""));
  ASSERT_EQ(requests.size(), 1U);
  EXPECT_EQ(Await().http.target, "/api/v1/namespaces/default/events");
  EXPECT_EQ(nlohmann::json::parse(Await().http.body), nlohmann::json::parse(R"({
    "apiVersion": "v1", "kind": "Event", "metadata": {"name": "a.0"},
    "involvedObject": {"apiVersion": "v1", "kind": "Node", "name": "a", "uid": "uid-a"},
    "type": "Normal", "reason": "Why", "message": "\"quoted\"", "count": 1,
    "source": {"component": "node-controller"}, "reportingComponent": "node-controller",
    "firstTimestamp": "1970-01-01T00:00:00Z", "lastTimestamp": "1970-01-01T00:00:00Z"})"));
  Await().Succeed("");
  EXPECT_EQ(Await("/events/a.0").http.method, kube::Method::kPatch);
  Await().Fail(404);
  EXPECT_EQ(Await().http.method, kube::Method::kPost);
  EXPECT_EQ(nlohmann::json::parse(Await().http.body)["count"], 2);
  Await().Fail(409);
  EXPECT_EQ(stats.events[EventFate::kWritten], 2U);
}

TEST_F(RecorderTest, RetriesOnlyWhatMayPassAndNotForEver) {
  Add(About("a"));
  Await().Fail(403);
  EXPECT_EQ(stats.events[EventFate::kFailed], 1U);
  Add(About("b"));
  Await().Fail(429, /*retry_after=*/7s);
  Await();
  EXPECT_EQ(elapsed(), 7s);
  for (int tries = 1; tries < 12; ++tries) Await().Fail(500);
  EXPECT_EQ(stats.events[EventFate::kFailed], 2U);
  EXPECT_EQ(stats.events_queued, 0);
}

TEST_F(RecorderTest, CountsEveryEventThatItDrops) {
  for (size_t i = 0; i < EventRecorder::kQueueLimit + 3; ++i) Add(About(std::to_string(i)));
  EXPECT_EQ(stats.events[EventFate::kQueueFull], 3U);
  recorder.DropAll();
  EXPECT_EQ(FindOpen(), nullptr);
  EXPECT_EQ(stats.events[EventFate::kNotLeading], EventRecorder::kQueueLimit);
  for (int i = 0; i < 26; ++i) Add(About("a"));
  EXPECT_EQ(stats.events[EventFate::kFloodLimit], 1U);
}

}  // namespace
}  // namespace nlc::runtime
