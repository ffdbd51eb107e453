#include "cmd/nlctl/commands.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <thread>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "cmd/nlctl/client.h"
#include "cmd/nlctl/invocation.h"
#include "cmd/nlctl/table.h"
#include "cmd/nlctl/views.h"
#include "policy/policy_file.h"

namespace nlc::nlctl {
namespace {

constexpr std::string_view kHowToConnect =
    "To reach a replica in a cluster, run nlctl inside its pod, or forward its port:\n"
    "  kubectl -n NAMESPACE exec POD -- nlctl nodes\n"
    "  kubectl -n NAMESPACE port-forward POD 9441\n"
    "Give another address with --server or $NLCTL_SERVER. A server with TLS needs --ca-file, and\n"
    "one with mutual TLS also a --cert-file and --key-file that its authority has signed.\n";

void Tell(const Terminal& terminal, std::string_view prefix, std::string_view text) {
  terminal.errors << prefix << Printable(text) << '\n';
}

Exit ExitFor(const absl::Status& status) {
  if (absl::IsInvalidArgument(status)) return Exit::kBadUsage;
  const bool transient = absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
                         absl::IsResourceExhausted(status) || absl::IsCancelled(status);
  return transient ? Exit::kNoAnswer : Exit::kRefused;
}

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

// One command that asks a replica.
class Inquiry {
 public:
  Inquiry(const Invocation& invocation, const Terminal& terminal, Client client)
      : invocation_(invocation), terminal_(terminal), client_(std::move(client)) {}

  Exit Run() {
    absl::Status status;
    switch (invocation_.command) {
      case Command::kNodes:
        status = invocation_.follow ? WatchNodes() : ListNodes();
        break;
      case Command::kPods:
        status = invocation_.follow ? WatchPods() : ListPods();
        break;
      case Command::kZones:
        status = ListZones();
        break;
      case Command::kHeartbeat:
        return invocation_.follow ? KeepBeating() : BeatOnce();
      default:
        status = ExplainNode();
    }
    return status.ok() ? Exit::kDone : Fail(status);
  }

