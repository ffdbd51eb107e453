// An ordinary day of planned work, pauses, reboots and deaths, under clients that call each
// Service. `status`, the alert and `report` must say what those clients saw. What was printed stays
// in build/day/, for the manual.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "test/deploy/prometheus.h"
#include "test/deploy/release.h"
#include "test/harness/files.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/caller.h"
#include "test/nodes/cluster.h"
#include "test/nodes/measure.h"
#include "test/nodes/replicas.h"
#include "test/nodes/web_service.h"

namespace nlc::nodes {
namespace {

using harness::Json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view kOnControlHosts = R"({
  "nodeSelector": {"node-role.kubernetes.io/control-plane": ""}, "replicas": 2,
  "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}]})";
constexpr const char* kSingle = "default/Deployment/single";
constexpr const char* kDatabase = "default/StatefulSet/db";
constexpr double kAccuracy = 3;

// So that a replacement does not die again with that node.
void KeepOffTheDatabasesNode(Json& pod) {
  Json& required =
      pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
  required["nodeSelectorTerms"][0]["matchExpressions"].push_back(Json::parse(
      R"({"key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["worker-2"]})"));
}

class SlowDayTest : public testing::TestWithParam<std::string_view> {
 protected:
  void TearDown() override {
    if (HasFailure()) fmt::print("{}{}", Ask({"timeline"}), cluster_.Report());
  }

  std::string Ask(const std::vector<std::string>& arguments) const {
    return release_.Nlctl(arguments);
  }
  Json AskJson(const std::string& command) const {
    return Json::parse(Ask({command, "-o", "json"}));
  }

  std::string Keep(std::string_view file, const std::vector<std::string>& arguments) const {
    const std::string folder = fmt::format("build/day/{}", GetParam());
    std::filesystem::create_directories(folder);
    const std::string output = Ask(arguments);
    harness::WriteFile(fmt::format("{}/{}", folder, file), output);
    return output;
  }

  // By name, the state of each workload that `status` lists.
  std::map<std::string, std::string> States() const {
    std::map<std::string, std::string> states;
    const Json status = AskJson("status");
    for (const Json& workload : status.at("workloads"))
      states[workload.at("name")] = workload.at("state");
    return states;
  }

  // The workloads for which the critical alert is pending or fires.
  std::set<std::string> Alerts() const {
    std::set<std::string> workloads;
    for (const Json& alert : prometheus_.Query(R"(ALERTS{alertname="NodeLifecycleWorkloadsDown"})"))
      workloads.insert(alert.at("metric").at("workload").get<std::string>());
    return workloads;
  }

  void AwaitCalm() const {
    harness::WaitFor(
        "status to be calm",
        [&] {
          const Json status = AskJson("status");
          return status.at("workloads").empty() && status.at("nodes").at("overdue") == 0 &&
                 Alerts().empty();
        },
        kPodPatience);
  }

  void Cordon(const Host& host, bool on) const {
    cluster_.admin().Patch(harness::NodePath(host.name()), {{"spec", {{"unschedulable", on}}}});
  }

  void DrainAndSwitchOff(Host& host) {
    Cordon(host, true);
    for (const Json& pod : cluster_.admin().List(harness::PodPath(""))) {
      if (pod.at("spec").value("nodeName", "") != host.name()) continue;
      const std::string name = pod.at("metadata").at("name");
      cluster_.admin().Delete(harness::PodPath(name));
      cluster_.pods().Await(name, "deleted");
    }
    host.PowerOff();
    harness::WaitFor("the node to be missed",
                     [&] { return AskJson("status").at("nodes").at("drained") == 1; });
    EXPECT_THAT(AskJson("status").at("problems"), IsEmpty());
  }

  void PlannedWorkRaisesNothing(Host& host) {
    DrainAndSwitchOff(host);
    host.PowerOn();
    cluster_.AwaitHeartbeat(host);
    cluster_.nodes().Await(host.name(), "Ready=True");
    Cordon(host, false);
    AwaitCalm();

    DrainAndSwitchOff(host);
    cluster_.admin().Delete(harness::NodePath(host.name()));
    AwaitCalm();
    EXPECT_THAT(AskJson("report").at("incidents"), IsEmpty());
    EXPECT_THAT(Ask({"timeline"}), Not(HasSubstr(host.name())));
    EXPECT_THAT(Ask({"timeline", host.name()}),
                AllOf(HasSubstr("Rebooted"), HasSubstr("Node deleted")));
    for (const Json& event : harness::EventsAbout(cluster_.admin(), host.name())) {
      if (event.at("source").value("component", "") == "kubelet") continue;
      EXPECT_EQ(event.at("type"), "Normal") << event.dump();
    }
  }

