#ifndef NLC_CMD_NLCTL_COMMANDS_H_
#define NLC_CMD_NLCTL_COMMANDS_H_

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

namespace nlc::nlctl {

// Scripts depend on these numbers.
enum class Exit : uint8_t {
  kDone = 0,
  kRefused = 1,
  kBadUsage = 2,
  kNoAnswer = 3,        // trying again, or another replica, may help
  kStatusRequired = 4,  // the heartbeat is stored, but cannot make the node Ready
};

struct Terminal {
  std::ostream& out;
  std::ostream& errors;
  bool colour = false;
};

// All of nlctl. `arguments` are those after the program's name.
Exit Run(std::vector<std::string> arguments, const Terminal& terminal);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_COMMANDS_H_
