// What an operator is told when a PodDisruptionBudget keeps a pod, and when it is overridden.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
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

}  // namespace
}  // namespace nlc::e2e