  void ExpectDown(const std::string& name, const std::string& workload) const {
    const Instant asked = MonotonicNow();
    harness::WaitFor(name + " to be down",
                     [&] { return States()[name] == "DOWN" && Alerts().contains(workload); });
    // Long before the grace period ends, or anyone marks the pod.
    EXPECT_LE(Measured("status and the alert said so", MonotonicNow() - asked), 12);
    EXPECT_THAT(Alerts(), ElementsAre(workload));
  }

  void AMachineVanishes(Host& host) {
    host.PowerOff();
    ExpectDown("single", kSingle);
    EXPECT_THAT(Keep("status-lost.txt", {"status"}), HasSubstr("single: down for"));
    cluster_.admin().Delete(harness::NodePath(host.name()));
    harness::WaitFor(
        "a replacement to serve",
        [&] {
          const bool said_down = States()["single"] == "DOWN";
          // kube-proxy takes a moment to follow the pod.
          if (!said_down) {
            EXPECT_TRUE(harness::Eventually([&] { return client_.Get(single_.url()).ok(); }, 4s));
          }
          return !said_down;
        },
        3min);
    AwaitCalm();
  }

  void AStatefulSetGetsStuck(Host& host) {
    host.PowerOff();
    ExpectDown("db", kDatabase);
    cluster_.pods().Await("db-0", "terminating", kPodPatience);
    harness::WaitFor("the next step", [&] {
      return Ask({"workloads"}).find("fence the node") != std::string::npos;
    });
    const bool dry_run = GetParam() == deploy::kDryRun;
    const std::string command =
        dry_run
            ? fmt::format("kubectl taint node {} node.kubernetes.io/out-of-service=", host.name())
            : fmt::format("kubectl node-lifecycle fence {} --reason", host.name());
    EXPECT_THAT(Keep("status-stuck.txt", {"status"}),
                AllOf(HasSubstr("cannot be replaced"), HasSubstr(command)));
    Keep("workloads.txt", {"workloads"});
    Keep("report-open.html", {"report", "-o", "html"});

    if (dry_run) {
      harness::AddTaint(cluster_.admin(), host.name(), kFence, "nodeshutdown");
    } else {
      EXPECT_THAT(RunPlugin(cluster_, {"fence", host.name(), "--reason", "its lights are out"}),
                  HasSubstr("The leader now fences it"));
    }
    database_.AwaitAnswerNotFrom(client_, {host.name()});
    harness::WaitFor("the alert to end", [&] { return Alerts().empty(); });
  }

  // Each outage that the client had is in the report, and nothing else is.
  static void ExpectDowntime(const Json& report, const std::string& workload, const Calls& calls,
                             size_t outages) {
    std::vector<double> reported;
    for (const Json& incident : report.at("incidents")) {
      for (const Json& history : incident.at("workloads")) {
        if (history.at("workload") == workload && history.at("outageCount") > 0)
          reported.push_back(SecondsIn(history.at("downtime")));
      }
    }
    // A busy machine may fail a call now and then, and a kubelet that restarts does.
    std::vector<Outage> seen = calls.outages;
    std::erase_if(seen, [](const Outage& outage) {
      return ToSeconds(outage.ended - outage.began) < kAccuracy;
    });
    std::erase_if(reported, [](double seconds) { return seconds < kAccuracy; });
    for (const auto& [began, ended] : seen) {
      fmt::print("{}: calls failed {} ago, for {}\n", workload, FormatAge(MonotonicNow() - began),
                 FormatAge(ended - began));
    }
    ASSERT_EQ(seen.size(), outages) << workload;
    ASSERT_EQ(reported.size(), outages) << workload;
    for (size_t i = 0; i < outages; ++i) {
      EXPECT_NEAR(Measured(fmt::format("{} was reported down for {:.1f} s, and the client saw",
                                       workload, reported[i]),
                           seen[i].ended - seen[i].began),
                  reported[i], kAccuracy);
    }
  }

  static std::vector<std::string> MetricsOf(const Cluster& cluster) {
    std::vector<std::string> targets = ReplicaAddresses(cluster);
    for (std::string& target : targets) target += fmt::format(":{}", kMetricsPort);
    return targets;
  }

