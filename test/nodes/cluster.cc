#include "test/nodes/cluster.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "test/harness/error.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/images.h"
#include "test/nodes/sandbox.h"

namespace nlc::nodes {
namespace {

constexpr std::string_view kControlPlaneRole = "node-role.kubernetes.io/control-plane";

harness::ControlPlaneOptions ServingRealNodes() {
  return {.api_server_flags = {"--bind-address=0.0.0.0",  // which is only the sandbox's network
                               fmt::format("--advertise-address={}", kControlPlaneAddress),
                               "--endpoint-reconciler-type=lease", "--authorization-mode=Node",
                               "--enable-admission-plugins=NodeRestriction",
                               "--kubelet-preferred-address-types=InternalIP"},
          // A test may have the control hosts pass connections on to the API server.
          .server_names = fmt::format("IP:127.0.0.1,IP:{},IP:{},IP:{},IP:{}", kControlPlaneAddress,
                                      kKubernetesService, HostAddress(0), HostAddress(1)),
          .service_account_admission = true};
}

std::string PortOf(const std::string& url) { return url.substr(url.rfind(':') + 1); }

}  // namespace

Cluster::Cluster(const ClusterOptions& options)
    : network_(options.control_hosts + static_cast<int>(options.worker_zones.size())),
      control_plane_(ServingRealNodes()),
      api_port_(PortOf(admin().endpoint().url)),
      nodes_(admin().endpoint(), harness::NodePath()),
      pods_(admin().endpoint(), "/api/v1/pods"),
      endpoints_(admin().endpoint()),
      release_(control_plane_, options.release_namespace) {
  StartControllers(options);
  for (int index = 0; index < options.control_hosts; ++index) {
    AddHost({.name = fmt::format("control-{}", index), .heartbeat = options.heartbeat});
  }
  for (int index = 0; const std::string& zone : options.worker_zones) {
    AddHost({.name = fmt::format("worker-{}", index++),
             .labels = {{"topology.kubernetes.io/zone", zone}},
             .heartbeat = options.heartbeat});
  }
  Await("the nodes", [&] { return nodes_.Having("Ready=True").size() == hosts_.size(); });
  for (int index = 0; index < options.control_hosts; ++index) {
    const std::string& name = hosts_[index].name();
    admin().Patch(harness::NodePath(name), {{"metadata", {{"labels", {{kControlPlaneRole, ""}}}}}});
    harness::AddTaint(admin(), name, fmt::format("{}:NoSchedule", kControlPlaneRole));
  }
  Await("kube-controller-manager",
        [&] { return admin().Exists("/api/v1/namespaces/default/serviceaccounts/default"); });
}

void Cluster::StartControllers(const ClusterOptions& options) {
  const std::string kubeconfig =
      control_plane_.WriteKubeconfig(control_plane_.EndpointFor(harness::kPeer));
  const harness::Flags defaults = {
      options.built_in_controllers
          ? "--controllers=*"
          : "--controllers=*,-node-lifecycle-controller,-taint-eviction-controller",
      "--root-ca-file=" + control_plane_.authority().certificate_file(),
      // It creates this folder, by default among the machine's files.
      fmt::format("--flex-volume-plugin-dir={}/volume-plugins", kScratch)};
  manager_ = harness::StartControllerManager(
      kubeconfig, harness::WithDefaults(options.manager_flags, defaults));
  scheduler_.emplace(
      harness::Command{.arguments = {harness::FindProgram("kube-scheduler"), "--secure-port=0",
                                     "--leader-elect=false", "--kubeconfig=" + kubeconfig}});
}

void Cluster::AddHost(HostSpec spec) {
  const auto kubeconfig_for = [&](const std::string& user, const std::vector<std::string>& groups) {
    harness::Endpoint endpoint = control_plane_.EndpointWithCertificate(user, groups);
    endpoint.url = fmt::format("https://{}:{}", kControlPlaneAddress, api_port_);
    return control_plane_.WriteKubeconfig(endpoint);
  };
  spec.number = static_cast<int>(hosts_.size());
  spec.kubelet_kubeconfig = kubeconfig_for("system:node:" + spec.name, {"system:nodes"});
  spec.proxy_kubeconfig = kubeconfig_for("system:kube-proxy", {});
  hosts_.emplace_back(network_, std::move(spec)).PowerOn();
}

Host& Cluster::host(std::string_view name) {
  for (Host& candidate : hosts_) {
    if (candidate.name() == name) return candidate;
  }
  harness::Fail("there is no host {}", name);
}

Host& Cluster::worker(int index) { return host(fmt::format("worker-{}", index)); }

std::string Cluster::ToApiServer() const {
  return fmt::format("ip daddr {} tcp dport {}", kControlPlaneAddress, api_port_);
}

const deploy::Release& Cluster::Install(std::string_view mode, const harness::Json& values) {
  // The API server is not on the control hosts, where mode `alone` looks for it.
  harness::Json merged = {{"image", {{"repository", kProductRepository}, {"pullPolicy", "Never"}}},
                          {"apiServer", {{"host", kControlPlaneAddress}}}};
  merged.merge_patch(values);
  release_.Apply(mode, merged.dump());
  AwaitRollout(release_.DeploymentPath());
  return release_;
}

void Cluster::SetPool(const Host& host, const harness::Json& pool) const {
  harness::Json patch;
  patch["metadata"]["labels"]["pool"] = pool;
  admin().Patch(harness::NodePath(host.name()), patch);
}

void Cluster::AwaitRollout(const std::string& path) {
  Await("the rollout of " + path, [&] { return deploy::RolledOut(admin().Get(path)); });
}

std::string Cluster::LastHeartbeat(const Host& host) const {
  // A kubelet creates its Lease up to a period after its Node.
  const std::string lease = harness::LeasePath(host.name());
  if (!admin().Exists(lease)) return "";
  return admin().Get(lease).at("spec").at("renewTime");
}

void Cluster::AwaitHeartbeat(const Host& host) const {
  const std::string last = LastHeartbeat(host);
  harness::WaitFor("a heartbeat of " + host.name(), [&] { return LastHeartbeat(host) != last; });
}

Instant Cluster::CutPower(Host& host) const {
  AwaitHeartbeat(host);
  const Instant cut = MonotonicNow();
  host.PowerOff();
  return cut;
}

void Cluster::Await(std::string_view what, const std::function<bool()>& condition) {
  const auto holds = [&] {
    manager_->RequireRunning();
    scheduler_->RequireRunning();
    for (Host& each : hosts_) {
      each.RestartAbortedKubelet();
      each.RequireDaemons();
    }
    return condition();
  };
  if (!harness::Eventually(holds, kPodPatience)) {
    harness::Fail("waited {} for {}\n{}", FormatDuration(kPodPatience), what, Report());
  }
}

std::string Cluster::Report() const {
  std::string report = nodes_.Timeline(started_) + pods_.Timeline(started_);
  admin().ForEach("/api/v1/events?fieldSelector=type=Warning", [&](const harness::Json& event) {
    report += fmt::format("warning about {}: {}\n", event.at("involvedObject").value("name", ""),
                          event.value("message", ""));
  });
  for (const Host& each : hosts_) report += each.Logs();
  admin().ForEach(harness::PodPath("", release_.name_space()), [&](const harness::Json& pod) {
    const std::string name = pod.at("metadata").at("name");
    const std::string log = harness::PodPath(name, release_.name_space()) + "/log?tailLines=60";
    report += fmt::format("--- {}\n{}", name, admin().Send({.target = log, .timeout = 5s}).body);
  });
  return report;
}

}  // namespace nlc::nodes
