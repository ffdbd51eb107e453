// Probes, with listeners on loopback for machines and pods. The times that they promise, and their
// effect on a Service, are tested in test/nodes/.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <list>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/socket.h"
#include "test/harness/stub_server.h"

namespace nlc::e2e {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class ProbeTest : public ClusterTest {
 protected:
  static constexpr std::string_view kFindings = "node-lifecycle-controller-findings";
  static constexpr std::string_view kProbedNodes = "node_lifecycle_probe_nodes";

  static Flags Probing(const std::string& site) {
    return {"--probe-nodes", "--probe-loopback", "--node-name=" + site};
  }

  // "node-0", "node-1"... each with an address and a kubelet's port of its own.
  void AddMachines(int count) { AddMachines(count, fleet); }
  void AddMachines(int count, Fleet& kubelets) {
    for (int i = 0; i < count; ++i) {
      const std::string address = fmt::format("127.0.1.{}", i + 1);
      kubelets.Add({.name = fmt::format("node-{}", i),
                    .address = address,
                    .kubelet_port = ports_.emplace_back(Socket::Listen(address)).port()});
    }
  }

  // On node-0, with a port named "web". Its sidecar, if it has one, has no readiness check.
  void RunProbedPod(const std::string& name, const std::string& address, int port, Json probe,
                    bool has_sidecar = false) {
    Json pod = PodManifest({.name = name, .node = "node-0"});
    Json& containers = pod["spec"]["containers"];
    probe.update({{"periodSeconds", 1}, {"timeoutSeconds", 5}, {"failureThreshold", 2}});
    containers[0]["readinessProbe"] = probe;
    containers[0]["ports"].push_back({{"name", "web"}, {"containerPort", port}});
    containers[1].erase("readinessProbe");
    if (!has_sidecar) containers.erase(1);
    admin.Create(PodPath(), pod);
    Json status = RunningPodStatus(WallClockNow());
    status["podIP"] = address;
    admin.Patch(PodPath(name) + "/status", {{"status", status}});
  }

  static Json HttpGet() {
    return Json::parse(R"({"httpGet": {"path": "/ready", "port": "web",
                                       "httpHeaders": [{"name": "X-Shop", "value": "open"}]}})");
  }

  // Its kubelet stops, and no packet for its port is answered.
  void CutPowerOfFirst() {
    // A replica that has not measured the node's pace takes it to be ten seconds.
    const Instant called = MonotonicNow();
    WaitFor("a few heartbeats",
            [&] { return fleet["node-0"].last_heartbeat().sent > called + 1500ms; });
    fleet["node-0"].Stop();
    SetFirstDeaf(true);
  }

  void SetFirstDeaf(bool deaf) {
    ports_.front().SetDeaf(deaf);
    while (std::optional<Socket> next = ports_.front().Accept(0s)) {
      connections_.push_back(*std::move(next));
    }
    for (const Socket& connection : connections_) connection.SetDeaf(deaf);
  }

  // "web-0" and "web-1" of a ReplicaSet, "lone-0" of another, and "db-0" and "db-1" of a
  // StatefulSet. The number is that of the node. Until it has an address, a pod cannot answer for
  // its machine.
  void RunWorkloads() const {
    for (const std::string name : {"web-0", "web-1", "lone-0", "db-0", "db-1"}) {
      Json pod = PodManifest({.name = name, .node = "node" + name.substr(name.find('-'))});
      const std::string owner = name.substr(0, name.find('-'));
      pod["metadata"]["ownerReferences"].push_back(
          {{"apiVersion", "apps/v1"},
           {"kind", owner == "db" ? "StatefulSet" : "ReplicaSet"},
           {"name", owner},
           {"uid", owner},
           {"controller", true}});
      admin.Create(PodPath(), pod);
      Json status = RunningPodStatus(WallClockNow());
      status.erase("podIP");
      admin.Patch(PodPath(name) + "/status", {{"status", status}});
    }
  }

  // Two replicas to which every machine answers. The grace period is too long to be waited for.
  std::pair<Controller&, Controller&> StartTwoProbers() {
    const Flags patient = {"--node-monitor-grace-period=5m"};
    Controller& leader = StartController(WithDefaults(Probing("site-a"), patient));
    Controller& standby = StartStandby(WithDefaults(Probing("site-b"), patient));
    AwaitAnswers(leader);
    AwaitAnswers(standby);
    return {leader, standby};
  }

  void AwaitAnswers(Controller& replica) const {
    replica.AwaitMetric(kProbedNodes, static_cast<double>(ports_.size()), {{"finding", "answers"}});
  }

  int FindingsWrites() const {
    int count = 0;
    for (const std::string_view user : {kReplicaA, kReplicaB}) {
      for (const AuditRecord& write : cluster.Writes(user))
        count += write.name == kFindings ? 1 : 0;
    }
    return count;
  }

  std::list<Socket> ports_;
  std::list<Socket> connections_;
};

