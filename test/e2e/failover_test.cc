// What gets a workload off a dead node sooner, beside the real controllers that it waits for.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"

namespace nlc::e2e {
namespace {

class FailoverTest : public ClusterTest {
 protected:
  static constexpr std::string_view kProof = "example.com/powered-off:NoSchedule";
  static constexpr std::string_view kFence = "node.kubernetes.io/out-of-service:NoExecute";
  // The grace period is too long to be waited for.
  static constexpr std::string_view kUrgent =
      "gracePeriod: 5m, fencing: {taints: [example.com/powered-off], urgent: true}";

  FailoverTest() {
    fleet.Add({.name = "worker"});
    fleet.Add({.name = "healthy"});
  }

  // Once its pace is known, and late enough that no heartbeat can overtake the proof.
  void PowerOffWithProof(const Controller& controller) {
    const Instant called = MonotonicNow();
    WaitFor("a few heartbeats",
            [&] { return fleet["worker"].last_heartbeat().sent > called + 1500ms; });
    fleet["worker"].Stop();
    WaitFor("a silence", [&] {
      return controller.Scrape().Value("node_lifecycle_node_heartbeat_age_seconds",
                                       {{"node", "worker"}}) > 1;
    });
    AddTaint(admin, "worker", kProof);
  }

  bool HasAnnotationsOfOurs(std::string_view node) const {
    const Json annotations = admin.Get(NodePath(node))["metadata"]["annotations"];
    return annotations.dump().find("node-lifecycle-controller/") != std::string::npos;
  }
};

TEST_F(FailoverTest, ANodeThatComesBackInTheMiddleOfAFenceEndsClean) {
  fleet.RunPod({.name = "db-0", .node = "worker"});
  FaultProxy& proxy = StartProxy();
  const Match removals = [](const Request& request) {
    return request.method == "DELETE" && request.body.find("gracePeriod") != std::string::npos;
  };
  proxy.Refuse(removals, 503);
  const Controller& controller = StartController(proxy.endpoint(), {PolicyFlag(kUrgent)});
  PowerOffWithProof(controller);
  WaitFor("the pod's removal to be tried", [&] { return !proxy.Seen(removals).empty(); });

  fleet["worker"].Revive();

  nodes.AwaitNot("worker", kUnreachableNoSchedule);
  proxy.Heal();
  EXPECT_TRUE(Consistently([&] { return !pods.Has("db-0", "deleted"); }, 1s))
      << "only its kubelet knows that it has ended";
  EXPECT_TRUE(nodes.Has("worker", kFence));
  fleet["worker"].SyncPods();
  nodes.AwaitNot("worker", kFence);
  EXPECT_THAT(TaintsOf(admin.Get(NodePath("worker"))), testing::ElementsAre(kProof));
  RemoveTaint(admin, "worker", kProof);
  WaitFor("our annotations to go", [&] { return !HasAnnotationsOfOurs("worker"); });
}

TEST_F(FailoverTest, APoolGivesLongerThanAdmissionsFiveMinutes) {
  fleet.RunPod({.name = "said-nothing", .node = "worker"});
  fleet.RunPod({"chose-a-second", "worker", TolerateFailure(1)});
  const Controller& controller = StartController({PolicyFlag("eviction: {after: 2h30m}")});

  fleet["worker"].SetCondition("Ready", "False");

  pods.Await("chose-a-second", "terminating");
  ExpectShown(controller, {"explain", "worker"}, "Evict 1 pod: in 2h");
  EXPECT_FALSE(pods.Has("said-nothing", "terminating"));
}

TEST_F(FailoverTest, APauseOfEvictionsStillMarksPods) {
  const std::string control = ConfigMapPath(kElectionName);
  fleet.RunPod({"web", "worker", TolerateFailure(0)});
  Annotate(NodePath("worker"), {{"pause-evictions", "new disk"}});
  const Controller& controller = StartController({PolicyFlag(kUrgent)});
  const auto untouched = [&] {
    return !pods.Has("web", "terminating") && !nodes.Has("worker", kFence);
  };

  PowerOffWithProof(controller);

  pods.Await("web", "Ready=False");
  ExpectShown(controller, {"explain", "worker"},
              R"(("new disk") with no expiry: pods are still marked, but nothing is evicted)");
  EXPECT_TRUE(Consistently(untouched, 1s));

  Annotate(control, {{"pause-evictions", "upgrade"}});
  ExpectShown(controller, {"nodes"}, R"(paused ("upgrade"))");
  Annotate(NodePath("worker"), {{"pause-evictions", nullptr}});

  EXPECT_TRUE(Consistently(untouched, 1s));

  Annotate(control, {{"pause-evictions-until", FormatTime(WallClockNow() + 1s)}});

  pods.Await("web", "deleted");
  WaitFor("the pause to be removed", [&] {
    return admin.Get(control)["metadata"]["annotations"].dump().find("pause") == std::string::npos;
  });
}

class StuckPodTest : public FailoverTest {
 protected:
  static constexpr const char* kJobs = "/apis/batch/v1/namespaces/default/jobs";
  static constexpr Duration kTerminationGrace = 3s;

