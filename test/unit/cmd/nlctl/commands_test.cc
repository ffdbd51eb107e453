#include "cmd/nlctl/commands.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "cmd/nlctl/node_views.h"
#include "cmd/nlctl/table.h"
#include "test/harness/files.h"
#include "test/unit/api/fixture.h"
#include "timeline/ledger.h"

namespace nlc::nlctl {
namespace {

using api::Draft;
using model::Obstacle;
using model::Step;
using testing::HasSubstr;
using testing::StartsWith;

// Ages are in hours here, so that a slow machine prints the same.
class CommandsTest : public api::ServerTest {
 protected:
  CommandsTest() {
    const Instant later = MonotonicNow() + 3h + 55s;
    Draft dead("dead", kube::ConditionStatus::kUnknown);
    dead.object.taints = {{kube::kUnreachableTaint, "", kube::kNoExecute}};
    dead.object.labels = {{"pool", "edge"}};
    dead.countdowns = {{.taint = dead.object.taints[0], .since = later}};
    dead.AddPod("agent", std::nullopt);
    kube::Pod& web = dead.AddPod("web", 0);
    web.ready = kube::ConditionStatus::kFalse;
    web.marked_by_us = true;
    dead.steps = {{Step::kEvictPods, later, Obstacle::kNone, 1}};
    timeline::Ledger ledger(/*dry_run=*/false);
    ledger.Add({WallClockNow() - 50h, "dead", timeline::Happening{timeline::Entry::MACHINE_LOST}});
    ledger.Add({WallClockNow() - 26h, "dead", timeline::Happening{timeline::Entry::NODE_REBOOTED}});
    ledger.Add({WallClockNow() - 2h, "dead", timeline::Happening{timeline::Entry::VERDICT}});
    // The first is older than the Node, and so a namesake's.
    cluster.timeline.bytes =
        std::make_shared<const std::string>(ledger.Serialize("replica-1", WallClockNow()));
    Draft paused("paused-node", kube::ConditionStatus::kUnknown);
    paused.pause = model::Pause{"disk\x1b[2J"};
    paused.steps = {{Step::kTaint, later, Obstacle::kNodePause},
                    {Step::kMarkPods, later, Obstacle::kNodePause, 2}};
    Publish({dead, paused});
    Serve();
  }

