#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <fstream>
#include <string>

#include "policy/policy_file.h"

namespace nlc::policy {
namespace {

// A forecast sends that text to a replica.
TEST(ValuesFileTest, GivesThePolicyAloneAsAPolicyFile) {
  const std::string path = testing::TempDir() + "values_file_test.yaml";
  std::ofstream(path) << R"(
extraEnv: [{name: TOKEN, value: secret}]
podLabels: &labels {site: edge}
policy:
  pools:
    - {name: steady, selector: "!spot", gracePeriod: 5m}
    - {name: "007", selector: {matchLabels: *labels}}
)";
  const absl::StatusOr<KeptPolicy> kept = ReadPolicyOrValues(path);
  std::remove(path.c_str());
  ASSERT_TRUE(kept.ok()) << kept.status();
  EXPECT_THAT(kept->text, testing::Not(testing::HasSubstr("secret")));

  const absl::StatusOr<PolicyFile> again = ParsePolicy(kept->text);
  ASSERT_TRUE(again.ok()) << again.status();
  ASSERT_EQ(again->policy.pools.size(), 2);
  EXPECT_EQ(again->policy.pools[0].selector.requirements.at(0).key, "spot");
  EXPECT_EQ(again->policy.pools[1].name, "007");
  EXPECT_EQ(again->policy.pools[1].selector.requirements.at(0).key, "site");
}

}  // namespace
}  // namespace nlc::policy
