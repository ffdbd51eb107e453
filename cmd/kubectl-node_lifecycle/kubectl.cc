#include "cmd/kubectl-node_lifecycle/kubectl.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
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

bool Child::Wait() {
  int status = -1;
  if (pid_ > 0) waitpid(std::exchange(pid_, 0), &status, 0);
  return status == 0;
}

std::string Child::Complaint() const {
  std::string text = ContentsOf(errors_).value_or("");
  absl::StripAsciiWhitespace(&text);
  return text.substr(text.rfind('\n') + 1);
}

Kubectl::Kubectl(const nlctl::Invocation& invocation)
    : timeout_("--request-timeout=" + FormatDuration(invocation.connection.timeout)) {
  if (!invocation.kubeconfig.empty()) prefix_.push_back("--kubeconfig=" + invocation.kubeconfig);
  if (!invocation.context.empty()) prefix_.push_back("--context=" + invocation.context);
}

absl::Status Kubectl::Connect() const {
  const UniqueFd out = MemoryFile();
  Child child(Command({timeout_, "get", "--raw=/version"}),
              {.out = out.get(), .keeps_errors = false});
  return child.Wait() ? absl::OkStatus()
                      : absl::UnavailableError("kubectl cannot reach the cluster");
}

absl::StatusOr<std::string> Kubectl::Run(Arguments arguments) const {
  arguments.push_back(timeout_);
  const UniqueFd out = MemoryFile();
  Child child(Command(arguments), {.out = out.get()});
  if (!child.Wait()) return absl::UnknownError(child.Complaint());
  return ContentsOf(out);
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
  Arguments command = prefix_;
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

}  // namespace nlc::plugin
