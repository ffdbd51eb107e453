// `nlctl dial-stdio`, with which the plugin reaches a replica that listens on a Unix socket.

#ifndef NLC_CMD_NLCTL_DIAL_STDIO_H_
#define NLC_CMD_NLCTL_DIAL_STDIO_H_

#include <string>

#include "absl/status/status.h"

namespace nlc::nlctl {

// Copies bytes both ways between standard input and output and "unix:PATH", until either side ends.
absl::Status DialStdio(const std::string& server);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_DIAL_STDIO_H_
