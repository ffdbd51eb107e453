#include "test/nodes/host_settings.h"

#include <fmt/format.h>

#include "test/nodes/images.h"
#include "test/nodes/network.h"

// No daemon lowers its OOM score: a container may forbid that, and the machine's own programs
// should not die in a test's place.

namespace nlc::nodes {

std::string ContainerdSettings(const std::string& cni_folder) {
  return fmt::format(R"(
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
disable_apparmor = true
restrict_oom_score_adj = true
sandbox_image = "{}"

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "{}"

[plugins."io.containerd.grpc.v1.cri".registry.mirrors."{registry}"]
endpoint = ["http://{registry}"]
)",
                     kBusyboxImage, cni_folder, fmt::arg("registry", kRegistryAddress));
}

std::string PodNetworkSettings(int number) {
  return fmt::format(R"({{
  "cniVersion": "1.0.0",
  "name": "pods",
  "plugins": [{{"type": "bridge", "isDefaultGateway": true, "hairpinMode": true,
                "ipam": {{"type": "host-local", "subnet": "{}"}}}}]
}})",
                     PodRange(number));
}

std::string KubeletSettings(Duration heartbeat) {
  // A kubelet renews its Lease four times in the Lease's duration.
  return fmt::format(R"(
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
nodeLeaseDurationSeconds: {}
nodeStatusUpdateFrequency: {}
nodeStatusReportFrequency: 5m
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /var/lib/kubelet/volume-plugins
oomScoreAdj: 0
# The API server has no certificate to show for `kubectl exec` and `logs`.
authentication: {{anonymous: {{enabled: true}}, webhook: {{enabled: false}}}}
authorization: {{mode: AlwaysAllow}}
# The machine's swap, name servers and free memory are no business of the host's.
failSwapOn: false
failCgroupV1: false
resolvConf: ""
evictionHard: {{memory.available: "0%"}}
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
)",
                     4 * heartbeat / 1s, FormatDuration(heartbeat));
}

std::string KubeProxySettings(const std::string& kubeconfig) {
  return fmt::format(R"(
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {{kubeconfig: "{}"}}
mode: nftables
oomScoreAdj: 0
# Zero leaves each alone. The table's size is the whole machine's.
conntrack: {{maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}}
)",
                     kubeconfig);
}

}  // namespace nlc::nodes
