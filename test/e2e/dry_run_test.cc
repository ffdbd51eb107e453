// Running beside kube-controller-manager: harmlessly in dry-run, and by mistake when active.

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "test/e2e/fixture.h"
#include "test/harness/files.h"
#include "test/harness/objects.h"

namespace nlc::e2e {
namespace {

class DryRunTest : public ClusterTest {
 protected:
  DryRunTest() {
    fleet.Add({.name = "healthy"});
    fleet.Add({.name = "dead"});
    fleet.RunPod({.name = "web", .node = "dead", .tolerations = TolerateFailure(1)});
  }

  Controller& StartDryRun(const Flags& flags = {}) {
    Controller& controller =
        LaunchController(cluster.EndpointFor(kReplicaB), WithDefaults(flags, {"--dry-run"}));
    controller.AwaitReady();
    // It compares verdicts only on nodes that it has heard.
    WaitFor("a heartbeat", [&] {
      return controller.Scrape()
          .Find("node_lifecycle_node_heartbeat_age_seconds",
                {{"node", "dead"}, {"source", "lease"}})
          .has_value();
    });
    return controller;
  }

  // Returns once the peer is at work, which is when it lifts the taint that nodes are born with.
  Process& StartPeer(const Flags& flags) {
    Process& peer = LaunchPeer(flags);
    nodes.Await("dead", "Ready=True");
    nodes.AwaitNot("dead", kNotReadyNoSchedule);
    return peer;
  }

  static void AwaitCount(const Controller& controller, std::string_view name,
                         const Labels& labels = {}) {
    WaitFor(name, [&] { return controller.Scrape().Value(name, labels) > 0; });
  }

  void ExpectOnlyReads() const {
    EXPECT_FALSE(cluster.Requests(kReplicaB).empty());
    for (const AuditRecord& write : cluster.Writes(kReplicaB)) {
      ADD_FAILURE() << write.verb << " " << write.uri;
    }
  }
};

TEST_F(DryRunTest, RehearsesAVerdictAndWritesNothing) {
  Controller& controller = StartDryRun();
  fleet["dead"].Stop();
  AwaitCount(controller, "node_lifecycle_actions_total",
             {{"step", "mark_unknown"}, {"result", "rehearsed"}});
  fleet["dead"].Revive();
  AwaitCount(controller, "node_lifecycle_dry_run_comparisons_total", {{"result", "only_ours"}});

  EXPECT_EQ(controller.Scrape().Value("node_lifecycle_actions_total", {{"result", "applied"}}), 0);
  EXPECT_EQ(controller.Terminate(), 0);
  EXPECT_TRUE(nodes.EverHad("Ready=Unknown").empty());
  ExpectOnlyReads();
}

TEST_F(DryRunTest, MeasuresItsLeadOverThePeerThroughAWholeFailure) {
  StartPeer({"--node-monitor-grace-period=" + FormatDuration(kGrace + 3s)});
  const Controller& controller = StartDryRun();
  fleet["dead"].Stop();
  pods.Await("web", "terminating");
  AwaitCount(controller, "node_lifecycle_dry_run_comparisons_total", {{"result", "agreed"}});

  const Metrics metrics = controller.Scrape();
  EXPECT_EQ(metrics.Value("node_lifecycle_dry_run_comparisons_total"), 1);
  EXPECT_GT(metrics.Value("node_lifecycle_dry_run_lead_seconds_sum"), 0);
  EXPECT_EQ(metrics.Value("node_lifecycle_rival_writes_total"), 0);
  ExpectOnlyReads();
}

TEST_F(DryRunTest, CountsAVerdictThatItWouldNotHaveGiven) {
  StartPeer({});
  const Controller& controller = StartDryRun({"--node-monitor-grace-period=1h"});
  fleet["dead"].Stop();
  nodes.Await("dead", "Ready=Unknown");
  fleet["dead"].Revive();
  AwaitCount(controller, "node_lifecycle_dry_run_comparisons_total", {{"result", "only_theirs"}});
}

TEST_F(DryRunTest, SaysSoWhileNobodyActs) {
  Process& peer = StartPeer({});
  nodes.AwaitNot("healthy", kNotReadyNoSchedule);
  peer.Pause();
  Controller& controller = StartDryRun({"--built-in-grace-period=" + FormatDuration(kGrace)});
  EXPECT_EQ(controller.Scrape().Value("node_lifecycle_nobody_acts"), 0);
  EXPECT_EQ(AskJson(controller, {"status"}).at("acting"), "ACTING_UNSPECIFIED");

  fleet["dead"].Stop();
  fleet.Add({.name = "new"});

  controller.AwaitLog("No node lifecycle controller is acting");
  controller.AwaitMetric("node_lifecycle_nobody_acts", 1);
  ExpectShown(controller, {"status"},
              "NOBODY ACTS: 2 nodes are long overdue for a verdict or a change of taints, and this "
              "is only a dry run.");
  EXPECT_EQ(controller.Nlctl({"status"}).exit_code, 1);

  peer.Resume();

  controller.AwaitMetric("node_lifecycle_nobody_acts", 0);
  controller.AwaitLog("No node waits for the built-in controller any longer");
  admin.Patch(NodePath("healthy"), {{"spec", {{"unschedulable", true}}}});
  ExpectShown(controller, {"status"}, "Acting: the built-in controller");
  ExpectOnlyReads();
}

TEST_F(DryRunTest, AnActiveControllerNoticesARivalButNotItself) {
  // The pool leaves the verdict on "dead" to the rival.
  const TempDir dir;
  const std::string policy =
      dir.Write("policy.yaml",
                "pools: [{name: slow, selector: kubernetes.io/hostname=dead, gracePeriod: 1h}]");
  const Controller& controller = StartController({"--policy-file=" + policy});
  fleet.Add({.name = "ours"}).Stop();
  nodes.Await("ours", kUnreachableNoExecute);
  EXPECT_EQ(controller.Scrape().Value("node_lifecycle_rival_writes_total"), 0);

  LaunchPeer();
  fleet["dead"].Stop();
  nodes.Await("dead", "Ready=Unknown");
  AwaitCount(controller, "node_lifecycle_rival_writes_total");
}

}  // namespace
}  // namespace nlc::e2e
