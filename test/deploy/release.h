// A release of the chart in a real cluster, managed by the real helm.

#ifndef NLC_TEST_DEPLOY_RELEASE_H_
#define NLC_TEST_DEPLOY_RELEASE_H_

#include <string>
#include <string_view>
#include <vector>

#include "test/harness/client.h"
#include "test/harness/control_plane.h"
#include "test/harness/process.h"

namespace nlc::deploy {

// The name of the release, and so of most of its objects.
inline constexpr std::string_view kName = "node-lifecycle-controller";

// The chart's modes.
inline constexpr std::string_view kDryRun = "dry-run";
inline constexpr std::string_view kCompanion = "companion";
inline constexpr std::string_view kAlone = "alone";

// Returns the standard output, and throws unless the command succeeds.
std::string Succeed(const harness::Command& command, Duration timeout = 5min);

// Packs the programs that were built with this one as an OCI archive.
void BuildImage(const std::string& archive);

// Whether every pod of the Deployment is ready, and of its newest template.
bool RolledOut(const harness::Json& deployment);

class Release {
 public:
  Release(harness::ControlPlane& cluster, std::string name_space);

  // Installs or upgrades, and returns the notes. `values` is YAML.
  std::string Apply(std::string_view mode, std::string_view values = "") const;
  void Uninstall() const;
  // Runs helm on the release's cluster and namespace, and returns its output.
  std::string Helm(std::vector<std::string> arguments) const;
  // As `kubectl apply`, for what `helm template` prints.
  void KubectlApply(const std::string& manifests) const;

  // Runs nlctl in one of the pods, which takes a real kubelet, and returns its output.
  std::string Nlctl(std::vector<std::string> arguments) const;

  harness::ControlPlane& cluster() const { return cluster_; }
  const std::string& name_space() const { return name_space_; }
  std::string ApiServerPort() const;
  std::string User() const;
  std::string DeploymentPath() const;
  harness::Json PodTemplate() const;

  // Whether the API server's RBAC lets the release's account do this: "patch nodes", for example.
  bool May(std::string_view action) const;

 private:
  harness::Command Tool(std::string_view program, std::vector<std::string> arguments) const;

  harness::ControlPlane& cluster_;
  std::string name_space_;
  std::string kubeconfig_;
  harness::TempDir home_;
};

}  // namespace nlc::deploy

#endif  // NLC_TEST_DEPLOY_RELEASE_H_