  // The Job waits for its pod to end before it makes another. Returns the pod, which is on
  // "worker".
  std::string StartJob(const std::string& name, const Json& annotations) const {
    Json job = Json::parse(R"({"spec": {"podReplacementPolicy": "Failed", "template": {"spec": {
        "restartPolicy": "Never", "containers": [{"name": "work", "image": "work"}],
        "tolerations": [{"key": "node.kubernetes.io/unreachable", "operator": "Exists",
                         "effect": "NoExecute", "tolerationSeconds": 0}]}}}})");
    job["metadata"]["name"] = name;
    job["spec"]["template"]["metadata"]["annotations"] = annotations;
    job["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = kTerminationGrace / 1s;
    admin.Create(kJobs, job);
    return RunNextPod(name, "worker");
  }

  // Does what a scheduler and a kubelet would.
  std::string RunNextPod(const std::string& job, const std::string& node) const {
    Json unbound;
    WaitFor("a new pod of " + job, [&] {
      unbound =
          admin.List(PodPath() + "?fieldSelector=spec.nodeName=&labelSelector=job-name=" + job);
      return !unbound.empty();
    });
    std::string pod = unbound.front().at("metadata").at("name");
    admin.Create(PodPath(pod) + "/binding",
                 {{"metadata", {{"name", pod}}}, {"target", {{"name", node}}}});
    admin.Patch(PodPath(pod) + "/status", Json::parse(R"({"status": {"phase": "Running",
        "conditions": [{"type": "Ready", "status": "True"}]}})"));
    return pod;
  }
};

TEST_F(StuckPodTest, AJobGoesOnOnlyIfItsPodIsSafeToRunTwice) {
  const Json safe = {{"node-lifecycle-controller/safe-to-run-twice", "true"}};
  LaunchPeer({"--controllers=job-controller"});
  const std::string ours = StartJob("ours", safe);
  const std::string kueues =
      StartJob("kueues", {{"kueue.x-k8s.io/safe-to-forcefully-terminate", "true"}});
  const std::string undeclared = StartJob("undeclared", Json::object());
  // Its kubelet is alive, and merely slow to end it.
  fleet.RunPod({.name = "slow", .node = "healthy"});
  admin.Patch(PodPath("slow"), {{"metadata", {{"annotations", safe}}}});
  admin.Delete(PodPath("slow") + "?gracePeriodSeconds=1");
  StartController({PolicyFlag("eviction: {removeStuckPods: true}")});

  fleet["worker"].Stop();

  // A deletion's time is in whole seconds.
  const Instant earliest = fleet["worker"].last_heartbeat().sent + kGrace + kTerminationGrace - 1s;
  EXPECT_GE(ToSeconds(pods.Await(ours, "deleted") - earliest), 0);
  pods.Await(kueues, "deleted");
  AwaitEvent(admin, ours, "Removed");
  admin.Patch(PodPath(RunNextPod("ours", "healthy")) + "/status",
              {{"status", {{"phase", "Succeeded"}}}});
  WaitFor("the Job to be complete", [&] {
    return ConditionStatus(admin.Get(fmt::format("{}/ours", kJobs)), "Complete") == "True";
  });
  EXPECT_TRUE(pods.Has(undeclared, "terminating"));
  EXPECT_EQ(admin.List(PodPath() + "?labelSelector=job-name=undeclared").size(), 1);
  for (const std::string& pod : {undeclared, std::string("slow")}) {
    EXPECT_EQ(admin.Get(PodPath(pod)).at("status").at("phase"), "Running") << pod;
  }
}

