// Plays one story twice, first to the simulation's model of the built-in controller and then to the
// real kube-controller-manager, and compares the two clusters at every checkpoint. The story has
// what a companion relies on: how the other controller answers a second writer.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <chrono>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/sim/cluster.h"

namespace nlc::e2e {
namespace {

constexpr Duration kSweepInterval = 250ms;  // as the fixture has it

// A line for each node's and pod's readiness, for each taint, and for each terminating pod.
using StageState = std::set<std::string>;

class Stage {
 public:
  virtual ~Stage() = default;

  virtual void AddNode(const std::string& node) = 0;
  virtual void AddPod(const std::string& pod, const std::string& node, int tolerated_seconds) = 0;
  virtual void RemoveNode(const std::string& node) = 0;
  virtual void Stop(const std::string& node) = 0;
  virtual void Revive(const std::string& node) = 0;
  virtual void MarkUnknown(const std::string& node) = 0;
  virtual void MoveLease(const std::string& node, std::chrono::microseconds by) = 0;
  virtual void SetTaint(const std::string& node, const std::string& key, bool present) = 0;

  virtual void Pass(Duration time) = 0;
  // A checkpoint at once, or when the controller has had time to finish.
  virtual void Look(const std::string& checkpoint) = 0;
  virtual void Settle(const std::string& checkpoint) = 0;
  // From the last time that its Lease was moved.
  virtual Duration TimeToVerdict(const std::string& node) = 0;
};

// Returns how long the verdict took after the last shield.
Duration PlayStory(Stage& stage) {
  const std::string unreachable = "node.kubernetes.io/unreachable";
  const Names failing = {"plain", "marked", "shielded", "ahead"};
  for (const char* node : {"live-0", "live-1", "live-2", "live-3", "live-4"}) stage.AddNode(node);
  for (const std::string& node : failing) {
    stage.AddNode(node);
    // The real one would in time collect the pods of the node that is removed.
    if (node == "shielded") continue;
    stage.AddPod("patient-on-" + node, node, 3000);
    stage.AddPod("brief-on-" + node, node, 1);
  }
  stage.Settle("at start");

  for (const std::string& node : failing) stage.Stop(node);
  stage.MarkUnknown("marked");
  stage.MoveLease("ahead", 1h);
  stage.Pass(1s);
  stage.MoveLease("ahead", -1h);
  for (Duration passed = 0s; passed < 2 * kGrace; passed += 500ms) {
    stage.Pass(500ms);
    stage.MoveLease("ahead", 1s);
    stage.MoveLease("shielded", 1us);
  }
  stage.Look("a shield holds it back, unless it has seen a later time");
  const Duration verdict_took = stage.TimeToVerdict("shielded");
  stage.Settle("the shield has ended");

  stage.SetTaint("marked", unreachable, false);
  stage.SetTaint("live-0", unreachable, true);
  stage.Settle("another writer has changed its taints");
  stage.SetTaint("plain", "node.kubernetes.io/out-of-service", true);
  stage.Revive("shielded");
  stage.Settle("one node is fenced, and one is back");

  for (const char* node : {"live-0", "live-1", "live-2", "live-3"}) stage.RemoveNode(node);
  stage.Settle("the zone is partly disrupted");
  stage.SetTaint("marked", unreachable, false);
  stage.Settle("a taint is removed under the brake");
  for (const char* node : {"live-4", "shielded"}) stage.RemoveNode(node);
  stage.Settle("every zone is down");
  return verdict_took;
}

class ModelStage final : public Stage {
 public:
  ModelStage() { cluster_.StartBuiltIn({kGrace, kSweepInterval, /*taint_interval=*/100ms}); }

  void AddNode(const std::string& node) override {
    cluster_.AddNode(node, {.kubelet = {.interval = 400ms}});
  }
  void AddPod(const std::string& pod, const std::string& node, int tolerated_seconds) override {
    cluster_.AddPod(pod, node, sim::DefaultTolerations(tolerated_seconds));
  }
  void RemoveNode(const std::string& node) override { cluster_.RemoveNode(node); }
  void Stop(const std::string& node) override { cluster_.kubelet(node).Stop(); }
  void Revive(const std::string& node) override { cluster_.kubelet(node).Start(); }
  void MarkUnknown(const std::string& node) override {
    cluster_.Edit(sim::Kind::kNode, node,
                  [](sim::Object& edited) { edited.ConditionOf("Ready").status = "Unknown"; });
  }
  void MoveLease(const std::string& node, std::chrono::microseconds by) override {
    cluster_.Edit(sim::Kind::kLease, node, [&](sim::Object& lease) { *lease.renewed += by; });
    moved_ = cluster_.world().now();
  }
  void SetTaint(const std::string& node, const std::string& key, bool present) override {
    cluster_.Edit(sim::Kind::kNode, node, [&](sim::Object& edited) {
      if (present) return edited.taints.push_back({.key = key, .effect = "NoExecute"});
      std::erase_if(edited.taints, [&](const sim::Taint& taint) {
        return taint.key == key && taint.effect == "NoExecute";
      });
    });
  }

