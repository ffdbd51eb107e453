#ifndef NLC_CMD_NLCTL_INVOCATION_H_
#define NLC_CMD_NLCTL_INVOCATION_H_

#include <cstdint>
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

enum class Command : uint8_t { kPrint, kNodes, kExplain, kPods, kZones, kHeartbeat, kCheckPolicy };

// What the user asked for.
struct Invocation {
  Command command = Command::kPrint;
  std::string argument;  // a node, a file, or for kPrint the help or the version
  Connection connection;
  std::string output;   // empty, "wide" or "json"
  bool follow = false;  // --watch or --repeat
  bool companion = false;
  std::vector<std::string> states;
  std::string zone;
  std::string selector;
};

// `arguments` are those after the program's name.
absl::StatusOr<Invocation> ParseInvocation(std::vector<std::string> arguments);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_INVOCATION_H_
