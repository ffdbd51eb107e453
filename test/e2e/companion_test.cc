// Companion mode, beside the real kube-controller-manager.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <ostream>
#include <set>
#include <string>
#include <string_view>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"

namespace nlc::e2e {
namespace {

class CompanionTest : public ClusterTest {
 protected:
  static constexpr std::string_view kShielded = "node-lifecycle-controller/shielded:NoSchedule";

  CompanionTest() {
    fleet.Add({.name = "healthy"});
    // A shield that went by our own clock would be an hour ahead of this one.
    fleet.Add({.name = "worker", .clock_offset = -1h});
    fleet.RunPod({.name = "web", .node = "worker"});
  }

  static Flags Companion(const Flags& flags = {}) {
    return WithDefaults(flags,
                        {"--companion", "--built-in-grace-period=" + FormatDuration(kGrace)});
  }

  // Returns once it is at work, which is when it lifts the taint that nodes are born with.
  void StartBuiltIn(const Flags& flags = {}) {
    LaunchPeer(flags);
    for (const char* node : {"healthy", "worker"}) {
      nodes.Await(node, "Ready=True");
      nodes.AwaitNot(node, kNotReadyNoSchedule);
    }
  }

  WallTime RenewTime(std::string_view node = "worker") const {
    const std::string text = admin.Get(LeasePath(node)).at("spec").at("renewTime");
    return ParseTime(text).value_or(WallTime());
  }

  // There are four in a grace period, so the built-in controller would have acted by then.
  void AwaitFiveMoreShields() const {
    const WallTime before = RenewTime();
    WaitFor("five more shields", [&] { return RenewTime() >= before + 5us; });
  }

  // The resources of nodes and pods to which `user` has written.
  std::set<std::string> WrittenBy(std::string_view user) const {
    std::set<std::string> resources;
    for (const AuditRecord& write : cluster.Writes(user)) {
      if (write.name_space != "kube-system" && write.resource != "events") {
        resources.insert(write.resource);
      }
    }
    return resources;
  }

  // Until then it has only the node's own clock to go by, and shields it to be safe.
  void AwaitHeardBy(Controller& replica) const {
    replica.AwaitPositive("node_lifecycle_node_heartbeat_age_seconds",
                          {{"node", "worker"}, {"source", "lease"}});
    WaitFor("no shield", [&] { return TaintOf(admin.Get(NodePath("worker")), kShielded).empty(); });
    nodes.AwaitNot("worker", kShielded);
  }

  static double SecondsSinceHeard(const Controller& replica) {
    return replica.Scrape().Value("node_lifecycle_node_heartbeat_age_seconds",
                                  {{"node", "worker"}});
  }
};

TEST_F(CompanionTest, AShieldHoldsTheBuiltInControllerBackAndIsNoHeartbeat) {
  StartBuiltIn();
  Annotate(NodePath("worker"), {{"pause", "new disk"}});
  Controller& leader = StartController(Companion());
  Controller& standby = StartStandby(Companion());
  Controller& dry = LaunchController(cluster.EndpointFor(kReplicaC), {"--dry-run"});
  dry.AwaitReady();
  for (Controller* replica : {&leader, &standby, &dry}) AwaitHeardBy(*replica);

  fleet["worker"].Stop();

  const WallTime stopped = WallClockNow();
  const WallTime last_renewal = RenewTime();
  nodes.Await("worker", kShielded);
  AwaitFiveMoreShields();
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{});
  EXPECT_EQ(pods.EverHad("Ready=False"), Names{});
  EXPECT_GT(SecondsSinceHeard(leader), ToSeconds(kGrace));
  EXPECT_GT(SecondsSinceHeard(standby), ToSeconds(kGrace));
  EXPECT_GT(SecondsSinceHeard(dry), ToSeconds(kGrace));
  leader.AwaitMetric("node_lifecycle_shielded_nodes", 1);
  ExpectShown(leader, {"nodes"}, ",Shielded");
  ExpectShown(leader, {"explain", "worker"},
              "shielded from the built-in controller, for the pause");

  Annotate(NodePath("worker"), {{"pause", nullptr}});

