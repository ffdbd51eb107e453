#include "api/answers/status_message.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/answers/wording.h"
#include "api/answers/workload_messages.h"
#include "base/strings.h"
#include "model/workloads.h"

namespace nlc::api {
namespace {

using Status = v1::GetStatusResponse;

// Empty for a notice that is no problem.
std::string_view CommandFor(v1::Notice::Type type, const model::ClusterSnapshot& cluster) {
  constexpr std::string_view kLogs =
      "kubectl -n NAMESPACE logs -l app.kubernetes.io/name=node-lifecycle-controller";
  constexpr std::string_view kManager =
      "kubectl -n kube-system get pods -l component=kube-controller-manager -o yaml";
  constexpr std::string_view kValues = "helm -n NAMESPACE get values RELEASE";
  const int answering = cluster.findings[model::Finding::kAnswers] +
                        cluster.findings[model::Finding::kLost] +
                        cluster.findings[model::Finding::kNotYetTried] +
                        cluster.findings[model::Finding::kSilentSinceStart];
  const bool probes_work =
      cluster.findings_error.empty() &&
      std::reduce(cluster.findings.begin(), cluster.findings.end()) == answering;
  switch (type) {
    case v1::Notice::NOBODY_ACTS:
      return cluster.replica.companion
                 ? kManager
                 : "helm -n NAMESPACE upgrade RELEASE CHART -f VALUES --set mode=alone";
    case v1::Notice::RIVAL_CONTROLLER:
      return kManager;
    case v1::Notice::OUTAGE:
    case v1::Notice::STALE_VIEW:
      return "kubectl get --raw '/readyz?verbose'";
    case v1::Notice::HOLD:
      return cluster.hold.state == model::HoldSnapshot::State::kSpent
                 ? "nlctl nodes --state Unknown,Overdue"
                 : "kubectl node-lifecycle release-hold --reason REASON";
    case v1::Notice::PAUSE:
      return "kubectl node-lifecycle resume";
    case v1::Notice::VOID_PAUSE:
      return "kubectl node-lifecycle pause --reason REASON --for DURATION";
    case v1::Notice::ALL_ZONES_DOWN:
      return "nlctl zones";
    case v1::Notice::POLICY_REJECTED:
      return "nlctl policy check FILE";
    case v1::Notice::POLICY_IGNORED:
      return "nlctl policy check --companion FILE";
    case v1::Notice::BUILT_IN_GRACE_PERIOD:
      return kValues;
    case v1::Notice::PROBES:
      return probes_work ? "" : "nlctl nodes";
    case v1::Notice::STANDBY:
      return cluster.replica.leader.empty() ? kLogs : "";
    case v1::Notice::DRY_RUN:
      return "";
    default:
      return kLogs;
  }
}

Status::Acting WhoActs(const model::ClusterSnapshot& cluster) {
  const model::ReplicaSnapshot& replica = cluster.replica;
  const bool we_do = !replica.dry_run && (replica.leading || !replica.leader.empty());
  const bool rival = !DescribeRival(cluster, cluster.published_at).empty();
  const bool they_do = rival || cluster.built_in.seen_at_work;
  if (we_do) return they_do ? Status::BOTH : Status::CONTROLLER;
  if (they_do) return Status::BUILT_IN;
  const bool they_may =
      (replica.dry_run || replica.companion) && cluster.built_in.unattended_nodes == 0;
  return they_may ? Status::ACTING_UNSPECIFIED : Status::NOBODY;
}

void AddProblem(v1::Notice::Type type, std::string message, std::string command, Status& status) {
  Status::Problem& problem = *status.add_problems();
  problem.set_type(type);
  problem.set_message(std::move(message));
  problem.set_command(std::move(command));
}

// One problem for all the nodes that have it, with the command for the first.
void AddNodeProblem(const Survey& survey,
                    absl::FunctionRef<bool(const model::NodeSnapshot&)> has_it,
                    v1::Notice::Type type, std::string_view what, std::string_view command,
                    Status& status) {
  const size_t most_names = type == v1::Notice::SWITCHED_OFF ? survey.nodes().size() : 3;
  std::vector<std::string> names;
  size_t count = 0;
  for (const model::NodeSnapshotRef& node : survey.nodes()) {
    if (has_it(*node) && ++count <= most_names) names.push_back(Printable(node->node->name));
  }
  if (count == 0) return;
  AddProblem(type,
             fmt::format("{} {}{}.", what, fmt::join(names, ", "),
                         count > most_names ? fmt::format(" and {} more", count - most_names) : ""),
             fmt::format("{} {}", command, names.front()), status);
}

Status::NodeCounts CountNodes(const Survey& survey) {
  EnumArray<kube::ConditionStatus, int, 4> by_state{};
  int overdue = 0;
  int drained = 0;
  for (const model::NodeSnapshotRef& node : survey.nodes()) {
    ++by_state[node->node->ready()];
    overdue += node->overdue && StateOf(*node->node) != v1::Node::UNKNOWN ? 1 : 0;
    drained += node->failing && node->drained ? 1 : 0;
  }
  Status::NodeCounts counts;
  counts.set_ready(by_state[kube::ConditionStatus::kTrue]);
  counts.set_not_ready(by_state[kube::ConditionStatus::kFalse]);
  counts.set_unknown(by_state[kube::ConditionStatus::kUnknown]);
  counts.set_starting(by_state[kube::ConditionStatus::kAbsent]);
  counts.set_overdue(overdue);
  counts.set_drained(drained);
  return counts;
}

void SetNextAction(const Survey& survey, Status& status) {
  const Instant now = MonotonicNow();
  Instant soonest = kNever;
  for (const model::NodeSnapshotRef& node : survey.nodes()) {
    for (const model::PendingStep& step : node->steps) {
      const Instant due = ExpectedAt(step, *node, survey, now);
      if (due >= soonest) continue;
      soonest = due;
      *status.mutable_next_action() = Presenter(Caller()).Action(step, *node, survey);
      status.set_next_action_node(Printable(node->node->name));
    }
  }
}

}  // namespace

v1::GetStatusResponse PresentStatus(const Survey& survey) {
  constexpr int kMostWorkloads = 5;
  const model::ClusterSnapshot& cluster = survey.cluster();
  Status status;
  *status.mutable_replica() = Presenter(Caller()).Replica(cluster);
  status.set_acting(WhoActs(cluster));
  *status.mutable_nodes() = CountNodes(survey);
  SetNextAction(survey, status);

  status.set_probing(cluster.replica.probes.has_value());
  if (const auto& policy = cluster.replica.policy) {
    *status.mutable_policy_time() = Presenter(Caller()).Time(policy->since);
    for (const std::string& pool : policy->pools) status.add_pools(Printable(pool));
  }

  const std::vector<model::Workload> hurt = HurtWorkloads(survey);
  status.set_hurt_workload_count(static_cast<int32_t>(hurt.size()));
  status.set_down_workload_count(static_cast<int32_t>(std::ranges::count_if(
      hurt, [](const model::Workload& each) { return each.hurt.fare == model::Fare::kDown; })));
  for (const model::Workload& workload : hurt) {
    if (status.workloads_size() < kMostWorkloads)
      *status.add_workloads() = PresentWorkload(workload, survey);
  }

  for (const v1::Notice& notice : status.replica().notices()) {
    const std::string_view command = CommandFor(notice.type(), cluster);
    if (!command.empty()) AddProblem(notice.type(), notice.message(), std::string(command), status);
  }
  AddNodeProblem(survey, model::IsFailing, v1::Notice::NODES_FAILING, "Failing:", "nlctl explain",
                 status);
  AddNodeProblem(
      survey, [](const model::NodeSnapshot& node) { return !node.blocked_pods.empty(); },
      v1::Notice::EVICTIONS_BLOCKED, "A disruption budget refuses evictions from", "nlctl explain",
      status);
  AddNodeProblem(
      survey, [](const model::NodeSnapshot& node) { return node.pause.has_value(); },
      v1::Notice::PAUSE, "Paused:", "kubectl node-lifecycle resume", status);
  AddNodeProblem(
      survey, [](const model::NodeSnapshot& node) { return !node.void_proofs.empty(); },
      v1::Notice::VOID_PROOF, "A proof of power-off that no longer counts is left on",
      "nlctl explain", status);
  AddNodeProblem(
      survey, [](const model::NodeSnapshot& node) { return node.switched_off; },
      v1::Notice::SWITCHED_OFF, "Switched off by us, until you switch them on:", "nlctl explain",
      status);
  AddNodeProblem(
      survey, [](const model::NodeSnapshot& node) { return !node.agent_fault.empty(); },
      v1::Notice::FENCE_AGENT, "The fence agent fails its check for", "nlctl explain", status);
  return status;
}

}  // namespace nlc::api