  Cluster cluster_{{.control_hosts = 2,
                    .worker_zones = {"a", "b", "c", "d", "e"},
                    .built_in_controllers = GetParam() != deploy::kAlone}};
  const deploy::Release& release_ = cluster_.Install(GetParam(), Json::parse(kOnControlHosts));
  const deploy::Prometheus prometheus_{MetricsOf(cluster_), release_.name_space()};
  const Host& client_ = cluster_.host("control-0");
  const WebService web_{
      cluster_, "web", 5, {.toleration = 5s, .edit = [](Json& pod) {
                             pod["topologySpreadConstraints"][0]["whenUnsatisfiable"] =
                                 "ScheduleAnyway";
                           }}};
  const WebService single_{
      cluster_, "single", 1, {.host = "worker-1", .edit = KeepOffTheDatabasesNode}};
  const WebService database_{
      cluster_, "db", 1, {.host = "worker-2", .stateful = true, .toleration = 5s}};
};

TEST_P(SlowDayTest, AnswersSayWhatClientsSaw) {
  AwaitFinding(cluster_, "answers", 7);
  if (GetParam() != deploy::kDryRun) AwaitLeader(cluster_);
  single_.AwaitAnswers(client_, {"worker-1"});
  database_.AwaitAnswers(client_, {"worker-2"});
  // Otherwise a later call that gets the port of a failed one is sent to the dead pod too. The
  // setting is that of the client's own network namespace.
  client_.Run({"sh", "-c", "echo 2 >/proc/sys/net/netfilter/nf_conntrack_tcp_timeout_syn_sent"});
  Caller single_caller(client_, single_.url());
  Caller database_caller(client_, database_.url());
  EXPECT_THAT(Ask({"status"}), AllOf(HasSubstr("Probes:"), HasSubstr("Policy:")));
  PlannedWorkRaisesNothing(cluster_.worker(4));

  cluster_.worker(1).Pause(8s);
  AwaitCalm();

  // The machine runs on, and so does its pod.
  cluster_.worker(1).CrashKubelet();
  EXPECT_TRUE(harness::Consistently([&] { return States()["single"] != "DOWN"; }, 16s));
  cluster_.worker(1).StartKubelet();
  // So that what follows is an incident of its own.
  for (int beats = 0; beats < 3; ++beats) cluster_.AwaitHeartbeat(cluster_.worker(1));

  cluster_.worker(2).PowerOff();
  harness::SleepFor(12s);
  cluster_.worker(2).PowerOn();
  database_.AwaitAnswers(client_, {"worker-2"});
  AwaitCalm();
  EXPECT_THAT(Ask({"timeline", "worker-2"}),
              AllOf(HasSubstr("Rebooted"), Not(HasSubstr("worker-1"))));

  cluster_.AwaitHeartbeat(cluster_.worker(1));
  AMachineVanishes(cluster_.worker(1));
  cluster_.AwaitHeartbeat(cluster_.worker(2));
  AStatefulSetGetsStuck(cluster_.worker(2));

  const Json report = Json::parse(Keep("report.json", {"report", "-o", "json"}));
  ExpectDowntime(report, kSingle, single_caller.Stop(), 2);
  ExpectDowntime(report, kDatabase, database_caller.Stop(), 2);
  EXPECT_THAT(report.at("incidents").back().at("nodes"), ElementsAre("worker-2"));
  EXPECT_THAT(report.at("totals").dump(),
              AllOf(Not(HasSubstr("WRONGLY")), Not(HasSubstr("MARKED_LATER"))));
  for (const Json& history : report.at("workloads")) {
    if (history.at("workload") == "default/Deployment/web") {
      EXPECT_EQ(history.at("outageCount"), 0);
    }
  }
  EXPECT_THAT(Keep("report.txt", {"report"}), HasSubstr("worker-2 was lost at"));
  Keep("report.html", {"report", "-o", "html"});
  Keep("timeline.txt", {"timeline", "worker-2"});
}

INSTANTIATE_TEST_SUITE_P(SlowInEachMode, SlowDayTest,
                         testing::Values(deploy::kAlone, deploy::kCompanion, deploy::kDryRun),
                         [](const auto& each) {
                           return each.param == deploy::kDryRun ? "DryRun"
                                                                : std::string(each.param);
                         });

}  // namespace
}  // namespace nlc::nodes
