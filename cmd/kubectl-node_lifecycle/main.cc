// `kubectl node-lifecycle`: nlctl's questions and an operator's controls, through the API server.

#include "base/status.h"
#include "cmd/kubectl-node_lifecycle/controls.h"
#include "cmd/kubectl-node_lifecycle/kubectl.h"
#include "cmd/kubectl-node_lifecycle/release.h"
#include "cmd/kubectl-node_lifecycle/stored.h"
#include "cmd/kubectl-node_lifecycle/tunnel.h"
#include "cmd/nlctl/commands.h"
#include "cmd/nlctl/inquiry.h"

namespace nlc::plugin {
namespace {

using nlctl::Command;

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

  for (const Command needs_leader :
       {Command::kPause, Command::kReleaseHold, Command::kEvacuate, Command::kCheckLeader}) {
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
    case Command::kCheckLeader:
      return controls.CheckLeader();
    default:
      break;
  }

  const absl::StatusOr<Tunnel> tunnel = ReachReplica(kubectl, *release, invocation.connection);
  if (tunnel.ok()) return Inquire(invocation, tunnel->client, output);
  return AnswerFromStored(invocation, kubectl, *release, tunnel.status(), output);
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