  nodes.Await("worker", kUnreachableNoExecute);
  nodes.AwaitNot("worker", kShielded);
  pods.Await("web", "Ready=False");
  EXPECT_TRUE(WrittenBy(kReplicaA).contains("nodes/status")) << "the verdict waited for them";
  const std::int64_t shields =
      std::ranges::count_if(cluster.Writes(kReplicaA), [&](const AuditRecord& write) {
        return write.resource == "leases" && write.name == "worker" && write.code == 200 &&
               write.received > stopped;
      });
  EXPECT_EQ(RenewTime() - last_renewal, shields * 1us);
  EXPECT_EQ(leader.Scrape().Value("node_lifecycle_rival_writes_total"), 0);
  EXPECT_THAT(WrittenBy(kReplicaB), testing::IsEmpty());
}

TEST_F(CompanionTest, AShieldOutlastsALeaderEndsWithAHeartbeatAndFailsOpen) {
  StartBuiltIn();
  const Flags flags = Companion({PolicyFlag("gracePeriod: 1h")});
  Controller& first = StartController(flags);
  Controller& second = StartStandby(flags);
  AwaitHeardBy(first);
  fleet["worker"].Stop();
  nodes.Await("worker", kShielded);

  EXPECT_EQ(first.Terminate(), 0);

  AwaitFiveMoreShields();
  ExpectShown(second, {"explain", "worker"}, "for its pool's longer grace period");
  ExpectShown(second, {"explain", "worker"}, "Next: Renew its shield");

  fleet["worker"].SetClockOffset(-2h);
  fleet["worker"].Revive();

  nodes.AwaitNot("worker", kShielded);
  second.AwaitMetric("node_lifecycle_shielded_nodes", 0);

  fleet["worker"].Stop();
  nodes.Await("worker", kShielded);
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{});
  second.Kill();
  const Instant killed = MonotonicNow();

  EXPECT_LT(ToSeconds(nodes.Await("worker", "Ready=Unknown") - killed), ToSeconds(kGrace + 3s));
  pods.Await("web", "Ready=False");
}

TEST_F(CompanionTest, LeavesAnOrdinaryFailureToTheBuiltInControllerAndWarnsOfAWrongSetting) {
  StartBuiltIn();
  Controller& controller = StartController(
      Companion({"--built-in-grace-period=12s", "--node-monitor-grace-period=12s"}));
  WaitFor("a dry run of each kind of write", [&] {
    std::set<std::string> tried;
    for (const AuditRecord& request : cluster.Requests(kReplicaA)) {
      // One that meets a heartbeat is a conflict, and is not tried again for a minute.
      const bool authorized = request.code == 200 || request.code == 409;
      if (request.uri.find("dryRun=All") != std::string::npos && authorized) {
        tried.insert(request.resource);
      }
    }
    return tried == std::set<std::string>{"leases", "nodes", "nodes/status", "pods/status"};
  });
  EXPECT_TRUE(Consistently([&] { return WrittenBy(kReplicaA).empty(); }, 2s));
  EXPECT_EQ(nodes.EverHad(kShielded), Names{});
  EXPECT_EQ(pods.EverHad("Ready=False"), Names{});

  fleet["worker"].Stop();

  nodes.Await("worker", kUnreachableNoExecute);
  controller.AwaitLog("contradicts --built-in-grace-period");
  controller.AwaitMetric("node_lifecycle_built_in_grace_contradicted", 1);
  ExpectShown(controller, {"nodes"}, "--built-in-grace-period is 12s. Shields may come too late");
  ExpectShown(controller, {"explain", "worker"}, "The built-in controller does this");
  ExpectShown(controller, {"explain", "worker"}, "Why: It went silent");

  fleet["worker"].Revive();

  nodes.AwaitNot("worker", kUnreachableNoExecute);
  // Both may mark the pod.
  EXPECT_THAT(WrittenBy(kReplicaA), testing::Each("pods/status"));
  EXPECT_EQ(controller.Scrape().Value("node_lifecycle_rival_writes_total"), 0);
}

TEST_F(CompanionTest, AShorterGracePeriodMarksThePodsFirstAndLeavesTheTaintsToTheBuiltIn) {
  StartBuiltIn({"--node-monitor-grace-period=5m"});
  StartController(Companion({"--built-in-grace-period=5m"}));

  fleet["worker"].Stop();

  AwaitVerdict("worker");
  EXPECT_EQ(ConditionStatus(admin.Get(PodPath("web")), "Ready"), "False");
  nodes.Await("worker", kUnreachableNoExecute);
  EXPECT_THAT(WrittenBy(kReplicaA), testing::ElementsAre("nodes/status", "pods/status"));
}

