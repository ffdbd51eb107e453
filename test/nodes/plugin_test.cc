// `kubectl node-lifecycle` in each mode of the chart, for users who have only the chart's roles.
// What it printed stays in build/plugin/, for the manual.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "test/deploy/release.h"
#include "test/harness/error.h"
#include "test/harness/files.h"
#include "test/harness/objects.h"
#include "test/harness/process.h"
#include "test/harness/wait.h"
#include "test/nodes/cluster.h"
#include "test/nodes/measure.h"
#include "test/nodes/replicas.h"
#include "test/nodes/web_service.h"

namespace nlc::nodes {
namespace {

using harness::Json;
using harness::kUnreachableNoExecute;
using testing::AllOf;
using testing::Ge;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Key;
using testing::Le;
using testing::Not;

constexpr std::string_view kAccessValues = R"({
  "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}],
  "nodeSelector": {"node-role.kubernetes.io/control-plane": ""},
  "access": {"viewers": [{"kind": "User", "name": "viewer"}],
             "operators": [{"kind": "User", "name": "operator"}]}
})";

// As "VERDICT by BUILT_IN".
std::set<std::string> EntriesOf(const Json& timeline) {
  std::set<std::string> entries;
  for (const Json& incident : timeline.value("incidents", Json::array())) {
    for (const Json& entry : incident.at("entries"))
      entries.insert(fmt::format("{} by {}", entry.value("type", ""), entry.value("actor", "")));
  }
  return entries;
}

// Pod-seconds, by "default/Deployment/web KEPT".
std::map<std::string, double> ImpactsOf(const Json& report) {
  std::map<std::string, double> impacts;
  for (const Json& incident : report.at("incidents")) {
    for (const Json& impact : incident.at("impacts")) {
      impacts[fmt::format("{} {}", impact.value("workload", ""), impact.value("type", ""))] +=
          SecondsIn(impact.value("podTime", "0s"));
    }
  }
  return impacts;
}

// "web" has a pod on each worker, "lone" only on worker-1, and "bystander" only on worker-0.
class SlowPluginTest : public testing::Test {
 protected:
  void TearDown() override {
    if (HasFailure() && cluster_) fmt::print("{}", cluster_->Report());
  }

  void Start(std::string_view name, std::string_view mode, Duration toleration) {
    folder_ = fmt::format("build/plugin/{}", name);
    std::filesystem::remove_all(folder_);
    std::filesystem::create_directories(folder_);
    const bool active = mode == deploy::kAlone;
    cluster_.emplace(ClusterOptions{.control_hosts = 2,
                                    .worker_zones = {"a", "b", "c"},
                                    .built_in_controllers = !active,
                                    .release_namespace = active ? "kube-system" : "lifecycle"});
    cluster_->Install(mode, Json::parse(kAccessValues));
    web_.emplace(*cluster_, "web", 3, WebOptions{.toleration = toleration});
    lone_.emplace(*cluster_, "lone", 1, WebOptions{.host = "worker-1", .toleration = toleration});
    const WebService bystander(*cluster_, "bystander", 1, {.host = "worker-0"});
    AwaitFinding(*cluster_, "answers", 5);
    if (mode != deploy::kDryRun) AwaitLeader(*cluster_);
  }

  // Runs it as kubectl finds a plugin: on the PATH.
  harness::CommandResult Try(const std::string& user, std::string_view line) {
    std::string& kubeconfig = kubeconfigs_[user];
    harness::ControlPlane& control_plane = cluster_->control_plane();
    if (kubeconfig.empty())
      kubeconfig = control_plane.WriteKubeconfig(control_plane.EndpointWithCertificate(user, {}));
    const std::filesystem::path kubectl = harness::FindProgram("kubectl");
    const std::filesystem::path plugin = harness::BuiltProgram("kubectl-node_lifecycle");
    const std::vector<std::string> words = absl::StrSplit(std::string(line), ' ');
    std::vector<std::string> arguments = {kubectl, "node-lifecycle", "--kubeconfig=" + kubeconfig,
                                          "--namespace=" + cluster_->release().name_space()};
    arguments.insert(arguments.end(), words.begin(), words.end());
    const harness::CommandResult result = harness::RunCommand(
        {.arguments = arguments,
         .environment = {{"HOME", home_.path()},
                         {"PATH", fmt::format("{}:{}", plugin.parent_path().string(),
                                              kubectl.parent_path().string())}}});

    const std::string file = fmt::format("{}/{:02}-{}", folder_, ++commands_, words.front());
    if (line.ends_with("-o json") || line.ends_with("-o html")) {
      harness::WriteFile(fmt::format("{}.{}", file, words.back()), result.output);
    } else {
      harness::WriteFile(file + ".txt", fmt::format("$ kubectl node-lifecycle {}\n{}{}", line,
                                                    result.errors, result.output));
    }
    return result;
  }

