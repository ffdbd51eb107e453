// Follows the policy file. It compares content, so it sees any way of changing it: an edit, a
// rename, or the swap of a symbolic link by which a kubelet updates a ConfigMap.

#ifndef NLC_POLICY_RELOADER_H_
#define NLC_POLICY_RELOADER_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "base/scheduler.h"
#include "model/policy.h"

namespace nlc::policy {

class Reloader {
 public:
  using OnPolicy = std::function<void(absl::StatusOr<model::Policy>)>;

  // Calls `on_policy` before it returns, and then for each change, with the policy or with why the
  // file is rejected. Errors and warnings are also logged.
  Reloader(Scheduler& scheduler, std::string path, OnPolicy on_policy);

 private:
  using Content = absl::StatusOr<std::string>;

  void Poll();
  void Report();

  const std::string path_;
  const OnPolicy on_policy_;
  Content reported_;
  Content latest_;
  int polls_unchanged_ = 0;
  Timer timer_;
};

}  // namespace nlc::policy

#endif  // NLC_POLICY_RELOADER_H_
