// The chart's replicas: what they say of themselves in their metrics, and their own faults.

#ifndef NLC_TEST_NODES_REPLICAS_H_
#define NLC_TEST_NODES_REPLICAS_H_

#include <string>
#include <string_view>
#include <vector>

#include "test/harness/controller.h"
#include "test/nodes/cluster.h"

namespace nlc::nodes {

inline constexpr int kMetricsPort = 9440;

// Waits until one replica leads, and returns the name of its node.
std::string AwaitLeader(const Cluster& cluster);

// Replaces every replica at once, and waits until one of the new ones leads.
void RestartReplicas(Cluster& cluster);

// Waits until the metric has that value on every replica.
void AwaitMetric(const Cluster& cluster, std::string_view name, double value,
                 const harness::MetricLabels& labels = {});

// Waits until each replica has that finding, such as "answers" or "blind", for so many nodes.
void AwaitFinding(const Cluster& cluster, const std::string& finding, int nodes);

// The addresses from which the replicas connect.
std::vector<std::string> ReplicaAddresses(const Cluster& cluster);

// Waits until each replica has tried a pod on that host. Only then can it miss the host's pods.
void AwaitPodsTried(const Cluster& cluster, const Host& host);

// Kills the process of the replica on that host. Its kubelet starts another.
void KillReplicaOn(const Cluster& cluster, const Host& host);

// Stops the process of every replica for that long.
void StallReplicas(const Cluster& cluster, Duration length);

// Runs `kubectl node-lifecycle` as the administrator, and returns what it printed on either stream.
std::string RunPlugin(Cluster& cluster, std::vector<std::string> words);

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_REPLICAS_H_
