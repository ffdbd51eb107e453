// Runs a kubeconfig's credential plugin without blocking the event loop.

#ifndef NLC_KUBE_CONFIG_EXEC_PLUGIN_H_
#define NLC_KUBE_CONFIG_EXEC_PLUGIN_H_

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/child.h"
#include "base/scheduler.h"
#include "base/time.h"
#include "base/unique_fd.h"
#include "kube/config/connection_config.h"

namespace nlc::kube {

struct ExecCredential {
  Credential credential;
  std::optional<WallTime> expiry;
};

// Reads what a plugin printed. No error quotes a secret.
absl::StatusOr<ExecCredential> ParseExecCredential(std::string_view output,
                                                   std::string_view api_version);

class ExecPlugin {
 public:
  using Done = std::function<void(absl::StatusOr<ExecCredential>)>;

  ExecPlugin(Scheduler& scheduler, ExecConfig config, Done done);

  // Starts a run, unless one is under way. `done` is called later, from the loop.
  void Run();

 private:
  void Poll();
  void ReadOutput();
  void Finish(absl::StatusOr<ExecCredential> result);

  Scheduler& scheduler_;
  const ExecConfig config_;
  const Done done_;

  // Runs are rare and short, and polling needs neither SIGCHLD nor a recent kernel.
  Timer poll_;
  Instant deadline_;
  std::optional<Child> child_;
  UniqueFd pipe_;
  std::string output_;
};

}  // namespace nlc::kube

#endif  // NLC_KUBE_CONFIG_EXEC_PLUGIN_H_
