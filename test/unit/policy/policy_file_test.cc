#include "policy/policy_file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/file.h"
#include "base/status.h"

namespace nlc::policy {
namespace {

using model::EvictionMode;
using model::Pool;
using Strings = std::vector<std::string>;

std::string ErrorOf(const std::string& text) {
  return std::string(Message(ParsePolicy(text).status()));
}

TEST(PolicyFileTest, ReadsEveryKeyHoweverItWasSaved) {
  const std::string clean = ReadFile("test/fuzz/corpus/policy/pools.yaml", kMaxPolicyBytes).value();
  const std::string windows = "\xEF\xBB\xBF" + absl::StrReplaceAll(clean, {{"\n", "\r\n"}});
  const std::string quoted = "---\n" + absl::StrReplaceAll(clean, {{": 1\n", ": '1' # one\n"}});
  for (const std::string& text : {clean, windows, quoted}) {
    const PolicyFile file = ParsePolicy(text).value();
    EXPECT_EQ(file.warnings, Strings());
    ASSERT_EQ(file.policy.pools.size(), 2);

    const Pool& edge = file.policy.pools[0];
    EXPECT_EQ(edge.name, "edge");
    EXPECT_TRUE(edge.selector.Matches({{"site", "edge"}}));
    EXPECT_FALSE(edge.selector.Matches({{"site", "edge"}, {"spot", ""}}));
    EXPECT_EQ(edge.grace_period, 5min);
    EXPECT_EQ(edge.startup_grace_period, 10min);
    EXPECT_EQ(edge.recovery_delay, 90s);
    EXPECT_EQ(edge.eviction, EvictionMode::kNever);

    const Pool& database = file.policy.pools[1];
    EXPECT_TRUE(database.selector.Matches({{"shard", "1"}, {"ssd", "true"}}));
    EXPECT_FALSE(database.selector.Matches({{"shard", "1"}, {"ssd", "true"}, {"tier", "2"}}));
    EXPECT_FALSE(database.selector.Matches({{"shard", "1"}, {"spot", ""}, {"ssd", "true"}}));
    EXPECT_EQ(database.grace_period, 0s);
    EXPECT_EQ(database.eviction, EvictionMode::kEvict);
    EXPECT_EQ(database.max_eviction_wait, 1h);
    EXPECT_EQ(database.evict_after, 30s);
    EXPECT_TRUE(database.remove_stuck_pods && database.fencing.urgent);
    EXPECT_FALSE(edge.evict_after || edge.remove_stuck_pods || edge.fencing.urgent);
    EXPECT_EQ(database.fencing.taints, Strings{"node.cloudprovider.kubernetes.io/shutdown"});
    EXPECT_EQ(database.fencing.conditions, Strings{"PoweredOff"});
  }
}

TEST(PolicyFileTest, TellsEvictingAtOnceFromSayingNothing) {
  const PolicyFile file = ParsePolicy(R"(pools:
- {name: a, selector: a, eviction: {after: 0s, removeStuckPods: false}, fencing: {urgent: false}})")
                              .value();
  const Pool& pool = file.policy.pools.at(0);
  EXPECT_EQ(pool.evict_after, 0s);
  EXPECT_FALSE(pool.remove_stuck_pods || pool.fencing.urgent);
}

TEST(PolicyFileTest, AnEmptyFileHasNoPools) {
  for (const char* text : {"", "\n", "# none\n", "---\n", "{}", "pools:", "pools: []"}) {
    EXPECT_TRUE(ParsePolicy(text).value().policy.pools.empty()) << text;
  }
}

TEST(PolicyFileTest, NamesTheLineOfAMistakeInAPool) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"graceperiod: 1m", R"(unknown key "graceperiod"; expected one of name, selector, grace)"},
      {R"("\e[2J": 1)", R"(unknown key "\x1b[2J")"},
      {"name: b", R"(the key "name" is repeated)"},
      {"gracePeriod: 60", R"(gracePeriod: "60" is not a duration such as 50s)"},
      {"gracePeriod: [1m]", "gracePeriod: expected a single value"},
      {"startupGracePeriod: 500ms", "startupGracePeriod: must be at least 1s"},
      {"recoveryDelay: -1s", "recoveryDelay: must be at least 0s"},
      {"eviction: Never", "eviction: expected a mapping"},
      {"eviction: {mode: never}", R"(mode: "never" is not one of Delete, Evict, Never)"},
      {"eviction: {maxWait: 1m}", "maxWait: applies only with mode: Evict"},
      {"eviction: {after: 30}", R"(after: "30" is not a duration such as 50s)"},
      {"eviction: {after: -1s}", "after: must be at least 0s"},
      {"eviction: {mode: Never, after: 0s}", "after: does not apply with mode: Never"},
      {"eviction: {removeStuckPods: maybe}", R"(removeStuckPods: "maybe" is neither true nor)"},
      {"fencing: {taints: [off], urgent: 1}", R"(urgent: "1" is neither true nor false)"},
      {"fencing: {taints: [off], urgent: [true]}", "urgent: expected a single value"},
      {"fencing: {urgent: true}", "urgent: needs a proof of power-off"},
      {"fencing: {agent: {action: Check}}", "name: a value is required"},
      {"fencing: {agent: {name: ../bin/sh}}", "name: must be the name of a program"},
      {"fencing: {agent: {name: fence_aws, action: Reboot}}",
       R"(action: "Reboot" is not one of Check, PowerOff)"},
      {"probes: {withdrawAfter: soon}", "withdrawAfter: "},
      {"probes: {verdictAfter: -1s}", "verdictAfter: must be at least 0s"},
      {"fencing: {taints: off}", "taints: expected a list"},
      {"fencing: {taints: ['off:NoSchedule']}", R"(taints: "off:NoSchedule" is not a key)"},
      {"fencing: {taints: [node.kubernetes.io/unreachable]}",
       R"(taints: "node.kubernetes.io/unreachable" does not prove that a node is powered off)"},
      {"fencing: {conditions: [Ready]}", R"(conditions: "Ready" does not prove)"},
  };
  for (const auto& [line, error] : cases) {
    EXPECT_THAT(ErrorOf("pools:\n- name: a\n  selector: a\n  " + line),
                testing::StartsWith("line 4: " + error));
  }
}

TEST(PolicyFileTest, NeverTakesABadSelectorForAnother) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "selector: a value is required"},
      {"!spot", "selector: put quotes around"},
      {"a in b", "selector: expected values in parentheses"},
      {"[a=b]", "selector: expected a mapping"},
      {"{site: edge}", R"(unknown key "site"; expected one of matchLabels)"},
      {"{matchLabels: {site: }}", "site: a value is required"},
      {"{matchLabels: {site: a b}}", R"(site: "a b" is not a label value)"},
      {"{matchExpressions: [{key: a, operator: In}]}", R"(matchExpressions: "a" needs at least)"},
      {"{matchExpressions: [{key: a, operator: Exists, values: [b]}]}", "matchExpressions: a test"},
      {"{matchExpressions: [{key: a}]}", "operator: a value is required"},
  };
  for (const auto& [selector, error] : cases) {
    EXPECT_THAT(ErrorOf("pools:\n- name: a\n  selector: " + selector + "\n"),
                testing::StartsWith("line 3: " + error));
  }
}

