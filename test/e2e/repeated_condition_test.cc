// A pod's status may repeat a type of condition, and the server's patch changes only the first.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <nlohmann/json.hpp>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

class RepeatedConditionTest : public ClusterTest {
 protected:
  RepeatedConditionTest() {
    fleet.Add({.name = "worker"});
    fleet.Add({.name = "healthy"});
    fleet.RunPod({.name = "web", .node = "worker"});
  }

  // Not by a patch, which would merge it with the one that is there.
  void AppendTrueCondition(const char* type) const {
    Json pod = admin.Get(PodPath("web"));
    Json& conditions = pod["status"]["conditions"];
    conditions.push_back({{"type", type}, {"status", "True"}, {"reason", "SomeoneElses"}});
    ASSERT_EQ(admin.Replace(PodPath("web") + "/status", pod)["status"]["conditions"].size(),
              conditions.size());
  }

  std::ptrdiff_t StatusWrites() const {
    return std::ranges::count(cluster.Writes(kReplicaA), "pods/status", &AuditRecord::resource);
  }

  void ExpectOneStatusWrite() const {
    WaitFor("a write of the status", [&] { return StatusWrites() > 0; });
    EXPECT_TRUE(Consistently([&] { return StatusWrites() == 1; }, 2s)) << "it was written again";
  }
};

TEST_F(RepeatedConditionTest, ReadyIsWrittenOnce) {
  AppendTrueCondition("Ready");
  StartController();
  fleet["worker"].Stop();

  ExpectOneStatusWrite();
  EXPECT_EQ(ConditionStatus(admin.Get(PodPath("web")), "Ready"), "False");
}

TEST_F(RepeatedConditionTest, DisruptionTargetIsWrittenOnceAndThePodIsDeleted) {
  AppendTrueCondition("DisruptionTarget");
  AppendTrueCondition("DisruptionTarget");
  StartController();
  AddTaint(admin, "worker", "example.com/retired:NoExecute");

  ExpectOneStatusWrite();
  pods.Await("web", "terminating");
}

}  // namespace
}  // namespace nlc::e2e
