// `kubectl node-lifecycle`: nlctl's questions and an operator's controls, through the API server.

#include <string>
#include <utility>

#include "base/status.h"
#include "cmd/kubectl-node_lifecycle/controls.h"
#include "cmd/kubectl-node_lifecycle/kubectl.h"
#include "cmd/kubectl-node_lifecycle/release.h"
#include "cmd/kubectl-node_lifecycle/tunnel.h"
#include "cmd/nlctl/commands.h"
#include "cmd/nlctl/inquiry.h"
#include "kube/objects/names.h"
#include "timeline/format.h"
#include "timeline/queries.h"

namespace nlc::plugin {
namespace {

namespace v1 = nodelifecycle::v1;
using nlctl::Command;

// For when no replica can be reached. `unreachable` says why none can.
template <typename Request>
absl::Status ShowFromStored(const Request& request, const Kubectl& kubectl, const Release& release,
                            const absl::Status& unreachable, nlctl::Output& output) {
  NLC_ASSIGN_OR_RETURN(const Json stored,
                       kubectl.ObjectIfAny(release.On(
                           "get", "configmaps/" + kube::TimelineName(release.election_name))));
  const std::string text = AnnotationOf(stored, kube::kTimelineAnnotation);
  v1::Timeline record;
  *record.mutable_start_time() = timeline::ToMessage(WallClockNow());
  if (!text.empty()) {
    NLC_ASSIGN_OR_RETURN(record, WithContext(timeline::Decode(text), "the stored timeline"));
  }
  NLC_ASSIGN_OR_RETURN(auto response, timeline::Answer(request, std::move(record), WallClockNow()));
  v1::Replica& replica = *response.mutable_replica();
  replica.set_companion(release.companion);
  *replica.mutable_read_time() = timeline::ToMessage(WallClockNow());
  v1::Notice& notice = *replica.add_notices();
  notice.set_type(v1::Notice::NO_REPLICA);
  notice.set_message(
      Printable(fmt::format("This is from what is stored, as {}.", Message(unreachable))));
  output.Show(response);
  return absl::OkStatus();
}

absl::Status CarryOut(nlctl::Invocation invocation, nlctl::Output& output) {
  const Kubectl kubectl(invocation);
  NLC_RETURN_IF_ERROR(kubectl.Connect());
  absl::StatusOr<Release> release = FindRelease(kubectl, invocation.name_space, invocation.release);
  // In `workloads -n shop`, a namespace without a controller is that of the workloads.
  if (invocation.command == Command::kWorkloads && invocation.argument.empty() &&
      !invocation.name_space.empty() && !release.ok() &&
      !absl::IsInvalidArgument(release.status())) {
    invocation.argument = invocation.name_space;
    release = FindRelease(kubectl, "", invocation.release);
  }
  NLC_RETURN_IF_ERROR(release.status());

  for (const Command needs_leader : {Command::kPause, Command::kReleaseHold, Command::kEvacuate,
                                     Command::kFence, Command::kCheckLeader}) {
    if (invocation.command == needs_leader && release->dry_run)
      return absl::FailedPreconditionError("this release is a dry run, so no leader acts on this");
  }
  Controls controls(invocation, kubectl, *release, output);
  switch (invocation.command) {
    case Command::kPause:
      return controls.Pause();
    case Command::kResume:
      return controls.Resume();
    case Command::kReleaseHold:
      return controls.ReleaseHold();
    case Command::kEvacuate:
      return controls.Evacuate();
    case Command::kFence:
      return controls.Fence();
    case Command::kCheckLeader:
      return controls.CheckLeader();
    default:
      break;
  }

  const absl::StatusOr<Tunnel> tunnel = ReachReplica(kubectl, *release, invocation.connection);
  if (tunnel.ok()) return Inquire(invocation, tunnel->client, output);
  if (invocation.command == Command::kTimeline)
    return ShowFromStored(TimelineRequest(invocation), kubectl, *release, tunnel.status(), output);
  if (invocation.command == Command::kReport && !release->dry_run)
    return ShowFromStored(ReportRequest(invocation), kubectl, *release, tunnel.status(), output);
  return tunnel.status();
}

nlctl::Exit AskCluster(const nlctl::Invocation& invocation, nlctl::Output& output) {
  return output.terminal().Conclude(CarryOut(invocation, output));
}

}  // namespace
}  // namespace nlc::plugin

int main(int argc, char** argv) {
  return nlc::nlctl::Main({argv + 1, argv + argc}, nlc::nlctl::Program::kPlugin,
                          nlc::plugin::AskCluster);
}
