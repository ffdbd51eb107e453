// What one cluster and one user of a kubeconfig mean.

#ifndef NLC_KUBE_CONFIG_KUBECONFIG_ENTRY_H_
#define NLC_KUBE_CONFIG_KUBECONFIG_ENTRY_H_

#include <string>

#include "absl/status/statusor.h"
#include "base/yaml.h"
#include "kube/config/connection_config.h"
#include "kube/config/kubeconfig.h"

namespace nlc::kube {

// A named cluster, user or context.
struct KubeconfigEntry {
  std::string file;  // relative paths start from its folder
  const YAML::Node body;
};

// The server, which --master overrides, and how it is reached and verified.
absl::StatusOr<ConnectionConfig> FromCluster(const KubeconfigEntry& cluster,
                                             const ConfigSources& sources);

// Sets the credentials, after FromCluster: a plugin may ask to be told of the cluster.
absl::Status ApplyUser(const KubeconfigEntry& user, const KubeconfigEntry& cluster,
                       const ConfigSources& sources, ConnectionConfig& config);

}  // namespace nlc::kube

#endif  // NLC_KUBE_CONFIG_KUBECONFIG_ENTRY_H_