  // Standard output, then errors, then the exit code unless it is 0.
  std::string Nlctl(std::vector<std::string> arguments, bool colour = false) {
    arguments.insert(arguments.begin(), "--server=" + server->address());
    std::ostringstream out;
    std::ostringstream errors;
    const Exit exit = nlctl::Run(arguments, {out, errors, colour});
    return out.str() + errors.str() +
           (exit == Exit::kDone ? "" : fmt::format("exit {}", static_cast<int>(exit)));
  }
};

TEST_F(CommandsTest, PrintsTables) {
  EXPECT_EQ(Nlctl({"nodes"}),
            "NAME          STATUS           ZONE   HEARD    PODS   NEXT\n"
            "dead          Unknown          a      2h ago   2      evict pods in 3h\n"
            "paused-node   Unknown,Paused   a      2h ago   0      taint the node once the node's "
            "pause ends\n");
  EXPECT_EQ(Nlctl({"pods", "dead"}),
            "NAMESPACE   NAME    STATUS            EVICTION   TAINT\n"
            "default     agent   Ready             <none>     <none>\n"
            "default     web     NodeUnreachable   in 3h      node.kubernetes.io/unreachable\n");
  EXPECT_EQ(Nlctl({"zones"}),
            "NAME   REGION   STATE    NODES   NOT-READY   OVERDUE   WAITING   TAINTING\n"
            "a      eu       Normal   4       0           0         0         every 10s\n");
  EXPECT_THAT(Nlctl({"nodes", "-owide", "-l", "pool=edge"}),
              HasSubstr("2d1h   <none>    node.kubernetes.io/unreachable:NoExecute\nReplica: "));
  EXPECT_EQ(Nlctl({"nodes", "--state", "ready,NotReady"}), "No nodes found.\n");
}

TEST_F(CommandsTest, Explains) {
  EXPECT_THAT(Nlctl({"explain", "dead"}), StartsWith(R"(Node:        dead
Status:      Unknown
Why:         It went silent for longer than its grace period of 50s. It was last heard 2h ago.
Next:        Evict 1 pod: in 3h
Heartbeat:   lease, 2h ago (grace period 50s)
Zone:        eu/a
Taints:      node.kubernetes.io/unreachable:NoExecute
Pods:        2
History:     1d2h ago  Rebooted
               2h ago  Marked Unknown
Replica:     replica-1 (leader, view )"));
  EXPECT_THAT(Nlctl({"explain", "paused-node"}), HasSubstr(R"(
Next:        Taint it node.kubernetes.io/unreachable, which starts its pods' countdowns: held back
               This node is paused ("disk\x1b[2J") with no expiry: no pod is marked or evicted.
             Mark 2 pods not ready: held back
               For the same reason.
Heartbeat:)"));
}

TEST_F(CommandsTest, FindsAZoneAsExplainPrintsIt) {
  EXPECT_THAT(Nlctl({"nodes", "--zone=eu/a"}), HasSubstr("dead"));
  EXPECT_THAT(Nlctl({"nodes", "--zone=a"}), HasSubstr("dead"));
  for (const std::string other : {"us/a", "eu/b", "eu"}) {
    EXPECT_EQ(Nlctl({"nodes", "--zone", other}), "No nodes found.\n");
  }
}

TEST_F(CommandsTest, FiltersByEveryWordOfTheStatusColumn) {
  Draft late("late");
  late.overdue = true;
  Draft gone("gone", kube::ConditionStatus::kUnknown);
  gone.overdue = true;
  Draft cordoned("cordoned");
  cordoned.object.unschedulable = true;
  Draft clone("clone");
  clone.object.system.machine_id = cordoned.object.system.machine_id = "same";
  Publish({late, gone, cordoned, clone});
  const auto names = [&](const std::string& states) {
    std::string found;
    const auto json = nlohmann::json::parse(Nlctl({"nodes", "-ojson", "--state", states}));
    for (const auto& node : json["nodes"]) found += node["name"].get<std::string>() + " ";
    return found;
  };
  EXPECT_EQ(names("Paused"), "paused-node ");
  EXPECT_EQ(names("overdue"), "late ");
  EXPECT_EQ(names("SchedulingDisabled"), "cordoned ");
  EXPECT_EQ(names("SharedIdentity"), "clone cordoned ");
  EXPECT_EQ(names("Unknown,Overdue"), "dead gone late paused-node ");
}

TEST_F(CommandsTest, DoesNotCallFirstSightAHeartbeat) {
  Draft node("dead", kube::ConditionStatus::kUnknown);
  node.heartbeat_source = leases::Source::kFirstSight;
  Publish({node});
  EXPECT_THAT(Nlctl({"nodes"}), HasSubstr("a      not in 2h   0"));
  EXPECT_THAT(Nlctl({"explain", "dead"}),
              HasSubstr("Heartbeat:   none in the 2h since this replica first saw it (grace"));
}

TEST_F(CommandsTest, SaysNeverForAPoolThatNeverEvicts) {
  Draft node("dead", kube::ConditionStatus::kUnknown);
  node.steps = {{Step::kEvictPods, kNever, Obstacle::kPolicyNever, 2}};
  Publish({node});
  EXPECT_THAT(Nlctl({"nodes"}), HasSubstr("evict pods only if the policy changes\n"));
  EXPECT_THAT(Nlctl({"explain", "dead"}), HasSubstr(": never\n"));
}

TEST(ViewsTest, CountsABlockedPodDownToTheEndOfMaxWait) {
  const v1::Replica replica;
  v1::BoundPod pod;
  pod.mutable_eviction()->set_held(true);
  EXPECT_EQ(PodRow(pod, replica, /*wide=*/false)[3].text, "held back");
  pod.mutable_eviction()->set_obstacle(v1::Action::DISRUPTION_BUDGET);
  EXPECT_EQ(PodRow(pod, replica, /*wide=*/false)[3].text, "blocked by budget");
  pod.mutable_eviction()->mutable_override_time()->set_seconds(90);
  EXPECT_EQ(PodRow(pod, replica, /*wide=*/false)[3].text, "blocked by budget, deleted in 1m30s");
}

TEST_F(CommandsTest, WarnsOfTheClusterOnStandardError) {
  cluster.replica.leading = false;
  Publish({});
  EXPECT_THAT(Nlctl({"zones"}), HasSubstr("every 10s\nWarning: This replica is a standby."));
}

TEST_F(CommandsTest, PrintsEveryPageAsOneJsonDocument) {
  std::vector<Draft> many;
  many.reserve(501);
  for (int i = 0; i < 501; ++i) many.emplace_back(fmt::format("node-{}", i));
  Publish(many);
  const auto json = nlohmann::json::parse(Nlctl({"-o", "json", "nodes"}));
  EXPECT_EQ(json["nodes"].size(), 503);
  EXPECT_EQ(json["nodes"][0]["state"], "UNKNOWN");
  EXPECT_EQ(json["nodes"][0]["unschedulable"], false);
  EXPECT_EQ(json["nodes"][0]["heartbeat"]["gracePeriod"], "50s");
  EXPECT_EQ(json["replica"]["role"], "LEADER");
}

TEST_F(CommandsTest, ColoursOnlyWhenAsked) {
  EXPECT_THAT(Nlctl({"nodes"}, /*colour=*/true), HasSubstr("\x1b[31mUnknown\x1b[0m          a"));
}

TEST_F(CommandsTest, FailsWithTheCauseAndAUsefulCode) {
  const harness::TempDir dir;
  const std::vector<std::tuple<std::vector<std::string>, std::string, int>> cases = {
      {{"explain", "ghost"}, "error: node \"ghost\" not found\n", 1},
      {{"pods", "ghost", "--watch"}, "not found", 1},
      {{"heartbeat", "dead", "--repeat"}, "--enable-heartbeat", 1},
      {{"policy", "check", dir.Write("bad", "pools:\n- nmae: x\n")}, "line 2", 1},
      {{"policy", "check",
        dir.Write("notice",
                  "pools: [{name: a, selector: a, fencing: {taints: [karpenter.sh/disrupted]}}]")},
       "does not prove that a node is powered off",
       1},
      {{"policy", "check",
        dir.Write("drained", "pools: [{name: a, selector: a, fencing: {conditions: [Drained]}}]")},
       "does not prove that a node is powered off",
       1},
      {{"explain"}, "NODE is required", 2},
      {{"node\x1b"}, "node\\x1b", 2},
      {{"nodes", "-o", "yaml"}, "--output", 2},
      {{"nodes", "-l", "a in"}, "label_selector", 2},
      {{"nodes", "--state=Dead"}, "--state: \"Dead\"", 2},
      {{"zones", "--request-timeout=soon"}, "--request-timeout: ", 2},
      {{"zones", "--server=http://localhost:1"}, "is not HOST:PORT", 2},
      {{"zones", "--ca-file", dir.Write("empty", "")}, "holds no PEM CERTIFICATE", 2},
      {{"zones", "--server=unix:" + dir.Path("none")}, "kubectl -n NAMESPACE port-forward", 3},
  };
  for (const auto& [arguments, cause, exit] : cases) {
    const std::string result = Nlctl(arguments);
    EXPECT_THAT(result, HasSubstr(cause));
    EXPECT_THAT(result, testing::EndsWith(fmt::format("\nexit {}", exit)));
  }
}

TEST_F(CommandsTest, NeedsNoServerForHelpOrAPolicy) {
  const harness::TempDir dir;
  const std::string path = dir.Write("policy.yaml", "");
  EXPECT_EQ(Nlctl({"policy", "check", path}), path + " is a valid policy with 0 pools.\n");
  EXPECT_THAT(Nlctl({"--version"}), StartsWith("nlctl "));
  EXPECT_THAT(Nlctl({}), HasSubstr("Exit codes"));
  EXPECT_THAT(Nlctl({"nodes", "--help"}), HasSubstr("--selector"));
}

TEST_F(CommandsTest, RefusesAPolicyOnlyForTheModeInWhichItCannotWork) {
  const harness::TempDir dir;
  const std::string pool = "pools:\n- name: edge\n  selector: edge\n  ";
  const std::string fit = dir.Write("fit.yaml", pool + "gracePeriod: 5m");
  const std::string unfit = dir.Write("unfit.yaml", pool + "eviction: {mode: Never}");
  const std::string valid = " is a valid policy with 1 pool";
  EXPECT_THAT(Nlctl({"policy", "check", "--companion", fit}), StartsWith(fit + valid));
  EXPECT_THAT(Nlctl({"policy", "check", unfit}), StartsWith(unfit + valid));
  const std::string refusal = Nlctl({"policy", "check", "--companion", unfit});
  EXPECT_THAT(refusal, StartsWith("error: " + unfit + ": line 4: mode: Never cannot work"));
  EXPECT_THAT(refusal, testing::EndsWith("\nexit 1"));
}

TEST_F(CommandsTest, ChecksThePolicyInAValuesFile) {
  const harness::TempDir dir;
  const auto check = [&](const std::string& text) {
    return Nlctl({"policy", "check", dir.Write("values.yaml", text)});
  };
  const std::string policy =
      "policy:\n  pools:\n  - {name: a, selector: {}, eviction: {mode: Never}}\n";
  EXPECT_THAT(check("mode: alone\nimage: {tag: a}\n" + policy),
              testing::EndsWith("is a values file that has a valid policy with 1 pool.\n"));
  EXPECT_THAT(check("mode: companion\n" + policy), HasSubstr("line 4: mode: Never cannot work"));
  EXPECT_THAT(check("mode: alone\npolicy:\n"), testing::EndsWith("with 0 pools.\n"));
  EXPECT_THAT(check("replicas: 1\npolicy:\n  pool: []\n"),
              HasSubstr("line 3: unknown key \"pool\""));
  EXPECT_THAT(check("mode: alone\npools: []\n"), HasSubstr("line 1: unknown key \"mode\""));
}

TEST(TableTest, AlignsCharactersAndDisarmsEscapes) {
  std::ostringstream out;
  Table table(out, /*colour=*/false);
  table.Add({{"Zürich"}, {"\x1b]0;title\a", Colour::kRed}});
  table.Flush();
  table.Add({{"a\nb"}, {"c"}});
  table.Flush();
  EXPECT_EQ(out.str(), "Zürich   \\x1b]0;title\\x07\na\\nb     c\n");
}

}  // namespace
}  // namespace nlc::nlctl