TEST(PolicyFileTest, RefusesABadDocument) {
  std::string many_pools = "pools:\n";
  for (size_t i = 0; i <= kMaxPools; ++i) many_pools += "- {}\n";
  std::string many_terms = "pools:\n- {name: a, selector: &s 'a in (" + std::string(5000, ',');
  many_terms += ")'}\n- {name: b, selector: *s}";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"version: 2\nrules: []", R"(line 1: version: "2" is not 1)"},
      {"\npool: []", R"(line 2: unknown key "pool")"},
      {"- name: a", "line 1: expected a mapping"},
      {"pools: {name: a}", "line 1: pools: expected a list"},
      {"pools:\n- selector: a", "line 2: name: a value is required"},
      {"pools:\n- {name: a b}", R"(line 2: name: "a b" is not)"},
      {"pools:\n- {name: a, selector: a}\n- {name: a, selector: b}",
       R"(line 3: name: "a" is already used on line 2)"},
      {"pools: []\n---\npools: []", "line 3: only one document"},
      {"pools: " + std::string(5000, '['), "line 1: nested deeper than"},
      {many_pools, "line 1: pools: there are more than the limit of 256"},
      {many_terms, "line 3: pools: they name more than the limit of 8192"},
      {std::string(kMaxPolicyBytes + 1, '#'), "it is larger than the limit of 65536 bytes"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(ErrorOf(text), testing::StartsWith(error));
  EXPECT_THAT(ErrorOf("pools:\n\t- name: a"), testing::HasSubstr("the file has tabs"));
}

