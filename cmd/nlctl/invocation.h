#ifndef NLC_CMD_NLCTL_INVOCATION_H_
#define NLC_CMD_NLCTL_INVOCATION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/time.h"

namespace nlc::nlctl {

// What the STATUS column can show, and --state takes.
inline constexpr std::string_view kStatusWords =
    "Ready, NotReady, Unknown, Starting, Overdue, SchedulingDisabled, Paused and SharedIdentity";

struct Connection {
  std::string server = "127.0.0.1:9441";
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
  std::string tls_server_name;
  Duration timeout = 15s;
};

// The plugin has most of nlctl's commands, and some of its own.
enum class Program : uint8_t { kNlctl, kPlugin };
std::string_view NameOf(Program program);

enum class Command : uint8_t {
  // These need no replica.
  kPrint,
  kCheckPolicy,
  // These ask one.
  kStatus,
  kWorkloads,
  kForecast,
  kTimeline,
  kReport,
  kNodes,
  kExplain,
  kPods,
  kZones,
  // Only nlctl has these,
  kHeartbeat,
  kDialStdio,
  // and only the plugin these.
  kPause,
  kResume,
  kReleaseHold,
  kEvacuate,
  kFence,
  kCheckLeader,
};

// What the user asked for.
struct Invocation {
  Program program = Program::kNlctl;
  Command command = Command::kPrint;
  std::string argument;  // a node, a namespace, a file, or for kPrint the text
  Connection connection;
  std::string output;   // empty, "wide", "json" or "html"
  bool follow = false;  // --watch or --repeat
  bool companion = false;
  std::vector<std::string> states;
  std::vector<std::string> nodes;
  std::string zone;
  std::string selector;
  std::string policy_file;
  std::optional<Duration> period;  // --since, --for or --wait

  std::vector<std::string> kubectl_flags;  // as "--context=NAME"
  std::string name_space;
  std::string release;
  std::string reason;
  bool evictions_only = false;
};

// `arguments` are those after the program's name.
absl::StatusOr<Invocation> ParseInvocation(Program program, std::vector<std::string> arguments);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_INVOCATION_H_
