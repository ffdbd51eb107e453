// A small real cluster: hosts around a whole control plane. Start reading here.

#ifndef NLC_TEST_NODES_CLUSTER_H_
#define NLC_TEST_NODES_CLUSTER_H_

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "test/deploy/release.h"
#include "test/harness/client.h"
#include "test/harness/control_plane.h"
#include "test/harness/controller.h"
#include "test/harness/observer.h"
#include "test/harness/process.h"
#include "test/nodes/endpoint_watch.h"
#include "test/nodes/host.h"
#include "test/nodes/network.h"

namespace nlc::nodes {

// Pods take longer to start than anything in the other tests.
inline constexpr Duration kPodPatience = 2min;

struct ClusterOptions {
  // Hosts "control-0" and so on, labelled and tainted as kubeadm would. Acting replicas run there.
  int control_hosts = 0;
  // Hosts "worker-0" and so on, one in each zone named.
  std::vector<std::string> worker_zones = {"a"};
  // Whether kube-controller-manager runs the two controllers that ours replaces. If it does not,
  // nodes keep the taint of their birth until ours is installed.
  bool built_in_controllers = true;
  harness::Flags manager_flags;
  Duration heartbeat = 10s;  // of the kubelets, in whole seconds
  std::string release_namespace = "kube-system";
};

// For one thread, within RunInSandbox.
class Cluster {
 public:
  // Returns once every node is Ready.
  explicit Cluster(const ClusterOptions& options);

  Host& host(std::string_view name);
  Host& worker(int index);
  std::deque<Host>& hosts() { return hosts_; }
  harness::ControlPlane& control_plane() { return control_plane_; }
  const harness::Client& admin() const { return control_plane_.admin(); }
  const harness::Observer& nodes() const { return nodes_; }
  const harness::Observer& pods() const { return pods_; }
  const EndpointWatch& endpoints() const { return endpoints_; }

  // For Host::Drop: all that is sent to the API server.
  std::string ToApiServer() const;

  // Installs or upgrades the chart, and waits until its pods are ready.
  const deploy::Release& Install(std::string_view mode, const harness::Json& values);
  const deploy::Release& release() const { return release_; }

  // Sets the Node's label "pool", for a policy to select. Null removes it.
  void SetPool(const Host& host, const harness::Json& pool) const;

  // Waits until every pod of the Deployment or StatefulSet is ready and of its newest template.
  void AwaitRollout(const std::string& path);

  // Returns just after the host's kubelet has renewed its Lease, so that a fault which follows has
  // a whole period until the first missed heartbeat.
  void AwaitHeartbeat(const Host& host) const;
  // Cuts the power at such a moment, and returns it.
  Instant CutPower(Host& host) const;
  // The renewTime of the host's Lease.
  std::string LastHeartbeat(const Host& host) const;

  // For a failure: what the nodes and pods went through, the warnings, and the ends of the logs.
  std::string Report() const;

 private:
  // The same as harness::WaitFor, but throws at once if a daemon has exited.
  void Await(std::string_view what, const std::function<bool()>& condition);
  void StartControllers(const ClusterOptions& options);
  void AddHost(HostSpec spec);

  Instant started_ = MonotonicNow();
  Network network_;
  harness::ControlPlane control_plane_;
  std::string api_port_;
  harness::Observer nodes_;
  harness::Observer pods_;
  EndpointWatch endpoints_;
  std::unique_ptr<harness::Process> manager_;
  std::optional<harness::Process> scheduler_;
  std::deque<Host> hosts_;
  deploy::Release release_;
};

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_CLUSTER_H_
