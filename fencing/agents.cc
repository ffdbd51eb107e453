#include "fencing/agents.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <optional>
#include <utility>

#include "absl/strings/strip.h"
#include "base/child.h"
#include "base/file.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/unique_fd.h"
#include "kube/objects/validation.h"
#include "model/timings.h"

namespace nlc::fencing {
namespace {

using Verb = Agents::Verb;

constexpr Duration kPollInterval = 20ms;
constexpr size_t kMostOptionBytes = size_t{64} << 10U;
constexpr int kExitCodeForOff = 2;  // of the action "status"

absl::StatusOr<std::string> ReadOptions(const std::string& path) {
  NLC_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMostOptionBytes));
  if (text.find('\0') != std::string::npos) return InvalidArgument("{} is not UTF-8", Quoted(path));
  return std::string(absl::StripPrefix(text, "\xEF\xBB\xBF")) + "\n";
}

// The last line with a key counts, so a node's file overrides the defaults, and neither can choose
// the action. An agent that is given none power-cycles the machine.
absl::StatusOr<std::string> InputFor(const std::string& folder, std::string_view node, Verb verb) {
  NLC_RETURN_IF_ERROR(kube::ValidateObjectName(node));
  absl::StatusOr<std::string> defaults = ReadOptions(folder + "/_defaults");
  if (!defaults.ok() && !absl::IsNotFound(defaults.status())) return defaults;
  NLC_ASSIGN_OR_RETURN(const std::string own, ReadOptions(fmt::format("{}/{}", folder, node)));
  return fmt::format("{}{}action={}\n", defaults.value_or(""), own,
                     verb == Verb::kOff ? "off" : "status");
}

class ProgramRun final : public Run {
 public:
  ProgramRun(Scheduler& scheduler, const Folders& folders, std::string_view agent,
             std::string_view node, Verb verb, Agents::Done done)
      : scheduler_(scheduler), agent_(agent), verb_(verb), done_(std::move(done)) {
    start_error_ = Start(folders, node);
    poll_.ArmIn(kPollInterval);
  }

 private:
  // The input is a file in memory, so the agent gets all of it or does not start.
  absl::Status Start(const Folders& folders, std::string_view node) {
    NLC_ASSIGN_OR_RETURN(const std::string input, InputFor(folders.options, node, verb_));
    const UniqueFd in(memfd_create("options", MFD_CLOEXEC));
    const UniqueFd nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    if (std::cmp_not_equal(pwrite(in.get(), input.data(), input.size(), 0), input.size()))
      return absl::ResourceExhaustedError("there is no room for its input");
    child_.emplace(
        std::vector{fmt::format("{}/{}", folders.agents, agent_)},
        Child::Options{
            .in = in.get(), .out = nowhere.get(), .errors = nowhere.get(), .own_group = true});
    return absl::OkStatus();
  }

  void Poll() {
    if (!child_) return Finish(start_error_);
    const std::optional<absl::Status> end = child_->Wait(kLongAgo);
    if (!end && scheduler_.Now() < deadline_) return poll_.ArmIn(kPollInterval);
    if (!end) {
      return Finish(absl::DeadlineExceededError("it did not finish in " +
                                                FormatDuration(model::kAgentTimeLimit)));
    }
    if (verb_ == Verb::kStatus && child_->exit_code() == kExitCodeForOff)
      return Finish(model::Power::kOff);
    if (!end->ok()) return Finish(*end);
    Finish(verb_ == Verb::kOff ? model::Power::kOff : model::Power::kOn);
  }

  void Finish(absl::StatusOr<model::Power> result) {
    child_.reset();
    std::exchange(done_, nullptr)(WithContext(std::move(result), agent_));
  }

  Scheduler& scheduler_;
  const std::string agent_;
  const Verb verb_;
  const Instant deadline_ = After(scheduler_.Now(), model::kAgentTimeLimit);
  Agents::Done done_;
  absl::Status start_error_;
  std::optional<Child> child_;
  Timer poll_{scheduler_, [this] { Poll(); }};
};

class ProgramAgents final : public Agents {
 public:
  ProgramAgents(Scheduler& scheduler, Folders folders)
      : scheduler_(scheduler), folders_(std::move(folders)) {}

  std::unique_ptr<Run> Start(std::string_view agent, std::string_view node, Verb verb,
                             Done done) override {
    return std::make_unique<ProgramRun>(scheduler_, folders_, agent, node, verb, std::move(done));
  }

 private:
  Scheduler& scheduler_;
  const Folders folders_;
};

}  // namespace

std::unique_ptr<Agents> MakeProgramAgents(Scheduler& scheduler, Folders folders) {
  return std::make_unique<ProgramAgents>(scheduler, std::move(folders));
}

}  // namespace nlc::fencing
