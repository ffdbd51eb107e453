#include "cmd/nlctl/inquiry.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/status.h"
#include "cmd/nlctl/node_views.h"
#include "cmd/nlctl/workload_views.h"
#include "policy/policy_file.h"

namespace nlc::nlctl {
namespace {

// What makes a watch print a node again. Ages and countdowns change by themselves.
std::string Gist(const v1::Node& node, bool wide) {
  std::string gist = fmt::format("{} {} {}", StatusCell(node).text, node.zone(), node.pod_count());
  if (!node.next_actions().empty()) {
    const v1::Action& next = node.next_actions(0);
    gist += v1::Action::Type_Name(next.type()) + v1::Action::Obstacle_Name(next.obstacle());
  }
  if (!wide) return gist;
  for (const v1::Taint& taint : node.taints()) gist += taint.key() + taint.effect();
  return gist + node.pool() + node.info().kubelet_version();
}

absl::StatusOr<v1::NodeFilter> FilterOf(const Invocation& invocation) {
  v1::NodeFilter filter;
  filter.set_zone(invocation.zone);
  filter.set_label_selector(invocation.selector);
  for (const std::string& name : invocation.states) {
    if (!AddStatus(name, filter)) {
      return InvalidArgument("--state: {} is not one of {}", Quoted(name), kStatusWords);
    }
  }
  return filter;
}

template <typename Request>
absl::Status AskAndShow(const Request& request, const Client& client, Output& output) {
  NLC_ASSIGN_OR_RETURN(const auto response, client.Call(request));
  output.Show(response);
  return absl::OkStatus();
}

template <typename Request>
Request Since(std::optional<Duration> period) {
  Request request;
  if (period) {
    *request.mutable_since() =
        google::protobuf::util::TimeUtil::NanosecondsToDuration(period->count());
  }
  return request;
}

absl::Status ListNodes(const Invocation& invocation, const Client& client, Output& output) {
  v1::ListNodesRequest request;
  NLC_ASSIGN_OR_RETURN(*request.mutable_filter(), FilterOf(invocation));
  v1::ListNodesResponse all;
  do {
    NLC_ASSIGN_OR_RETURN(v1::ListNodesResponse page, client.Call(request));
    for (v1::Node& node : *page.mutable_nodes()) *all.add_nodes() = std::move(node);
    *all.mutable_replica() = page.replica();
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  output.Show(all);
  return absl::OkStatus();
}

absl::Status WatchNodes(const Invocation& invocation, const Client& client, Output& output) {
  v1::WatchNodesRequest request;
  NLC_ASSIGN_OR_RETURN(*request.mutable_filter(), FilterOf(invocation));
  std::map<std::string, std::string> gists;
  output.table().LeaveRoomFor({{}, {"Ready,Overdue"}, {}, {"not in 10m10s"}});
  output.table().Add(NodeHeader(output.wide()));
  return client.Watch(request, [&](const v1::WatchNodesResponse& response) {
    if (output.PrintJson(response)) return output.terminal().out.good();
    output.Warn(response.replica());
    for (const v1::WatchNodesResponse::Event& event : response.events()) {
      const v1::Node& node = event.node();
      Row row = NodeRow(node, response.replica(), output.wide());
      if (event.type() == v1::WatchNodesResponse::Event::DELETED) {
        gists.erase(node.name());
        row[1] = {request.filter().ByteSizeLong() == 0 ? "Deleted" : "NoLongerListed"};
        row.resize(2);
      } else if (const std::string gist = Gist(node, output.wide());
                 std::exchange(gists[node.name()], gist) == gist) {
        continue;
      }
      output.table().Add(std::move(row));
    }
    if (response.synced()) output.table().Flush();
    return output.terminal().out.good();
  });
}

absl::Status ListPods(const Invocation& invocation, const Client& client, Output& output) {
  v1::ListBoundPodsRequest request;
  request.set_node(invocation.argument);
  return AskAndShow(request, client, output);
}

absl::Status WatchPods(const Invocation& invocation, const Client& client, Output& output) {
  v1::WatchBoundPodsRequest request;
  request.set_node(invocation.argument);
  return client.Watch(request, [&](const v1::WatchBoundPodsResponse& response) {
    output.Show(response);
    return output.terminal().out.good();
  });
}

absl::Status ExplainNode(const Invocation& invocation, const Client& client, Output& output) {
  v1::GetNodeRequest request;
  request.set_name(invocation.argument);
  return AskAndShow(request, client, output);
}

std::string Gist(const v1::Workload& workload) {
  const v1::Action& next = workload.next_action();
  return fmt::format("{} {} {} {} {} {}", v1::Period::State_Name(workload.state()),
                     workload.pod_count(), workload.ready_count(), workload.affected_count(),
                     v1::Action::Type_Name(next.type()),
                     v1::Action::Obstacle_Name(next.obstacle()));
}

// By asking again and again, since each answer counts the pods of the whole cluster anyway.
absl::Status WatchWorkloads(const v1::ListWorkloadsRequest& request, const Client& client,
                            Output& output) {
  using Name = std::pair<std::string, std::string>;
  std::optional<std::map<Name, std::string>> shown;
  output.table().LeaveRoomFor(
      {{"kube-system"}, {std::string(32, ' ')}, {}, {"perhaps down for 10m10s"}});
  while (output.terminal().out.good()) {
    NLC_ASSIGN_OR_RETURN(const v1::ListWorkloadsResponse response, client.Call(request));
    std::map<Name, std::string> gists;
    std::vector<Row> rows;
    if (!shown) rows.push_back(WorkloadHeader(output.wide()));
    for (const v1::Workload& workload : response.workloads()) {
      Row row = WorkloadRow(workload, response.replica(), output.wide());
      const Name name(row[0].text, row[1].text);
      gists[name] = Gist(workload);
      if (!shown || (*shown)[name] != gists[name]) rows.push_back(std::move(row));
    }
    for (const auto& [name, gist] : shown.value_or(gists)) {
      if (!gists.contains(name))
        rows.push_back(Cells({name.first, name.second, "-", "<none>", "0", "<none>"}));
    }
    shown = std::move(gists);
    if (!rows.empty() && !output.PrintJson(response)) {
      output.Warn(response.replica());
      for (Row& row : rows) output.table().Add(std::move(row));
      output.table().Flush();
    }
    std::this_thread::sleep_for(1s);
  }
  return absl::OkStatus();
}

absl::Status ListWorkloads(const Invocation& invocation, const Client& client, Output& output) {
  v1::ListWorkloadsRequest request;
  request.set_namespace_(invocation.argument);
  return invocation.follow ? WatchWorkloads(request, client, output)
                           : AskAndShow(request, client, output);
}

absl::Status Forecast(const Invocation& invocation, const Client& client, Output& output) {
  v1::ForecastRequest request;
  request.mutable_nodes()->Add(invocation.nodes.begin(), invocation.nodes.end());
  request.set_zone(invocation.zone);
  request.set_label_selector(invocation.selector);
  if (!invocation.policy_file.empty()) {
    NLC_ASSIGN_OR_RETURN(const policy::KeptPolicy kept,
                         policy::ReadPolicyOrValues(invocation.policy_file));
    request.set_policy(kept.text);
  }
  return AskAndShow(request, client, output);
}

// Fails, after showing the status, if nobody acts.
absl::Status ShowStatus(const Client& client, Output& output) {
  NLC_ASSIGN_OR_RETURN(const v1::GetStatusResponse status, client.Call(v1::GetStatusRequest()));
  output.Show(status);
  // A companion that leads cannot stand in for the built-in controller.
  const bool unattended =
      std::any_of(status.problems().begin(), status.problems().end(),
                  [](const auto& each) { return each.type() == v1::Notice::NOBODY_ACTS; });
  return unattended || status.acting() == v1::GetStatusResponse::NOBODY
             ? absl::FailedPreconditionError("nobody acts on failed nodes")
             : absl::OkStatus();
}

}  // namespace

v1::GetTimelineRequest TimelineRequest(const Invocation& invocation) {
  auto request = Since<v1::GetTimelineRequest>(invocation.period);
  request.set_node(invocation.argument);
  return request;
}

v1::GetReportRequest ReportRequest(const Invocation& invocation) {
  return Since<v1::GetReportRequest>(invocation.period);
}

absl::Status Inquire(const Invocation& invocation, const Client& client, Output& output) {
  switch (invocation.command) {
    case Command::kStatus:
      return ShowStatus(client, output);
    case Command::kWorkloads:
      return ListWorkloads(invocation, client, output);
    case Command::kForecast:
      return Forecast(invocation, client, output);
    case Command::kTimeline:
      return AskAndShow(TimelineRequest(invocation), client, output);
    case Command::kReport:
      return AskAndShow(ReportRequest(invocation), client, output);
    case Command::kNodes:
      return (invocation.follow ? WatchNodes : ListNodes)(invocation, client, output);
    case Command::kPods:
      return (invocation.follow ? WatchPods : ListPods)(invocation, client, output);
    case Command::kZones:
      return AskAndShow(v1::ListZonesRequest(), client, output);
    default:
      return ExplainNode(invocation, client, output);
  }
}

}  // namespace nlc::nlctl
