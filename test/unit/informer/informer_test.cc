#include "informer/informer.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "test/unit/kube/client/fixture.h"

namespace nlc::informer {
namespace {

using kube::Restart;

// "a1@7" is the object named a, with uid a1, at version 7.
std::string Object(std::string_view text) {
  return encode::Meta(text.substr(0, 1), text.substr(0, 2), text.substr(3));
}

std::string Text(const kube::LeaseRef& lease) {
  return lease != nullptr ? lease->uid + "@" + lease->version : "";
}

struct InformerTest : ClientFixture {
  void List(std::string_view version, std::vector<std::string> objects,
            std::string_view next_page = "") {
    for (std::string& object : objects) object = Object(object);
    Await("limit=").Succeed(encode::Page(version, objects, next_page));
  }
  HeldRequest& Watch(const std::string& from) {
    HeldRequest& watch = Await("watch=true&resourceVersion=" + from + "&");
    watch.Accept();
    return watch;
  }
  // Leaves a1@1 and b1@2 in the cache, and a watch open from version 10.
  HeldRequest& Load() {
    List("10", {"a1@1", "b1@2"});
    Changes();
    return Watch("10");
  }
  static void Emit(const HeldRequest& watch, std::string_view type, std::string_view object) {
    watch.Data(encode::Frame(type, Object(object)));
  }
  void Absorb(std::string_view object, std::string_view version_before) {
    EXPECT_TRUE(cache.Absorb(encode::Envelope(Object(object)), version_before).ok());
  }
  std::string Changes() { return std::exchange(changes, ""); }
  uint64_t Restarts(Restart reason) const { return cache.stats().restarts[reason]; }

