#include "cmd/nlctl/node_views.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "base/strings.h"
#include "cmd/nlctl/words.h"
#include "kube/objects/names.h"

namespace nlc::nlctl {
namespace {

Lines TaintLines(const v1::Node& node) {
  Lines lines;
  for (const v1::Taint& taint : node.taints()) {
    lines.push_back(fmt::format("{}{}{}:{}", taint.key(), taint.value().empty() ? "" : "=",
                                taint.value(), taint.effect()));
  }
  return lines;
}

Lines Pairs(const google::protobuf::Map<std::string, std::string>& map) {
  Lines lines;
  for (const auto& [key, value] : std::map<std::string, std::string>(map.begin(), map.end())) {
    lines.push_back(fmt::format("{}={}", key, value));
  }
  return lines;
}

std::string NextCell(const v1::Node& node, const v1::Replica& replica) {
  return node.next_actions().empty() ? "<none>" : ActionCell(node.next_actions(0), replica);
}

// First sight restarts a node's timer, but is not a heartbeat.
std::string HeardCell(const v1::HeartbeatStatus& heartbeat) {
  const std::string age = FormatAge(ToDuration(heartbeat.age()));
  return heartbeat.source() == v1::HeartbeatStatus::FIRST_SIGHT ? "not in " + age : age + " ago";
}

std::string EvictionCell(const v1::BoundPod::Eviction& eviction, const v1::Replica& replica) {
  if (eviction.obstacle() == v1::Action::DISRUPTION_BUDGET) {
    if (!eviction.has_override_time()) return "blocked by budget";
    return "blocked by budget, deleted " + When(eviction.override_time(), replica);
  }
  return eviction.held() ? "held back" : When(eviction.due_time(), replica);
}

std::string HeartbeatLine(const v1::Node& node) {
  const v1::HeartbeatStatus& heartbeat = node.heartbeat();
  const std::string deadline = heartbeat.has_deadline_time()
                                   ? ", deadline " + When(heartbeat.deadline_time(), node.replica())
                                   : "";
  const std::string age = FormatAge(ToDuration(heartbeat.age()));
  const std::string heard =
      heartbeat.source() == v1::HeartbeatStatus::FIRST_SIGHT
          ? fmt::format("none in the {} since this replica first saw it", age)
          : fmt::format("{}, {} ago", Words(v1::HeartbeatStatus::Source_Name(heartbeat.source())),
                        age);
  return fmt::format("{} (grace period {}{})", heard,
                     FormatAge(ToDuration(heartbeat.grace_period())), deadline);
}

Lines ActionLines(const v1::Node& node) {
  Lines lines;
  std::string obstacle;
  for (const v1::Action& action : node.next_actions()) {
    lines.push_back(
        fmt::format("{}: {}", action.description(), ActionTime(action, node.replica())));
    const bool repeated = obstacle == action.obstacle_description();
    obstacle = action.obstacle_description();
    Wrap("  ", repeated && !obstacle.empty() ? "For the same reason." : obstacle, lines);
  }
  if (lines.empty()) lines.emplace_back("Nothing, until the node changes");
  return lines;
}

Lines NoticeLines(const v1::Node& node) {
  Lines lines;
  for (const auto* notices : {&node.replica().notices(), &node.notices()}) {
    for (const v1::Notice& notice : *notices) {
      const auto says_it = [&](const v1::Action& action) {
        return action.obstacle_description().ends_with(notice.message());
      };
      if (std::any_of(node.next_actions().begin(), node.next_actions().end(), says_it)) continue;
      Wrap("", notice.message(), lines);
      if (notice.type() != v1::Notice::SHARED_IDENTITY) continue;
      const auto& clones = node.info().shared_identity_nodes();
      Wrap("  ", Join({clones.begin(), clones.end()}, ", "), lines);
    }
  }
  return lines;
}

// "Lost", or "Answers/Lost" if the replicas disagree.
std::string MachineCell(const v1::Node& node) {
  Lines findings;
  for (const v1::Sighting& sighting : node.machine()) {
    const std::string finding = CamelCase(v1::Sighting::Finding_Name(sighting.finding()));
    if (findings.empty() || findings.back() != finding) findings.push_back(finding);
  }
  return Join(findings, "/");
}

Lines SightingLines(const v1::Node& node) {
  Lines lines;
  for (const v1::Sighting& sighting : node.machine()) {
    const std::string who =
        sighting.replica().empty() ? "This replica" : "The replica on " + sighting.replica_node();
    Wrap("", fmt::format("{}: {}", who, sighting.description()), lines);
  }
  return lines;
}

Lines HistoryLines(const v1::Node& node) {
  Lines lines;
  size_t width = 0;
  for (const v1::Transition& transition : node.history()) {
    width = std::max(width, Ago(transition.event_time(), node.replica()).size());
  }
  for (const v1::Transition& transition : node.history()) {
    Wrap(fmt::format("{:>{}}  ", Ago(transition.event_time(), node.replica()), width),
         transition.description(), lines);
  }
  return lines;
}

}  // namespace

bool AddStatus(std::string_view word, v1::NodeFilter& filter) {
  const auto means = [&](const std::string& in_json) {
    return absl::EqualsIgnoreCase(ToAbsl(word), CamelCase(in_json)) || word == in_json;
  };
  for (int state = 1; state <= v1::Node::State_MAX; ++state) {
    if (!means(v1::Node::State_Name(state))) continue;
    filter.add_states(static_cast<v1::Node::State>(state));
    return true;
  }
  for (int mark = 1; mark <= v1::NodeFilter::Mark_MAX; ++mark) {
    if (!means(v1::NodeFilter::Mark_Name(mark))) continue;
    filter.add_marks(static_cast<v1::NodeFilter::Mark>(mark));
    return true;
  }
  return false;
}

Cell StatusCell(const v1::Node& node) {
  Cell cell{CamelCase(v1::Node::State_Name(node.state())), Colour::kYellow};
  const bool overdue = node.heartbeat().overdue() && node.state() != v1::Node::UNKNOWN;
  if (node.state() == v1::Node::READY && !overdue) cell.colour = Colour::kGreen;
  if (node.state() == v1::Node::NOT_READY || node.state() == v1::Node::UNKNOWN) {
    cell.colour = Colour::kRed;
  }
  if (overdue) cell.text += ",Overdue";
  // A machine that answers is news only if its node is silent.
  if (const std::string machine = MachineCell(node);
      !machine.empty() && (machine != "Answers" || node.heartbeat().overdue()))
    cell.text += fmt::format(",Machine:{}", machine);
  if (std::ranges::count(node.taints(), kube::kShieldedTaint, &v1::Taint::key) > 0)
    cell.text += ",Shielded";
  if (node.unschedulable()) cell.text += ",SchedulingDisabled";
  for (const v1::Notice& notice : node.notices()) {
    if (notice.type() == v1::Notice::PAUSE) cell.text += ",Paused";
    if (notice.type() == v1::Notice::SHARED_IDENTITY) cell.text += ",SharedIdentity";
  }
  return cell;
}

Row NodeHeader(bool wide) {
  return Widen(Cells({"NAME", "STATUS", "ZONE", "HEARD", "PODS", "NEXT"}), wide,
               {"SOURCE", "POOL", "AGE", "VERSION", "TAINTS"});
}

Row NodeRow(const v1::Node& node, const v1::Replica& replica, bool wide) {
  return Widen({{node.name()},
                StatusCell(node),
                {OrNone(node.zone())},
                {HeardCell(node.heartbeat())},
                {std::to_string(node.pod_count())},
                {NextCell(node, replica)}},
               wide,
               {Words(v1::HeartbeatStatus::Source_Name(node.heartbeat().source())),
                OrNone(node.pool()), FormatAge(Between(node.create_time(), replica.read_time())),
                OrNone(node.info().kubelet_version()), OrNone(Join(TaintLines(node), ","))});
}

Row PodHeader(bool wide) {
  return Widen(Cells({"NAMESPACE", "NAME", "STATUS", "EVICTION", "TAINT"}), wide,
               {"NODE", "UID", "RESOURCE-VERSION"});
}

Row PodRow(const v1::BoundPod& pod, const v1::Replica& replica, bool wide) {
  Cell status{pod.marked_unready() ? "NodeUnreachable" : "NotReady", Colour::kRed};
  if (pod.withdrawn()) status.text = "Withdrawn";
  if (pod.ready()) status = {"Ready", Colour::kGreen};
  if (pod.kept_because() != v1::Action::OBSTACLE_UNSPECIFIED)
    status = {"Ready," + CamelCase(v1::Action::Obstacle_Name(pod.kept_because())), Colour::kYellow};
  if (pod.terminating()) status = {"Terminating", Colour::kYellow};
  const std::string when = pod.has_eviction() ? EvictionCell(pod.eviction(), replica) : "<none>";
  const std::string taint = OrNone(pod.eviction().taint().key());
  return Widen({{pod.namespace_()}, {pod.name()}, status, {when}, {taint}}, wide,
               {pod.node(), pod.uid(), pod.resource_version()});
}

Row ZoneHeader(bool wide) {
  return Widen(
      Cells({"NAME", "REGION", "STATE", "NODES", "NOT-READY", "OVERDUE", "WAITING", "TAINTING"}),
      wide, {"NEXT-TAINT", "EXPLANATION"});
}

Row ZoneRow(const v1::Zone& zone, const v1::Replica& replica, bool wide) {
  std::string pace = "stopped";
  if (zone.taint_rate() > 1) {
    pace = fmt::format("{:g} a second", zone.taint_rate());
  } else if (zone.taint_rate() > 0) {
    pace = "every " + FormatAge(FromSeconds(1 / zone.taint_rate()));
  }
  const bool next = zone.waiting_count() > 0 && zone.has_next_taint_time();
  return Widen({{OrNone(zone.name())},
                {OrNone(zone.region())},
                {CamelCase(v1::Zone::State_Name(zone.state())),
                 zone.state() == v1::Zone::NORMAL ? Colour::kGreen : Colour::kRed},
                {std::to_string(zone.node_count())},
                {std::to_string(zone.not_ready_count())},
                {std::to_string(zone.overdue_count())},
                {std::to_string(zone.waiting_count())},
                {zone.looking_ahead() ? "held back" : pace}},
               wide, {next ? When(zone.next_taint_time(), replica) : "<none>", zone.explanation()});
}

void Explain(const v1::Node& node, bool wide, Table& table) {
  const v1::NodeInfo& info = node.info();
  const Cell status = StatusCell(node);
  Lines why;
  Wrap("", node.explanation(), why);

  AddField(table, "Node:", {node.name()});
  AddField(table, "Status:", {status.text}, status.colour);
  AddField(table, "Why:", why);
  AddField(table, "Next:", ActionLines(node));
  AddField(table, "Note:", NoticeLines(node), Colour::kYellow);
  AddField(table, "Heartbeat:", {HeartbeatLine(node)});
  AddField(table, "Probes:", SightingLines(node));
  AddField(table, "Zone:", {Join({node.region(), node.zone()}, "/")});
  AddField(table, "Pool:", {node.pool()});
  AddField(table, "Taints:", TaintLines(node));
  AddField(table, "Pods:", {std::to_string(node.pod_count())});
  AddField(table, "Machine:",
           {Join({info.os_image(), info.architecture(), info.kubelet_version()}, ", ")});
  if (wide) {
    AddField(table, "Kernel:", {Join({info.operating_system(), info.kernel_version()}, " ")});
    AddField(table, "Runtime:", {info.container_runtime_version()});
    AddField(table, "Machine ID:", {info.machine_id()});
    AddField(table, "System UUID:", {info.system_uuid()});
    AddField(table, "Boot ID:", {info.boot_id()});
    AddField(table, "Capacity:", {Join(Pairs(info.capacity()), ", ")});
    AddField(table, "Allocatable:", {Join(Pairs(info.allocatable()), ", ")});
    AddField(table, "Labels:", Pairs(node.labels()));
  }
  AddField(table, "History:", HistoryLines(node));
  AddField(table, "Replica:", {DescribeReplica(node.replica())});
}

}  // namespace nlc::nlctl