TEST_F(ProbeTest, KeepsThePodsOfASilentNodeWhileTheyPassTheirOwnChecks) {
  AddMachines(3);
  StubServer web("127.0.2.1");
  const StubServer tcp("127.0.2.2");
  const Socket closed = Socket::Bind("127.0.2.3");
  RunProbedPod("http", "127.0.2.1", web.port(), HttpGet());
  RunProbedPod("tcp", "127.0.2.2", tcp.port(), {{"tcpSocket", {{"port", tcp.port()}}}});
  RunProbedPod("closed", "127.0.2.3", closed.port(), {{"tcpSocket", {{"port", "web"}}}});
  const Socket unused = Socket::Listen("127.0.2.4");
  RunProbedPod("exec", "127.0.2.4", unused.port(),
               Json::parse(R"({"exec": {"command": ["true"]}})"));
  // A probe's host can be anyone's, so a check that names one is not made.
  const StubServer foreign("127.0.2.6");
  Json elsewhere = HttpGet();
  elsewhere["httpGet"]["host"] = "127.0.2.6";
  RunProbedPod("elsewhere", "127.0.2.5", foreign.port(), elsewhere);
  // Only its kernel accepts the connection.
  const Socket hung = Socket::Listen("127.0.2.7");
  RunProbedPod("hung", "127.0.2.7", hung.port(), {{"tcpSocket", {{"port", "web"}}}});
  const StubServer meshed("127.0.2.8");
  RunProbedPod("meshed", "127.0.2.8", meshed.port(), HttpGet(), /*has_sidecar=*/true);
  const StubServer six("::1");
  RunProbedPod("six", "::1", six.port(), HttpGet());
  // The controller's own API has a health service.
  const int grpc = FreePort();
  RunProbedPod("grpc", "127.0.0.1", grpc, {{"grpc", {{"port", grpc}}}});
  Controller& health = StartStandby({"--dry-run", "--grpc-bind-address=" + LoopbackAddress(grpc)});
  Controller& controller = StartController(Probing("site-a"));
  AwaitAnswers(controller);
  EXPECT_TRUE(ports_.front().Accept(kPatience)) << "the Node's own port was not tried";

  fleet["node-0"].Stop();
  const Instant verdict = AwaitVerdict("node-0");
  EXPECT_LT(pods.Await("exec", "Ready=False") - verdict, 5s);
  EXPECT_LT(pods.Await("closed", "Ready=False") - verdict, 5s);
  EXPECT_LT(pods.Await("elsewhere", "Ready=False") - verdict, 5s);
  EXPECT_LT(pods.Await("meshed", "Ready=False") - verdict, 5s);
  // Its check has five seconds.
  EXPECT_LT(pods.Await("hung", "Ready=False") - verdict, 10s);
  nodes.Await("node-0", kUnreachableNoExecute);
  controller.AwaitMetric("node_lifecycle_pods_kept_total", 4);
  AwaitEvent(admin, "node-0", "PodsKept");
  ExpectShown(controller, {"nodes"}, "node-0 Unknown,Machine:Answers ");
  ExpectShown(controller, {"pods", "node-0"}, "http Ready,PassesCheck ");
  ExpectShown(controller, {"explain", "node-0"}, "kept while it passes its own readiness check");
  EXPECT_EQ(pods.EverHad("Ready=False"), (Names{"closed", "elsewhere", "exec", "hung", "meshed"}));
  EXPECT_EQ(foreign.requests(), Names{});
  EXPECT_THAT(web.requests().at(0), ContainsRegex("^GET /ready .*X-Shop: open"));

  web.Answer({.code = 503});
  health.Kill();
  const Instant failed = MonotonicNow();
  // Two failures a second apart, and then five seconds.
  EXPECT_LT(pods.Await("http", "Ready=False") - failed, 7s);
  EXPECT_LT(pods.Await("grpc", "Ready=False") - failed, 7s);
  EXPECT_EQ(pods.Having("Ready=True"), (Names{"six", "tcp"}));
}

