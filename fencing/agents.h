// The seam between the controller and ClusterLabs' fence agents. It runs on the event loop.

#ifndef NLC_FENCING_AGENTS_H_
#define NLC_FENCING_AGENTS_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/scheduler.h"
#include "model/policy.h"

namespace nlc::fencing {

// Destroying a Run kills its agent, and its callback is not called. The callback may destroy it.
class Run {
 public:
  virtual ~Run() = default;
};

class Agents {
 public:
  enum class Verb : uint8_t { kStatus, kOff };
  // Never called before Start has returned. An error holds nothing of the options, nor of what the
  // agent printed, as either may hold a password.
  using Done = std::function<void(const absl::StatusOr<model::Power>&)>;

  virtual ~Agents() = default;
  [[nodiscard]] virtual std::unique_ptr<Run> Start(std::string_view agent, std::string_view node,
                                                   Verb verb, Done done) = 0;
};

struct Folders {
  std::string agents = "/usr/sbin";
  std::string options = "/etc/nlc/fencing";
};

// The real side of the seam.
std::unique_ptr<Agents> MakeProgramAgents(Scheduler& scheduler, Folders folders);

}  // namespace nlc::fencing

#endif  // NLC_FENCING_AGENTS_H_
