#include "test/nodes/system.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <exception>
#include <filesystem>
#include <sstream>

#include "test/harness/error.h"
#include "test/harness/files.h"
#include "test/harness/wait.h"

namespace nlc::nodes {
namespace {

[[noreturn]] void RunAsChild(const UniqueFd& parent, int farewell,
                             const std::function<int()>& body) {
  prctl(PR_SET_PDEATHSIG, farewell);
  // The parent may have died before that. Across PID namespaces, getppid() cannot tell.
  pollfd parent_exit = {.fd = parent.get(), .events = POLLIN};
  int code = 1;
  try {
    if (poll(&parent_exit, 1, 0) == 0) code = body();
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
  }
  std::fflush(nullptr);
  _exit(code);
}

}  // namespace

void Check(std::int64_t result, std::string_view what) {
  if (result < 0) harness::Fail("cannot {}: {}", what, std::strerror(errno));
}

void WriteSetting(const std::string& path, std::string_view value) {
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  Check(file.get(), "open " + path);
  Check(write(file.get(), value.data(), value.size()), "write " + path);
}

void MountFilesystem(const std::string& type, const std::string& target,
                     const std::string& options) {
  std::filesystem::create_directories(target);
  Check(mount(type.c_str(), target.c_str(), type.c_str(), 0, options.c_str()), "mount " + target);
}

void Unshare(int flags) {
  Check(unshare(CLONE_NEWNS | flags), "create namespaces");
  Check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the mounts private");
}

UniqueFd OpenProcess(pid_t pid) {
  UniqueFd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  Check(process.get(), fmt::format("open process {}", pid));
  return process;
}

std::vector<ProcessEntry> ListProcesses() {
  std::vector<ProcessEntry> processes;
  for (const auto& folder : std::filesystem::directory_iterator("/proc")) {
    if (std::isdigit(folder.path().filename().string().front()) == 0) continue;
    // "<pid> (<name>) <state> <parent> ...", or nothing if it has just gone.
    const std::string stat = harness::ReadFile(folder.path() / "stat");
    if (stat.empty()) continue;
    const std::size_t begin = stat.find('(') + 1;
    const std::size_t end = stat.rfind(')');
    ProcessEntry process = {.pid = std::stoi(stat), .name = stat.substr(begin, end - begin)};
    std::istringstream(stat.substr(end + 1)) >> process.state >> process.parent;
    processes.push_back(process);
  }
  return processes;
}

pid_t AwaitChild(pid_t parent) {
  pid_t child = 0;
  harness::WaitFor(fmt::format("a child of process {}", parent), [&] {
    for (const ProcessEntry& process : ListProcesses()) {
      if (process.parent == parent) child = process.pid;
    }
    return child != 0;
  });
  return child;
}

int Supervise(int farewell, const std::function<int()>& body) {
  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM}) {
    sigaddset(&awaited, signal);
  }
  sigprocmask(SIG_BLOCK, &awaited, nullptr);
  std::fflush(nullptr);
  const UniqueFd self = OpenProcess(getpid());
  const pid_t child = fork();
  Check(child, "fork");
  if (child == 0) RunAsChild(self, farewell, body);

  for (int stopped_by = 0;;) {
    const int signal = sigwaitinfo(&awaited, nullptr);
    if (signal > 0 && signal != SIGCHLD) {
      stopped_by = signal;
      kill(child, farewell);
      if (farewell == SIGKILL) return 128 + stopped_by;
    }
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended != child) continue;
      if (stopped_by != 0) return 128 + stopped_by;
      return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
  }
}

void UnblockSignals() {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace nlc::nodes
