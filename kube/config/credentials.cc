#include "kube/config/credentials.h"

#include <string>
#include <utility>

#include "base/backoff.h"
#include "base/file.h"
#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"
#include "kube/config/secrets.h"

namespace nlc::kube {
namespace {

constexpr Duration kCredentialFileLifetime = 50s;

// A plugin that fails, or whose answers are refused or already expired, is not run for every
// request. Its last result stands during the pause.
constexpr Duration kFirstPluginPause = 1s;
constexpr Duration kLongestPluginPause = 10s;
constexpr Duration kPluginPauseReset = 2min;

}  // namespace

Credentials::Credentials(Scheduler& scheduler, CredentialConfig config,
                         std::function<void()> on_ready)
    : scheduler_(scheduler),
      config_(std::move(config)),
      on_ready_(std::move(on_ready)),
      current_(std::make_shared<const Credential>(config_.initial)),
      fetched_at_(scheduler.Now()),
      stale_(config_.exec.has_value()) {
  if (config_.exec) {
    plugin_.emplace(scheduler, *config_.exec, std::bind_front(&Credentials::OnPluginDone, this));
  }
}

absl::StatusOr<std::shared_ptr<const Credential>> Credentials::Get() {
  const Instant now = scheduler_.Now();
  if (plugin_) {
    const bool expired = expiry_ && scheduler_.WallNow() >= *expiry_;
    if ((stale_ || expired) && now >= next_run_) {
      plugin_->Run();
      return nullptr;
    }
  } else if (stale_ || now - fetched_at_ >= kCredentialFileLifetime) {
    ReloadFiles();
  }
  return current_;
}

void Credentials::Reject(const Credential& credential) {
  if (current_.ok() && **current_ == credential) stale_ = true;
}

void Credentials::ReloadFiles() {
  fetched_at_ = scheduler_.Now();
  stale_ = false;
  Credential credential = **current_;
  absl::Status status = ReloadToken(credential);
  status.Update(ReloadCertificate(credential));
  if (!status.ok()) log::Warning("Keeping the previous credentials", {{"error", status}});
  if (credential == **current_) return;
  log::Info("Loaded rotated credentials");
  current_ = std::make_shared<const Credential>(std::move(credential));
}

absl::Status Credentials::ReloadToken(Credential& credential) const {
  if (config_.token_file.empty()) return absl::OkStatus();
  NLC_ASSIGN_OR_RETURN(const std::string token, ReadFile(config_.token_file, kMaxSecretFileBytes));
  NLC_ASSIGN_OR_RETURN(credential.authorization,
                       WithContext(BearerAuthorization(token), Quoted(config_.token_file)));
  return absl::OkStatus();
}

absl::Status Credentials::ReloadCertificate(Credential& credential) const {
  if (config_.certificate_file.empty() || config_.key_file.empty()) return absl::OkStatus();
  ClientCertificate files;
  NLC_ASSIGN_OR_RETURN(files.chain, ReadFile(config_.certificate_file, kMaxSecretFileBytes));
  NLC_ASSIGN_OR_RETURN(files.key, ReadFile(config_.key_file, kMaxSecretFileBytes));
  if (files == credential.certificate) return absl::OkStatus();
  // Midway through a rotation the two do not match, and the old pair stays.
  NLC_RETURN_IF_ERROR(WithContext(CheckClientCertificate(files), Quoted(config_.certificate_file)));
  credential.certificate = std::move(files);
  return absl::OkStatus();
}

void Credentials::OnPluginDone(absl::StatusOr<ExecCredential> result) {
  const Instant now = scheduler_.Now();
  if (now - fetched_at_ >= kPluginPauseReset) runs_in_a_row_ = 0;
  fetched_at_ = now;
  next_run_ = now + Backoff(++runs_in_a_row_, kFirstPluginPause, kLongestPluginPause);
  stale_ = !result.ok();
  if (result.ok()) {
    current_ = std::make_shared<const Credential>(std::move(result->credential));
    expiry_ = result->expiry;
  } else {
    log::Warning("Could not get credentials", {{"error", result.status()}});
    current_ = result.status();
  }
  on_ready_();
}

}  // namespace nlc::kube