// Each of these runs alone, and as the companion of the built-in controller.
class FailoverInEachModeTest : public FailoverTest,
                               public testing::WithParamInterface<std::string> {
 protected:
  static constexpr const char* kAttachments = "/apis/storage.k8s.io/v1/volumeattachments";

  // `shared` is for both controllers, and `others` names more for kube-controller-manager to run.
  Controller& Start(const Flags& flags, const Flags& shared = {}, std::string others = "") {
    Flags ours = WithDefaults(flags, shared);
    if (GetParam() == "Companion") {
      others += fmt::format("{}node-lifecycle-controller,taint-eviction-controller",
                            others.empty() ? "" : ",");
      ours = WithDefaults(ours, {"--companion", "--built-in-grace-period=5m"});
    }
    if (!others.empty()) {
      LaunchPeer(
          WithDefaults(shared, {"--controllers=" + others, "--node-monitor-grace-period=5m"}));
    }
    Controller& controller = StartController(ours);
    nodes.Await("worker", "Ready=True");
    nodes.AwaitNot("worker", kNotReadyNoSchedule);
    return controller;
  }

  void RunPodWithVolume(const std::string& name) const {
    const std::string claims = "/api/v1/namespaces/default/persistentvolumeclaims";
    const Json claim = admin.Create(claims, Json::parse(R"({"metadata": {"name": "data"}, "spec": {
        "volumeName": "data", "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}}}})"));
    admin.Patch(claims + "/data/status", {{"status", {{"phase", "Bound"}}}});
    Json volume = Json::parse(R"({"metadata": {"name": "data"}, "spec": {
        "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"},
        "claimRef": {"namespace": "default", "name": "data"},
        "csi": {"driver": "disks.example.com", "volumeHandle": "disk-1"}}})");
    volume["spec"]["claimRef"]["uid"] = claim.at("metadata").at("uid");
    admin.Create("/api/v1/persistentvolumes", volume);
    Json pod = PodManifest({.name = name, .node = "worker"});
    pod["spec"]["volumes"].push_back(
        Json::parse(R"({"name": "data", "persistentVolumeClaim": {"claimName": "data"}})"));
    admin.Create(PodPath(), pod);
    admin.Patch(PodPath(name) + "/status", {{"status", RunningPodStatus(WallClockNow())}});
    // While its kubelet says that the volume is mounted, only a fence or six minutes detach it.
    admin.Patch(NodePath("worker") + "/status", Json::parse(R"({
        "metadata": {"annotations": {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}},
        "status": {"volumesInUse": ["kubernetes.io/csi/disks.example.com^disk-1"]}})"));
  }

  // Does what a CSI driver would.
  void AttachVolume() const {
    WaitFor("a VolumeAttachment", [&] { return !admin.List(kAttachments).empty(); });
    const std::string name = admin.List(kAttachments).front().at("metadata").at("name");
    admin.Patch(fmt::format("{}/{}/status", kAttachments, name),
                {{"status", {{"attached", true}}}});
    WaitFor("the Node to list the volume",
            [&] { return admin.Get(NodePath("worker"))["status"].contains("volumesAttached"); });
  }
};