TEST_F(ProbeTest, APowerLossIsActedOnEarlyAndExplained) {
  AddMachines(3);
  fleet.Add({.name = "unlisted"});
  RunWorkloads();
  const auto [leader, standby] = StartTwoProbers();
  ExpectShown(leader, {"nodes"}, "cannot probe 1 node: 1 (it has no address)");
  ExpectShown(leader, {"explain", "unlisted"}, "This replica: it has no address");

  CutPowerOfFirst();

  nodes.Await("node-0", kUnreachableNoSchedule);
  pods.Await("web-0", "Ready=False");
  AwaitEvent(admin, "node-0", "MachineLost");
  ExpectShown(leader, {"nodes"}, "node-0 Unknown,Machine:Lost ");
  ExpectShown(leader, {"explain", "node-0"}, "It missed a heartbeat, and its machine was lost.");
  ExpectShown(leader, {"explain", "node-0"}, "The replica on site-b: it is lost");
  ExpectShown(standby, {"explain", "node-0"}, "The replica on site-a: it is lost");
  ExpectShown(leader, {"pods", "node-0"}, "lone-0 Ready,LastReadyPod ");
  ExpectShown(leader, {"pods", "node-0"}, "db-0 Ready,NotInterchangeable ");
  EXPECT_EQ(leader.Scrape().Value("node_lifecycle_early_verdicts_total"), 1);
  EXPECT_EQ(leader.Scrape().Value("node_lifecycle_machines_lost_total"), 1);
  EXPECT_EQ(pods.EverHad("Ready=False"), Names{"web-0"});
  EXPECT_EQ(nodes.EverHad(kUnreachableNoExecute), Names{});

  SetFirstDeaf(false);
  AwaitAnswers(leader);
  AwaitAnswers(standby);
  fleet["node-0"].Reboot("second");

  WaitFor("the findings to be taken back",
          [&] { return !admin.Get(ConfigMapPath(kFindings))["metadata"].contains("annotations"); });
  EXPECT_EQ(leader.Scrape().Value("node_lifecycle_losses_refuted_total"), 0);
}

TEST_F(ProbeTest, AWithdrawalIsUndoneWhenOnlyThePathIsAtFault) {
  // A heartbeat this seldom is not missed before the machine is lost.
  Fleet slow(admin.endpoint(), {.heartbeat_period = 1h});
  AddMachines(3, slow);
  RunWorkloads();
  const auto [leader, standby] = StartTwoProbers();
  EXPECT_EQ(FindingsWrites(), 0);
  for (const char* node : {"node-0", "node-1", "node-2"}) slow[node].Beat();

  SetFirstDeaf(true);

  pods.Await("web-0", "Ready=False");
  ExpectShown(leader, {"pods", "node-0"}, "web-0 Withdrawn ");

  slow["node-0"].Beat();

  pods.Await("web-0", "Ready=True");
  AwaitEvent(admin, "web-0", "Withdrawn");
  AwaitEvent(admin, "web-0", "WithdrawalUndone");
  AwaitEvent(admin, "node-0", "ProbeIgnored");
  ExpectShown(leader, {"explain", "node-0"}, "the path is at fault");
  EXPECT_EQ(leader.Scrape().Value("node_lifecycle_losses_refuted_total"), 1);
  EXPECT_EQ(pods.EverHad("Ready=False"), Names{"web-0"});
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{});
}

