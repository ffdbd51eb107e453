// The API server gives one code for several reasons. A refusal is taken for what it is, and not for
// a deletion, a namesake or a missing permission.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/harness/webhook.h"

namespace nlc::e2e {
namespace {

class RefusalTest : public ClusterTest {
 protected:
  static constexpr const char* kRetired = "example.com/retired:NoExecute";

  RefusalTest() {
    fleet.Add({.name = "worker"});
    fleet.Add({.name = "healthy"});
  }

  void AwaitRefusal(std::string_view resource, int code) const {
    WaitFor(fmt::format("a {} for {}", code, resource), [&] {
      return std::ranges::any_of(cluster.Writes(kReplicaA), [&](const AuditRecord& write) {
        return write.resource == resource && write.code == code;
      });
    });
  }

  static void AwaitRetries(const Webhook& webhook) {
    WaitFor("the write to be tried again and again", [&] { return webhook.calls() >= 4; }, 20s);
  }

  // Stops the controller, so that its log is whole, once it has had that many answers of `code`.
  static std::string LogAfter(Controller& controller, int count, int code) {
    WaitFor("the controller to be refused", [&] {
      return controller.Scrape().Find("node_lifecycle_api_requests_total",
                                      {{"code", std::to_string(code)}}) >= count;
    });
    EXPECT_EQ(controller.Terminate(), 0);
    return controller.Log();
  }

  // The pod's name has "uid" in it, as has the server's answer to a patch that meets a namesake.
  std::string LogOfDenying(const std::string& resource, int code) {
    fleet.RunPod({"druid-0", "worker", TolerateFailure(0)});
    const Webhook webhook(cluster, {.resources = {resource}},
                          {.code = code, .message = "druid-0 is protected"});
    Controller& controller = StartController();
    fleet["worker"].Stop();
    return LogAfter(controller, 4, code);
  }
};

TEST_F(RefusalTest, AWebhooks404IsNotADeletedPod) {
  fleet.RunPod({.name = "web", .node = "worker"});
  StartController();
  {
    const Webhook webhook(cluster, {.resources = {"pods"}}, {.code = 404, .reason = "NotFound"});
    AddTaint(admin, "worker", kRetired);
    AwaitRetries(webhook);
    EXPECT_FALSE(pods.Has("web", "terminating"));
  }
  pods.Await("web", "terminating");
}

TEST_F(RefusalTest, AWebhooks404IsNotADeletedNode) {
  StartController();
  {
    const Webhook webhook(cluster, {.resources = {"nodes/status"}},
                          {.code = 404, .reason = "NotFound"});
    fleet["worker"].Stop();
    AwaitRetries(webhook);
    EXPECT_FALSE(nodes.Has("worker", "Ready=Unknown"));
  }
  AwaitVerdict("worker");
  EXPECT_EQ(EventsAbout(admin, "worker", "RemovingNode"), Json::array());
}

TEST_F(RefusalTest, ADeniedDeletionIsAWarningWhateverThePodsName) {
  EXPECT_THAT(LogOfDenying("pods", 400),
              testing::ContainsRegex("warning +Could not evict a pod pod=default/druid-0"));
}

TEST_F(RefusalTest, ADeniedPatchIsAWarningWhateverThePodsName) {
  EXPECT_THAT(LogOfDenying("pods/status", 422),
              testing::ContainsRegex("warning +Could not mark a pod pod=default/druid-0"));
}

TEST_F(RefusalTest, APatchThatMeetsANamesakeChangesNothingAndIsNoWarning) {
  fleet.RunPod({.name = "druid-0", .node = "worker"});
  FaultProxy& proxy = StartProxy();
  const Match pod_patches = Calls("PATCH", "/pods/");
  proxy.Delay(pod_patches, 2s);
  Controller& controller = StartController(proxy.endpoint());
  fleet["worker"].Stop();
  WaitFor("the patch to be sent", [&] { return !proxy.Seen(pod_patches).empty(); });

  admin.Delete(PodPath("druid-0") + "?gracePeriodSeconds=0");
  fleet.RunPod({.name = "druid-0", .node = "healthy"});
  int code = 0;
  WaitFor("the patch to arrive", [&] {
    for (const AuditRecord& write : cluster.Writes(kReplicaA)) {
      if (write.resource == "pods/status") code = write.code;
    }
    return code != 0;
  });
  ASSERT_GE(code, 400);
  EXPECT_THAT(LogAfter(controller, 1, code),
              testing::Not(testing::HasSubstr("Could not mark a pod")));
  EXPECT_EQ(ConditionStatus(admin.Get(PodPath("druid-0")), "Ready"), "True");
}

TEST_F(RefusalTest, AWebhooks403IsNoMissingPermission) {
  fleet.RunPod({.name = "web", .node = "worker"});
  const Webhook webhook(cluster, {.resources = {"pods"}}, {.code = 403, .reason = "Forbidden"});
  Controller& controller = StartController();
  AddTaint(admin, "worker", kRetired);

  const std::string log = LogAfter(controller, 2, 403);
  EXPECT_THAT(log, testing::HasSubstr("denied by the test"));
  EXPECT_THAT(log, testing::Not(testing::HasSubstr("A permission is missing")));
}

TEST_F(RefusalTest, ATerminatingNamespaces403IsNoMissingPermission) {
  // No controller finishes its deletion, so its name cannot be used twice.
  const std::string name_space =
      admin.Create("/api/v1/namespaces", {{"metadata", {{"generateName", "leaving-"}}}})
          .at("metadata")
          .at("name");
  fleet.RunPod({.name = "web", .node = "worker", .name_space = name_space});
  admin.Delete("/api/v1/namespaces/" + name_space);
  const Request trial = CreateRequest(WithQuery(ConfigMapPath("", name_space), "dryRun=All"),
                                      {{"metadata", {{"name", "trial"}}}});
  WaitFor("the namespace to take nothing new", [&] { return admin.Send(trial).code == 403; });
  Controller& controller = StartController({PolicyFlag("eviction: {mode: Evict}")});

  AddTaint(admin, "worker", kRetired);
  AwaitRefusal("pods/eviction", 403);
  AwaitRefusal("events", 403);
  EXPECT_THAT(LogAfter(controller, 2, 403),
              testing::Not(testing::HasSubstr("A permission is missing")));
}

}  // namespace
}  // namespace nlc::e2e
