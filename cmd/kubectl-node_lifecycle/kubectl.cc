#include "cmd/kubectl-node_lifecycle/kubectl.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/file.h"
#include "base/status.h"

namespace nlc::plugin {
namespace {

UniqueFd MemoryFile() { return UniqueFd(memfd_create("kubectl", MFD_CLOEXEC)); }

absl::StatusOr<std::string> ContentsOf(const UniqueFd& file) {
  constexpr size_t kMostBytes = size_t{64} << 20U;
  return ReadFile(fmt::format("/proc/self/fd/{}", file.get()), kMostBytes);
}

}  // namespace

std::string AnnotationOf(const Json& object, std::string_view key) {
  return At<Json::object_t>(object, "/metadata/annotations")
      .try_emplace(std::string(key), "")
      .first->second;
}

Child::Child(Arguments command, Streams streams) : errors_(MemoryFile()) {
  std::vector<char*> argv;
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  pid_ = fork();
  if (pid_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (streams.in >= 0) dup2(streams.in, STDIN_FILENO);
  if (streams.out >= 0) dup2(streams.out, STDOUT_FILENO);
  if (streams.keeps_errors) dup2(errors_.get(), STDERR_FILENO);
  execvp(argv[0], argv.data());
  std::perror("cannot run kubectl");
  _exit(1);
}

Child::~Child() {
  if (pid_ > 0) kill(pid_, SIGKILL);
  Wait();
}

bool Child::Wait(Instant deadline) {
  int status = -1;
  while (pid_ > 0 && waitpid(pid_, &status, deadline == kNever ? 0 : WNOHANG) == 0) {
    if (MonotonicNow() >= deadline) return false;
    std::this_thread::sleep_for(5ms);
  }
  pid_ = 0;
  return status == 0;
}

std::string Child::Complaint() const {
  std::string text = ContentsOf(errors_).value_or("");
  absl::StripAsciiWhitespace(&text);
  return text.substr(text.rfind('\n') + 1);
}

Kubectl::Kubectl(const nlctl::Invocation& invocation)
    : flags_(invocation.kubectl_flags), timeout_(invocation.connection.timeout) {}

absl::Status Kubectl::Connect() const {
  // The user's kuberc may say which credential plugins may run, so this first call obeys it.
  if (!Run({"get", "--raw=/version", "--output="}, /*keeps_errors=*/false).ok())
    return absl::UnavailableError("kubectl cannot reach the cluster");
  // Its defaults for flags would change what the later calls do and print.
  setenv("KUBERC", "off", /*replace=*/1);
  return absl::OkStatus();
}

absl::StatusOr<std::string> Kubectl::Run(Arguments arguments, bool keeps_errors) const {
  // Given --request-timeout, kubectl ignores a pod's service account, so there we keep the time.
  const bool in_pod = std::getenv("KUBERNETES_SERVICE_HOST") != nullptr;
  if (!in_pod) arguments.push_back("--request-timeout=" + FormatDuration(timeout_));
  const UniqueFd out = MemoryFile();
  Child child(Command(arguments), {.out = out.get(), .keeps_errors = keeps_errors});
  if (child.Wait(in_pod ? After(MonotonicNow(), timeout_) : kNever)) return ContentsOf(out);
  return child.running() ? absl::DeadlineExceededError("kubectl has no answer after " +
                                                       FormatDuration(timeout_))
                         : absl::UnknownError(child.Complaint());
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
