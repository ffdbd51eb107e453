#include "base/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <map>
#include <string_view>
#include <system_error>
#include <thread>

#include "base/status.h"
#include "base/unique_fd.h"

namespace nlc {
namespace {

std::vector<char*> EnvironmentWith(std::vector<std::string>& additions) {
  std::map<std::string_view, char*> by_name;
  const auto set = [&](char* entry) { by_name[{entry, strcspn(entry, "=")}] = entry; };
  for (char** entry = environ; *entry != nullptr; ++entry) set(*entry);
  for (std::string& entry : additions) set(entry.data());
  std::vector<char*> entries(by_name.size() + 1);
  std::ranges::transform(by_name, entries.begin(), [](const auto& pair) { return pair.second; });
  return entries;
}

// Runs between fork and exec, so it must not allocate. If exec fails, errno goes to `report`.
[[noreturn]] void Become(char** argv, char** envp, const Child::Options& options, int report) {
  constexpr int kReport = STDERR_FILENO + 1;
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // posix_spawn cannot do this
  if (options.own_group) setpgid(0, 0);
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  const sigset_t none{};
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(options.in, STDIN_FILENO);
  const bool has_output = dup2(options.out, STDOUT_FILENO) >= 0;
  dup2(options.errors, STDERR_FILENO);
  dup3(report, kReport, O_CLOEXEC);
  closefrom(kReport + 1);
  if (has_output) execvpe(argv[0], argv, envp);
  const int error = has_output ? errno : EBADF;
  _exit(write(kReport, &error, sizeof error) > 0 ? 0 : 1);
}

}  // namespace

Child::Child(std::vector<std::string> command, Options options) {
  std::vector<char*> argv(command.size() + 1);
  std::ranges::transform(command, argv.begin(), [](std::string& word) { return word.data(); });
  std::vector<char*> envp = EnvironmentWith(options.environment);
  std::array<int, 2> ends = {-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) == 0) pid_ = fork();
  if (pid_ == 0) Become(argv.data(), envp.data(), options, ends[1]);
  int error = errno;
  const UniqueFd report(ends[0]);
  close(ends[1]);
  if (pid_ > 0 && TEMP_FAILURE_RETRY(read(report.get(), &error, sizeof error)) == 0) return;
  if (pid_ > 0) waitpid(pid_, nullptr, 0);
  outcome_.emplace(error == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kUnknown,
                   "cannot start it: " + std::generic_category().message(error));
}

Child::~Child() {
  if (outcome_) return;
  kill(-pid_, SIGKILL);  // its group, if it leads one
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  // As a container's first process, we inherit the rest of its group.
  while (waitpid(-pid_, nullptr, 0) > 0) {
  }
}

std::optional<absl::Status> Child::Wait(Instant deadline) {
  if (outcome_) return outcome_;
  int how = 0;
  while (TEMP_FAILURE_RETRY(waitpid(pid_, &how, deadline == kNever ? 0 : WNOHANG)) == 0) {
    if (MonotonicNow() >= deadline) return std::nullopt;
    std::this_thread::sleep_for(5ms);
  }
  if (WIFEXITED(how)) exit_code_ = WEXITSTATUS(how);
  const std::string end = WIFSIGNALED(how) ? fmt::format("was ended by signal {}", WTERMSIG(how))
                                           : fmt::format("exited with code {}", exit_code_);
  return outcome_ = how == 0 ? absl::OkStatus() : absl::UnknownError("it " + end);
}

}  // namespace nlc