  std::string As(const std::string& user, std::string_view line) {
    const harness::CommandResult result = Try(user, line);
    if (result.exit_code != 0) harness::Fail("`{}` failed for {}: {}", line, user, result.errors);
    return result.output;
  }
  std::string View(std::string_view line) { return As("viewer", line); }
  Json ViewJson(std::string_view line) {
    return Json::parse(View(fmt::format("{} -o json", line)));
  }

  void ExpectHealthyStatus(std::string_view acting) {
    View("status");
    const Json status = ViewJson("status");
    EXPECT_EQ(status.at("acting"), acting);
    EXPECT_EQ(status.at("nodes").at("ready"), 5);
    EXPECT_THAT(status.value("problems", Json::array()), IsEmpty());
    EXPECT_THAT(Try("stranger", "status").errors, HasSubstr("forbidden"));
  }

  // A cordon makes the built-in controller add a taint.
  void ExpectACordonShowsThatBuiltInActs(std::string_view acting) {
    const auto cordon = [&](bool on) {
      cluster_->admin().Patch(harness::NodePath("worker-2"), {{"spec", {{"unschedulable", on}}}});
      harness::WaitFor("the built-in controller", [&] {
        return cluster_->nodes().Has("worker-2", "node.kubernetes.io/unschedulable:NoSchedule") ==
               on;
      });
    };
    // A new leader takes its first moments' changes for its predecessor's.
    harness::WaitFor("its work to be seen", [&] {
      cordon(true);
      cordon(false);
      return ViewJson("status").at("acting") == acting;
    });
  }

  void ExpectThatOnlyAnOperatorPauses() {
    for (const std::string subject : {" worker-2", ""}) {
      const std::string pause = fmt::format("pause{} --reason firmware --for 1h", subject);
      const auto paused = [&] {
        return View("explain worker-2").find("firmware") != std::string::npos;
      };
      EXPECT_THAT(Try("viewer", pause).errors, HasSubstr("forbidden"));
      As("operator", pause);
      harness::WaitFor("the pause", paused);
      As("operator", "resume" + subject);
      harness::WaitFor("the pause to end", [&] { return !paused(); });
    }
  }

  void ExpectLoneIsDown() {
    EXPECT_THAT(View("workloads"), AllOf(HasSubstr("lone"), Not(HasSubstr("bystander"))));
    EXPECT_THAT(View("status"), HasSubstr("lone"));
  }

  // Cuts worker-1's power just after a forecast. What happens may be so many seconds later than
  // that said, and no more than two sooner.
  void ExpectForecastComesTrue(double lateness) {
    Host& victim = cluster_->worker(1);
    const std::map<std::string, std::string> pods = {{"web", web_->PodOn(victim)},
                                                     {"lone", lone_->PodOn(victim)}};
    EXPECT_THAT(View("forecast worker-1"), AllOf(HasSubstr("lone"), Not(HasSubstr("bystander"))));
    cluster_->AwaitHeartbeat(victim);
    const Json forecast = ViewJson("forecast worker-1");
    const Instant cut = MonotonicNow();
    victim.PowerOff();

    const auto expect_at = [&](const std::string& what, const Json& span, Instant happened) {
      const double foretold = SecondsIn(span.at("first"));
      EXPECT_THAT(
          Measured(fmt::format("{}, forecast for {:.1f} s", what, foretold), happened - cut),
          AllOf(Ge(foretold - 2), Le(foretold + lateness)))
          << what;
    };
    cluster_->endpoints().AwaitExit(pods.at("lone"), cut);
    ExpectLoneIsDown();
    expect_at("the verdict", forecast.at("verdicts"),
              cluster_->nodes().Await("worker-1", kUnknown));
    expect_at("NoExecute", forecast.at("taints"),
              cluster_->nodes().Await("worker-1", kUnreachableNoExecute));
    ASSERT_EQ(forecast.at("workloads").size(), pods.size());
    for (const Json& workload : forecast.at("workloads")) {
      const std::string name = workload.at("workload").at("name");
      expect_at(name + " out of its Service", workload.at("unready"),
                cluster_->endpoints().AwaitExit(pods.at(name), cut));
      expect_at(name + " evicted", workload.at("evicted"),
                cluster_->pods().Await(pods.at(name), "terminating"));
    }
  }

