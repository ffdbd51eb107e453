// Simulated kubelets for the tests, the demo and the benchmarks. A few threads serve them all, so
// a fleet can have thousands.

#ifndef NLC_TEST_HARNESS_FLEET_H_
#define NLC_TEST_HARNESS_FLEET_H_

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "base/time.h"
#include "test/harness/client.h"
#include "test/harness/kubelet.h"
#include "test/harness/manifests.h"
#include "test/harness/socket.h"

namespace nlc::harness {

struct FleetOptions {
  Duration heartbeat_period = 400ms;  // a real kubelet's is 10s
  std::size_t threads = 4;
  // For probes: every node and pod gets an address of its own on loopback, and kubelets listen.
  bool on_loopback = false;
};

// Thread-safe.
class Fleet {
 public:
  explicit Fleet(Endpoint endpoint, FleetOptions options = {});
  ~Fleet();

  // Registers a Node, whose kubelet beats until it is stopped.
  Kubelet& Add(NodeSpec node);
  // Adds "<prefix>-0", "<prefix>-1"... and returns their names.
  std::vector<std::string> AddMany(const std::string& prefix, std::size_t count,
                                   const NodeSpec& like = {});
  // Stops the kubelet, and deletes its Node and Lease. The name can then be used again.
  void Remove(const std::string& name);

  Kubelet& operator[](const std::string& name);

  // All at the same moment.
  void Stop(const std::vector<std::string>& names);
  void Revive(const std::vector<std::string>& names);

  // Creates a pod that is bound to its node, and reports it running and ready.
  void RunPod(const PodSpec& pod) const;
  // Runs "<node>-pod-0", "<node>-pod-1"... on each node, and returns their names.
  std::vector<std::string> RunPods(const std::vector<std::string>& nodes, std::size_t per_node,
                                   const PodSpec& like = {}) const;

  // How many periodic heartbeats the API server has stored.
  std::int64_t heartbeats() const { return heartbeats_; }
  // How many packets have come on all connections to the kubelets' ports.
  std::int64_t PacketsToKubelets();

 private:
  void Work(const std::stop_token& stop);
  // Waits for the next kubelet whose heartbeat is due. Null when there is none to beat after all.
  std::shared_ptr<Kubelet> NextDue();

  const Client client_;
  const FleetOptions options_;
  std::atomic<std::int64_t> heartbeats_ = 0;
  Mutex mutex_;
  std::condition_variable_any wake_;
  std::map<std::string, std::shared_ptr<Kubelet>> kubelets_ ABSL_GUARDED_BY(mutex_);
  std::multimap<Instant, std::weak_ptr<Kubelet>> schedule_ ABSL_GUARDED_BY(mutex_);
  std::vector<Socket> listeners_ ABSL_GUARDED_BY(mutex_);
  std::vector<Socket> connections_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::jthread> threads_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_FLEET_H_
