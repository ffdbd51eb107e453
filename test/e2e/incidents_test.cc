// What has happened: the stored timeline, and the report.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "absl/strings/escaping.h"
#include "base/unique_fd.h"
#include "test/e2e/fixture.h"
#include "test/harness/objects.h"

namespace nlc::e2e {
namespace {

using testing::HasSubstr;
using testing::Not;

class IncidentsTest : public ClusterTest {
 protected:
  IncidentsTest() {
    fleet.AddMany("live", 3);
    fleet.Add({.name = "dead"});
    RunOwnedPod({"web-0", "dead", TolerateFailure(1)}, "Deployment", "web");
  }

  Controller& StartDryRun(const Flags& flags = {}) {
    Controller& dry_run = StartStandby(WithDefaults(flags, {"--dry-run"}));
    ExpectShown(dry_run, {"explain", "dead"}, "Heartbeat: lease");
    return dry_run;
  }

  std::string Stored() const {
    return admin.Exists(path_)
               ? AnnotationOf(admin.Get(path_), "node-lifecycle-controller/timeline").value_or("")
               : "";
  }

  void Store(const std::string& text) const {
    admin.Create(ConfigMapPath(), {{"metadata", {{"name", "node-lifecycle-controller-timeline"}}}});
    Annotate(path_, {{"timeline", text}});
  }

  // Of each type, how many pods and their mean time.
  static std::map<std::string, std::pair<int, double>> Totals(const Controller& replica) {
    std::map<std::string, std::pair<int, double>> totals;
    const Json report = AskJson(replica, {"report"});
    for (const Json& total : report["totals"]) {
      const int count = total["podCount"];
      totals[total["type"]] = {count, std::stod(total["podTime"].get<std::string>()) / count};
    }
    return totals;
  }

