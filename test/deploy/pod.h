// Does a kubelet's part for one pod of a release. The image from scripts/image is the read-only
// root, and the user, arguments, environment and volumes are those of the installed Deployment. The
// one departure is that it listens on loopback, with its metrics on a free port.

#ifndef NLC_TEST_DEPLOY_POD_H_
#define NLC_TEST_DEPLOY_POD_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "test/deploy/release.h"
#include "test/harness/client.h"
#include "test/harness/controller.h"
#include "test/harness/files.h"
#include "test/harness/process.h"

namespace nlc::deploy {

// The folder of the image's files, and its `User`, `Entrypoint` and so on. The first call builds
// it.
std::string ImageRoot();
harness::Json ImageConfig();

class Pod {
 public:
  // Returns once the Deployment's probes pass. Prints the log if the test has failed by the end.
  explicit Pod(const Release& release);
  Pod(const Pod&) = delete;
  Pod& operator=(const Pod&) = delete;
  ~Pod();

  const std::string& metrics_address() const { return metrics_address_; }
  harness::Metrics Scrape() const;

  // As `kubectl exec` does. Returns the output.
  std::string Exec(const std::vector<std::string>& command) const;

  // Brings the ConfigMap and Secret volumes up to date.
  void SyncVolumes() const;

 private:
  void MountServiceAccount();
  void SetEnvironment(const harness::Json& container);
  // Replaces each $(NAME) with the variable's value.
  std::string Expand(const std::string& text) const;
  std::vector<std::string> CommandLine(const harness::Json& container) const;
  harness::Command InSandbox(const std::vector<std::string>& command) const;

  const Release& release_;
  harness::TempDir volumes_;
  std::vector<std::string> sandbox_;
  std::map<std::string, std::string> environment_;
  std::string metrics_address_;
  harness::Client client_;
  std::optional<harness::Process> process_;
};

}  // namespace nlc::deploy

#endif  // NLC_TEST_DEPLOY_POD_H_
