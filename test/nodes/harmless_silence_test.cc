// A kubelet that is silent for a whole grace period, often on a machine that still runs: which pods
// are kept, removed or fenced.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>

#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/harmless.h"
#include "test/nodes/refusal.h"

namespace nlc::nodes {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kBudgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
constexpr std::string_view kNotice = "karpenter.sh/disrupted:NoSchedule";

// The readiness probe moves to a sidecar, as a mesh's proxy has one of its own.
void CheckOnlyASidecar(harness::Json& pod) {
  harness::Json sidecar = pod["containers"][0];
  sidecar["name"] = "proxy";
  sidecar["command"][2] = "echo ready >index.html; exec busybox httpd -f -p 15021";
  sidecar["readinessProbe"]["httpGet"]["port"] = 15021;
  pod["containers"][0].erase("readinessProbe");
  pod["containers"].push_back(sidecar);
}

// The server redirects /app to /app/, which fails without its index.html.
void CheckThroughARedirect(harness::Json& pod) {
  harness::Json& web = pod["containers"][0];
  web["command"][2] =
      "busybox mkdir app; echo ready >app/index.html; " + web["command"][2].get<std::string>();
  web["readinessProbe"]["httpGet"]["path"] = "/app";
}

void ClaimAVolume(harness::Json& pod) {
  pod["volumes"][0] = {{"name", "data"}, {"persistentVolumeClaim", {{"claimName", "data"}}}};
  pod["containers"][0]["volumeMounts"][0] = {{"name", "data"}, {"mountPath", "/data"}};
}

void CreateVolumeAndClaim(const harness::Client& admin) {
  admin.Create("/api/v1/persistentvolumes", harness::Json::parse(R"({
    "metadata": {"name": "data"},
    "spec": {"capacity": {"storage": "1Mi"}, "accessModes": ["ReadWriteOnce"],
             "hostPath": {"path": "/var/lib/data", "type": "DirectoryOrCreate"}}})"));
  admin.Create("/api/v1/namespaces/default/persistentvolumeclaims", harness::Json::parse(R"({
    "metadata": {"name": "data"},
    "spec": {"volumeName": "data", "accessModes": ["ReadWriteOnce"],
             "resources": {"requests": {"storage": "1Mi"}}}})"));
}

TEST_F(SlowHarmlessTest, NoHalfDeadPodIsKept) {
  Host& hung = worker(2);
  const std::string& host = victim_.name();
  const WebService meshed(cluster_, "meshed", 1, {.host = host, .edit = CheckOnlyASidecar});
  const WebService broken(cluster_, "broken", 1, {.host = host, .edit = CheckThroughARedirect});
  const WebService sound(cluster_, "sound", 1, {.host = host, .edit = CheckThroughARedirect});
  const WebService gated(cluster_, "gated", 1, {.host = host, .gated = true});
  const WebService listens(cluster_, "listens", 1,
                           {.host = hung.name(), .readiness = Readiness::kTcpSocket});
  for (const Host* each : {&victim_, &hung}) cluster_.SetPool(*each, "brief");
  victim_.CrashKubelet();
  hung.Hang();
  meshed.KillServer(victim_);
  broken.RunInPod(victim_, {"busybox", "rm", "/srv/app/index.html"});
  gated.CloseGate(victim_);

  // Each is dead to a client, and passes a careless check.
  EXPECT_FALSE(Serves(meshed, victim_));
  EXPECT_TRUE(client_.Get(fmt::format("http://{}:15021/", meshed.PodAddressOn(victim_))).ok());
  EXPECT_EQ(client_.Get(broken.PodUrlOn(victim_) + "app").code, 302);
  EXPECT_EQ(client_.Get(broken.PodUrlOn(victim_) + "app/").code, 404);
  EXPECT_TRUE(Serves(gated, victim_));
  EXPECT_FALSE(Serves(listens, hung));
  client_.Run({"timeout", "2", "bash", "-c",
               fmt::format(": </dev/tcp/{}/8080", listens.PodAddressOn(hung))});

  std::set<std::string> dead;
  const auto expect_out = [&](const WebService& service, const Host& on) {
    const std::string pod = *dead.insert(service.PodOn(on)).first;
    // The built-in controller looks every 5 s, so it may be as late.
    EXPECT_LE(Measured(pod + " out, from the verdict", AwaitExit(pod) - Await(on, kUnknown)), 5);
  };
  for (const WebService* service : {&meshed, &broken, &gated}) expect_out(*service, victim_);
  for (const WebService* service : {&listens, &web_}) expect_out(*service, hung);
  // Longer than a pod may wait for its first check. The pods that serve stay, and no other returns.
  harness::SleepFor(12s);
  EXPECT_EQ(PodsThatLeft(), dead);
  for (const std::string& pod : dead) EXPECT_FALSE(cluster_.endpoints().Has(pod)) << pod;

  hung.Wake();
  victim_.StartKubelet();
  for (const WebService* service : {&meshed, &broken, &sound, &gated, &listens}) service->Delete();
}

TEST_F(SlowHarmlessTest, AKeptPodLeavesOnlyWhenItsBudgetAllows) {
  const WebService guarded(cluster_, "guarded", 2, {.host = victim_.name(), .toleration = 3s});
  const std::string pod = guarded.PodOn(victim_);
  cluster_.admin().Create(kBudgets, harness::Json::parse(R"({"metadata": {"name": "guarded"},
      "spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "guarded"}}}})"));
  cluster_.SetPool(victim_, "brief");
  victim_.Drop(cluster_.ToApiServer());

  Await(victim_, harness::kUnreachableNoExecute);
  ASSERT_TRUE(harness::Consistently([&] { return !IsDeleted(pod); }, 10s));
  EXPECT_THAT(OurWrites(), Contains("create pods/eviction " + pod));
  EXPECT_THAT(PodsThatLeft(), IsEmpty());
  EXPECT_TRUE(Serves(guarded, victim_));

  const std::string budget = fmt::format("{}/guarded", kBudgets);
  cluster_.admin().Patch(budget, {{"spec", {{"minAvailable", 1}}}});
  cluster_.pods().Await(pod, "terminating");
  EXPECT_THAT(OurWrites(), Not(Contains("delete pods " + pod)));
  victim_.Mend();
  cluster_.admin().Delete(budget);
  guarded.Delete();
}

TEST_F(SlowHarmlessTest, OurMarkIsUndoneIfTheKubeletLeavesIt) {
  // We cannot make its check, so it is marked at the verdict.
  const WebService opaque(cluster_, "opaque", 1,
                          {.host = victim_.name(), .readiness = Readiness::kExec});
  const std::string pod = opaque.PodOn(victim_);
  cluster_.SetPool(victim_, "brief");
  RefuseKubelet(cluster_.admin(), victim_, "pods/status");
  victim_.Drop(cluster_.ToApiServer());
  AwaitExit(pod);
  victim_.Mend();

  const Instant ready = Await(victim_, "Ready=True");
  EXPECT_TRUE(Serves(opaque, victim_));
  // The repair waits for two grace periods, and then for a heartbeat to show that the node lives.
  EXPECT_LE(Measured("back, from its node's recovery",
                     cluster_.pods().Await(pod, "Ready=True", kPodPatience) - ready),
            ToSeconds(2 * EverydayCluster::kBriefGrace + kHeartbeat + 3s));
  EXPECT_THAT(OurWrites(), Contains("patch pods/status " + pod).Times(2));
  opaque.AwaitAnswers(client_, {victim_.name()});
  AllowKubelet(cluster_.admin(), victim_);
  opaque.Delete();
}

TEST_F(SlowHarmlessTest, NoStuckPodIsRemovedFromItsVolumeOrFromAMachineThatAnswers) {
  Host& cut_off = worker(2);
  const harness::Labels safe = {{"node-lifecycle-controller/safe-to-run-twice", "true"}};
  CreateVolumeAndClaim(cluster_.admin());
  const WebService plain(cluster_, "plain", 1, {.host = victim_.name(), .annotations = safe});
  const WebService stores(cluster_, "stores", 1,
                          {.host = victim_.name(), .annotations = safe, .edit = ClaimAVolume});
  const WebService runs(cluster_, "runs", 1, {.host = cut_off.name(), .annotations = safe});
  const std::string removable = plain.PodOn(victim_);
  const std::set<std::string> spared = {stores.PodOn(victim_), runs.PodOn(cut_off)};
  const std::string running = runs.PodUrlOn(cut_off);
  for (const Host* each : {&victim_, &cut_off}) cluster_.SetPool(*each, "batch");
  cut_off.Drop(cluster_.ToApiServer());
  victim_.PowerOff();

  cluster_.pods().Await(removable, "deleted");
  for (const std::string& pod : spared) cluster_.pods().Await(pod, "terminating");
  harness::SleepFor(kHeartbeat);  // by which the two nodes' silences may differ
  for (const std::string& pod : spared)
    EXPECT_TRUE(cluster_.admin().Exists(harness::PodPath(pod))) << pod;
  EXPECT_TRUE(client_.Get(running).ok());

  cut_off.Mend();
  victim_.PowerOn();
  for (const WebService* service : {&plain, &stores, &runs}) service->Delete();
}

TEST_F(SlowHarmlessTest, NeitherARestartOfTheReplicasNorANoticeFencesAMachine) {
  Host& dead = worker(2);
  const WebService database(cluster_, "database", 1, {.host = victim_.name(), .stateful = true});
  for (const Host* each : {&victim_, &dead}) cluster_.SetPool(*each, "fenced");
  victim_.Drop(cluster_.ToApiServer());
  dead.PowerOff();
  Await(victim_, kUnknown);
  harness::AddTaint(cluster_.admin(), dead.name(), kNotice);
  // The proof is wrong, and only the replicas' open connections show that.
  harness::AddTaint(cluster_.admin(), victim_.name(), kProof);
  harness::SleepFor(5s);
  RestartReplicas(cluster_);

  // A proof that is found at start-up would fence after a grace period.
  harness::SleepFor(EverydayCluster::kBriefGrace + 8s);
  EXPECT_THAT(NodesThatHad(kFence), IsEmpty());
  EXPECT_FALSE(IsDeleted("database-0"));
  // It is out of its Service, as no pod is kept on a node that carries a proof.
  EXPECT_TRUE(Serves(database, victim_));

  // The pool does fence, on a real proof.
  harness::AddTaint(cluster_.admin(), dead.name(), kProof);
  Await(dead, kFence);
  harness::RemoveTaint(cluster_.admin(), dead.name(), kNotice);
  for (const Host* each : {&victim_, &dead})
    harness::RemoveTaint(cluster_.admin(), each->name(), kProof);
  victim_.Mend();
  // These replicas have never reached it.
  dead.PowerOn();
  const Instant back = Await(dead, "Ready=True");
  AwaitFinding(cluster_, "answers", EverydayCluster::kNodeCount);
  EXPECT_LE(Measured("probed again, from its return", MonotonicNow() - back), 5);
  EXPECT_THAT(NodesThatHad(kFence), ElementsAre(dead.name()));
  database.Delete();
}

}  // namespace
}  // namespace nlc::nodes