 private:
  absl::Status ListNodes() {
    v1::ListNodesRequest request;
    NLC_ASSIGN_OR_RETURN(*request.mutable_filter(), FilterOf(invocation_));
    v1::ListNodesResponse all;
    do {
      NLC_ASSIGN_OR_RETURN(v1::ListNodesResponse page, client_.Call(request));
      for (v1::Node& node : *page.mutable_nodes()) *all.add_nodes() = std::move(node);
      *all.mutable_replica() = page.replica();
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    Print(all, all.nodes(), NodeHeader, NodeRow, "No nodes found.");
    return absl::OkStatus();
  }

  absl::Status WatchNodes() {
    v1::WatchNodesRequest request;
    NLC_ASSIGN_OR_RETURN(*request.mutable_filter(), FilterOf(invocation_));
    std::map<std::string, std::string> gists;
    table_.LeaveRoomFor({{}, {"Ready,Overdue"}, {}, {"not in 10m10s"}});
    table_.Add(NodeHeader(wide_));
    return client_.Watch(request, [&](const v1::WatchNodesResponse& response) {
      if (PrintJson(response)) return terminal_.out.good();
      Warn(response.replica());
      for (const v1::WatchNodesResponse::Event& event : response.events()) {
        const v1::Node& node = event.node();
        Row row = NodeRow(node, response.replica(), wide_);
        if (event.type() == v1::WatchNodesResponse::Event::DELETED) {
          gists.erase(node.name());
          row[1] = {request.filter().ByteSizeLong() == 0 ? "Deleted" : "NoLongerListed"};
          row.resize(2);
        } else if (const std::string gist = Gist(node, wide_);
                   std::exchange(gists[node.name()], gist) == gist) {
          continue;
        }
        table_.Add(std::move(row));
      }
      if (response.synced()) table_.Flush();
      return terminal_.out.good();
    });
  }

  absl::Status ListPods() {
    v1::ListBoundPodsRequest request;
    request.set_node(invocation_.argument);
    NLC_ASSIGN_OR_RETURN(const v1::ListBoundPodsResponse response, client_.Call(request));
    Print(response, response.pods(), PodHeader, PodRow, "No pods are bound to that node.");
    return absl::OkStatus();
  }

  absl::Status WatchPods() {
    v1::WatchBoundPodsRequest request;
    request.set_node(invocation_.argument);
    return client_.Watch(request, [&](const v1::WatchBoundPodsResponse& response) {
      Print(response, response.pods(), PodHeader, PodRow, "No pods are bound to that node.");
      return terminal_.out.good();
    });
  }

  absl::Status ListZones() {
    NLC_ASSIGN_OR_RETURN(const v1::ListZonesResponse response,
                         client_.Call(v1::ListZonesRequest()));
    Print(response, response.zones(), ZoneHeader, ZoneRow, "No zones found.");
    return absl::OkStatus();
  }

  absl::Status ExplainNode() {
    v1::GetNodeRequest request;
    request.set_name(invocation_.argument);
    NLC_ASSIGN_OR_RETURN(const v1::Node node, client_.Call(request));
    if (PrintJson(node)) return absl::OkStatus();
    Explain(node, wide_, table_);
    table_.Flush();
    return absl::OkStatus();
  }

  absl::StatusOr<v1::HeartbeatResponse> Beat() const {
    v1::HeartbeatRequest request;
    request.set_node(invocation_.argument);
    return client_.Call(request);
  }

  Exit BeatOnce() {
    const absl::StatusOr<v1::HeartbeatResponse> response = Beat();
    if (!response.ok()) return Fail(response.status());
    ReportBeat(*response);
    return response->status_required() ? Exit::kStatusRequired : Exit::kDone;
  }

  // Prints only when the outcome changes, and ends only if the server refuses the heartbeat.
  Exit KeepBeating() {
    Duration interval = 1s;
    Duration patience = invocation_.connection.timeout;
    std::string outcome;
    while (true) {
      client_.set_timeout(patience);
      const absl::StatusOr<v1::HeartbeatResponse> response = Beat();
      if (response.ok()) {
        const std::string& state = v1::Node::State_Name(response->state());
        if (std::exchange(outcome, state) != state) ReportBeat(*response);
        interval = std::max<Duration>(ToDuration(response->interval()), 100ms);
        // Waiting longer for a replica that hangs would use up the node's grace period.
        patience = std::min(invocation_.connection.timeout, std::max<Duration>(interval, 1s));
      } else if (ExitFor(response.status()) == Exit::kNoAnswer) {
        const std::string problem(Message(response.status()));
        if (std::exchange(outcome, problem) != problem) Fail(response.status());
        interval = std::min<Duration>(interval, 2s);
        // A new connection may reach another replica, and uses certificates that have rotated.
        if (auto fresh = Client::Create(invocation_.connection); fresh.ok()) client_ = *fresh;
      } else {
        return Fail(response.status());
      }
      std::this_thread::sleep_for(interval);
    }
  }

  void ReportBeat(const v1::HeartbeatResponse& response) {
    if (!PrintJson(response)) {
      table_.Add(
          {{fmt::format("Renewed the Lease of {}. The next renewal is due in {}.",
                        invocation_.argument, FormatDuration(ToDuration(response.interval())))}});
      table_.Flush();
    }
    if (!response.status_required()) return;
    Tell(terminal_,
         "Warning: ", "the node is not Ready, and no heartbeat can make it so. Post its status:");
    Tell(terminal_, "  ",
         fmt::format(R"(kubectl patch node {0} --subresource=status -p '{{"status":{{"conditions":)"
                     R"([{{"type":"Ready","status":"True","reason":"AgentReady","message":"",)"
                     R"("lastHeartbeatTime":"{1}","lastTransitionTime":"{1}"}}]}}}}')",
                     invocation_.argument, FormatTime(WallClockNow())));
  }

  template <typename Response, typename Item>
  void Print(const Response& response, const google::protobuf::RepeatedPtrField<Item>& items,
             Row (*header)(bool), Row (*row)(const Item&, const v1::Replica&, bool),
             std::string_view if_empty) {
    if (PrintJson(response)) return;
    Warn(response.replica());
    if (wide_) Tell(terminal_, "Replica: ", DescribeReplica(response.replica()));
    if (items.empty()) {
      Tell(terminal_, "", if_empty);
      return;
    }
    table_.Add(header(wide_));
    for (const Item& item : items) table_.Add(row(item, response.replica(), wide_));
    table_.Flush();
  }

  // Whether the user asked for JSON. A stream of messages has one on each line.
  bool PrintJson(const google::protobuf::Message& message) {
    if (invocation_.output != "json") return false;
    google::protobuf::util::JsonPrintOptions options;
    options.add_whitespace = !invocation_.follow;
    options.always_print_primitive_fields = true;
    std::string json;
    if (!google::protobuf::util::MessageToJsonString(message, &json, options).ok()) {
      terminal_.out.setstate(std::ios::failbit);
    }
    terminal_.out << json << (invocation_.follow ? "\n" : "") << std::flush;
    return true;
  }

  // Prints each notice once, when it appears.
  void Warn(const v1::Replica& replica) {
    const std::set<int> before = std::exchange(warned_, {});
    for (const v1::Notice& notice : replica.notices()) {
      warned_.insert(notice.type());
      if (!before.contains(notice.type())) Tell(terminal_, "Warning: ", notice.message());
    }
  }

  Exit Fail(const absl::Status& status) const {
    const Exit exit = ExitFor(status);
    if (exit != Exit::kNoAnswer || client_.connected()) {
      Tell(terminal_, "error: ", Message(status));
      return exit;
    }
    Tell(terminal_, "error: ",
         fmt::format("no answer from {}: {}", invocation_.connection.server, Message(status)));
    terminal_.errors << kHowToConnect;
    return exit;
  }

  const Invocation& invocation_;
  const Terminal& terminal_;
  const bool wide_ = invocation_.output == "wide";
  Client client_;
  Table table_{terminal_.out, terminal_.colour};
  std::set<int> warned_;
};

Exit CheckPolicy(const Invocation& invocation, const Terminal& terminal) {
  const std::string& path = invocation.argument;
  const absl::StatusOr<policy::PolicyFile> file = policy::ReadPolicyFile(path);
  if (!file.ok()) {
    Tell(terminal, "error: ", Message(file.status()));
    return Exit::kRefused;
  }
  if (invocation.companion && !file->policy.unfit_for_companion.empty()) {
    for (const std::string& problem : file->policy.unfit_for_companion)
      Tell(terminal, "error: ", fmt::format("{}: {}", path, problem));
    return Exit::kRefused;
  }
  for (const std::string& warning : file->warnings) Tell(terminal, "Warning: ", warning);
  for (const std::string& advice : file->advice) Tell(terminal, "Warning: ", advice);
  const size_t pools = file->policy.pools.size();
  terminal.out << fmt::format("{} is a valid policy with {} pool{}.\n", Printable(path), pools,
                              pools == 1 ? "" : "s");
  return Exit::kDone;
}

Exit Dispatch(const Invocation& invocation, const Terminal& terminal) {
  if (invocation.command == Command::kPrint) {
    terminal.out << invocation.argument;
    return Exit::kDone;
  }
  if (invocation.command == Command::kCheckPolicy) return CheckPolicy(invocation, terminal);
  absl::StatusOr<Client> client = Client::Create(invocation.connection);
  if (!client.ok()) {
    Tell(terminal, "error: ", Message(client.status()));
    return Exit::kBadUsage;
  }
  return Inquiry(invocation, terminal, *std::move(client)).Run();
}

}  // namespace

Exit Run(std::vector<std::string> arguments, const Terminal& terminal) {
  const absl::StatusOr<Invocation> invocation = ParseInvocation(std::move(arguments));
  if (!invocation.ok()) {
    Tell(terminal, "error: ", fmt::format("{}; see nlctl --help", Message(invocation.status())));
    return Exit::kBadUsage;
  }
  const Exit exit = Dispatch(*invocation, terminal);
  if (terminal.out.flush()) return exit;
  Tell(terminal, "error: ", "cannot write the output");
  return Exit::kRefused;
}

}  // namespace nlc::nlctl
