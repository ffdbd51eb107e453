#include "test/harness/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <sstream>

#include "test/harness/error.h"

namespace nlc::harness {
namespace {

std::vector<std::string> ChildEnvironment(const Command& command, const std::string& home) {
  std::map<std::string, std::string> variables = command.environment;
  variables.emplace("HOME", home);  // hides ~/.kube/config
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    const bool points_outside = name == "KUBECONFIG" || name.starts_with("KUBERNETES_") ||
                                name.starts_with("ETCD_") || name.starts_with("HELM_") ||
                                name.ends_with("_proxy") || name.ends_with("_PROXY");
    if (!points_outside && name != text) variables.emplace(name, text.substr(name.size() + 1));
  }
  std::vector<std::string> environment;
  environment.reserve(variables.size());
  for (const auto& [name, value] : variables) {
    environment.push_back(fmt::format("{}={}", name, value));
  }
  return environment;
}

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

bool Redirect(int stream, const std::string& path) {
  return dup2(open(path.c_str(), O_RDWR | O_CLOEXEC), stream) == stream;
}

}  // namespace

std::string FindProgram(std::string_view name) {
  for (const char* variable : {"KUBEBUILDER_ASSETS", "PATH"}) {
    const char* value = std::getenv(variable);
    std::istringstream folders(value == nullptr ? "" : value);
    for (std::string folder; std::getline(folders, folder, ':');) {
      std::string path = fmt::format("{}/{}", folder, name);
      if (access(path.c_str(), X_OK) == 0) return path;
    }
  }
  Fail(
      "{} is in neither $KUBEBUILDER_ASSETS nor PATH. Use scripts/test, or run: scripts/setup test "
      "&& export KUBEBUILDER_ASSETS=\"$(scripts/control-plane)\"",
      name);
}

std::string BuiltProgram(std::string_view name) {
  if (const char* folder = std::getenv("NLC_PROGRAMS")) return std::filesystem::path(folder) / name;
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

Process::Process(const Command& command) : program_(command.arguments.at(0)) {
  if (access(program_.c_str(), X_OK) != 0) Fail("{} is not a program that can be run", program_);
  // The child of a threaded program may not allocate, so everything is made ready beforehand.
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = ChildEnvironment(command, dir_.path());
  const std::vector<char*> argv = NullTerminated(arguments);
  const std::vector<char*> envp = NullTerminated(environment);
  const std::string input = dir_.Write("input", command.input);
  const std::string output = dir_.Write("output", "");
  const std::string errors = dir_.Write("errors", "");
  const pid_t parent = getpid();

  pid_ = fork();
  if (pid_ < 0) Fail("cannot start {}", program_);
  if (pid_ > 0) return;
  setpgid(0, 0);  // Ctrl-C is for the parent, which then cleans up in order
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() == parent && Redirect(STDIN_FILENO, input) && Redirect(STDOUT_FILENO, output) &&
      Redirect(STDERR_FILENO, errors)) {
    execve(argv[0], argv.data(), envp.data());
  }
  _exit(127);
}

void Process::Reap(int options) {
  int status = 0;
  if (exit_code_ || waitpid(pid_, &status, options) != pid_) return;
  exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool Process::Running() {
  Reap(WNOHANG);
  return !exit_code_;
}

void Process::Signal(int signal) {
  if (Running()) kill(pid_, signal);
}

void Process::Pause() { Signal(SIGSTOP); }

void Process::Resume() { Signal(SIGCONT); }

void Process::Kill() {
  Signal(SIGKILL);
  Reap(0);
}

int Process::Terminate() {
  Signal(SIGTERM);
  return Wait();
}

int Process::Wait(Duration timeout) {
  Eventually([this] { return !Running(); }, timeout);
  if (!exit_code_) Fail("{} did not exit:\n{}", program_, LastLines(Log(), 20));
  return *exit_code_;
}

std::string Process::Output() const { return ReadFile(dir_.Path("output")); }

std::string Process::Errors() const { return ReadFile(dir_.Path("errors")); }

void Process::RequireRunning() {
  if (!Running()) Fail("{} exited with {}:\n{}", program_, Wait(), LastLines(Log(), 20));
}

std::int64_t Process::StatusBytes(std::string_view field) const {
  const std::string status = ReadFile(fmt::format("/proc/{}/status", pid_));
  const std::size_t start = status.find(field);
  if (start == std::string::npos) Fail("{} is not running", program_);
  return std::stoll(status.substr(start + field.size())) * 1024;
}

std::int64_t Process::ResidentBytes() const { return StatusBytes("VmRSS:"); }

std::int64_t Process::PeakResidentBytes() const { return StatusBytes("VmHWM:"); }

Duration Process::CpuTime() const {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(pid_, &clock) != 0 || clock_gettime(clock, &used) != 0) {
    Fail("{} is not running", program_);
  }
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

CommandResult RunCommand(const Command& command, Duration timeout) {
  Process process(command);
  return {
      .exit_code = process.Wait(timeout), .output = process.Output(), .errors = process.Errors()};
}

}  // namespace nlc::harness
