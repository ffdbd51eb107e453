#include "cmd/kubectl-node_lifecycle/stored.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_split.h"
#include "base/status.h"
#include "cmd/nlctl/inquiry.h"
#include "kube/objects/names.h"
#include "timeline/format.h"
#include "timeline/queries.h"

namespace nlc::plugin {
namespace {

namespace v1 = nodelifecycle::v1;
using Status = v1::GetStatusResponse;

v1::Replica Nobody(const Release& release, const absl::Status& unreachable) {
  v1::Replica replica;
  if (release.dry_run) replica.set_role(v1::Replica::DRY_RUN);
  replica.set_companion(release.companion);
  *replica.mutable_read_time() = timeline::ToMessage(WallClockNow());
  v1::Notice& notice = *replica.add_notices();
  notice.set_type(v1::Notice::NO_REPLICA);
  notice.set_message(
      Printable(fmt::format("This is from what is stored, as {}.", Message(unreachable))));
  return replica;
}

absl::StatusOr<Status::NodeCounts> CountNodes(const Kubectl& kubectl) {
  NLC_ASSIGN_OR_RETURN(
      const std::string text,
      kubectl.Run(
          {"get", "nodes",
           R"(--output=jsonpath={range .items[*]}:{.status.conditions[?(@.type=="Ready")].status} {end})"}));
  const std::vector<std::string> states = absl::StrSplit(text, ' ');
  const auto count = [&](const char* state) {
    return static_cast<int>(std::ranges::count(states, state));
  };
  Status::NodeCounts counts;
  counts.set_ready(count(":True"));
  counts.set_not_ready(count(":False"));
  counts.set_unknown(count(":Unknown"));
  counts.set_starting(count(":"));
  return counts;
}

// Only a replica sees the built-in controller's work.
Status::Acting WhoActs(const Release& release, bool has_leader) {
  if (has_leader) return Status::CONTROLLER;
  return release.dry_run || release.companion ? Status::ACTING_UNSPECIFIED : Status::NOBODY;
}

absl::StatusOr<Status> StoredStatus(const Kubectl& kubectl, const Release& release,
                                    v1::Replica replica) {
  Status status;
  const auto add_problem = [&](v1::Notice::Type type, std::string_view message,
                               std::string command) {
    Status::Problem& problem = *status.add_problems();
    problem.set_type(type);
    problem.set_message(Printable(message));
    problem.set_command(std::move(command));
  };
  add_problem(
      v1::Notice::NO_REPLICA, replica.notices(0).message(),
      fmt::format("kubectl -n {} describe pods -l {}", release.name_space, release.pod_selector));
  if (!release.dry_run) {
    NLC_ASSIGN_OR_RETURN(const std::string leader, AwaitLeader(kubectl, release));
    replica.set_leader(Printable(leader));
  }
  status.set_acting(WhoActs(release, !replica.leader().empty()));
  *status.mutable_replica() = std::move(replica);
  // The rest is worth having without these, for a user who may not list nodes.
  if (const auto counts = CountNodes(kubectl); counts.ok()) *status.mutable_nodes() = *counts;
  if (status.nodes().unknown() + status.nodes().not_ready() > 0) {
    add_problem(v1::Notice::NODES_FAILING, "Some nodes are not Ready.",
                "nlctl timeline --since 1h");
  }

  NLC_ASSIGN_OR_RETURN(const Json control, kubectl.ObjectIfAny(release.OnControl("get")));
  const auto add_if_set = [&](std::string_view key, v1::Notice::Type type, std::string_view what,
                              const char* command) {
    const std::string reason = AnnotationOf(control, key);
    if (!reason.empty()) add_problem(type, fmt::format("{}: {}", what, Quoted(reason)), command);
  };
  add_if_set(kube::kHoldAnnotation, v1::Notice::HOLD, "The hold was on when a leader last wrote",
             "kubectl node-lifecycle release-hold --reason REASON");
  add_if_set(kube::kPauseAnnotation, v1::Notice::PAUSE, "The cluster has a pause",
             "kubectl node-lifecycle resume");
  add_if_set(kube::kPauseEvictionsAnnotation, v1::Notice::PAUSE, "Evictions have a pause",
             "kubectl node-lifecycle resume");
  return status;
}

template <typename Request>
absl::Status ShowFromTimeline(const Request& request, const Kubectl& kubectl,
                              const Release& release, v1::Replica replica, nlctl::Output& output) {
  NLC_ASSIGN_OR_RETURN(const Json stored, kubectl.ObjectIfAny(release.OnTimeline("get")));
  const std::string text = AnnotationOf(stored, kube::kTimelineAnnotation);
  v1::Timeline record;
  *record.mutable_start_time() = replica.read_time();
  if (!text.empty()) {
    NLC_ASSIGN_OR_RETURN(record, WithContext(timeline::Decode(text), "the stored timeline"));
  }
  NLC_ASSIGN_OR_RETURN(auto response, timeline::Answer(request, std::move(record), WallClockNow()));
  // Only a leader stores one, whatever the release does now.
  replica.clear_role();
  *response.mutable_replica() = std::move(replica);
  output.Show(response);
  return absl::OkStatus();
}

}  // namespace

absl::Status AnswerFromStored(const nlctl::Invocation& invocation, const Kubectl& kubectl,
                              const Release& release, const absl::Status& unreachable,
                              nlctl::Output& output) {
  const v1::Replica replica = Nobody(release, unreachable);
  if (invocation.command == nlctl::Command::kTimeline)
    return ShowFromTimeline(TimelineRequest(invocation), kubectl, release, replica, output);
  if (invocation.command == nlctl::Command::kReport && !release.dry_run)
    return ShowFromTimeline(ReportRequest(invocation), kubectl, release, replica, output);
  if (invocation.command != nlctl::Command::kStatus) return unreachable;
  NLC_ASSIGN_OR_RETURN(const Status status, StoredStatus(kubectl, release, replica));
  return ShowStatus(status, output);
}

}  // namespace nlc::plugin
