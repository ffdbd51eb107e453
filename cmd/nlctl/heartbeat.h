// `nlctl heartbeat`, which renews a node's Lease through a replica.

#ifndef NLC_CMD_NLCTL_HEARTBEAT_H_
#define NLC_CMD_NLCTL_HEARTBEAT_H_

#include <functional>

#include "absl/status/status.h"
#include "cmd/nlctl/client.h"
#include "cmd/nlctl/invocation.h"
#include "cmd/nlctl/output.h"

namespace nlc::nlctl {

// `fail` prints an error, and gives its exit code. It may replace `client` with a new one.
Exit SendHeartbeats(const Invocation& invocation, Client& client, Output& output,
                    const std::function<Exit(const absl::Status&)>& fail);

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_HEARTBEAT_H_
