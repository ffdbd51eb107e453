// The database example of docs/reference/policy.md, with the real disruption controller.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "test/deploy/fixture.h"
#include "test/harness/error.h"

namespace nlc::deploy {
namespace {

using ExampleTest = DeployTest;

std::string FromTheExample(std::string_view after, std::string_view before) {
  const std::string manual = ReadFile("docs/reference/policy.md");
  const std::size_t found = manual.find(after, manual.find("### Database"));
  if (found == std::string::npos) Fail("the database example has no {}", after);
  const std::size_t begin = found + after.size();
  return manual.substr(begin, manual.find(before, begin) - begin);
}

TEST_F(ExampleTest, TwoDeadReplicasOfADatabaseDoNotBlockEachOther) {
  const std::vector<std::string> hosts =
      fleet.AddMany("host", 3, {.labels = {{"example.com/role", "database"}}});
  const std::vector<std::string> replicas =
      fleet.RunPods(hosts, 1, {.tolerations = TolerateFailure(1), .labels = {{"app", "database"}}});
  const TempDir files;
  Succeed({.arguments = {
               FindProgram("kubectl"), "create", "--cache-dir=" + files.Path("cache"),
               "--kubeconfig=" + cluster.WriteKubeconfig(admin.endpoint()),
               "--filename=" + files.Write("budget.yaml", FromTheExample("<<END\n", "END\n"))}});
  const auto await_healthy = [&](int count) {
    WaitFor("the budget's count of healthy pods", [&] {
      const Json budget =
          admin.Get("/apis/policy/v1/namespaces/default/poddisruptionbudgets/database");
      return budget.at("status").value("currentHealthy", 0) == count;
    });
  };
  LaunchPeer({"--controllers=disruption-controller"});
  await_healthy(3);
  StartController(
      {"--policy-file=" + files.Write("policy.yaml", FromTheExample("```yaml\n", "```"))});

  // Evictions wait until the budget knows that it is not met.
  const auto pause_evictions = [&](const Json& reason) {
    const Json annotations = {{"node-lifecycle-controller/pause-evictions", reason}};
    for (const std::string& host : hosts)
      admin.Patch(NodePath(host), {{"metadata", {{"annotations", annotations}}}});
  };
  pause_evictions("a test");
  fleet.Stop({hosts[0], hosts[1]});
  await_healthy(1);
  pause_evictions(nullptr);

  pods.Await(replicas[0], "terminating");
  pods.Await(replicas[1], "terminating");
  EXPECT_FALSE(pods.Has(replicas[2], "terminating"));
  EXPECT_EQ(std::ranges::count(cluster.Writes(kReplicaA), "delete", &AuditRecord::verb), 0);
}

}  // namespace
}  // namespace nlc::deploy
