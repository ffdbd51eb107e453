// A throwaway cluster with a fleet of kubelets, on which one controller after another is measured.

#ifndef NLC_TEST_BENCH_STAGE_H_
#define NLC_TEST_BENCH_STAGE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/time.h"
#include "test/bench/pod_ports.h"
#include "test/harness/control_plane.h"
#include "test/harness/controller.h"
#include "test/harness/fleet.h"
#include "test/harness/objects.h"
#include "test/harness/observer.h"

namespace nlc::harness {

inline constexpr Duration kLongWait = 15min;

// The tuned peer has its rate limit lifted, and sweeps every second.
enum class Subject : uint8_t { kOurs, kOursProbing, kPeer, kTunedPeer };

inline const Flags kProbingFlags = {"--probe-nodes", "--probe-loopback", "--node-name=elsewhere"};

double PeakMebibytes(const Process& process);
void AwaitCaches(const Controller& controller);

class Stage {
 public:
  Stage(Duration grace, Duration heartbeat_period, const Flags& api_server_flags = {});

  // New nodes are admitted with a taint. This lifts it, so that every subject starts alike.
  std::vector<std::string> AddZone(const std::string& zone, size_t nodes);
  // Each pod is of a ReplicaSet, which has one pod on each of many nodes. Its readiness check
  // passes, unless `ports` says otherwise.
  std::vector<std::string> RunPods(const std::vector<std::string>& nodes, size_t per_node,
                                   const PodPorts* ports = nullptr);

  // `program` may be another build of ours.
  std::shared_ptr<Controller> StartOurs(const Flags& flags = {}, const std::string& program = "");
  // Waits until it has a connection to every kubelet.
  void AwaitProbes(const Controller& controller) const;
  // Process has no virtual destructor, which a shared_ptr does not need.
  std::shared_ptr<Process> Start(Subject subject, const std::string& program = "");

  // These are for nodes whose kubelets have been stopped.
  Instant Deadline(const std::string& node) { return fleet_[node].last_heartbeat().sent + grace_; }
  Instant AwaitVerdict(const std::string& node) const;
  // Waits for their verdicts. Throws if one came early.
  Duration WorstLateness(const std::vector<std::string>& dead);

  // Throws unless that many nodes were ever marked.
  void RequireVerdicts(size_t expected) const;

  const ControlPlane& cluster() const { return cluster_; }
  Fleet& fleet() { return fleet_; }
  const PodPorts& pod_ports() const { return pod_ports_; }
  const Observer& nodes() const { return nodes_; }

 private:
  std::string Kubeconfig() { return cluster_.WriteKubeconfig(cluster_.EndpointFor(kReplicaA)); }
  Flags CommonFlags() const;

  const Duration grace_;
  ControlPlane cluster_;
  Fleet fleet_;
  PodPorts pod_ports_{200};
  size_t node_count_ = 0;
  Observer nodes_{cluster_.admin().endpoint(), NodePath()};
};

}  // namespace nlc::harness

#endif  // NLC_TEST_BENCH_STAGE_H_
