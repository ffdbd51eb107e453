// From a command line to an exit code, for nlctl and for the plugin.

#ifndef NLC_CMD_NLCTL_COMMANDS_H_
#define NLC_CMD_NLCTL_COMMANDS_H_

#include <string>
#include <vector>

#include "cmd/nlctl/invocation.h"
#include "cmd/nlctl/output.h"

namespace nlc::nlctl {

// Carries out a command that needs a replica, or a cluster.
using Remote = Exit (*)(const Invocation& invocation, Output& output);

// That of nlctl, which is given a replica's address.
Exit AskServer(const Invocation& invocation, Output& output);

// `arguments` are those after the program's name.
Exit Run(std::vector<std::string> arguments, const Terminal& terminal,
         Program program = Program::kNlctl, Remote remote = AskServer);

// The same on the process's own standard streams.
int Main(std::vector<std::string> arguments, Program program, Remote remote);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_COMMANDS_H_