 private:
  const std::string path_ = ConfigMapPath("node-lifecycle-controller-timeline");
};

TEST_F(IncidentsTest, OutliveTheReplicasTheNodeAndThePod) {
  Controller& first = StartController();
  fleet["dead"].Stop();
  pods.Await("web-0", "terminating");
  ExpectShown(first, {"report"}, "; 1 pod evicted");
  fleet.Remove("dead");
  admin.Delete(PodPath("web-0") + "?gracePeriodSeconds=0");
  ExpectShown(first, {"timeline"}, "Node deleted");
  SleepFor(10s);  // the promise
  first.Kill();

  const Controller& second = StartStandby();
  ExpectShown(second, {"timeline", "dead"}, "dead Marked Unknown us silent for 4s");
  ExpectShown(second, {"timeline", "dead"}, "Tainted us node.kubernetes.io/unreachable:NoExecute");
  ExpectShown(second, {"timeline", "dead"}, "1 pod evicted us default/Deployment/web");
  ExpectShown(second, {"timeline", "dead"}, "Node deleted");
  ExpectShown(second, {"timeline", "live-0"}, "Nothing is on record.");
  EXPECT_THAT(second.Nlctl({"timeline", "--since=5s"}).output, Not(HasSubstr("Marked Unknown")));
  EXPECT_EQ(AskJson(second, {"timeline", "dead"})["incidents"].size(), 1);
}

TEST_F(IncidentsTest, GoOnAfterARestartAndTakeNoDrainForOurEviction) {
  RunOwnedPod({"db-0", "dead"}, "StatefulSet", "db");
  Controller& first = StartController();
  fleet["dead"].Stop();
  pods.Await("web-0", "terminating");
  ExpectShown(first, {"report"}, "so far");
  SleepFor(10s);
  EXPECT_EQ(first.Terminate(), 0);

  const Controller& second = StartController();
  ExpectShown(second, {"report"}, "so far");
  ExpectShown(second, {"workloads"}, "StatefulSet/db");
  admin.Create(
      PodPath("db-0") + "/eviction",
      {{"apiVersion", "policy/v1"}, {"kind", "Eviction"}, {"metadata", {{"name", "db-0"}}}});
  ExpectShown(second, {"workloads"}, "fence the node once it is known to be off");
  ExpectShown(second, {"report"}, "still down");
  EXPECT_GT(std::stod(AskJson(second, {"report"})["workloads"][0]["downtime"].get<std::string>()),
            10);
  EXPECT_EQ(Totals(second)["EVICTED"].first, 1);
}

TEST_F(IncidentsTest, CreditADryRunsLongerGracePeriod) {
  LaunchPeer();
  RunOwnedPod({"db-0", "live-0"}, "StatefulSet", "db");
  nodes.Await("dead", "Ready=True");
  nodes.AwaitNot("dead", kNotReadyNoSchedule);
  const Controller& dry_run = StartDryRun({"--node-monitor-grace-period=5m"});
  fleet["live-0"].Stop();
  ExpectShown(dry_run, {"report"}, "Against, so far: 1 pod would have been marked unready later");
  fleet["live-0"].Revive();
  ExpectShown(dry_run, {"report"}, ": 1 pod would have stayed ready");
  ExpectShown(dry_run, {"report"}, ": nothing This controller");
}

TEST_F(IncidentsTest, AreKeptInMemoryWithoutThePermission) {
  Controller& leader =
      StartController(NobodyWith(Json::parse(R"([{"apiGroups": ["*"], "verbs": ["*"],
      "resources": ["nodes", "nodes/status", "pods", "pods/status", "leases", "events"]}])")));
  fleet["dead"].Stop();
  pods.Await("web-0", "terminating");
  ExpectShown(leader, {"timeline"}, "1 pod evicted");
  ExpectShown(leader, {"status"}, "The stored timeline cannot be read");
  leader.AwaitMetric("node_lifecycle_timeline_failing", 1);
}

TEST_F(IncidentsTest, ReplaceADamagedRecord) {
  Store("1:no base64!");
  Controller& leader = StartController();
  leader.AwaitLog("it is damaged");
  WaitFor("a new record", [&] { return Stored() != "1:no base64!"; });
  leader.AwaitMetric("node_lifecycle_timeline_failing", 0);
}

TEST_F(IncidentsTest, ReplaceARecordThatNoReplicaCouldHaveStored) {
  std::string empty_incidents;
  for (int i = 0; i < 95'000; ++i) empty_incidents += {'\n', '\0'};
  const std::string text = "1:" + absl::Base64Escape(empty_incidents);
  Store(text);
  Controller& leader = StartController();
  leader.AwaitLog("it is damaged");
  WaitFor("a new record", [&] { return Stored() != text; });
  EXPECT_EQ(leader.Scrape().Value("node_lifecycle_outages_total"), 0);
}

TEST_F(IncidentsTest, GoOnWhileTheDiskOfADryRunHangs) {
  const TempDir dir;
  // Opening a pipe that nobody reads hangs, as a write to a dead disk does.
  ASSERT_EQ(mkfifo(dir.Path("timeline.new").c_str(), 0600), 0);
  Controller& dry_run = StartDryRun({"--timeline-file=" + dir.Path("timeline")});
  fleet["dead"].Stop();
  ExpectShown(dry_run, {"status"}, "the write hangs");
  fleet["live-0"].Stop();
  ExpectShown(dry_run, {"timeline", "live-0"}, "Marked Unknown we would have");
  EXPECT_EQ(dry_run.Scrape().Value("node_lifecycle_outages_total"), 0);

  const UniqueFd reader(open(dir.Path("timeline.new").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  dry_run.AwaitMetric("node_lifecycle_timeline_failing", 0);
  EXPECT_EQ(dry_run.Terminate(), 0);
  EXPECT_THAT(ReadFile(dir.Path("timeline")), testing::StartsWith("2:"));
}

TEST_F(IncidentsTest, LeaveALaterReleasesRecordAlone) {
  Store("3:anything");
  const Controller& leader = StartController();
  fleet["dead"].Stop();
  pods.Await("web-0", "terminating");
  ExpectShown(leader, {"timeline"}, "only a later release reads");
  ExpectShown(leader, {"timeline"}, "1 pod evicted");
  EXPECT_EQ(Stored(), "3:anything");
}

TEST_F(IncidentsTest, ShowADryRunsLeadOverTheBuiltInControllerAndOutliveItInAFile) {
  LaunchPeer({"--node-monitor-grace-period=" + FormatDuration(kGrace + 5s)});
  nodes.Await("dead", "Ready=True");
  nodes.AwaitNot("dead", kNotReadyNoSchedule);
  const TempDir dir;
  const Flags flags = {"--timeline-file=" + dir.Path("timeline")};
  Controller& dry_run = StartDryRun(flags);
  fleet["dead"].Stop();
  ExpectShown(dry_run, {"report"}, "still open");
  const Instant ours = fleet["dead"].last_heartbeat().sent + kGrace;
  const Instant theirs = pods.Await("web-0", "Ready=False");
  pods.Await("web-0", "terminating");
  ExpectShown(dry_run, {"timeline"}, "1 pod evicted built-in");
  EXPECT_EQ(dry_run.Terminate(), 0);

  const Controller& restarted = StartStandby(WithDefaults(flags, {"--dry-run"}));
  ExpectShown(restarted, {"report"}, ": 1 pod would have been marked unready sooner");
  ExpectShown(restarted, {"report"}, "Against, so far: nothing");
  ExpectShown(restarted, {"timeline"}, "Marked Unknown we would have");
  EXPECT_NEAR(Totals(restarted)["MARKED_SOONER"].second, ToSeconds(theirs - ours), 1.5);
  EXPECT_THAT(restarted.Nlctl({"report", "-ohtml"}).output, HasSubstr("default/Deployment/web"));
  EXPECT_TRUE(cluster.Writes(kReplicaB).empty());
}

TEST_F(IncidentsTest, ShowWhereADryRunWouldHaveBeenWrongAndWhatItWouldHaveKept) {
  LaunchPeer({"--node-monitor-grace-period=" + FormatDuration(kGrace + 5s)});
  RunOwnedPod({"db-0", "live-0", TolerateFailure(1)}, "StatefulSet", "db");
  Annotate(NodePath("live-0"), {{"pause", "maintenance"}});
  nodes.Await("dead", "Ready=True");
  nodes.AwaitNot("dead", kNotReadyNoSchedule);
  const Controller& dry_run = StartDryRun();
  fleet.Stop({"dead", "live-0"});
  ExpectShown(dry_run, {"timeline"}, "1 pod marked unready we would have");
  fleet["dead"].Revive();
  pods.Await("db-0", "terminating");

  ExpectShown(dry_run, {"report"}, "1 pod would not have been evicted");
  ExpectShown(dry_run, {"report"}, "1 pod would have stayed ready");
  ExpectShown(dry_run, {"report"},
              "Against, so far: 1 pod would have been marked unready on a live node");
  EXPECT_FALSE(Totals(dry_run).contains("MARKED_SOONER"));
}

}  // namespace
}  // namespace nlc::e2e
