// What is hurt, and what would be: nlctl's status, workloads and forecast.

#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"

namespace nlc::e2e {
namespace {

using testing::HasSubstr;
using testing::Not;

class WorkloadsTest : public ClusterTest {
 protected:
  WorkloadsTest() {
    fleet.AddMany("live", 3, {.zone = "a"});
    fleet.AddMany("dead", 2, {.zone = "a", .labels = {{"rack", "7"}}});
    RunOwnedPod({"web-0", "dead-0", TolerateFailure(2)}, "Deployment", "web");
    RunOwnedPod({"web-1", "live-0", TolerateFailure(2)}, "Deployment", "web");
    RunOwnedPod({"db-0", "dead-0", TolerateFailure(4)}, "StatefulSet", "db");
    RunOwnedPod({"agent-0", "dead-1", TolerateFailure(std::nullopt)}, "DaemonSet", "agent");
    RunOwnedPod({"agent-1", "live-1", TolerateFailure(std::nullopt)}, "DaemonSet", "agent");
    RunOwnedPod({"safe-0", "live-2"}, "StatefulSet", "safe");
  }

  static double SecondsOf(const Json& span) {
    return std::stod(span.at("first").get<std::string>());
  }
};

TEST_F(WorkloadsTest, AreListedWorstFirstWithWhatComesNextAndWhatHoldsThatBack) {
  Controller& leader = StartController();
  ExpectShown(leader, {"status"}, "Nodes: 5 Ready Workloads: none is hurt Problems: none");
  Process watch(
      {.arguments = {BuiltProgram("nlctl"), "-s", leader.grpc_address(), "workloads", "-w"}});

  Annotate(NodePath("dead-0"), {{"pause-evictions", "rack <7>\x1b[2J"}});
  fleet["dead-0"].Stop();
  pods.Await("db-0", "Ready=False");
  ExpectShown(leader, {"workloads"}, "NEXT default StatefulSet/db 0/1 down for");
  ExpectShown(
      leader, {"workloads"},
      "1 taint the node once the node's pause ends default Deployment/web 1/2 degraded for");
  ExpectShown(leader, {"workloads", "-n", "kube-system"}, "No workload is hurt");
  ExpectShown(leader, {"status"}, "Acting: this controller");
  ExpectShown(leader, {"status"}, "Nodes: 4 Ready, 1 Unknown Workloads: 2 hurt, 1 down");
  ExpectShown(leader, {"status"}, "Paused: dead-0. $ kubectl node-lifecycle resume dead-0");
  EXPECT_THAT(leader.Nlctl({"workloads", "-owide"}).output, HasSubstr("rack <7>\\x1b[2J"));
  EXPECT_EQ(AskJson(leader, {"workloads"})["totalCount"], 2);
  leader.AwaitMetric("node_lifecycle_down_workloads", 1);
  EXPECT_EQ(leader.Nlctl({"workloads", "-n", "Not a name"}).exit_code, 2);

  WaitFor("the watch to show it", [&] { return watch.Output().find("0/1") != std::string::npos; });
  fleet["dead-0"].Revive();
  fleet["dead-0"].SyncPods();
  WaitFor("the watch to show the end",
          [&] { return watch.Output().find(" - ") != std::string::npos; });
  leader.AwaitMetric("node_lifecycle_down_workloads", 0);
}

TEST_F(WorkloadsTest, AreDownUntilAReplacementServesOrTheyAreDeleted) {
  const std::string long_name(100'000, 'x');
  RunOwnedPod({"lone-0", "dead-0", TolerateFailure(1)}, "Deployment", "lone");
  RunOwnedPod({"gone-0", "dead-0"}, "Deployment", "gone");
  RunOwnedPod({"odd-0", "dead-0"}, "Odd", long_name);
  RunOwnedPod({"job-0", "dead-0"}, "Job", "job");
  admin.Create(PodPath(""), PodManifest({"bare", "dead-0"}));
  admin.Patch(PodPath("bare") + "/status", {{"status", RunningPodStatus(WallClockNow())}});
  Controller& leader = StartController();
  const auto paged = [&](const std::string& workload) {
    return leader.Scrape()
        .Find("node_lifecycle_workload_down_seconds", {{"workload", workload}})
        .has_value();
  };
  const auto listed = [&](const std::string& name) {
    return leader.Nlctl({"workloads"}).output.find(name) != std::string::npos;
  };
  fleet["dead-0"].Stop();
  pods.Await("lone-0", "terminating");
  ExpectShown(leader, {"workloads"}, "Pod/bare 0/1 down for");
  ExpectShown(leader, {"workloads"}, "Job/job 0/1 <none>");
  EXPECT_LT(leader.Nlctl({"workloads"}).output.size(), 2000);
  EXPECT_TRUE(paged("default/Deployment/gone"));
  EXPECT_FALSE(paged("default/Job/job"));
  EXPECT_FALSE(paged("default/Pod/bare"));

  // As the garbage collector does when its Deployment is deleted.
  admin.Delete(PodPath("gone-0"));
  WaitFor("the deleted workload to go",
          [&] { return !listed("gone") && !paged("default/Deployment/gone"); });

  fleet.Remove("dead-0");
  ExpectShown(leader, {"timeline"}, "Node deleted");
  admin.Delete(PodPath("lone-0") + "?gracePeriodSeconds=0");
  EXPECT_TRUE(Consistently([&] { return paged("default/Deployment/lone"); }, 11s));
  RunOwnedPod({"lone-1", "live-0"}, "Deployment", "lone");
  WaitFor("the replacement to count",
          [&] { return !listed("lone") && !paged("default/Deployment/lone"); });
}

TEST_F(WorkloadsTest, FareAsTheForecastSaid) {
  const Controller& leader = StartController({"--node-eviction-rate=10"});
  const Controller& standby = StartStandby({"--node-eviction-rate=10"});
  ExpectShown(standby, {"nodes", "-owide", "-l", "rack=7"}, "lease");
  ExpectShown(leader, {"forecast", "dead-0"}, "2 would lose pods, and 1 would have no ready pod");
  EXPECT_THAT(leader.Nlctl({"forecast", "-l", "rack=7"}).output, Not(HasSubstr("safe")));
  for (const AuditRecord& write : cluster.Writes(kReplicaA))
    EXPECT_NE(write.resource, "nodes/status");

  fleet.Stop({"dead-0", "dead-1"});
  const Instant asked = MonotonicNow();
  const Json forecast = AskJson(standby, {"forecast", "-l", "rack=7"});
  // It knows of no delay, and a countdown starts from a time in whole seconds.
  const auto expect_at = [&](Instant seen, const Json& span) {
    EXPECT_NEAR(ToSeconds(seen - asked), SecondsOf(span), 2) << forecast.dump(1);
  };
  const Json& db = forecast["workloads"][0];
  const Json& agent = forecast["workloads"][1];
  const Json& web = forecast["workloads"][2];
  ASSERT_EQ(db["workload"]["name"], "db");
  ASSERT_EQ(web["workload"]["name"], "web");
  expect_at(nodes.Await("dead-0", "Ready=Unknown"), forecast["verdicts"]);
  expect_at(pods.Await("agent-0", "Ready=False"), agent["unready"]);
  expect_at(pods.Await("web-0", "terminating"), web["evicted"]);
  expect_at(pods.Await("db-0", "terminating"), db["evicted"]);
  EXPECT_EQ(agent["evicted"]["count"], 0);
  EXPECT_FALSE(pods.Has("agent-0", "terminating"));
}

TEST_F(WorkloadsTest, AreForecastUnderAnotherPolicyAndUnderTheHold) {
  const Controller& leader = StartController();
  const TempDir dir;
  const auto under = [&](const std::string& settings) {
    return Flags{"forecast", "dead-0", "--policy",
                 dir.Write("policy.yaml", "pools: [{name: all, selector: {}, " + settings + "}]")};
  };
  ExpectShown(leader, under("eviction: {mode: Never}"), "never, only if the policy changes");
  EXPECT_NEAR(SecondsOf(AskJson(leader, under("gracePeriod: 10m"))["verdicts"]), 600, 3);
  const Json fenced = AskJson(leader, under("fencing: {conditions: [PoweredOff], urgent: true}"));
  EXPECT_LT(SecondsOf(fenced["workloads"][0]["fenced"]), SecondsOf(fenced["verdicts"]));
  EXPECT_THAT(leader.Nlctl(under("gracePeriod: soon")).errors, HasSubstr("policy.yaml: line 1"));
  // None of those was put in force.
  EXPECT_LE(SecondsOf(AskJson(leader, {"forecast", "dead-0"})["verdicts"]), ToSeconds(kGrace));

  EXPECT_THAT(AskJson(leader, {"forecast", "--zone", "a"})["milestones"].dump(),
              HasSubstr("HoldStarted"));
  EXPECT_EQ(leader.Nlctl({"forecast", "nowhere"}).exit_code, 1);
  EXPECT_EQ(leader.Nlctl({"forecast"}).exit_code, 2);
}

TEST_F(WorkloadsTest, AreForecastAsTheBuiltInControllerWouldEvictThemBesideACompanion) {
  RunOwnedPod({"plain-0", "live-2"}, "Deployment", "plain");
  // As on a cluster whose admission adds no default tolerations.
  Json intolerant = admin.Get(PodPath("safe-0"));
  intolerant["spec"].erase("tolerations");
  intolerant["metadata"].erase("resourceVersion");
  cluster.PutIntoEtcd("pods/default/safe-0", intolerant);
  const Controller& leader = StartController(
      {"--companion", "--built-in-grace-period=4s", PolicyFlag("eviction: {after: 10m}")});
  ExpectShown(leader, {"status"}, "Part of the policy is ignored");
  EXPECT_THAT(leader.Nlctl({"explain", "live-2"}).output, Not(HasSubstr("stays for")));

  const auto stays = [&](const Flags& more) {
    const Json forecast = AskJson(leader, WithDefaults({"forecast", "live-2"}, more));
    std::map<std::string, double> seconds;
    for (const Json& each : forecast["workloads"]) {
      seconds[each["workload"]["name"]] =
          SecondsOf(each["evicted"]) - SecondsOf(forecast["verdicts"]);
    }
    return seconds;
  };
  const auto plain_and_safe = [](double plain, double safe) {
    return testing::ElementsAre(testing::Pair("plain", testing::DoubleNear(plain, 3)),
                                testing::Pair("safe", testing::DoubleNear(safe, 3)));
  };
  EXPECT_THAT(stays({}), plain_and_safe(300, 0));
  const TempDir dir;
  const std::string sooner = "pools: [{name: all, selector: {}, eviction: {after: 1m}}]";
  EXPECT_THAT(stays({"--policy=" + dir.Write("policy.yaml", sooner)}), plain_and_safe(60, 0));
}

}  // namespace
}  // namespace nlc::e2e
