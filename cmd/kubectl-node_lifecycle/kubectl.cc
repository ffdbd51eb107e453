#include "cmd/kubectl-node_lifecycle/kubectl.h"

#include <cstdlib>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/child.h"
#include "base/file.h"
#include "base/status.h"

namespace nlc::plugin {

std::string AnnotationOf(const Json& object, std::string_view key) {
  return At<Json::object_t>(object, "/metadata/annotations")
      .try_emplace(std::string(key), "")
      .first->second;
}

absl::StatusOr<std::string> Capture::Text() const {
  constexpr size_t kMostBytes = size_t{64} << 20U;
  return ReadFile(fmt::format("/proc/self/fd/{}", fd()), kMostBytes);
}

std::string Capture::LastLine(std::string_view if_empty) const {
  std::string text = Text().value_or("");
  absl::StripAsciiWhitespace(&text);
  return text.empty() ? std::string(if_empty) : text.substr(text.rfind('\n') + 1);
}

Kubectl::Kubectl(const nlctl::Invocation& invocation)
    : flags_(invocation.kubectl_flags), timeout_(invocation.connection.timeout) {}

absl::Status Kubectl::Connect() const {
  // The user's kuberc may say which credential plugins may run, so this first call obeys it.
  const auto version = Run({"get", "--raw=/version", "--output="}, /*keeps_errors=*/false);
  if (!version.ok()) {
    return absl::UnavailableError(
        fmt::format("cannot reach the cluster: {}", Message(version.status())));
  }
  // Its defaults for flags would change what the later calls do and print.
  setenv("KUBERC", "off", /*replace=*/1);
  return absl::OkStatus();
}

absl::StatusOr<std::string> Kubectl::Run(Arguments arguments, bool keeps_errors) const {
  // Given --request-timeout, kubectl ignores a pod's service account, so there we keep the time.
  const bool in_pod = std::getenv("KUBERNETES_SERVICE_HOST") != nullptr;
  if (!in_pod) arguments.push_back("--request-timeout=" + FormatDuration(timeout_));
  const Capture out;
  const Capture errors;
  const std::optional<absl::Status> end =
      Child(Command(arguments),
            {.out = out.fd(), .errors = keeps_errors ? errors.fd() : STDERR_FILENO})
          .Wait(in_pod ? After(MonotonicNow(), timeout_) : kNever);
  if (!end)
    return absl::DeadlineExceededError("kubectl has no answer after " + FormatDuration(timeout_));
  if (end->ok()) return out.Text();
  return absl::UnknownError(errors.LastLine(fmt::format("kubectl: {}", Message(*end))));
}

absl::StatusOr<Json> Kubectl::Object(Arguments arguments) const {
  arguments.emplace_back("--output=json");
  NLC_ASSIGN_OR_RETURN(const std::string text, Run(std::move(arguments)));
  if (text.empty()) return Json();
  Json object = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!object.is_object()) return absl::UnknownError("kubectl printed no JSON object");
  return object;
}

absl::StatusOr<Json> Kubectl::ObjectIfAny(Arguments get) const {
  get.emplace_back("--ignore-not-found");
  return Object(std::move(get));
}

Arguments Kubectl::Command(const Arguments& arguments) const {
  Arguments command = {"kubectl"};
  command.insert(command.end(), flags_.begin(), flags_.end());
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

}  // namespace nlc::plugin