TEST(PolicyFileTest, WarnsOfLikelyMistakes) {
  const PolicyFile file = ParsePolicy(R"(pools:
- {name: all, selector: "", gracePeriod: 45s}
- {name: late, selector: a, gracePeriod: 46s})")
                              .value();
  ASSERT_EQ(file.warnings.size(), 2);
  EXPECT_THAT(file.warnings[0], testing::StartsWith("line 2: gracePeriod: 45s is too short"));
  EXPECT_EQ(file.warnings[1],
            R"(line 3: name: "late" gets no nodes, as "all" matches them all first)");
}

TEST(PolicyFileTest, IgnoresALifecycleConditionAsAProof) {
  const PolicyFile file = ParsePolicy(R"(pools:
- name: a
  selector: a
  fencing:
    taints: [karpenter.sh/disrupted, ToBeDeletedByClusterAutoscaler, aws-node-termination-handler/spot-itn]
    conditions: [GracefulNodeShutdownInProgress, DrainInProgress, Drained, PoweredOff,
                 MaintenancePlanned, MaintenanceInProgress])")
                              .value();
  EXPECT_EQ(file.policy.pools.at(0).fencing.conditions, Strings{"PoweredOff"});
  EXPECT_EQ(file.policy.pools.at(0).fencing.taints, Strings());
  ASSERT_EQ(file.ignored_proofs.size(), 8);
  EXPECT_EQ(file.ignored_proofs[5],
            R"(line 6: conditions: "Drained" does not prove that a node is powered off, as a )"
            "running machine can have it");
  EXPECT_TRUE(ParsePolicy("pools: [{name: a, selector: a, fencing: {urgent: true, taints: "
                          "[karpenter.sh/disrupted]}}]")
                  .ok())
      << "a release took this file";
}

TEST(PolicyFileTest, ReadsTheTimesOfProbes) {
  const model::ProbeTimes times =
      ParsePolicy(
          "pools: [{name: a, selector: a, probes: {withdrawAfter: 5s, verdictAfter: Never}}]")
          ->policy.pools.at(0)
          .probes;
  EXPECT_EQ(times.withdraw_after, 5s);
  EXPECT_EQ(times.verdict_after, model::kForever);
}

TEST(PolicyFileTest, AdvisesAgainstASelectorThatAKubeletCanSteer) {
  const auto advice = [](const std::string& selector) {
    return ParsePolicy("pools:\n- name: a\n  selector: '" + selector + "'").value().advice;
  };
  EXPECT_EQ(advice(""), Strings());
  EXPECT_THAT(advice("node-restriction.kubernetes.io/a, !spot"),
              testing::ElementsAre(
                  testing::StartsWith(R"(line 3: selector: a kubelet may set "spot" on its own)")));
}

TEST(PolicyFileTest, NotesEachKeyThatCannotWorkBesideTheBuiltInController) {
  const PolicyFile file = ParsePolicy(R"(pools:
- {name: a, selector: a, eviction: {mode: Never}}
- {name: b, selector: b, eviction: {mode: Evict, maxWait: 1m}}
- {name: c, selector: c, startupGracePeriod: 5m}
- {name: d, selector: d, eviction: {after: 300s}}
- name: fit
  selector: e
  gracePeriod: 5m
  recoveryDelay: 1m
  eviction: {mode: Delete, after: 299s, removeStuckPods: true}
  fencing: {conditions: [PoweredOff], urgent: true})")
                              .value();
  using testing::StartsWith;
  EXPECT_THAT(
      file.policy.unfit_for_companion,
      testing::ElementsAre(StartsWith("line 2: mode: Never cannot work in companion mode"),
                           StartsWith("line 3: mode: Evict cannot work in companion mode"),
                           StartsWith("line 4: startupGracePeriod: it cannot work"),
                           StartsWith("line 5: after: in companion mode it must be under 5m")));
  EXPECT_EQ(file.warnings, Strings());
}

TEST(PolicyFileTest, TheManualsExamplesAreSound) {
  const Strings blocks =
      absl::StrSplit(ReadFile("docs/reference/policy.md", 1 << 20).value(), "```yaml\n");
  ASSERT_GE(blocks.size(), 4);
  for (size_t i = 1; i < blocks.size(); ++i) {
    const PolicyFile file = ParsePolicy(blocks[i].substr(0, blocks[i].find("```"))).value();
    EXPECT_FALSE(file.policy.pools.empty());
    EXPECT_EQ(file.warnings, Strings());
  }
}

}  // namespace
}  // namespace nlc::policy
