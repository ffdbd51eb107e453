// Plays each timeline twice, first to the real kube-controller-manager and then to our controller,
// and compares the two clusters at every checkpoint. What upstream does is the only expectation.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

// A cluster, as one line for each condition, taint, label and Event.
using ClusterState = std::set<std::string>;

void DescribeConditions(const Json& object, const std::string& name, ClusterState& state) {
  for (const Json& condition : object.at("status").value("conditions", Json::array())) {
    std::string line =
        fmt::format("{} {}={}", name, condition.value("type", ""), condition.value("status", ""));
    // A deliberate difference: we say why a pod is not ready.
    if (condition.contains("reason") && condition.at("reason") != "NodeUnreachable") {
      line += fmt::format(" {}: {}", condition.value("reason", ""), condition.value("message", ""));
    }
    state.insert(line);
  }
}

ClusterState DescribeCluster(const Client& admin) {
  ClusterState state;
  admin.ForEach(NodePath(), [&](const Json& node) {
    const std::string name = node.at("metadata").at("name");
    DescribeConditions(node, name, state);
    state.insert(fmt::format("{} labels {}", name, node.at("metadata").at("labels").dump()));
    for (const std::string& taint : TaintsOf(node)) {
      const bool timed = TaintOf(node, taint).contains("timeAdded");
      state.insert(fmt::format("{} {}{}", name, taint, timed ? "" : " without timeAdded"));
    }
  });
  admin.ForEach(PodPath(), [&](const Json& pod) {
    const Json& metadata = pod.at("metadata");
    const std::string name = metadata.at("name");
    DescribeConditions(pod, name, state);
    if (metadata.contains("deletionTimestamp")) {
      state.insert(fmt::format("{} terminating in {}s", name,
                               metadata.value("deletionGracePeriodSeconds", 0)));
    }
  });
  admin.ForEach("/api/v1/namespaces/default/events", [&](const Json& event) {
    state.insert(fmt::format("{} {} Event {} from {}: {}",
                             event.at("involvedObject").value("name", ""), event.value("type", ""),
                             event.value("reason", ""), event.at("source").value("component", ""),
                             event.value("message", "")));
  });
  return state;
}

struct Checkpoint {
  std::string name;
  std::function<void(Fleet&)> act;
  // Lines by which to tell that upstream has reacted.
  Names awaited;
  // Deliberate differences.
  Names only_ours;
  Names only_theirs;
};

struct Timeline {
  std::function<void(Fleet&)> set_up;
  std::vector<Checkpoint> checkpoints;
};

class DifferentialTest : public ClusterTest {
 protected:
  void Compare(const Timeline& timeline) {
    std::vector<ClusterState> upstream = PlayToUpstream(timeline);
    cluster.Reset();

    Fleet kubelets(admin.endpoint());
    timeline.set_up(kubelets);
    StartController({"--leader-elect=false"});
    for (std::size_t index = 0; index < upstream.size(); ++index) {
      const Checkpoint& checkpoint = timeline.checkpoints[index];
      ClusterState& expected = upstream[index];
      expected.insert(checkpoint.only_ours.begin(), checkpoint.only_ours.end());
      for (const std::string& line : checkpoint.only_theirs) {
        EXPECT_EQ(expected.erase(line), 1) << "upstream no longer differs in: " << line;
      }
      if (checkpoint.act) checkpoint.act(kubelets);
      const auto agree = [&] { return DescribeCluster(admin) == expected; };
      Eventually(agree, 30s);
      ASSERT_TRUE(Consistently(agree, 500ms)) << checkpoint.name << Differences(expected);
    }
  }

 private:
  std::vector<ClusterState> PlayToUpstream(const Timeline& timeline) {
    Fleet kubelets(admin.endpoint());
    timeline.set_up(kubelets);
    Process& peer = LaunchPeer({"--kube-api-qps=200", "--kube-api-burst=200"});
    std::vector<ClusterState> states;
    for (const Checkpoint& checkpoint : timeline.checkpoints) {
      if (checkpoint.act) checkpoint.act(kubelets);
      for (const std::string& line : checkpoint.awaited) {
        WaitFor("upstream to write " + line, [&] { return Shows(line); });
      }
      ClusterState& state = states.emplace_back();
      WaitFor("upstream to settle", [&] {
        state = DescribeCluster(admin);
        return Consistently([&] { return DescribeCluster(admin) == state; }, 1500ms);
      });
    }
    peer.Kill();
    return states;
  }

  bool Shows(const std::string& start_of_line) const {
    const ClusterState state = DescribeCluster(admin);
    const auto line = state.lower_bound(start_of_line);
    return line != state.end() && line->starts_with(start_of_line);
  }

  std::string Differences(ClusterState theirs) const {
    std::string text;
    for (const std::string& line : DescribeCluster(admin)) {
      if (theirs.erase(line) == 0) text += "\n  only ours:   " + line;
    }
    for (const std::string& line : theirs) text += "\n  only theirs: " + line;
    return text;
  }
};