TEST_P(FailoverInEachModeTest, AnUrgentFenceReleasesAVolume) {
  RunPodWithVolume("db-0");
  fleet.RunPod({.name = "agent", .node = "worker", .tolerations = {Toleration{}}});
  const Controller& controller =
      Start({PolicyFlag(kUrgent)}, {}, "persistentvolume-attach-detach-controller");
  AttachVolume();

  PowerOffWithProof(controller);

  nodes.Await("worker", kFence);
  pods.Await("db-0", "deleted");
  WaitFor("the volume to be released", [&] { return admin.List(kAttachments).empty(); });
  AwaitEvent(admin, "db-0", "Removed");
  ExpectShown(controller, {"explain", "worker"}, "and was known to be powered off");
  EXPECT_FALSE(pods.Has("agent", "terminating"));
}

TEST_P(FailoverInEachModeTest, APoolShortensTheStayOfOnlyThePodsThatChoseNone) {
  fleet.RunPod({.name = "said-nothing", .node = "worker"});
  fleet.RunPod({"chose-none", "worker", TolerateFailure(0)});
  fleet.RunPod({"chose-an-hour", "worker", TolerateFailure(3600)});
  fleet.RunPod({"chose-to-stay", "worker", TolerateFailure(std::nullopt)});
  const Controller& controller = Start({PolicyFlag("eviction: {after: 2s}")});
  const Instant failed = MonotonicNow();

  fleet["worker"].SetCondition("Ready", "False");

  EXPECT_GE(ToSeconds(pods.Await("said-nothing", "terminating") - failed), 2);
  pods.Await("chose-none", "terminating");
  ExpectShown(controller, {"explain", "worker"}, "chose no time of its own stays for 2s");
  EXPECT_EQ(pods.EverHad("terminating"), (Names{"chose-none", "said-nothing"}));
}

TEST_P(FailoverInEachModeTest, AnEvacuationSkipsTheQueueInOneFailureOnly) {
  fleet.RunPod({.name = "said-nothing", .node = "worker"});
  fleet.RunPod({"chose-an-hour", "worker", TolerateFailure(3600)});
  fleet.RunPod({"chose-to-stay", "worker", TolerateFailure(std::nullopt)});
  fleet.RunPod({.name = "bystander", .node = "healthy"});
  const Controller& controller = Start({}, {"--node-eviction-rate=0"});
  fleet["worker"].SetCondition("Ready", "False");

  for (const char* node : {"worker", "healthy"})
    Annotate(NodePath(node), {{"evacuate", "flooded"}});

  pods.Await("said-nothing", "terminating");
  pods.Await("chose-an-hour", "terminating");
  ExpectShown(controller, {"explain", "worker"}, R"(asked to evacuate it ("flooded"), so)");
  AwaitEvent(admin, "worker", "EvacuationStarted");
  AwaitEvent(admin, "healthy", "EvacuationVoid");

  fleet["worker"].SetCondition("Ready", "True");

  WaitFor("both requests to be removed",
          [&] { return !HasAnnotationsOfOurs("worker") && !HasAnnotationsOfOurs("healthy"); });

  fleet.RunPod({.name = "later", .node = "worker"});
  fleet["worker"].SetCondition("Ready", "False");

  const Names evicted = {"chose-an-hour", "said-nothing"};
  EXPECT_TRUE(Consistently([&] { return pods.EverHad("terminating") == evicted; }, 1s));
  EXPECT_EQ(pods.EverHad("deleted"), Names{});
  EXPECT_EQ(nodes.EverHad(kFence), Names{});
}

INSTANTIATE_TEST_SUITE_P(Failover, FailoverInEachModeTest, testing::Values("Alone", "Companion"),
                         [](const auto& mode) { return mode.param; });

}  // namespace
}  // namespace nlc::e2e