TEST_F(ProbeTest, ADryRunCountsItselfAsTwoAndWritesNothing) {
  AddMachines(3);
  RunWorkloads();
  Controller& dry = StartStandby(
      WithDefaults(Probing("site-a"), {"--dry-run", "--node-monitor-grace-period=5m"}));
  AwaitAnswers(dry);

  CutPowerOfFirst();

  dry.AwaitPositive("node_lifecycle_actions_total",
                    {{"step", "mark_unknown"}, {"result", "rehearsed"}});
  dry.AwaitLog("Would withdraw a pod pod=default/web-0");
  ExpectShown(dry, {"nodes"}, "A dry run exchanges no findings, and counts its own as two.");
  ExpectShown(dry, {"explain", "node-0"}, "Only in the dry run: Pods were withdrawn");
  EXPECT_EQ(dry.Terminate(), 0);
  EXPECT_THAT(dry.Log(), testing::Not(HasSubstr("pod=default/db-0")));
  EXPECT_EQ(cluster.Writes(kReplicaB).size(), 0);
}

TEST_F(ProbeTest, LoopbackIsProbedOnlyWithItsFlag) {
  AddMachines(1);
  Controller& controller = StartController({"--probe-nodes"});

  controller.AwaitMetric(kProbedNodes, 1, {{"finding", "forbidden_address"}});

  ExpectShown(controller, {"nodes"}, "its address is a loopback");
  EXPECT_EQ(controller.Scrape().Value("node_lifecycle_probe_tries_total"), 0);
  EXPECT_FALSE(ports_.front().Accept(0s));
}

TEST_F(ProbeTest, TooFewDescriptorsMeanFewerProbesAndNothingElse) {
  AddMachines(12);
  const std::string program = BuiltProgram("node-lifecycle-controller");
  const TempDir dir;
  const std::string script =
      dir.Write("limited", fmt::format("#!/bin/sh\nulimit -n 100\nexec '{}' \"$@\"\n", program));
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  const std::string kubeconfig = cluster.WriteKubeconfig(cluster.EndpointFor(kReplicaA));
  Controller& controller =
      LaunchController({.flags = WithDefaults(Probing("site-a"), {"--kubeconfig=" + kubeconfig}),
                        .program = script});
  controller.AwaitLeading();
  controller.AwaitLog("a higher limit on open files");
  controller.AwaitPositive(kProbedNodes, {{"finding", "answers"}});
  controller.AwaitPositive(kProbedNodes, {{"finding", "no_room"}});

  fleet["node-9"].Stop();
  AwaitVerdict("node-9");
  ExpectShown(controller, {"nodes"}, "too few file descriptors");
  const Metrics metrics = controller.Scrape();
  EXPECT_EQ(metrics.Value("node_lifecycle_machines_lost_total"), 0);
  EXPECT_EQ(metrics.Value("node_lifecycle_watch_restarts_total", {{"reason", "failed"}}), 0);
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{"node-9"});
}

TEST_F(ProbeTest, WithoutPermissionForFindingsItWarnsAndDoesItsOrdinaryJob) {
  const Endpoint limited = NobodyWith(Json::parse(R"([
      {"apiGroups": ["*"], "verbs": ["*"],
       "resources": ["nodes", "nodes/status", "pods", "pods/status", "leases", "events"]},
      {"apiGroups": [""], "verbs": ["create"], "resources": ["configmaps"]},
      {"apiGroups": [""], "verbs": ["*"], "resources": ["configmaps"],
       "resourceNames": ["node-lifecycle-controller"]}])"));
  AddMachines(3);
  const Socket closed = Socket::Bind("127.0.2.1");
  RunProbedPod("web", "127.0.2.1", closed.port(), HttpGet());
  Controller& controller = StartController(limited, Probing("site-a"));

  fleet["node-0"].Stop();
  AwaitVerdict("node-0");
  pods.Await("web", "Ready=False");
  EXPECT_THAT(controller.Log(), HasSubstr(kFindings));
  EXPECT_EQ(controller.Scrape().Value("node_lifecycle_probe_exchange_failing"), 1);
  ExpectShown(controller, {"nodes"}, "cannot exchange findings");
}

}  // namespace
}  // namespace nlc::e2e
