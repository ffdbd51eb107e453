// The gRPC API, through nlctl and grpcurl as users run them.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"

namespace nlc::e2e {
namespace {

using testing::HasSubstr;

using ApiTest = ClusterTest;

// One field of each element, separated by spaces.
std::string Pluck(const Json& array, const char* field) {
  std::string values;
  for (const Json& element : array) {
    values += (values.empty() ? "" : " ") + element.at(field).get<std::string>();
  }
  return values;
}

void AwaitExplanation(const Controller& replica, const std::string& node, const std::string& text) {
  WaitFor(fmt::format("the explanation of {} to hold {}", node, text), [&] {
    return replica.Nlctl({"explain", node, "-ojson"}).output.find(text) != std::string::npos;
  });
}

Command NlctlCommand(const Controller& replica, Flags arguments) {
  arguments.insert(arguments.begin(), BuiltProgram("nlctl"));
  return {.arguments = arguments, .environment = {{"NLCTL_SERVER", replica.grpc_address()}}};
}

void AwaitOutput(Process& process, const std::string& text) {
  WaitFor("output with " + text, [&] {
    process.RequireRunning();
    return process.Log().find(text) != std::string::npos;
  });
}

TEST_F(ApiTest, ExplainsADeadNodeItsPodsAndItsZone) {
  fleet.AddMany("live", 3, {.zone = "a"});
  fleet.AddMany("dead", 2, {.zone = "a", .labels = {{"rack", "7"}}});
  fleet.RunPod({.name = "web", .node = "dead-0", .tolerations = TolerateFailure(3600)});
  fleet.RunPod({.name = "agent", .node = "dead-0", .tolerations = TolerateFailure(std::nullopt)});
  const Controller& leader = StartController({"--node-eviction-rate=0.001"});
  AwaitExplanation(leader, "dead-0", "\"LEASE\"");
  fleet["dead-0"].Stop();
  nodes.Await("dead-0", kUnreachableNoExecute);
  fleet["dead-1"].Stop();
  AwaitExplanation(leader, "dead-1", "number 1 of 1 in its zone's queue");
  pods.Await("web", "Ready=False");
  AwaitExplanation(leader, "dead-0", "Evict 1 pod");

  const Json node = AskJson(leader, {"explain", "dead-0"});
  const Json stored = admin.Get(NodePath("dead-0"));
  EXPECT_EQ(node["state"], "UNKNOWN");
  EXPECT_EQ(node["uid"], stored["metadata"]["uid"]);
  EXPECT_EQ(node["heartbeat"]["gracePeriod"], FormatDuration(kGrace));
  EXPECT_EQ(node["info"]["capacity"], stored["status"]["capacity"]);
  EXPECT_EQ(node["info"]["bootId"], stored["status"]["nodeInfo"]["bootID"]);
  EXPECT_THAT(Pluck(node["history"], "type"), testing::EndsWith("UNKNOWN TAINTED"));
  EXPECT_EQ(node["replica"]["role"], "LEADER");

  const Json bound = AskJson(leader, {"pods", "dead-0"})["pods"];
  ASSERT_EQ(Pluck(bound, "name"), "agent web");
  EXPECT_FALSE(bound[0].contains("eviction"));
  EXPECT_EQ(bound[1]["markedUnready"], true);
  EXPECT_EQ(bound[1]["resourceVersion"], admin.Get(PodPath("web"))["metadata"]["resourceVersion"]);
  const Json& eviction = bound[1]["eviction"];
  EXPECT_EQ(eviction["taint"]["key"], "node.kubernetes.io/unreachable");
  const auto time = [](const Json& text) { return ParseTime(text.get<std::string>()).value(); };
  EXPECT_NEAR(ToSeconds(time(eviction["dueTime"]) - time(eviction["taint"]["addTime"])), 3600, 30);

  EXPECT_EQ(Pluck(AskJson(leader, {"nodes", "--state=Unknown"})["nodes"], "name"), "dead-0 dead-1");
  EXPECT_EQ(Pluck(AskJson(leader, {"nodes", "-l", "!rack", "--zone=a"})["nodes"], "name"),
            "live-0 live-1 live-2");
  const Json zone = AskJson(leader, {"zones"})["zones"][0];
  EXPECT_EQ(
      Json::array({zone["name"], zone["nodeCount"], zone["notReadyCount"], zone["waitingCount"]}),
      Json::array({"a", 5, 2, 1}));

  Controller& standby = LaunchController(cluster.EndpointFor(kReplicaB));
  AwaitExplanation(standby, "dead-0", "leads, and acts by its own view");
  EXPECT_EQ(AskJson(standby, {"zones"})["replica"]["leader"], node["replica"]["identity"]);
}

TEST_F(ApiTest, TellsGapsRebootsReplacementsAndClonesApart) {
  fleet.Add({.name = "node"});
  fleet.Add({.name = "template", .machine_id = "golden"});
  const Controller& controller = StartController();
  fleet["node"].Stop();
  nodes.Await("node", "Ready=Unknown");
  fleet["node"].Revive();
  AwaitExplanation(controller, "node", "NETWORK_GAP");
  fleet["node"].Reboot("second-boot");
  AwaitExplanation(controller, "node", "REBOOTED");
  fleet["node"].ReplaceMachine("golden", "other-hardware");
  AwaitExplanation(controller, "node", "REPLACED");
  EXPECT_EQ(AskJson(controller, {"explain", "template"})["info"]["sharedIdentityNodes"],
            Json::array({"node"}));
}

TEST_F(ApiTest, WatchesNodesAndPodsUntilTheControllerStops) {
  fleet.AddMany("node", 3);
  Controller& controller = StartController();
  Process watch_nodes(NlctlCommand(controller, {"nodes", "--watch"}));
  Process watch_pods(NlctlCommand(controller, {"pods", "node-0", "--watch"}));
  AwaitOutput(watch_nodes, "node-2");
  AwaitOutput(watch_pods, "No pods");

  fleet.RunPod({.name = "web", .node = "node-0"});
  AwaitOutput(watch_pods, "web");
  fleet["node-0"].Stop();
  AwaitOutput(watch_nodes, "Unknown");
  AwaitOutput(watch_pods, "node.kubernetes.io/unreachable");
  fleet.Remove("node-0");
  AwaitOutput(watch_nodes, "Deleted");
  EXPECT_EQ(watch_pods.Wait(), 1);

  EXPECT_EQ(controller.Terminate(), 0);
  EXPECT_EQ(watch_nodes.Wait(), 3);
}

TEST_F(ApiTest, ServesGrpcurlThroughReflection) {
  fleet.Add({.name = "node"});
  const Controller& controller = StartController();
  const auto grpcurl = [&](const std::string& method, const std::string& request = "{}") {
    Flags arguments = {FindProgram("grpcurl"), "-plaintext", controller.grpc_address(), method};
    if (method.find('/') != std::string::npos)
      arguments.insert(arguments.begin() + 1, "-d=" + request);
    const CommandResult result = RunCommand({arguments});
    return result.output + result.errors;
  };
  EXPECT_THAT(grpcurl("list"), HasSubstr("nodelifecycle.v1.NodeLifecycle\n"));
  EXPECT_THAT(grpcurl("grpc.health.v1.Health/Check"), HasSubstr("\"SERVING\""));
  const std::string get = "nodelifecycle.v1.NodeLifecycle/GetNode";
  EXPECT_THAT(grpcurl(get, R"({"name": "node"})"), HasSubstr("\"READY\""));
  EXPECT_THAT(grpcurl(get), HasSubstr("InvalidArgument\n  Message: name: "));
}

// The controller trusts the cluster's own authority, as it would for kubelets' certificates.
class HeartbeatTest : public ClusterTest {
 protected:
  Flags TlsFlags() {
    const KeyPair serving = cluster.authority().IssueServer();
    return {"--enable-heartbeat", "--grpc-tls-cert-file=" + serving.certificate_file,
            "--grpc-tls-key-file=" + serving.key_file,
            "--grpc-client-ca-file=" + cluster.authority().certificate_file()};
  }

