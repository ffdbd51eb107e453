#include "cmd/nlctl/workload_views.h"

#include <fmt/format.h>

#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/strip.h"
#include "base/strings.h"
#include "cmd/nlctl/incident_words.h"

namespace nlc::nlctl {
namespace {

using Status = v1::GetStatusResponse;

std::string NameOf(const v1::Workload& workload) {
  return Shortened(workload.kind() + "/" + workload.name());
}

// "down for 12s", or empty.
std::string FareCell(const v1::Workload& workload, const v1::Replica& replica) {
  if (!workload.has_state_time()) return "";
  return fmt::format("{} for {}", WordsFor(workload.state()),
                     FormatAge(Between(workload.state_time(), replica.read_time())));
}

Colour GravityOf(const v1::Workload& workload) {
  return workload.ready_elsewhere_count() == 0 ? Colour::kRed : Colour::kYellow;
}

std::string ModeOf(const v1::Replica& replica) {
  if (replica.role() == v1::Replica::DRY_RUN)
    return replica.companion() ? "dry run of a companion" : "dry run";
  return replica.companion() ? "companion" : "alone";
}

Cell ActingCell(const Status& status) {
  switch (status.acting()) {
    case Status::CONTROLLER:
      return {status.replica().companion()
                  ? "this controller; the built-in one has not been seen to act"
                  : "this controller"};
    case Status::BUILT_IN:
      return {"the built-in controller"};
    case Status::BOTH:
      return {"this controller and the built-in one"};
    case Status::NOBODY:
      return {"NOBODY", Colour::kRed};
    default:
      return {"not known: the built-in controller has not been seen to act", Colour::kYellow};
  }
}

std::string NodesLine(const Status::NodeCounts& nodes) {
  const auto if_any = [](int count, std::string_view what) {
    return count > 0 ? fmt::format("{} {}", count, what) : "";
  };
  return Join({fmt::format("{} Ready", nodes.ready()), if_any(nodes.not_ready(), "NotReady"),
               if_any(nodes.unknown(), "Unknown"), if_any(nodes.starting(), "Starting")},
              ", ") +
         (nodes.overdue() > 0 ? fmt::format(" ({} overdue)", nodes.overdue()) : "") +
         (nodes.drained() > 0 ? fmt::format("; {} away after a drain", nodes.drained()) : "");
}

std::string PolicyLine(const Status& status) {
  if (status.pools().empty()) return "none, so every node has the defaults";
  return fmt::format("{}: {}, loaded {}", Count(status.pools_size(), "pool"),
                     Some(status.pools(), status.pools_size()),
                     Ago(status.policy_time(), status.replica()));
}

void AddHurtWorkloads(const Status& status, Table& table) {
  const auto is_loading = [](const v1::Notice& each) { return each.type() == v1::Notice::LOADING; };
  if (absl::c_any_of(status.replica().notices(), is_loading))
    return AddField(table, "Workloads:", {"not known yet"});
  if (status.hurt_workload_count() == 0) return AddField(table, "Workloads:", {"none is hurt"});
  AddField(
      table, "Workloads:",
      {fmt::format("{} hurt, {} down", status.hurt_workload_count(), status.down_workload_count())},
      status.down_workload_count() > 0 ? Colour::kRed : Colour::kYellow);
  for (const v1::Workload& workload : status.workloads()) {
    const std::string ready =
        fmt::format("{} of {} serving", workload.ready_count(), workload.pod_count());
    AddField(table, "",
             {fmt::format("  {}/{}: {}", workload.namespace_(), NameOf(workload),
                          Join({FareCell(workload, status.replica()),
                                workload.state() == v1::Period::UNKNOWN ? "" : ready},
                               ", "))});
    Lines lines;
    if (workload.has_next_action())
      Wrap("    ", "Next: " + ActionCell(workload.next_action(), status.replica()) + ".", lines);
    Wrap("    ", workload.remedy(), lines);
    if (!workload.command().empty()) lines.push_back("      $ " + workload.command());
    AddField(table, "", lines);
  }
}

void AddProblems(const Status& status, std::string_view program, Table& table) {
  if (status.problems().empty()) AddField(table, "Problems:", {"none"}, Colour::kGreen);
  for (const Status::Problem& problem : status.problems()) {
    Lines lines;
    Wrap("", problem.message(), lines);
    AddField(table, "Problem:", lines, Colour::kYellow);
    absl::string_view command = problem.command();
    const bool is_ours = absl::ConsumePrefix(&command, "nlctl");
    AddField(table, "", {fmt::format("  $ {}{}", is_ours ? program : "", ToStd(command))});
  }
}

// "in 5s", "in 5s to 2m", "1 of 3 in 5s", or "never".
std::string SpanText(const v1::Span& span, int out_of) {
  if (span.count() == 0) return "never";
  if (span.count() == out_of && ToDuration(span.last()) == 0s) return "now";
  const auto rounded = [](const google::protobuf::Duration& time) {
    return FormatAge(ToDuration(time) + 500ms);
  };
  const std::string first = rounded(span.first());
  const std::string last = rounded(span.last());
  return fmt::format("{}in {}{}",
                     span.count() < out_of ? fmt::format("{} of {} ", span.count(), out_of) : "",
                     first, first == last ? "" : " to " + last);
}

Row ForecastRow(const v1::WorkloadForecast& fate, bool fences, bool wide) {
  const v1::Workload& workload = fate.workload();
  const int serving = workload.ready_count() - workload.ready_elsewhere_count();
  const auto explained = [](const std::string& text, v1::Action::Obstacle why) {
    return Join({text, std::string(ProvisoOf(why))}, ", ");
  };
  const Row row = {
      {workload.namespace_()},
      {NameOf(workload)},
      {fmt::format("{}/{}", workload.affected_count(), workload.pod_count())},
      {workload.ready_elsewhere_count() == 0 ? "NONE"
                                             : std::to_string(workload.ready_elsewhere_count()),
       GravityOf(workload)},
      {serving == 0 ? "already"
                    : explained(SpanText(fate.unready(), serving), fate.waits_because())},
      {explained(SpanText(fate.evicted(), workload.affected_count()), fate.obstacle())}};
  return Widen(Widen(row, fences, {SpanText(fate.fenced(), workload.affected_count())}), wide,
               {Join({workload.nodes().begin(), workload.nodes().end()}, ",")});
}

void AddForecastSummary(const v1::ForecastResponse& forecast, Table& table) {
  const int nodes = forecast.node_count();
  const auto down = absl::c_count_if(forecast.workloads(), [](const auto& fate) {
    return fate.workload().ready_elsewhere_count() == 0;
  });
  AddField(table, "If:", {Count(nodes, "node") + " died now"});
  AddField(table, "Unknown:", {SpanText(forecast.verdicts(), nodes)});
  AddField(table, "NoExecute:", {SpanText(forecast.taints(), nodes)});
  if (forecast.fences().count() > 0)
    AddField(table, "Fenced:", {SpanText(forecast.fences(), nodes) + ", given a proof"});
  Lines milestones;
  for (const v1::Milestone& milestone : forecast.milestones()) {
    Wrap(fmt::format("in {}: ", FormatAge(ToDuration(milestone.after()))), milestone.description(),
         milestones);
  }
  if (milestones.empty()) milestones.emplace_back("neither the brake nor the hold steps in");
  AddField(table, "Safeguards:", milestones);
  AddField(table, "Workloads:",
           {fmt::format("{} would lose pods, and {} would have no ready pod left",
                        forecast.total_count(), down)},
           down > 0 ? Colour::kRed : Colour::kNone);
}

}  // namespace

Row WorkloadHeader(bool wide) {
  return Widen(Cells({"NAMESPACE", "WORKLOAD", "READY", "STATE", "ON-FAILING-NODES", "NEXT"}), wide,
               {"READY-ELSEWHERE", "NODES", "HELD-BACK-BY"});
}

Row WorkloadRow(const v1::Workload& workload, const v1::Replica& replica, bool wide) {
  return Widen(
      {{workload.namespace_()},
       {NameOf(workload)},
       {fmt::format("{}/{}", workload.ready_count(), workload.pod_count()), GravityOf(workload)},
       {OrNone(FareCell(workload, replica))},
       {std::to_string(workload.affected_count())},
       {workload.has_next_action() ? ActionCell(workload.next_action(), replica) : "<none>"}},
      wide,
      {std::to_string(workload.ready_elsewhere_count()),
       OrNone(Join({workload.nodes().begin(), workload.nodes().end()}, ",")),
       OrNone(workload.next_action().obstacle_description().empty()
                  ? Join({workload.remedy(), workload.command()}, " ")
                  : workload.next_action().obstacle_description())});
}

void DescribeStatus(const Status& status, std::string_view program, Table& table) {
  const v1::Replica& replica = status.replica();
  const Cell acting = ActingCell(status);
  const bool answered = !replica.identity().empty();
  AddField(table, "Mode:", {ModeOf(replica)});
  AddField(table, "Acting:", {acting.text}, acting.colour);
  if (replica.role() != v1::Replica::DRY_RUN)
    AddField(table, "Leader:", {OrNone(replica.leader())});
  if (answered) {
    AddField(table, "Probes:",
             {status.probing() ? "on" : "off, so a dead pod is found only by its node's silence"});
    AddField(table, "Policy:", {PolicyLine(status)});
  }
  if (status.has_nodes()) AddField(table, "Nodes:", {NodesLine(status.nodes())});
  if (answered) AddHurtWorkloads(status, table);
  if (status.has_next_action()) {
    AddField(table, "Next:",
             {fmt::format("{} ({}): {}", status.next_action().description(),
                          status.next_action_node(), ActionTime(status.next_action(), replica))});
  }
  AddProblems(status, program, table);
  if (answered) AddField(table, "Replica:", {DescribeReplica(replica)});
}

void DescribeForecast(const v1::ForecastResponse& forecast, bool wide, Table& table) {
  AddForecastSummary(forecast, table);
  const bool fences = forecast.fences().count() > 0;
  if (!forecast.workloads().empty()) {
    table.BeginSection();
    table.Add(Widen(
        Widen(Cells({"NAMESPACE", "WORKLOAD", "PODS-LOST", "READY-LEFT", "UNREADY", "EVICTED"}),
              fences, {"FENCED"}),
        wide, {"NODES"}));
  }
  for (const v1::WorkloadForecast& fate : forecast.workloads())
    table.Add(ForecastRow(fate, fences, wide));

  table.BeginSection();
  Lines notes;
  if (forecast.workloads_size() < forecast.total_count())
    Wrap("", fmt::format("Only the worst {} are listed.", forecast.workloads_size()), notes);
  if (forecast.has_cut_short_after()) {
    Wrap("",
         fmt::format(R"(It looks only {} ahead, so "never" means not by then.)",
                     FormatAge(ToDuration(forecast.cut_short_after()))),
         notes);
  }
  for (const std::string& caveat : forecast.caveats()) Wrap("", caveat, notes);
  AddField(table, "Note:", notes);
}

}  // namespace nlc::nlctl
