// Finds the cluster: the settings that kubectl or a pod would use, checked at start-up.

#ifndef NLC_KUBE_CONFIG_KUBECONFIG_H_
#define NLC_KUBE_CONFIG_KUBECONFIG_H_

#include <cstddef>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "base/file.h"
#include "kube/config/connection_config.h"

namespace nlc::kube {

// The value of one of this process's environment variables, or empty.
std::string GetEnvironmentVariable(const char* name);

struct ConfigSources {
  // The flags of these names.
  std::string kubeconfig;
  std::string context;
  std::string master;

  // All else that is consulted. Tests replace these.
  std::function<std::string(const char* name)> get_variable = GetEnvironmentVariable;
  std::function<absl::StatusOr<std::string>(const std::string& path, size_t max_bytes)> read_file =
      ReadFile;
};

// Takes the first of --kubeconfig, $KUBECONFIG, the pod's service account and ~/.kube/config.
// --master replaces the server, or stands alone if none of those names a cluster.
// An error is one line that names the file and the cause, and holds no secret.
absl::StatusOr<ConnectionConfig> LoadConnectionConfig(const ConfigSources& sources);

}  // namespace nlc::kube

#endif  // NLC_KUBE_CONFIG_KUBECONFIG_H_
