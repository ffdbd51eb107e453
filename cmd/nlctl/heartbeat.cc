#include "cmd/nlctl/heartbeat.h"

#include <algorithm>
#include <string>
#include <thread>
#include <utility>

#include "base/status.h"

namespace nlc::nlctl {
namespace {

void ReportBeat(const Invocation& invocation, const v1::HeartbeatResponse& response,
                Output& output) {
  if (!output.PrintJson(response)) {
    output.table().Add(
        {{fmt::format("Renewed the Lease of {}. The next renewal is due in {}.",
                      invocation.argument, FormatDuration(ToDuration(response.interval())))}});
    output.table().Flush();
  }
  if (!response.status_required()) return;
  output.terminal().Tell(
      "Warning: ", "the node is not Ready, and no heartbeat can make it so. Post its status:");
  output.terminal().Tell(
      "  ",
      fmt::format(R"(kubectl patch node {0} --subresource=status -p '{{"status":{{"conditions":)"
                  R"([{{"type":"Ready","status":"True","reason":"AgentReady","message":"",)"
                  R"("lastHeartbeatTime":"{1}","lastTransitionTime":"{1}"}}]}}}}')",
                  invocation.argument, FormatTime(WallClockNow())));
}

}  // namespace

Exit SendHeartbeats(const Invocation& invocation, Client& client, Output& output,
                    const std::function<Exit(const absl::Status&)>& fail) {
  v1::HeartbeatRequest request;
  request.set_node(invocation.argument);
  if (!invocation.follow) {
    const absl::StatusOr<v1::HeartbeatResponse> response = client.Call(request);
    if (!response.ok()) return fail(response.status());
    ReportBeat(invocation, *response, output);
    return response->status_required() ? Exit::kStatusRequired : Exit::kDone;
  }

  // This prints only when the outcome changes, and ends only if the server refuses the heartbeat.
  Duration interval = 1s;
  Duration patience = invocation.connection.timeout;
  std::string outcome;
  while (true) {
    client.set_timeout(patience);
    const absl::StatusOr<v1::HeartbeatResponse> response = client.Call(request);
    if (response.ok()) {
      const std::string& state = v1::Node::State_Name(response->state());
      if (std::exchange(outcome, state) != state) ReportBeat(invocation, *response, output);
      interval = std::max<Duration>(ToDuration(response->interval()), 100ms);
      // Waiting longer for a replica that hangs would use up the node's grace period.
      patience = std::min(invocation.connection.timeout, std::max<Duration>(interval, 1s));
    } else if (ExitFor(response.status()) == Exit::kNoAnswer) {
      const std::string problem(Message(response.status()));
      if (std::exchange(outcome, problem) != problem) fail(response.status());
      interval = std::min<Duration>(interval, 2s);
      // A new connection may reach another replica, and uses certificates that have rotated.
      if (auto fresh = Client::Create(invocation.connection); fresh.ok()) client = *fresh;
    } else {
      return fail(response.status());
    }
    std::this_thread::sleep_for(interval);
  }
}

}  // namespace nlc::nlctl
