#include "kube/config/exec_plugin.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/strings.h"
#include "kube/config/secrets.h"

namespace nlc::kube {
namespace {

constexpr Duration kPluginPollInterval = 10ms;
constexpr size_t kMaxPluginOutputBytes = size_t{1} << 20U;

// Empty unless the object has a string by that name.
std::string TextOf(const nlohmann::json& object, const char* key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

}  // namespace

absl::StatusOr<ExecCredential> ParseExecCredential(std::string_view output,
                                                   std::string_view api_version) {
  auto root = nlohmann::json::parse(output, nullptr, /*allow_exceptions=*/false);
  if (root.is_discarded()) return InvalidArgument("its output is not JSON");
  if (TextOf(root, "kind") != "ExecCredential" || TextOf(root, "apiVersion") != api_version)
    return InvalidArgument("it printed no ExecCredential of {}", api_version);
  const nlohmann::json& fields = root["status"];
  const std::string token = TextOf(fields, "token");
  const std::string expiry = TextOf(fields, "expirationTimestamp");

  ExecCredential result{.expiry = ParseTime(expiry)};
  if (!expiry.empty() && !result.expiry) {
    return InvalidArgument("its expirationTimestamp is not an RFC 3339 time");
  }
  // Go's zero time, which a plugin prints if it sets none.
  if (result.expiry == ParseTime("0001-01-01T00:00:00Z")) result.expiry.reset();
  if (!token.empty()) {
    NLC_ASSIGN_OR_RETURN(result.credential.authorization, BearerAuthorization(token));
  }
  ClientCertificate& certificate = result.credential.certificate;
  certificate = {TextOf(fields, "clientCertificateData"), TextOf(fields, "clientKeyData")};
  if (certificate != ClientCertificate{}) NLC_RETURN_IF_ERROR(CheckClientCertificate(certificate));
  if (result.credential == Credential{}) {
    return InvalidArgument("it gave neither a token nor a certificate");
  }
  return result;
}

ExecPlugin::ExecPlugin(Scheduler& scheduler, ExecConfig config, Done done)
    : scheduler_(scheduler),
      config_(std::move(config)),
      done_(std::move(done)),
      poll_(scheduler, [this] { Poll(); }) {}

void ExecPlugin::Run() {
  if (poll_.armed()) return;
  deadline_ = After(scheduler_.Now(), config_.time_limit);
  poll_.ArmIn(kPluginPollInterval);
  // If no descriptors are left for the pipe, the child fails to start and says so.
  std::array<int, 2> ends = {-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) == 0) fcntl(ends[0], F_SETFL, O_NONBLOCK);
  pipe_ = UniqueFd(ends[0]);
  const UniqueFd out(ends[1]);
  const UniqueFd in(open("/dev/null", O_RDONLY | O_CLOEXEC));
  std::vector<std::string> command = config_.args;
  command.insert(command.begin(), config_.command);
  child_.emplace(
      std::move(command),
      Child::Options{
          .in = in.get(), .out = out.get(), .environment = config_.env, .own_group = true});
}

void ExecPlugin::Poll() {
  // The run ends when the plugin exits, not at EOF: a daemon that it started may keep the pipe
  // open.
  const std::optional<absl::Status> end = child_->Wait(kLongAgo);
  ReadOutput();

  if (output_.size() > kMaxPluginOutputBytes) {
    Finish(InvalidArgument("it printed more than {} bytes", kMaxPluginOutputBytes));
  } else if (end && absl::IsNotFound(*end) && !config_.install_hint.empty()) {
    Finish(InvalidArgument("{}; {}", Message(*end), Quoted(config_.install_hint)));
  } else if (end && !end->ok()) {
    Finish(*end);
  } else if (end) {
    Finish(ParseExecCredential(output_, config_.api_version));
  } else if (scheduler_.Now() >= deadline_) {
    Finish(InvalidArgument("it did not finish in {}", FormatDuration(config_.time_limit)));
  } else {
    poll_.ArmIn(kPluginPollInterval);
  }
}

void ExecPlugin::ReadOutput() {
  std::array<char, 16384> chunk{};
  while (output_.size() <= kMaxPluginOutputBytes) {
    const ssize_t count = read(pipe_.get(), chunk.data(), chunk.size());
    if (count <= 0) return;
    output_.append(chunk.data(), static_cast<size_t>(count));
  }
}

void ExecPlugin::Finish(absl::StatusOr<ExecCredential> result) {
  child_.reset();
  pipe_ = UniqueFd();
  std::string().swap(output_);
  if (!result.ok()) {
    result = absl::UnauthenticatedError(
        fmt::format("credential plugin {}: {}", Quoted(config_.command), Message(result.status())));
  }
  done_(std::move(result));
}

}  // namespace nlc::kube