  void ScaleToZero() {
    cluster_->admin().Patch(cluster_->release().DeploymentPath(), {{"spec", {{"replicas", 0}}}});
    harness::WaitFor("the replicas to go", [&] {
      return cluster_->admin().List(harness::PodPath("", cluster_->release().name_space())).empty();
    });
  }

  void ExpectTimelineOutlivesReplicas(const std::set<std::string>& entries) {
    harness::SleepFor(10s);  // the most that it may take to store it
    EXPECT_THAT(EntriesOf(ViewJson("timeline worker-1")), IsSupersetOf(entries));
    EXPECT_THAT(View("timeline"), HasSubstr("lone"));
    EXPECT_THAT(View("report"), HasSubstr("lone"));
    EXPECT_THAT(View("report -o html"), HasSubstr("<svg"));

    ScaleToZero();
    EXPECT_THAT(Try("viewer", "status").errors, HasSubstr("no replica is running"));
    EXPECT_THAT(View("timeline"), HasSubstr("lone"));
    EXPECT_THAT(EntriesOf(ViewJson("timeline worker-1")), IsSupersetOf(entries));
    EXPECT_THAT(Try("operator", "check --wait 2s").errors, HasSubstr("no leader wrote"));
  }

  std::optional<Cluster> cluster_;
  std::optional<WebService> web_;
  std::optional<WebService> lone_;

 private:
  const harness::TempDir home_;
  std::map<std::string, std::string> kubeconfigs_;
  std::string folder_;
  int commands_ = 0;
};

// On the host's network, so through `kubectl exec`.
TEST_F(SlowPluginTest, Active) {
  Start("active", deploy::kAlone, /*toleration=*/20s);
  ExpectHealthyStatus("CONTROLLER");
  EXPECT_THAT(As("operator", "check"), HasSubstr("A leader is alive"));
  ExpectThatOnlyAnOperatorPauses();
  ExpectForecastComesTrue(/*lateness=*/2);
  ExpectTimelineOutlivesReplicas({"PODS_WITHDRAWN by CONTROLLER", "VERDICT by CONTROLLER",
                                  "TAINTED by CONTROLLER", "PODS_EVICTED by CONTROLLER"});
}

// On the pod network, so through `kubectl port-forward`.
TEST_F(SlowPluginTest, Companion) {
  Start("companion", deploy::kCompanion, /*toleration=*/20s);
  ExpectHealthyStatus("CONTROLLER");
  ExpectACordonShowsThatBuiltInActs("BOTH");
  EXPECT_THAT(As("operator", "check"), HasSubstr("A leader is alive"));
  ExpectThatOnlyAnOperatorPauses();
  // The built-in controller looks every 5 s: for a heartbeat, for its absence, and for the taint.
  ExpectForecastComesTrue(/*lateness=*/17);
  ExpectTimelineOutlivesReplicas(
      {"PODS_WITHDRAWN by CONTROLLER", "TAINTED by BUILT_IN", "PODS_EVICTED by BUILT_IN"});
}

