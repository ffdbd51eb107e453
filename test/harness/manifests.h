// The Nodes and Pods that simulated kubelets write. They are as large as production's, so that
// decoding and caching them costs what it really does.

#ifndef NLC_TEST_HARNESS_MANIFESTS_H_
#define NLC_TEST_HARNESS_MANIFESTS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "test/harness/client.h"

namespace nlc::harness {

using Labels = std::map<std::string, std::string>;

struct NodeSpec {
  std::string name;
  std::string zone;
  Labels labels;
  bool lease = true;         // without one, its heartbeat is its status
  bool posts_status = true;  // without it, the Node never has any conditions
  Duration clock_offset = 0s;
  // Unique to the node unless given.
  std::string boot_id;
  std::string machine_id;
  std::string system_uuid;
  std::string address;  // without one it cannot be probed
  int kubelet_port = 10250;
};

struct Toleration {
  std::string key;  // empty for every key
  std::optional<std::int64_t> seconds;
  std::optional<std::string> value;  // none for any value
  std::string effect = "NoExecute";
};

// Tolerates a node that is unreachable or not ready: for that long, or else for ever.
std::vector<Toleration> TolerateFailure(std::optional<std::int64_t> seconds);

struct PodSpec {
  std::string name;
  std::string node;
  // Where these do not cover a failed node, the API server adds tolerations of five minutes.
  std::vector<Toleration> tolerations;
  Labels labels;
  std::vector<std::string> readiness_gates;
  std::string name_space = "default";
  std::string replica_set;  // that controls it, if any
  int readiness_port = 8080;
};

Json NodeManifest(const NodeSpec& node);
// All of a Node's status but its conditions.
Json NodeInventory(const NodeSpec& node);

Json PodManifest(const PodSpec& pod);
Json RunningPodStatus(WallTime since);

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_MANIFESTS_H_