  void Pass(Duration time) override { cluster_.Advance(time); }
  void Look(const std::string& checkpoint) override {
    StageState& state = states_[checkpoint];
    for (const sim::Kind kind : {sim::Kind::kNode, sim::Kind::kPod}) {
      for (const auto& [name, object] : cluster_.store().All(kind)) {
        state.insert(fmt::format("{} Ready={}", name, object->StatusOf("Ready")));
        if (object->deleted) state.insert(name + " terminating");
        for (const sim::Taint& taint : object->taints)
          state.insert(fmt::format("{} {}:{}", name, taint.key, taint.effect));
      }
    }
  }
  void Settle(const std::string& checkpoint) override {
    Pass(1min);
    Look(checkpoint);
  }
  Duration TimeToVerdict(const std::string& node) override {
    while (cluster_.store().Find(sim::Kind::kNode, node)->StatusOf("Ready") != "Unknown" &&
           cluster_.world().now() < moved_ + kPatience)
      Pass(10ms);
    return cluster_.world().now() - moved_;
  }

  const std::map<std::string, StageState>& states() const { return states_; }

 private:
  sim::Cluster cluster_{{}};
  Instant moved_;
  std::map<std::string, StageState> states_;  // by checkpoint
};

class BuiltInModelTest : public ClusterTest, protected Stage {
 protected:
  void AddNode(const std::string& node) override { fleet.Add({.name = node}); }
  void AddPod(const std::string& pod, const std::string& node, int tolerated_seconds) override {
    fleet.RunPod({.name = pod, .node = node, .tolerations = TolerateFailure(tolerated_seconds)});
  }
  void RemoveNode(const std::string& node) override { fleet.Remove(node); }
  void Stop(const std::string& node) override { fleet[node].Stop(); }
  void Revive(const std::string& node) override { fleet[node].Revive(); }
  void MarkUnknown(const std::string& node) override {
    const Json ready = {{"type", "Ready"}, {"status", "Unknown"}};
    admin.Patch(NodePath(node) + "/status", {{"status", {{"conditions", Json::array({ready})}}}});
  }
  void MoveLease(const std::string& node, std::chrono::microseconds by) override {
    const std::string renewed = admin.Get(LeasePath(node)).at("spec").at("renewTime");
    moved_ = MonotonicNow();
    admin.Patch(LeasePath(node),
                {{"spec", {{"renewTime", FormatMicroTime(ParseTime(renewed).value() + by)}}}});
  }
  void SetTaint(const std::string& node, const std::string& key, bool present) override {
    present ? AddTaint(admin, node, key + ":NoExecute")
            : RemoveTaint(admin, node, key + ":NoExecute");
  }

  void Pass(Duration time) override { SleepFor(time); }
  void Look(const std::string& checkpoint) override {
    const StageState& expected = model_.states().at(checkpoint);
    if (Eventually([&] { return State() == expected; })) return;
    EXPECT_EQ(State(), expected) << checkpoint;
  }
  void Settle(const std::string& checkpoint) override {
    Look(checkpoint);
    const StageState& expected = model_.states().at(checkpoint);
    EXPECT_TRUE(Consistently([&] { return State() == expected; }, 4 * kSweepInterval))
        << checkpoint;
  }
  Duration TimeToVerdict(const std::string& node) override {
    return nodes.Await(node, "Ready=Unknown") - moved_;
  }

  ModelStage model_;

 private:
  StageState State() const {
    StageState state;
    for (const std::string& path : {NodePath(), PodPath()}) {
      admin.ForEach(path, [&](const Json& object) {
        const std::string name = object.at("metadata").at("name");
        state.insert(fmt::format("{} Ready={}", name, ConditionStatus(object, "Ready")));
        if (object.at("metadata").contains("deletionTimestamp"))
          state.insert(name + " terminating");
        for (const std::string& taint : TaintsOf(object))
          state.insert(fmt::format("{} {}", name, taint));
      });
    }
    return state;
  }

  Instant moved_;
};

TEST_F(BuiltInModelTest, AnswersASecondWriterAsTheRealOneDoes) {
  const Duration in_the_model = PlayStory(model_);
  LaunchPeer(
      {"--controllers=node-lifecycle-controller,taint-eviction-controller,"
       "pod-garbage-collector-controller"});
  const Duration really = PlayStory(*this);
  // Each may or may not have been about to sweep, and only the real one can be kept waiting.
  EXPECT_GE(ToSeconds(really), ToSeconds(in_the_model - 2 * kSweepInterval));
  EXPECT_LE(ToSeconds(really), ToSeconds(in_the_model + kGrace));
}

}  // namespace
}  // namespace nlc::e2e
