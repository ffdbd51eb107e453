// Admission webhooks that delay, hang or fail the writes of some objects. Their trouble stays with
// those objects.

#include "test/harness/webhook.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

class WebhookTest : public ClusterTest {
 protected:
  static constexpr const char* kRetired = "example.com/retired:NoExecute";
  // A request's time limit may follow the grace period, and a short one would free its place early.
  static constexpr const char* kUsualGrace = "--node-monitor-grace-period=50s";

  // Returns once the controller has made its first write to each, which a webhook would disturb.
  void AddNodes(const Names& names) {
    for (const std::string& name : names) fleet.Add({.name = name});
    for (const std::string& name : names) {
      nodes.Await(name, "Ready=True");
      nodes.AwaitNot(name, kNotReadyNoSchedule);
    }
  }

  static double WriteOutages(const Controller& controller) {
    return controller.Scrape().Value("node_lifecycle_outages_total", {{"cause", "writes_fail"}});
  }

  // Two nodes fail, and the first in the zone's queue cannot be given its NoExecute taint.
  void ExpectTheZoneToMoveOn(const WebhookBehaviour& behaviour) {
    Controller& controller = StartController({"--node-eviction-rate=0.5"});
    AddNodes({"first", "second", "healthy"});
    {
      const WebhookScope scope = {
          .resources = {"nodes"},
          .name_prefix = "first",
          .condition =
              "has(object.spec.taints) && object.spec.taints.exists(t, t.effect == 'NoExecute')"};
      const Webhook webhook(cluster, scope, behaviour);
      fleet["first"].SetCondition("Ready", "False");
      WaitFor("a taint to be tried", [&] {
        return webhook.calls() > 0 ||
               controller.Scrape().Find("node_lifecycle_api_requests_total", {{"code", "500"}});
      });
      fleet["second"].SetCondition("Ready", "False");
      nodes.Await("second", kNotReadyNoExecute, 15s);
      EXPECT_FALSE(nodes.Has("first", kNotReadyNoExecute));
    }
    nodes.Await("first", kNotReadyNoExecute);
  }
};

TEST_F(WebhookTest, WritesThatTakeTwentySecondsLand) {
  constexpr Duration kDelay = 20s;
  const Controller& controller = StartController();
  AddNodes({"dead", "retired"});
  fleet.RunPod({.name = "web", .node = "retired"});
  const Webhook webhook(cluster, {.resources = {"nodes/status", "pods"}}, {.delay = kDelay});

  const Instant start = MonotonicNow();
  fleet["dead"].Stop();
  AddTaint(admin, "retired", kRetired);
  EXPECT_GE(ToSeconds(pods.Await("web", "terminating") - start), ToSeconds(kDelay));
  EXPECT_GE(ToSeconds(AwaitVerdict("dead") - start), ToSeconds(kDelay));
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{"dead"});
  EXPECT_EQ(WriteOutages(controller), 0);
}

TEST_F(WebhookTest, DeletionsThatHangStarveNoOtherPod) {
  StartController({kUsualGrace});
  AddNodes({"retired"});
  fleet.RunPods({"retired"}, 30);
  // It is the last by name, and the last to fall due.
  fleet.RunPod({"web", "retired", {{.key = "example.com/retired", .seconds = 2}}});
  const Webhook webhook(cluster, {{"pods"}, "retired-pod-"}, kWebhookHangs);

  AddTaint(admin, "retired", kRetired);
  pods.Await("web", "terminating", 14s);
  WaitFor("every deletion to hang", [&] { return webhook.objects() == 30; });
  EXPECT_EQ(pods.EverHad("terminating"), Names{"web"});
}

TEST_F(WebhookTest, VerdictsThatHangStarveNoOtherNode) {
  for (int i = 0; i < 40; ++i) fleet.Add({.name = "stuck-" + std::to_string(i)}).Stop();
  fleet.Add({.name = "dead"});
  fleet.Add({.name = "healthy"});
  const Webhook webhook(cluster, {{"nodes/status"}, "stuck-"}, kWebhookHangs);
  StartController({kUsualGrace, PolicyFlag("gracePeriod: " + FormatDuration(kGrace))});
  WaitFor("a verdict to hang", [&] { return webhook.calls() > 0; });

  fleet["dead"].Stop();
  nodes.Await("dead", "Ready=Unknown", kGrace + 8s);
  WaitFor("every verdict to hang", [&] { return webhook.objects() == 40; });
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{"dead"});
}

TEST_F(WebhookTest, ATaintThatFailsDoesNotBlockItsZone) { ExpectTheZoneToMoveOn(kWebhookDown); }

TEST_F(WebhookTest, ATaintThatHangsDoesNotBlockItsZone) { ExpectTheZoneToMoveOn(kWebhookHangs); }

TEST_F(WebhookTest, OneThatIsDownIsNoOutageEvenWhileNoHeartbeatArrives) {
  Controller& controller = StartController({"--leader-elect=false"});
  AddNodes({"only"});
  {
    const Webhook webhook(cluster, {.resources = {"nodes", "nodes/status"}}, kWebhookDown);
    fleet["only"].Stop();
    WaitFor("the verdict to fail for some time", [&] {
      return controller.Scrape().Find("node_lifecycle_api_requests_total", {{"code", "500"}}) >= 6;
    });
    ASSERT_EQ(WriteOutages(controller), 0);
  }
  AwaitVerdict("only");
  EXPECT_EQ(WriteOutages(controller), 0);
}

}  // namespace
}  // namespace nlc::e2e
