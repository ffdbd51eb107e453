// What an operator is told when a PodDisruptionBudget keeps a pod, and when it is overridden.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

class DisruptionBudgetTest : public ClusterTest {
 protected:
  // Returns once the budget has refused the pod's eviction.
  Controller& StartEvicting(std::string_view pool_settings) {
    fleet.Add({.name = "worker"});
    fleet.RunPod({.name = "db-0", .node = "worker", .labels = {{"app", "db"}}});
    CreateExhaustedBudget(admin, "db");
    Controller& controller = StartController({PolicyFlag(pool_settings)});
    AddTaint(admin, "worker", "example.com/retired:NoExecute");
    controller.AwaitPositive("node_lifecycle_api_requests_total", {{"code", "429"}});
    return controller;
  }
};

TEST_F(DisruptionBudgetTest, NlctlShowsABlockedPodAsHeld) {
  const Controller& controller = StartEvicting("eviction: {mode: Evict}");

  WaitFor("nlctl to show the pod as held", [&] {
    const Json answer = Json::parse(controller.Nlctl({"pods", "worker", "-o", "json"}).output);
    return answer.value("/pods/0/eviction/held"_json_pointer, false);
  });
  EXPECT_FALSE(pods.Has("db-0", "terminating"));
}

TEST_F(DisruptionBudgetTest, AnOverrideIsAnnounced) {
  Controller& controller = StartEvicting("eviction: {mode: Evict, maxWait: 2s}");
  pods.Await("db-0", "terminating");

  const Json event = AwaitEvent(admin, "db-0", "DisruptionBudgetOverridden");
  EXPECT_EQ(event["type"], "Warning");
  EXPECT_EQ(event["involvedObject"]["kind"], "Pod");
  controller.AwaitLog("Deleted a pod against its disruption budget");
}

// Budgets whose status the real disruption controller keeps.
class RealBudgetTest : public ClusterTest {
 protected:
  static constexpr const char* kBudgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";

  // Over the pods whose "app" label is `app`. Returns once it has counted that many as healthy.
  void CreateBudget(const std::string& name, const std::string& app, int least, int healthy) const {
    Json budget;
    budget["metadata"]["name"] = name;
    budget["spec"]["minAvailable"] = least;
    budget["spec"]["selector"]["matchLabels"]["app"] = app;
    admin.Create(kBudgets, budget);
    AwaitHealthy(name, healthy);
  }

  void AwaitHealthy(const std::string& budget, int healthy) const {
    WaitFor("the status of the budget " + budget, [&] {
      const Json status = admin.Get(BudgetPath(budget)).at("status");
      return status.contains("observedGeneration") && status.at("currentHealthy") == healthy;
    });
  }

  static std::string BudgetPath(const std::string& name) { return kBudgets + ("/" + name); }

  void AlwaysAllow(const std::string& budget) const {
    admin.Patch(BudgetPath(budget), {{"spec", {{"unhealthyPodEvictionPolicy", "AlwaysAllow"}}}});
  }
};

TEST_F(RealBudgetTest, TwoDeadReplicasOfThreeBlockEachOtherUntilTheBudgetAllowsUnhealthyPods) {
  fleet.AddMany("node", 4);
  for (const std::string index : {"0", "1", "2"}) {
    fleet.RunPod({.name = "db-" + index, .node = "node-" + index, .labels = {{"app", "db"}}});
  }
  LaunchPeer({"--controllers=disruption-controller"});
  CreateBudget("quorum", "db", /*least=*/2, /*healthy=*/3);
  Controller& controller = StartController({PolicyFlag("eviction: {mode: Evict}")});

  fleet.Stop({"node-0", "node-1"});
  // An Eviction that came before the budget had counted both would go through.
  AwaitHealthy("quorum", 1);
  for (const char* node : {"node-0", "node-1"}) Annotate(NodePath(node), {{"evacuate", "burnt"}});

  controller.AwaitMetric("node_lifecycle_withheld_nodes", 2, {{"obstacle", "disruption_budget"}});
  ExpectShown(controller, {"explain", "node-0"},
              "The disruption budget quorum needs 2 healthy pods and has 1 currently");
  ExpectShown(controller, {"explain", "node-0"}, "unhealthyPodEvictionPolicy: AlwaysAllow");
  EXPECT_EQ(pods.EverHad("terminating"), Names{});

  AlwaysAllow("quorum");

  pods.Await("db-0", "terminating");
  pods.Await("db-1", "terminating");
  EXPECT_FALSE(pods.Has("db-2", "terminating"));
}

TEST_F(RealBudgetTest, APodUnderTwoBudgetsIsBlockedAndNoOutageUntilOneIsDeleted) {
  fleet.AddMany("node", 2);
  fleet.RunPod({"db-0", "node-0", TolerateFailure(0), {{"app", "db"}}});
  LaunchPeer({"--controllers=disruption-controller"});
  for (const char* name : {"first", "second"}) {
    CreateBudget(name, "db", /*least=*/0, /*healthy=*/1);
    AlwaysAllow(name);
  }
  Controller& controller = StartController({PolicyFlag("eviction: {mode: Evict}")});

  fleet["node-0"].SetCondition("Ready", "False");

  controller.AwaitMetric("node_lifecycle_withheld_nodes", 1, {{"obstacle", "disruption_budget"}});
  ExpectShown(controller, {"explain", "node-0"},
              "This pod has more than one PodDisruptionBudget, which the eviction subresource does "
              "not support. Pods");
  EXPECT_FALSE(pods.Has("db-0", "terminating"));

  admin.Delete(BudgetPath("second"));

  pods.Await("db-0", "terminating");
  EXPECT_EQ(controller.Scrape().Value("node_lifecycle_outages_total"), 0);
}

}  // namespace
}  // namespace nlc::e2e
