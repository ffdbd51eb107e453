#include "policy/reloader.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "base/file.h"
#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/time.h"
#include "policy/policy_file.h"

namespace nlc::policy {
namespace {

constexpr Duration kPollPeriod = 1s;

// A half-written file can be a valid policy, so new contents count only once a later poll finds
// them unchanged. With `command >file`, the shell empties the file before the command starts, so an
// empty file must stay empty for more polls.
constexpr int kPollsToSettle = 1;
constexpr int kPollsToSettleEmpty = 10;

absl::StatusOr<std::string> ReadContent(const std::string& path) {
  // A pipe could block the event loop, and would be empty at the second reading.
  if (std::error_code error; std::filesystem::is_other(path, error)) {
    return InvalidArgument("{} is not a regular file", Quoted(path));
  }
  return ReadFile(path, kMaxPolicyBytes);
}

}  // namespace

Reloader::Reloader(Scheduler& scheduler, std::string path, OnPolicy on_policy)
    : path_(std::move(path)),
      on_policy_(std::move(on_policy)),
      latest_(ReadContent(path_)),
      timer_(scheduler, [this] { Poll(); }) {
  timer_.ArmIn(kPollPeriod);
  Report();
}

void Reloader::Poll() {
  timer_.ArmIn(kPollPeriod);
  if (Content content = ReadContent(path_); content != latest_) {
    latest_ = std::move(content);
    polls_unchanged_ = 0;
    return;
  }
  const bool empty = latest_.ok() && latest_->empty();
  if (latest_ != reported_ &&
      ++polls_unchanged_ >= (empty ? kPollsToSettleEmpty : kPollsToSettle)) {
    Report();
  }
}

void Reloader::Report() {
  reported_ = latest_;
  absl::StatusOr<PolicyFile> file = reported_.ok() ? ParsePolicy(*reported_) : reported_.status();
  if (!file.ok()) {
    log::Error("Rejected the policy", {{"file", path_}, {"error", file.status()}});
    on_policy_(file.status());
    return;
  }
  for (const std::string& problem : file->ignored_proofs)
    log::Warning("A proof in the policy is ignored", {{"file", path_}, {"problem", problem}});
  for (const std::string& warning : file->warnings) {
    log::Warning("The policy may be mistaken", {{"file", path_}, {"warning", warning}});
  }
  log::Info("Loaded the policy", {{"file", path_}, {"pools", file->policy.pools.size()}});
  on_policy_(std::move(file->policy));
}

}  // namespace nlc::policy