  std::string changes;
  std::vector<Instant> lists;
  int went_back = 0;
  Informer<kube::Lease> cache{time,
                              client,
                              {kube::kLeases, "ns"},
                              {.watch_period = 25s, .patience = 10s, .longest_backoff = 10s},
                              [this](const kube::Change<kube::Lease>& change) {
                                changes +=
                                    fmt::format("[{}>{}]", Text(change.before), Text(change.after));
                              },
                              {.on_listed = [this](Instant began, bool) { lists.push_back(began); },
                               .on_went_back = [this] { ++went_back; }}};
};

TEST_F(InformerTest, ShowsNothingUntilTheLastPageOfAConsistentList) {
  EXPECT_EQ(Await().http.target, "/apis/coordination.k8s.io/v1/namespaces/ns/leases?limit=500");
  List("10", {"a1@1"}, "more");
  RunFor(1s);
  Absorb("c1@11", "");
  EXPECT_EQ(Changes(), "");
  EXPECT_FALSE(cache.stats().loaded);
  EXPECT_TRUE(Await().Has("&continue=more"));
  List("10", {"b1@2"});
  EXPECT_EQ(Changes(), "[>a1@1][>b1@2]");
  EXPECT_EQ(lists, std::vector{Instant(0s)});
  EXPECT_TRUE(cache.stats().loaded);
}

TEST_F(InformerTest, DiscardsAListThatExpiresIsCutOrStalls) {
  List("10", {"x1@1"}, "more");
  Await("continue=").Fail(410);
  EXPECT_FALSE(Await().Has("continue="));
  const std::string page = encode::Page("10", {Object("y1@1"), Object("z1@1")});
  Await().Succeed(page.substr(0, page.size() - 8));
  const HeldRequest& stalled = Await();
  RunFor(25s);
  EXPECT_FALSE(stalled.open());
  const HeldRequest& slow = Await();
  EXPECT_TRUE(slow.http.fresh_connection);
  RunFor(49s);
  EXPECT_TRUE(slow.open());
  List("11", {"a1@1"});
  EXPECT_EQ(Changes(), "[>a1@1]");
}

TEST_F(InformerTest, BacksOffNoLongerThanItsLimitAndHeedsRetryAfter) {
  const auto pause_after = [&](int code, Duration retry_after) {
    Await().Fail(code, retry_after);
    const Instant failed = time.Now();
    Await();
    return time.Now() - failed;
  };
  EXPECT_LT(pause_after(403, 0s), 100ms);
  EXPECT_TRUE(cache.stats().forbidden);
  EXPECT_EQ(pause_after(429, 3s), 3s);
  EXPECT_EQ(pause_after(429, 1h), 10s);
  for (int i = 0; i < 40; ++i) EXPECT_LE(pause_after(500, 0s), 10s);
  EXPECT_GT(pause_after(500, 0s), 6s);
  EXPECT_FALSE(cache.stats().forbidden);
}

TEST_F(InformerTest, FollowsAWatchAndResumesFromItsLastBookmark) {
  HeldRequest& watch = Load();
  Emit(watch, "MODIFIED", "a1@11");
  Emit(watch, "ADDED", "c1@12");
  Emit(watch, "DELETED", "b1@13");
  Emit(watch, "ADDED", "b1@2");  // replayed by a lagging server
  Emit(watch, "BOOKMARK", "--@20");
  EXPECT_EQ(Changes(), "[a1@1>a1@11][>c1@12][b1@2>]");
  RunFor(25s);
  watch.End();
  Watch("20");
  EXPECT_EQ(elapsed(), 25s);
  EXPECT_EQ(cache.stats().last_contact, time.Now());
  EXPECT_EQ(Restarts(Restart::kClosed), 1U);
  EXPECT_EQ(lists.size(), 1U);
}

TEST_F(InformerTest, ListsAgainAfter410InEitherForm) {
  Load().Data(encode::Frame("ERROR", encode::Status(410, "too old")));
  List("20", {});
  Await("watch=").Fail(410);
  List("30", {});
  Watch("30");
  EXPECT_EQ(Restarts(Restart::kExpired), 2U);
}

TEST_F(InformerTest, ListsAgainAfterABadFrameOrObject) {
  Load().Data(encode::FrameLength(kube::kMaxObjectBytes + 1));
  List("20", {"a1@1", "b1@2"});
  Watch("20").Data(encode::Frame("ADDED", encode::Meta("c", "", "21")));
  List("30", {"a1@1", "b1@2"});
  EXPECT_EQ(Restarts(Restart::kMalformed), 2U);
  EXPECT_EQ(Changes(), "");
}

TEST_F(InformerTest, LeavesTheConnectionOfASilentWatch) {
  HeldRequest& watch = Load();
  EXPECT_LE(watch.http.timeout, 40s);
  RunFor(watch.http.timeout);
  watch.End(absl::DeadlineExceededError("silent"));
  EXPECT_TRUE(Await().Has("watch=true&resourceVersion=10&"));
  EXPECT_TRUE(Await().http.fresh_connection);
  // Only if that does no better is there a list.
  Watch("10").End(absl::DeadlineExceededError("silent"));
  EXPECT_TRUE(Await("limit=").http.fresh_connection);
  List("20", {});
  EXPECT_TRUE(Watch("20").http.fresh_connection);
  EXPECT_EQ(Restarts(Restart::kSilent), 2U);
}

// The server was away for long enough to have been restored from a backup.
TEST_F(InformerTest, ListsIfTheRetryOfACutWatchIsNeverAnswered) {
  Load().End(absl::UnavailableError("reset"));
  HeldRequest& retry = Await("watch=");
  RunFor(retry.http.timeout);
  retry.End(absl::DeadlineExceededError("silent"));
  EXPECT_TRUE(Await().Has("limit="));
}

TEST_F(InformerTest, ListsOnceThreeTriesInARowReachNoApiServer) {
  const absl::Status refused = absl::UnavailableError("connection refused");
  Load().End(absl::UnavailableError("reset"));
  for (int i = 0; i < 2; ++i) Await("watch=").End(refused);
  Await("watch=").Fail(503);
  for (int i = 0; i < 2; ++i) Await("watch=").End(refused);
  Await("watch=").Answer({.code = 503, .content_type = "text/plain"}, "no healthy upstream");
  List("5", {"a1@1"});
  EXPECT_EQ(Changes(), "[b1@2>]");
  EXPECT_EQ(went_back, 1);
}

TEST_F(InformerTest, ResumesACutWatchButListsIfThatKeepsFailing) {
  Load().End(absl::UnavailableError("reset"));
  int resumed = 0;
  for (; Await().Has("watch=") && resumed < 100; ++resumed) Watch("10").End();
  EXPECT_GT(resumed, 3);
  EXPECT_LT(resumed, 20);
  EXPECT_LE(elapsed(), 25s + 20s);
}

TEST_F(InformerTest, ARelistReportsOnlyWhatChangedAndSplitsANamesake) {
  List("10", {"a1@1", "b1@2", "c1@3", "d1@4"});
  const HeldRequest& watch = Watch("10");
  const kube::LeaseRef unchanged = cache.Find({.name = "a"});
  Changes();
  cache.Reload();
  List("20", {"a1@1", "b1@12", "d2@14", "e1@15"});
  EXPECT_FALSE(watch.open());
  EXPECT_EQ(Changes(), "[b1@2>b1@12][d1@4>][>d2@14][>e1@15][c1@3>]");
  EXPECT_EQ(cache.Find({.name = "a"}), unchanged);
  EXPECT_EQ(went_back, 0);
}

TEST_F(InformerTest, ShowsNothingOfARelistThatIsAbandoned) {
  List("10", {"a1@1", "b1@2", "c1@3", "d1@4"});
  Watch("10");
  Changes();
  cache.Reload();
  List("20", {"a1@11", "b2@12", "c1@2", "e1@15"}, "more");
  Await("continue=").Fail(410);
  EXPECT_EQ(Changes(), "");
  List("21", {"a1@16", "b1@2", "c1@3"});
  EXPECT_EQ(Changes(), "[a1@1>a1@16][d1@4>]");
  EXPECT_EQ(went_back, 0);
}

TEST_F(InformerTest, ALargeRelistTakesSeveralTurnsAndAReadCanOvertakeIt) {
  const auto answer = [&](std::string_view version) {
    std::vector<std::string> objects;
    while (objects.size() < kMostUpdatesOfATurn)
      objects.push_back(encode::Meta(std::to_string(objects.size()), "n", version));
    for (const char* last : {"a1", "b1", "c1"})
      objects.push_back(Object(fmt::format("{}@{}", last, version)));
    Await("limit=").Succeed(encode::Page(version, objects, ""));
  };
  answer("10");
  Watch("10");
  Changes();
  cache.Reload();
  answer("20");
  EXPECT_EQ(std::ranges::count(Changes(), '>'), kMostUpdatesOfATurn);
  EXPECT_EQ(lists.size(), 1U);
  Absorb("a1@21", "10");
  cache.AbsorbAbsence({.name = "b", .uid = "b1"});
  Watch("20");
  EXPECT_EQ(Changes(), "[a1@10>a1@21][b1@10>][c1@10>c1@20]");
  EXPECT_EQ(lists.size(), 2U);
}

TEST_F(InformerTest, AReloadIsNotSatisfiedByAListThatHadBegun) {
  Await("limit=");
  RunFor(1s);
  cache.Reload();
  List("10", {});
  List("11", {});
  EXPECT_EQ(lists, (std::vector{Instant(0s), Instant(1s)}));
}

TEST_F(InformerTest, AnAnswerAheadOfTheWatchIsReportedOnce) {
  const HeldRequest& watch = Load();
  Absorb("a1@12", "1");
  Emit(watch, "MODIFIED", "a1@11");
  Emit(watch, "MODIFIED", "a1@12");
  Absorb("a1@11", "1");  // a slower answer
  EXPECT_EQ(Changes(), "[a1@1>a1@12]");
  RunFor(20s);
  EXPECT_TRUE(watch.open());
  EXPECT_EQ(went_back, 0);
}

TEST_F(InformerTest, ReplacesAWatchThatStaysBehindAnAnswer) {
  const HeldRequest& watch = Load();
  Absorb("a1@12", "1");
  RunFor(10s - 1ms);
  EXPECT_TRUE(watch.open());
  RunFor(1s);
  EXPECT_FALSE(watch.open());
  EXPECT_TRUE(Watch("10").http.fresh_connection);
  EXPECT_TRUE(Await("limit=").http.fresh_connection);
  EXPECT_EQ(elapsed() / 10s, 2);
  EXPECT_EQ(Restarts(Restart::kBehind), 2U);
}

TEST_F(InformerTest, NeitherALaggingEventNorAListUnderWayBringsBackWhatAReadFoundGone) {
  const HeldRequest& watch = Load();
  cache.AbsorbAbsence({.name = "a", .uid = "a1"});
  Emit(watch, "MODIFIED", "a1@11");
  Absorb("a1@11", "1");
  EXPECT_EQ(Changes(), "[a1@1>]");
  Emit(watch, "DELETED", "a1@12");
  Emit(watch, "ADDED", "a2@13");
  EXPECT_EQ(Changes(), "[>a2@13]");

  cache.Reload();
  Await("limit=");
  cache.AbsorbAbsence({.name = "b", .uid = "b1"});
  List("14", {"a2@13", "b1@2"});
  EXPECT_EQ(Changes(), "[b1@2>]");
}

TEST_F(InformerTest, NewsOfTheOldObjectLeavesItsNamesakeAlone) {
  const HeldRequest& watch = Load();
  Absorb("a2@13", "1");
  EXPECT_EQ(Changes(), "[a1@1>][>a2@13]");
  cache.AbsorbAbsence({.name = "a", .uid = "a1"});
  Emit(watch, "MODIFIED", "a1@11");
  Emit(watch, "DELETED", "a1@12");
  Emit(watch, "ADDED", "a2@13");
  cache.AbsorbAbsence({.name = "b", .uid = "b1"});
  EXPECT_EQ(Changes(), "[b1@2>]");
}

TEST_F(InformerTest, ASlowAnswerDoesNotBringBackADeletedObject) {
  const HeldRequest& watch = Load();
  Emit(watch, "MODIFIED", "a1@11");
  Emit(watch, "DELETED", "a1@12");
  Absorb("a1@11", "1");
  EXPECT_EQ(Changes(), "[a1@1>a1@11][a1@11>]");
}

TEST_F(InformerTest, AnAnswerThatIsNewerThanAListSurvivesIt) {
  Load();
  cache.Reload();
  Await("limit=");
  Absorb("a1@21", "1");
  Absorb("c1@22", "");
  Absorb("b1@15", "2");
  Changes();
  List("20", {"a1@1"});
  EXPECT_EQ(Changes(), "[b1@15>]");
  EXPECT_EQ(cache.stats().objects, 2U);
  EXPECT_EQ(went_back, 0);
}

TEST_F(InformerTest, NoticesAStoreThatWentBack) {
  Load();
  Absorb("b1@1", "2");
  EXPECT_EQ(went_back, 1) << "a read";
  EXPECT_EQ(Changes(), "[b1@2>b1@1]");
  cache.Reload();
  List("5", {"a1@1", "b1@4"});
  EXPECT_EQ(went_back, 2) << "the version of a list";
  Watch("5");
  cache.Reload();
  List("6", {"a1@1", "b1@3"});
  EXPECT_EQ(went_back, 3) << "an object in a list";
  EXPECT_EQ(Changes(), "[b1@1>b1@4][b1@4>b1@3]");
}

TEST_F(InformerTest, BelievesAReadThatReusesAVersionForOtherContents) {
  Load();
  Absorb("b1@2", "2");
  EXPECT_EQ(went_back, 0);
  Absorb("b2@2", "2");
  EXPECT_EQ(went_back, 1);
}

}  // namespace
}  // namespace nlc::informer