TEST_F(DifferentialTest, NodesGoSilentAndReturn) {
  const auto set_up = [](Fleet& kubelets) {
    kubelets.AddMany("live", 3);
    kubelets.Add({.name = "leased"}).SetCondition("DiskPressure", "True");
    kubelets.Add({.name = "bare", .lease = false});
    kubelets.RunPod({.name = "brief", .node = "leased", .tolerations = TolerateFailure(2)});
    kubelets.RunPod({.name = "daemon", .node = "leased", .tolerations = TolerateFailure({})});
    kubelets.RunPod({.name = "patient", .node = "bare"});
    kubelets.RunPod({.name = "bystander", .node = "live-0", .tolerations = TolerateFailure(0)});
  };
  Compare({.set_up = set_up,
           .checkpoints = {{.name = "at start",
                            .awaited = {"leased node.kubernetes.io/disk-pressure",
                                        "bare Normal Event RegisteredNode"}},
                           {.name = "silent",
                            .act =
                                [](Fleet& kubelets) {
                                  kubelets.Stop({"leased", "bare"});
                                  kubelets.Add(
                                      {.name = "mute", .lease = false, .posts_status = false});
                                },
                            .awaited = {"brief terminating", "patient Ready=False",
                                        "mute node.kubernetes.io/unreachable:NoExecute"}},
                           {.name = "returned",
                            .act =
                                [](Fleet& kubelets) {
                                  kubelets.Revive({"leased", "bare"});
                                  kubelets.Remove("mute");
                                },
                            .awaited = {"patient Normal Event TaintManagerEviction",
                                        "mute Normal Event RemovingNode"}}}});
}

TEST_F(DifferentialTest, NodesAreTaintedCordonedAndUnhealthy) {
  const auto set_up = [](Fleet& kubelets) {
    kubelets.AddMany("live", 2);
    kubelets.Add({.name = "sick", .labels = {{"beta.kubernetes.io/os", "plan9"}}});
    kubelets.RunPod({.name = "patient", .node = "sick"});
    const std::map<std::string, std::vector<Toleration>> tolerations = {
        {"none", {}},
        {"all", {{.effect = ""}}},
        {"same-value", {{.key = "drain", .value = "now"}}},
        {"other-value", {{.key = "drain", .value = "later"}}},
        {"other-effect", {{.key = "drain", .effect = "NoSchedule"}}},
        {"first-is-brief", {{.key = "drain", .seconds = 1}, {.key = "drain"}}},
        {"first-is-endless", {{.key = "drain"}, {.key = "drain", .seconds = 0}}},
        {"negative", {{.key = "drain", .seconds = -5}}}};
    for (const auto& [name, list] : tolerations) {
      kubelets.RunPod({.name = name, .node = "live-0", .tolerations = list});
    }
  };
  const auto disturb = [this](Fleet& kubelets) {
    AddTaint(admin, "live-0", "drain:NoExecute", "now");
    admin.Patch(NodePath("live-1"), {{"spec", {{"unschedulable", true}}}});
    for (const char* type : {"MemoryPressure", "PIDPressure", "NetworkUnavailable"}) {
      kubelets["live-1"].SetCondition(type, "True");
    }
    kubelets["sick"].SetCondition("Ready", "False");
  };
  Compare({.set_up = set_up,
           .checkpoints = {
               {.name = "at start", .awaited = {"sick Normal Event RegisteredNode"}},
               {.name = "disturbed",
                .act = disturb,
                .awaited = {"first-is-brief terminating",
                            "sick node.kubernetes.io/not-ready:NoExecute"}},
               // Upstream overlooks a node that goes silent when it is already not ready.
               {.name = "unhealthy, then silent",
                .act = [](Fleet& kubelets) { kubelets["sick"].Stop(); },
                .awaited = {"sick node.kubernetes.io/unreachable:NoExecute"},
                .only_ours =
                    {"patient Ready=False",
                     "patient Warning Event NodeNotReady from node-controller: Node is not ready",
                     "sick Normal Event NodeNotReady from node-controller: Node sick status is "
                     "now: NodeNotReady"},
                .only_theirs = {"patient Ready=True"}}}});
}

// When a node's failure disrupts its zone, upstream may or may not taint it before it brakes. So
// here it is the removal of a healthy node that disrupts the zone.
TEST_F(DifferentialTest, ZonesAreDisrupted) {
  const auto set_up = [](Fleet& kubelets) {
    kubelets.AddMany("a", 6, {.zone = "a"});
    kubelets.Add({.name = "b", .zone = "b"});
    kubelets.Add({.name = "excluded",
                  .zone = "b",
                  .labels = {{"node.kubernetes.io/exclude-disruption", ""}}});
  };
  const auto set_ready = [](const Names& names, const char* status) {
    return [=](Fleet& kubelets) {
      for (const std::string& name : names) kubelets[name].SetCondition("Ready", status);
    };
  };
  Compare({.set_up = set_up,
           .checkpoints = {{.name = "at start", .awaited = {"b Normal Event RegisteredNode"}},
                           {.name = "half of one zone, and all of the other, fail",
                            .act = set_ready({"a-0", "a-1", "a-2", "b"}, "False"),
                            .awaited = {"a-2 node.kubernetes.io/not-ready:NoExecute"}},
                           {.name = "a small zone is disrupted",
                            .act = [](Fleet& kubelets) { kubelets.Remove("a-5"); },
                            .awaited = {"a-5 Normal Event RemovingNode"}},
                           {.name = "another of its nodes fails",
                            .act = set_ready({"a-3"}, "False"),
                            .awaited = {"a-3 node.kubernetes.io/not-ready:NoSchedule"}},
                           {.name = "every zone is down",
                            .act = set_ready({"a-4"}, "False"),
                            .awaited = {"a-4 node.kubernetes.io/not-ready:NoSchedule"}},
                           {.name = "one node returns",
                            .act = set_ready({"a-4"}, "True"),
                            .awaited = {"b node.kubernetes.io/not-ready:NoExecute"}},
                           {.name = "the small zone is normal again",
                            .act = set_ready({"a-2", "a-3"}, "True"),
                            .awaited = {"a-0 node.kubernetes.io/not-ready:NoExecute"}}}});
}

}  // namespace
}  // namespace nlc::e2e
