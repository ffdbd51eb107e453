// How soon a workload runs again elsewhere after a power loss, with default timers.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>

#include "test/deploy/release.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/cluster.h"
#include "test/nodes/images.h"
#include "test/nodes/measure.h"
#include "test/nodes/replicas.h"
#include "test/nodes/web_service.h"

namespace nlc::nodes {
namespace {

using testing::ElementsAre;

constexpr const char* kJobs = "/apis/batch/v1/namespaces/default/jobs";

// It gets no new pod until the old one has ended. On that host its work never ends.
harness::Json JobStartingOn(const Host& host, const std::string& name) {
  harness::Json job = harness::Json::parse(fmt::format(R"({{
    "metadata": {{"name": "{}"}},
    "spec": {{
      "podReplacementPolicy": "Failed",
      "template": {{"spec": {{
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 5,
        "containers": [{{
          "name": "work", "image": "{}", "imagePullPolicy": "Never",
          "command": ["sh", "-c", "[ $NODE != {} ] || exec busybox sleep 365d"],
          "env": [{{"name": "NODE", "valueFrom": {{"fieldRef": {{"fieldPath": "spec.nodeName"}}}}}}]
        }}]
      }}}}
    }}
  }})",
                                                       name, kBusyboxImage, host.name()));
  job["spec"]["template"]["spec"]["affinity"] = OnWorkers(host.name());
  return job;
}

class SlowFailoverTest : public testing::Test {
 protected:
  void TearDown() override {
    if (HasFailure()) fmt::print("{}", cluster_.Report());
  }

  // `pool` is the policy for every node.
  void Install(bool probes, std::string_view pool) {
    harness::Json values = {{"probes", {{"enabled", probes}}}};
    harness::Json& only_pool = values["policy"]["pools"][0] = harness::Json::parse(pool);
    only_pool.update({{"name", "all"}, {"selector", harness::Json::object()}});
    cluster_.Install(deploy::kAlone, values);
    AwaitLeader(cluster_);
    if (probes) AwaitFinding(cluster_, "answers", static_cast<int>(cluster_.hosts().size()));
    for (const Host& host : cluster_.hosts())
      cluster_.nodes().AwaitNot(host.name(), harness::kNotReadyNoSchedule);
  }

  // Returns the name of its pod, once that runs on the victim.
  std::string StartJob(const harness::Json& job) const {
    const std::string name = cluster_.admin().Create(kJobs, job).at("metadata").at("name");
    harness::Json pods;
    harness::WaitFor("the pod of " + name, [&] {
      pods = cluster_.admin().List(fmt::format(
          "{}?labelSelector=job-name={}&fieldSelector=status.phase=Running,spec.nodeName={}",
          harness::PodPath(), name, victim_.name()));
      return !pods.empty();
    });
    return pods.front().at("metadata").at("name");
  }

  harness::Json Job(std::string_view name) const {
    return cluster_.admin().Get(fmt::format("{}/{}", kJobs, name));
  }

  Cluster cluster_{
      {.control_hosts = 2, .worker_zones = {"a", "b", "c"}, .built_in_controllers = false}};
  const Host& client_ = cluster_.host("control-0");
  Host& victim_ = cluster_.worker(1);
};

TEST_F(SlowFailoverTest, ADeploymentIsReplaced) {
  Install(/*probes=*/true, R"({"eviction": {"after": "0s"}})");
  const WebService web(cluster_, "web", 2, {.host = victim_.name()});
  const std::string pod = web.PodOn(victim_);
  std::set<std::string> first_nodes;
  harness::WaitFor("both pods to answer", [&] {
    first_nodes = web.Answers(client_);
    return first_nodes.size() == 2 && !first_nodes.contains(WebService::kFailure);
  });
  const Instant cut = cluster_.CutPower(victim_);

  EXPECT_LE(Measured("a replacement serving", web.AwaitAnswerNotFrom(client_, first_nodes) - cut),
            30);
  Measured("the dead pod evicted", cluster_.pods().Await(pod, "terminating") - cut);
  web.AwaitAnswers(client_, {"worker-0", "worker-2"});
  EXPECT_THAT(cluster_.endpoints().PodsThatLeft(cut), ElementsAre(pod));
}

TEST_F(SlowFailoverTest, AJobFinishesIfItIsSafeToRunTwice) {
  Install(/*probes=*/true, R"({"eviction": {"after": "0s", "removeStuckPods": true}})");
  harness::Json safe = JobStartingOn(victim_, "safe");
  safe["spec"]["template"]["metadata"]["annotations"] = {
      {"node-lifecycle-controller/safe-to-run-twice", "true"}};
  const std::string safe_pod = StartJob(safe);
  const std::string undeclared_pod = StartJob(JobStartingOn(victim_, "undeclared"));
  const Instant cut = cluster_.CutPower(victim_);

  harness::WaitFor(
      "the Job to finish",
      [&] { return harness::ConditionStatus(Job("safe"), "Complete") == "True"; }, kPodPatience);
  const double complete = Measured("the Job complete", MonotonicNow() - cut);
  const double removed =
      Measured("its first pod removed", cluster_.pods().Await(safe_pod, "deleted") - cut);
  // However early the verdict, a pod that may still run waits for the whole grace period.
  EXPECT_THAT(removed, testing::AllOf(testing::Ge(49), testing::Le(55)));
  // The Job controller waits 10 s after a pod has failed.
  EXPECT_LE(complete - removed, 25);
  EXPECT_EQ(Job("safe").at("status").value("failed", 0), 1);

  // The other has had as long, and still waits for its pod.
  EXPECT_TRUE(cluster_.pods().Has(undeclared_pod, "terminating"));
  EXPECT_TRUE(cluster_.admin().Exists(harness::PodPath(undeclared_pod)));
  EXPECT_EQ(Job("undeclared").at("status").value("succeeded", 0), 0);
}

TEST_F(SlowFailoverTest, AStatefulSetMovesSoonAfterAProof) {
  Install(/*probes=*/false, R"({"fencing": {
      "urgent": true, "taints": ["node.cloudprovider.kubernetes.io/shutdown"]}})");
  const WebService database(cluster_, "database", 1, {.host = victim_.name(), .stateful = true});
  database.AwaitAnswers(client_, {victim_.name()});
  const Instant cut = cluster_.CutPower(victim_);
  harness::AddTaint(cluster_.admin(), victim_.name(), kProof);

  const Instant proof = cluster_.nodes().Await(victim_.name(), kProof);
  EXPECT_LE(Measured("serving elsewhere, from the proof",
                     database.AwaitAnswerNotFrom(client_, {victim_.name()}) - proof),
            25);
  // Never before a heartbeat is missed.
  EXPECT_GE(Measured("fenced", cluster_.nodes().Await(victim_.name(), kFence) - cut), 10);

  harness::RemoveTaint(cluster_.admin(), victim_.name(), kProof);
  victim_.PowerOn();
  cluster_.nodes().Await(victim_.name(), "Ready=True");
  cluster_.nodes().AwaitNot(victim_.name(), kFence);
  EXPECT_THAT(cluster_.nodes().EverHad(kFence), ElementsAre(victim_.name()));
}

}  // namespace
}  // namespace nlc::nodes
