#include "test/nodes/replicas.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "test/harness/error.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/sandbox.h"
#include "test/nodes/system.h"

namespace nlc::nodes {
namespace {

constexpr double kNoValue = -1;

// By the replica's node. One that is not ready, or does not answer, has kNoValue.
std::multimap<std::string, double> Scrape(const Cluster& cluster, std::string_view name,
                                          const harness::MetricLabels& labels = {}) {
  std::multimap<std::string, double> values;
  const std::string pods = harness::PodPath("", cluster.release().name_space());
  for (const harness::Json& pod : cluster.admin().List(pods)) {
    if (pod.at("metadata").contains("deletionTimestamp")) continue;
    double& value = values.emplace(pod.at("spec").value("nodeName", ""), kNoValue)->second;
    if (harness::ConditionStatus(pod, "Ready") != "True") continue;
    const std::string address = pod.at("status").at("podIP");
    const harness::Client replica({.url = fmt::format("http://{}:{}", address, kMetricsPort)});
    const harness::Metrics metrics(replica.Send({.target = "/metrics", .timeout = 2s}).body);
    value = metrics.Find(name, labels).value_or(kNoValue);
  }
  return values;
}

}  // namespace

std::string AwaitLeader(const Cluster& cluster) {
  std::string leader;
  harness::WaitFor("a leader", [&] {
    for (const auto& [node, leading] : Scrape(cluster, "node_lifecycle_leading")) {
      if (leading == 1) leader = node;
    }
    return !leader.empty();
  });
  return leader;
}

void RestartReplicas(Cluster& cluster) {
  const std::string pods = harness::PodPath("", cluster.release().name_space());
  const harness::Json before = cluster.admin().List(pods);
  cluster.admin().Delete(pods);
  for (const harness::Json& pod : before)
    cluster.pods().Await(pod.at("metadata").at("name"), "deleted");
  cluster.AwaitRollout(cluster.release().DeploymentPath());
  AwaitLeader(cluster);
}

void AwaitMetric(const Cluster& cluster, std::string_view name, double value,
                 const harness::MetricLabels& labels) {
  std::multimap<std::string, double> values;
  const auto agreed = [&] {
    values = Scrape(cluster, name, labels);
    return !values.empty() &&
           std::ranges::all_of(values, [&](const auto& each) { return each.second == value; });
  };
  if (!harness::Eventually(agreed, kPodPatience))
    harness::Fail("{}{} is {}, not {}", name, labels, values, value);
}

void AwaitFinding(const Cluster& cluster, const std::string& finding, int nodes) {
  AwaitMetric(cluster, "node_lifecycle_probe_nodes", nodes, {{"finding", finding}});
}

std::vector<std::string> ReplicaAddresses(const Cluster& cluster) {
  std::vector<std::string> addresses;
  const std::string pods = harness::PodPath("", cluster.release().name_space());
  for (const harness::Json& pod : cluster.admin().List(pods))
    addresses.push_back(pod.at("status").at("podIP"));
  return addresses;
}

void AwaitPodsTried(const Cluster& cluster, const Host& host) {
  // A replica closes only a connection that has opened.
  for (const std::string& address : ReplicaAddresses(cluster)) {
    host.AwaitPacket(fmt::format("ip saddr {} ip daddr {} tcp flags & (fin | rst) != 0", address,
                                 host.pod_range()));
  }
}

void KillReplicaOn(const Cluster& cluster, const Host& host) {
  const harness::Json pods = cluster.admin().List(
      fmt::format("{}?fieldSelector=spec.nodeName={}",
                  harness::PodPath("", cluster.release().name_space()), host.name()));
  const std::string id = pods.at(0).at("status").at("containerStatuses").at(0).at("containerID");
  host.Run({"ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=KILL",
            id.substr(id.rfind('/') + 1)});
}

void StallReplicas(const Cluster& cluster, Duration length) {
  RequireSandbox();  // where no process is visible but this cluster's
  std::vector<ProcessEntry> replicas = ListProcesses();
  // The kernel keeps 15 characters of a program's name.
  std::erase_if(replicas, [](const ProcessEntry& each) { return each.name != "node-lifecycle-"; });
  if (replicas.size() != ReplicaAddresses(cluster).size())
    harness::Fail("found {} processes of replicas", replicas.size());
  for (const ProcessEntry& replica : replicas) Check(kill(replica.pid, SIGSTOP), "stop a replica");
  harness::SleepFor(length);
  for (const ProcessEntry& replica : replicas) Check(kill(replica.pid, SIGCONT), "wake a replica");
}

std::string RunPlugin(Cluster& cluster, std::vector<std::string> words) {
  const std::string kubeconfig =
      cluster.control_plane().WriteKubeconfig(cluster.admin().endpoint());
  words.insert(words.begin(),
               {harness::BuiltProgram("kubectl-node_lifecycle"), "--kubeconfig=" + kubeconfig});
  const std::string tools = std::filesystem::path(harness::FindProgram("kubectl")).parent_path();
  const harness::CommandResult result =
      harness::RunCommand({.arguments = words, .environment = {{"PATH", tools}}});
  return result.output + result.errors;
}

}  // namespace nlc::nodes
