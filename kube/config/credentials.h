// Keeps the credential current as files are rotated and as a plugin's answers expire. It acts only
// when asked, on the event loop.

#ifndef NLC_KUBE_CONFIG_CREDENTIALS_H_
#define NLC_KUBE_CONFIG_CREDENTIALS_H_

#include <functional>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "base/scheduler.h"
#include "base/time.h"
#include "kube/config/connection_config.h"
#include "kube/config/exec_plugin.h"

namespace nlc::kube {

class Credentials {
 public:
  Credentials(Scheduler& scheduler, CredentialConfig config, std::function<void()> on_ready);

  // What a request should present now, or kUnauthenticated. It is null while the plugin runs: ask
  // again when `on_ready` is called.
  absl::StatusOr<std::shared_ptr<const Credential>> Get();

  // The server answered 401 to this credential.
  void Reject(const Credential& credential);

 private:
  void ReloadFiles();
  absl::Status ReloadToken(Credential& credential) const;
  absl::Status ReloadCertificate(Credential& credential) const;
  void OnPluginDone(absl::StatusOr<ExecCredential> result);

  Scheduler& scheduler_;
  const CredentialConfig config_;
  const std::function<void()> on_ready_;

  absl::StatusOr<std::shared_ptr<const Credential>> current_;
  Instant fetched_at_;
  bool stale_ = false;

  std::optional<ExecPlugin> plugin_;
  std::optional<WallTime> expiry_;
  int runs_in_a_row_ = 0;
  Instant next_run_ = kLongAgo;
};

}  // namespace nlc::kube

#endif  // NLC_KUBE_CONFIG_CREDENTIALS_H_