TEST_F(SlowPluginTest, ACompanionEvacuatesOrSaysWhyNot) {
  Start("evacuate", deploy::kCompanion, /*toleration=*/300s);
  const std::string first = web_->PodOn(cluster_->worker(1));
  const std::string second = web_->PodOn(cluster_->worker(2));
  for (const int index : {1, 2}) cluster_->worker(index).PowerOff();
  for (const char* node : {"worker-1", "worker-2"})
    cluster_->nodes().Await(node, kUnknown, kPodPatience);
  const auto deleted = [&](const std::string& pod) {
    return cluster_->admin()
        .Get(harness::PodPath(pod))
        .at("metadata")
        .contains("deletionTimestamp");
  };
  const auto expect_failure = [&](std::string_view why) {
    const harness::CommandResult result =
        Try("operator", "evacuate worker-2 --reason burnt --wait 30s");
    EXPECT_NE(result.exit_code, 0);
    EXPECT_THAT(result.errors, AllOf(HasSubstr("not evicted"), HasSubstr(why)));
    EXPECT_FALSE(deleted(second));
  };

  EXPECT_THAT(As("operator", "evacuate worker-1 --reason burnt"), HasSubstr("Evacuated"));
  EXPECT_TRUE(deleted(first));

  As("operator", "pause worker-2 --reason firmware");
  expect_failure("firmware");
  As("operator", "pause --reason routers");
  As("operator", "resume worker-2");
  expect_failure("routers");

  const std::string path =
      fmt::format("/apis/rbac.authorization.k8s.io/v1/clusterroles/lifecycle:{}", deploy::kName);
  Json role = cluster_->admin().Get(path);
  std::erase_if(role.at("rules").get_ref<Json::array_t&>(),
                [](const Json& rule) { return rule.at("verbs").at(0) == "delete"; });
  cluster_->admin().Replace(path, role);
  harness::WaitFor("the role to change", [&] { return !cluster_->release().May("delete pods"); });
  As("operator", "resume");
  expect_failure("forbidden");
}

TEST_F(SlowPluginTest, DryRun) {
  Start("dry-run", deploy::kDryRun, /*toleration=*/300s);
  ExpectHealthyStatus("ACTING_UNSPECIFIED");
  ExpectACordonShowsThatBuiltInActs("BUILT_IN");
  EXPECT_THAT(Try("operator", "check").errors, HasSubstr("dry run"));
  EXPECT_THAT(View("forecast --zone b"), HasSubstr("lone"));

  Host& dead = cluster_->worker(1);
  const std::string dead_pod = web_->PodOn(dead);
  const Instant cut = cluster_->CutPower(dead);
  const Duration stayed = cluster_->endpoints().AwaitExit(dead_pod, cut) - cut;
  cluster_->endpoints().AwaitExit(lone_->PodOn(dead), cut);
  ExpectLoneIsDown();
  dead.PowerOn();
  web_->AwaitAnswers(cluster_->worker(0), {"worker-0", "worker-1", "worker-2"});

  Host& crashed = cluster_->worker(2);
  crashed.CrashKubelet();
  const Instant left = cluster_->endpoints().AwaitExit(web_->PodOn(crashed), cut);
  harness::SleepFor(20s);
  crashed.StartKubelet();
  web_->AwaitAnswers(cluster_->worker(0), {"worker-0", "worker-1", "worker-2"});
  const Duration missed = cluster_->endpoints().Absences(left).front().back - left;

  EXPECT_THAT(View("timeline"), HasSubstr("worker-2"));
  EXPECT_THAT(EntriesOf(ViewJson("timeline")),
              IsSupersetOf({"PODS_WITHDRAWN by WOULD_HAVE", "PODS_KEPT by WOULD_HAVE",
                            "VERDICT by BUILT_IN", "PODS_MARKED by BUILT_IN"}));
  EXPECT_THAT(View("report"), HasSubstr("web"));
  EXPECT_THAT(View("report -o html"), HasSubstr("<svg"));
  std::map<std::string, double> impacts = ImpactsOf(ViewJson("report"));
  EXPECT_THAT(impacts, Not(testing::Contains(Key(HasSubstr("WRONGLY")))));
  // We would have withdrawn it after 1 to 3 s.
  EXPECT_THAT(
      Measured("the dead pod stayed in", stayed) - impacts["default/Deployment/web MARKED_SOONER"],
      AllOf(Ge(0), Le(4)));
  EXPECT_NEAR(impacts["default/Deployment/web KEPT"], Measured("the serving pod was out", missed),
              3);
  EXPECT_THAT(cluster_->control_plane().Writes(cluster_->release().User()), IsEmpty());

  ScaleToZero();
  EXPECT_THAT(Try("viewer", "status").errors, HasSubstr("no replica is running"));
  EXPECT_THAT(EntriesOf(ViewJson("timeline")), IsEmpty());
}

}  // namespace
}  // namespace nlc::nodes