TEST_F(CompanionTest, SaysSoWhenNobodyActsAndWhenAKeyOfThePolicyIsIgnored) {
  Controller& controller = StartController(Companion({PolicyFlag("eviction: {mode: Never}")}));

  controller.AwaitLog("A key of the policy is ignored");
  controller.AwaitMetric("node_lifecycle_policy_keys_ignored", 1);
  ExpectShown(controller, {"nodes"}, "policy is ignored: line 1: mode: Never cannot work");

  controller.AwaitLog("No node lifecycle controller is acting");
  controller.AwaitMetric("node_lifecycle_unattended_nodes", 2);
  ExpectShown(controller, {"nodes"}, "NOBODY ACTS: 2 nodes");
  EXPECT_EQ(controller.Nlctl({"status"}).exit_code, 1);

  StartBuiltIn();

  controller.AwaitMetric("node_lifecycle_unattended_nodes", 0);
}

// A kind of write that the cluster refuses, and what must work without it.
struct RefusedWrite {
  std::string name;
  std::string resource;
  std::string notice;
  bool gives_verdicts;
  bool shields;
  bool taints_the_shielded;
};

void PrintTo(const RefusedWrite& refused, std::ostream* out) { *out << refused.name; }

class CompanionPermissionTest : public CompanionTest,
                                public testing::WithParamInterface<RefusedWrite> {
 protected:
  Endpoint WithoutThePermission() const {
    Json rules = Json::parse(R"([
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch", "create"]},
        {"apiGroups": ["*"], "resources": ["events", "configmaps", "pods"], "verbs": ["*"]},
        {"apiGroups": ["*"], "resources": ["leases"], "verbs": ["*"],
         "resourceNames": ["node-lifecycle-controller"]},
        {"apiGroups": ["*"], "resources": [], "verbs": ["patch"]}])");
    for (const char* resource : {"nodes", "nodes/status", "pods/status", "leases"}) {
      if (resource != GetParam().resource) rules.back()["resources"].push_back(resource);
    }
    return NobodyWith(rules);
  }
};

TEST_P(CompanionPermissionTest, ARefusalTurnsOffOnlyWhatNeedsIt) {
  const RefusedWrite& refused = GetParam();
  fleet.Add({.name = "paused"});
  Annotate(NodePath("paused"), {{"pause", "new disk"}});
  Controller& controller = StartController(
      WithoutThePermission(), Companion({PolicyFlag("gracePeriod: " + FormatDuration(kGrace))}));

  controller.AwaitMetric("node_lifecycle_write_refused", 1, {{"write", refused.name}});
  controller.AwaitLog("the features that need it are off write=" + refused.name);
  ExpectShown(controller, {"nodes"}, "The cluster refuses writes " + refused.notice);
  AwaitHeardBy(controller);

  fleet.Stop({"worker", "paused"});

  const WallTime last_renewal = RenewTime("paused");
  WaitFor("the grace period to pass",
          [&] { return SecondsSinceHeard(controller) > ToSeconds(kGrace + 500ms); });
  const auto effects = [&] {
    return fmt::format("verdict {}, shield {}, taint {}", nodes.Has("worker", "Ready=Unknown"),
                       RenewTime("paused") != last_renewal, nodes.Has("paused", kShielded));
  };
  const std::string wanted = fmt::format("verdict {}, shield {}, taint {}", refused.gives_verdicts,
                                         refused.shields, refused.taints_the_shielded);
  EXPECT_TRUE(Eventually([&] { return effects() == wanted; })) << effects();
  EXPECT_EQ(ConditionStatus(admin.Get(PodPath("web")), "Ready") == "False", refused.gives_verdicts);
  EXPECT_EQ(controller.Scrape().Value("node_lifecycle_write_refused"), 1);
  for (const AuditRecord& write : cluster.Writes(kNobody)) EXPECT_NE(write.code, 403) << write.uri;
}

INSTANTIATE_TEST_SUITE_P(
    Companion, CompanionPermissionTest,
    testing::Values(RefusedWrite{"node_status", "nodes/status", "to nodes/status", false, true,
                                 true},
                    RefusedWrite{"taints", "nodes", "of taints", true, true, false},
                    RefusedWrite{"pod_status", "pods/status", "to pods/status", false, true, true},
                    RefusedWrite{"node_leases", "leases", "to node Leases", true, false, false}),
    testing::PrintToStringParamName());

TEST_F(CompanionTest, TryingADeletionDeletesNothing) {
  const Json before = admin.Get(PodPath("web"));

  StartController(Companion({PolicyFlag("eviction: {after: 0s}")}));

  WaitFor("a deletion that the server accepts", [&] {
    return std::ranges::any_of(cluster.Requests(kReplicaA), [](const AuditRecord& write) {
      return write.verb == "delete" && write.name == "web" && write.code == 200;
    });
  });
  EXPECT_EQ(admin.Get(PodPath("web")), before);
}

}  // namespace
}  // namespace nlc::e2e
