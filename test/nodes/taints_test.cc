// What Kubernetes' own end-to-end tests ask of NoExecute taints, with this controller acting alone.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>

#include "test/nodes/images.h"
#include "test/nodes/replicas.h"
#include "test/nodes/shared_cluster.h"

namespace nlc::nodes {
namespace {

using harness::Json;

constexpr std::string_view kTaintKey = "example.com/leave";
constexpr std::string_view kTaint = "example.com/leave:NoExecute";

struct OneWorker {
  void AwaitHealth() const {
    cluster.nodes().AwaitNot("worker-0", kTaint);
    AwaitLeader(cluster);
  }

  Cluster cluster{{.control_hosts = 1, .built_in_controllers = false}};
  const deploy::Release& release = cluster.Install(deploy::kAlone, {{"replicas", 1}});
};

Json Tolerate() { return {{"key", kTaintKey}, {"value", "now"}, {"effect", "NoExecute"}}; }

Json TolerateFor(Duration time) {
  Json toleration = Tolerate();
  toleration["tolerationSeconds"] = time / 1s;
  return toleration;
}

class SlowTaintTest : public SharedClusterTest<OneWorker> {
 protected:
  void TearDown() override {
    Untaint();
    SharedClusterTest::TearDown();
  }

  void RunPod(const std::string& name, const Json& toleration = nullptr) const {
    Json pod = {{"metadata", {{"name", name}}},
                {"spec", {{"nodeName", worker(0).name()}, {"terminationGracePeriodSeconds", 1}}}};
    pod["spec"]["containers"][0] = {
        {"name", "idle"}, {"image", kBusyboxImage}, {"command", {"busybox", "sleep", "3600"}}};
    if (!toleration.is_null()) pod["spec"]["tolerations"][0] = toleration;
    cluster_.admin().Create("/api/v1/namespaces/default/pods", pod);
    cluster_.pods().Await(name, "Ready=True", kPodPatience);
  }

  // Returns a moment before the taint was stored.
  Instant Taint() const {
    const Instant before = MonotonicNow();
    SetTaints(Json::array({Tolerate()}));
    cluster_.nodes().Await(worker(0).name(), kTaint);
    return before;
  }

  void Untaint() const { SetTaints(nullptr); }

  // Waits until its kubelet has ended the pod, and returns when it was evicted.
  Instant AwaitEviction(const std::string& name) const {
    cluster_.pods().Await(name, "deleted", kPodPatience);
    return cluster_.pods().FirstSeen(name, "terminating").value_or(kNever);
  }

  bool WasEvicted(const std::string& name) const {
    return cluster_.pods().FirstSeen(name, "terminating").has_value();
  }

 private:
  void SetTaints(const Json& taints) const {
    cluster_.admin().Patch(harness::NodePath(worker(0).name()), {{"spec", {{"taints", taints}}}});
  }
};

TEST_F(SlowTaintTest, APodWithNoTolerationIsEvictedAndToldWhy) {
  RunPod("intolerant");
  const Instant tainted = Taint();
  EXPECT_LT(ToSeconds(AwaitEviction("intolerant") - tainted), 5);
  EXPECT_TRUE(cluster_.pods().FirstSeen("intolerant", "DisruptionTarget=True"));
}

TEST_F(SlowTaintTest, OfTwoPodsOnlyTheOneWithNoTolerationGoes) {
  RunPod("goes");
  RunPod("stays", Tolerate());
  Taint();
  AwaitEviction("goes");
  EXPECT_FALSE(WasEvicted("stays"));
}

TEST_F(SlowTaintTest, ATolerationWithNoTimeOutlastsOneWithATime) {
  RunPod("for-ever", Tolerate());
  RunPod("for-a-while", TolerateFor(10s));
  const Instant tainted = Taint();
  EXPECT_THAT(ToSeconds(AwaitEviction("for-a-while") - tainted), testing::DoubleNear(12.5, 2.5));
  EXPECT_FALSE(WasEvicted("for-ever"));
}

TEST_F(SlowTaintTest, EachPodGoesAtItsOwnTime) {
  RunPod("sooner", TolerateFor(5s));
  RunPod("later", TolerateFor(25s));
  const Instant tainted = Taint();
  EXPECT_THAT(ToSeconds(AwaitEviction("sooner") - tainted), testing::DoubleNear(7.5, 2.5));
  EXPECT_THAT(ToSeconds(AwaitEviction("later") - tainted), testing::DoubleNear(27.5, 2.5));
}

TEST_F(SlowTaintTest, TakingTheTaintOffCancelsTheEviction) {
  RunPod("shows-the-countdown", TolerateFor(2s));
  RunPod("spared", TolerateFor(15s));
  const Instant tainted = Taint();
  AwaitEviction("shows-the-countdown");
  Untaint();
  harness::WaitFor("the toleration to run out", [&] { return MonotonicNow() > tainted + 20s; });
  EXPECT_FALSE(WasEvicted("spared"));
}

}  // namespace
}  // namespace nlc::nodes
