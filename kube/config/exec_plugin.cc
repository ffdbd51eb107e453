#include "kube/config/exec_plugin.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <map>
#include <system_error>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/strings.h"
#include "base/yaml.h"
#include "kube/config/secrets.h"
#include "kube/config/yaml_fields.h"

namespace nlc::kube {
namespace {

constexpr Duration kPluginPollInterval = 10ms;
constexpr size_t kMaxPluginOutputBytes = size_t{1} << 20U;

std::vector<std::string> EnvironmentWith(const std::vector<std::string>& additions) {
  std::map<std::string_view, std::string_view> by_name;
  const auto set = [&](std::string_view entry) {
    by_name[entry.substr(0, entry.find('='))] = entry;
  };
  for (char** entry = environ; *entry != nullptr; ++entry) set(*entry);
  for (const std::string& entry : additions) set(entry);

  std::vector<std::string> entries;
  entries.reserve(by_name.size());
  for (const auto& [name, entry] : by_name) entries.emplace_back(entry);
  return entries;
}

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Returns an errno. The child leads a process group, so that its own children can be killed with
// it. Of ours it inherits standard error, but no socket and no signal setting.
int SpawnChild(const ExecConfig& config, int output_fd, pid_t& child) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output_fd, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string> args = config.args;
  args.insert(args.begin(), config.command);
  std::vector<std::string> env = EnvironmentWith(config.env);
  const int error = posix_spawnp(&child, config.command.c_str(), &files, &attributes,
                                 NullTerminated(args).data(), NullTerminated(env).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

absl::StatusOr<ExecCredential> ParseExecCredential(std::string_view output,
                                                   std::string_view api_version) {
  const auto document = ParseYaml(output, YamlSurplus::kIgnore);
  if (!document.ok()) return WithContext(document.status(), "its output is not JSON");
  absl::Status status;
  const YamlFields root(*document, "its output", status);
  const bool expected_type =
      root.Text("kind") == "ExecCredential" && root.Text("apiVersion") == api_version;
  if (!expected_type) return InvalidArgument("it printed no ExecCredential of {}", api_version);
  const YamlFields fields = root.Map("status");
  const std::string token = fields.Text("token");
  const std::string chain = fields.Text("clientCertificateData");
  const std::string key = fields.Text("clientKeyData");
  const std::string expiry = fields.Text("expirationTimestamp");
  NLC_RETURN_IF_ERROR(status);

  ExecCredential result{.expiry = ParseTime(expiry)};
  if (!expiry.empty() && !result.expiry) {
    return InvalidArgument("its expirationTimestamp is not an RFC 3339 time");
  }
  // Go's zero time, which a plugin prints if it sets none.
  if (result.expiry == ParseTime("0001-01-01T00:00:00Z")) result.expiry.reset();
  if (!token.empty()) {
    NLC_ASSIGN_OR_RETURN(result.credential.authorization, BearerAuthorization(token));
  }
  if (!chain.empty() || !key.empty()) {
    NLC_ASSIGN_OR_RETURN(result.credential.certificate, ParseClientCertificate(chain, key));
  }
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
  spawned_ = Spawn();
  poll_.ArmIn(kPluginPollInterval);
}

absl::Status ExecPlugin::Spawn() {
  std::array<int, 2> ends = {-1, -1};
  int error = pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno;
  pipe_ = UniqueFd(ends[0]);
  const UniqueFd child_end(ends[1]);
  if (error == 0) {
    fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);
    error = SpawnChild(config_, child_end.get(), child_);
  }
  if (error == 0) return absl::OkStatus();
  const bool hint = error == ENOENT && !config_.install_hint.empty();
  return InvalidArgument("cannot start it: {}{}", std::generic_category().message(error),
                         hint ? "; " + Quoted(config_.install_hint) : "");
}

void ExecPlugin::Poll() {
  if (!spawned_.ok()) {
    Finish(spawned_);
    return;
  }
  // The run ends when the plugin exits, not at EOF: a daemon that it started may keep the pipe
  // open.
  int how = 0;
  const bool exited = waitpid(child_, &how, WNOHANG) != 0;
  if (exited) child_ = 0;
  ReadOutput();

  if (output_.size() > kMaxPluginOutputBytes) {
    Finish(InvalidArgument("it printed more than {} bytes", kMaxPluginOutputBytes));
  } else if (exited && WIFSIGNALED(how)) {
    Finish(InvalidArgument("it was ended by signal {}", WTERMSIG(how)));
  } else if (exited && WEXITSTATUS(how) != 0) {
    Finish(InvalidArgument("it exited with code {}", WEXITSTATUS(how)));
  } else if (exited) {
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
  Kill();
  pipe_ = UniqueFd();
  std::string().swap(output_);
  if (!result.ok()) {
    result = absl::UnauthenticatedError(
        fmt::format("credential plugin {}: {}", Quoted(config_.command), Message(result.status())));
  }
  done_(std::move(result));
}

void ExecPlugin::Kill() {
  if (child_ <= 0) return;
  kill(-child_, SIGKILL);
  kill(child_, SIGKILL);  // in case it left its group
  waitpid(std::exchange(child_, 0), nullptr, 0);
}

}  // namespace nlc::kube