  KeyPair NodeCertificate(const std::string& name) {
    return cluster.authority().IssueClient("system:node:" + name, {"system:nodes"});
  }

  Command As(const KeyPair& pair, const Controller& replica, const Flags& arguments) {
    Command command = NlctlCommand(replica, arguments);
    command.environment.insert({{"NLCTL_CA_FILE", cluster.authority().certificate_file()},
                                {"NLCTL_CERT_FILE", pair.certificate_file},
                                {"NLCTL_KEY_FILE", pair.key_file}});
    return command;
  }
};

TEST_F(HeartbeatTest, KeepsANodeReadyUntilItStopsAndSaysHowToRecover) {
  fleet.AddMany("node", 2);
  fleet.Add({.name = "edge", .lease = false});
  StartController();
  Controller& standby = LaunchController(cluster.EndpointFor(kReplicaB), TlsFlags());
  standby.AwaitReady();
  const KeyPair edge = NodeCertificate("edge");
  Process agent(As(edge, standby, {"heartbeat", "edge", "--repeat"}));
  AwaitOutput(agent, "Renewed the Lease of edge");
  fleet["edge"].Stop();

  const Json lease = admin.Get(LeasePath("edge"));
  EXPECT_EQ(lease["metadata"]["ownerReferences"][0]["uid"],
            admin.Get(NodePath("edge"))["metadata"]["uid"]);
  EXPECT_TRUE(lease["metadata"]["annotations"].contains("node-lifecycle-controller/relayed"));
  EXPECT_TRUE(Consistently([&] { return nodes.Has("edge", "Ready=True"); }, 2 * kGrace));
  for (const AuditRecord& write : cluster.Writes(kReplicaB)) EXPECT_EQ(write.resource, "leases");

  agent.Kill();
  nodes.Await("edge", kUnreachableNoExecute);
  CommandResult beat;
  WaitFor("the standby to ask for a status", [&] {
    beat = RunCommand(As(edge, standby, {"heartbeat", "edge"}));
    return beat.exit_code == 4;
  });
  EXPECT_TRUE(nodes.Has("edge", "Ready=Unknown"));

  const Process agent_again(As(edge, standby, {"heartbeat", "edge", "--repeat"}));
  const std::string advice = beat.errors.substr(beat.errors.find("kubectl ") + 8);
  const CommandResult posted =
      RunCommand({.arguments = {"/bin/sh", "-c", "\"$0\" " + advice, FindProgram("kubectl")},
                  .environment = {{"KUBECONFIG", cluster.WriteKubeconfig(admin.endpoint())}}});
  ASSERT_EQ(posted.exit_code, 0) << posted.errors;
  nodes.Await("edge", "Ready=True");
  nodes.AwaitNot("edge", kUnreachableNoExecute);
}

TEST_F(HeartbeatTest, RefusesAllButTheNodesOwnCertificate) {
  fleet.Add({.name = "edge", .lease = false});
  const Controller& controller = StartController(TlsFlags());
  CertificateAuthority foreign("foreign");
  const auto exit_codes = [&](const KeyPair& pair) {
    std::string codes;
    for (const Flags& arguments : std::vector<Flags>{
             {"heartbeat", "edge"}, {"explain", "edge"}, {"pods", "edge"}, {"nodes"}, {"zones"}}) {
      codes += std::to_string(RunCommand(As(pair, controller, arguments)).exit_code);
    }
    return codes;
  };
  EXPECT_EQ(exit_codes({}), "33333");
  EXPECT_EQ(exit_codes(foreign.IssueClient("system:node:edge", {"system:nodes"})), "33333");
  EXPECT_EQ(exit_codes(NodeCertificate("other")), "11111");
  EXPECT_EQ(exit_codes(cluster.authority().IssueClient("operator")), "10000");
  EXPECT_FALSE(admin.Exists(LeasePath("edge")));
  EXPECT_EQ(exit_codes(NodeCertificate("edge")), "00011");
  EXPECT_TRUE(admin.Exists(LeasePath("edge")));
}

TEST_F(HeartbeatTest, GivesANamesakeTheLeaseThatItsPredecessorLeft) {
  fleet.Add({.name = "edge"}).Stop();
  admin.Delete(NodePath("edge"));
  const Json node = admin.Create(NodePath(), NodeManifest({.name = "edge"}));
  const Controller& controller = StartController(TlsFlags());
  RunCommand(As(NodeCertificate("edge"), controller, {"heartbeat", "edge"}));
  EXPECT_EQ(Pluck(admin.Get(LeasePath("edge"))["metadata"]["ownerReferences"], "uid"),
            node["metadata"]["uid"].get<std::string>());
}

TEST_F(HeartbeatTest, DoesNotBlameANodeWhoseHeartbeatsItCannotRelay) {
  fleet.AddMany("node", 2);
  fleet.Add({.name = "edge", .lease = false});
  FaultProxy& proxy = StartProxy();
  const Controller& controller = StartController(proxy.endpoint(), TlsFlags());
  Process agent(As(NodeCertificate("edge"), controller, {"heartbeat", "edge", "--repeat"}));
  AwaitOutput(agent, "Renewed");
  fleet["edge"].Stop();

  proxy.Refuse(Calls("PATCH", "kube-node-lease"), 403);
  AwaitOutput(agent, "cannot renew the Lease");
  EXPECT_TRUE(Consistently([&] { return nodes.Has("edge", "Ready=True"); }, 2 * kGrace));
  agent.Kill();
  nodes.Await("edge", "Ready=Unknown");
}

}  // namespace
}  // namespace nlc::e2e
