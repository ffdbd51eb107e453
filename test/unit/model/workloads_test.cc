#include "model/workloads.h"

#include <gtest/gtest.h>

#include <utility>

namespace nlc::model {
namespace {

PodList OnlyPod(bool of_daemon_set) {
  kube::Pod pod;
  pod.of_daemon_set = of_daemon_set;
  return {{.pod = kube::PodRef(std::move(pod))}};
}

kube::Node NodeTainted(const char* key) {
  kube::Node node;
  node.taints.push_back({.key = key, .effect = "NoSchedule"});
  return node;
}

// Autoscalers empty a node without cordoning it.
TEST(PlannedWorkTest, ANodeThatAnAutoscalerHasEmptiedIsDrained) {
  for (const char* key : {"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"}) {
    EXPECT_TRUE(IsDrained(NodeTainted(key), OnlyPod(/*of_daemon_set=*/true))) << key;
    EXPECT_FALSE(IsDrained(NodeTainted(key), OnlyPod(/*of_daemon_set=*/false))) << key;
  }
}

TEST(PlannedWorkTest, AnEmptyNodeThatIsOnlyACandidateForRemovalIsNotDrained) {
  EXPECT_FALSE(IsDrained(NodeTainted("DeletionCandidateOfClusterAutoscaler"), {}));
}

}  // namespace
}  // namespace nlc::model
