#include "test/timelines/transcript.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "test/sim/store.h"
#include "timeline/format.h"
#include "timeline/queries.h"

namespace nlc::timelines {
namespace {

// Rounded down, so that anything early shows, while the network's milliseconds do not.
std::string Seconds(Instant when) {
  const auto tenths = (when - sim::kStart) / 100ms;
  return fmt::format("{}.{}s", tenths / 10, tenths % 10);
}

std::string Abridged(const std::string& text) {
  // A trial write stores its own time, to the microsecond.
  const std::string stable = text.substr(0, text.find('=', text.find("/write-check")));
  return absl::StrReplaceAll(stable, {{"node.kubernetes.io/", ""},
                                      {"node-lifecycle-controller/", "nlc/"},
                                      {" node-lifecycle-controller:", ":"}});
}

struct Entry {
  auto key() const { return std::tie(time, who, before_names, after_names); }

  std::string time;
  std::string who;
  std::string before_names;
  std::vector<std::string> names;
  std::string after_names;
};

Entry EntryOf(const sim::Line& line, bool with_time) {
  Entry entry{with_time ? fmt::format("{:>7} ", Seconds(line.at)) : "", line.who,
              Abridged(line.text)};
  const std::string text = entry.before_names;
  if (text.starts_with("node ") || text.starts_with("pod ") || text.starts_with("lease ")) {
    const size_t name = text.find(' ') + 1;
    const size_t colon = text.find(':');
    entry.before_names = text.substr(0, name);
    entry.names = {text.substr(name, colon - name)};
    entry.after_names = text.substr(colon);
  }
  return entry;
}

template <typename Names, typename Counts>
std::string NonZero(std::string_view title, const Names& names, const Counts& counts) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (const auto count = counts.at(i); count > 0) text += fmt::format(" {}={}", names[i], count);
  }
  return fmt::format("{}:{}", title, text.empty() ? " none" : text);
}

}  // namespace

std::vector<std::string> Transcribe(std::span<const sim::Line> lines,
                                    const std::vector<std::string>& shown, bool with_times) {
  std::vector<Entry> entries;
  for (const sim::Line& line : lines) {
    const auto mentioned = [&](const std::string& text) {
      return line.text.find(text) != std::string::npos;
    };
    const bool stored = line.kind == sim::Line::Kind::kStored && line.who != sim::kByOperator;
    const bool said = line.kind == sim::Line::Kind::kEvent || line.kind == sim::Line::Kind::kLog ||
                      line.kind == sim::Line::Kind::kHeartbeat;
    if (!stored && !(said && std::ranges::any_of(shown, mentioned))) continue;
    Entry entry = EntryOf(line, with_times);
    const auto same = std::ranges::find(entries, entry.key(), &Entry::key);
    if (same != entries.end() && !entry.names.empty()) {
      same->names.push_back(entry.names.front());
    } else {
      entries.push_back(std::move(entry));
    }
  }
  constexpr size_t kMostNames = 8;
  std::vector<std::string> result;
  for (Entry& entry : entries) {
    std::ranges::sort(entry.names);
    const std::string names = entry.names.size() > kMostNames
                                  ? fmt::format("({} of them)", entry.names.size())
                                  : absl::StrJoin(entry.names, " ");
    result.push_back(fmt::format("{}{:<7} {}{}{}", entry.time, entry.who, entry.before_names, names,
                                 entry.after_names));
  }
  return result;
}

std::vector<std::string> Explain(const sim::Process& replica, std::string_view node) {
  const model::NodeSnapshotRef snapshot = replica.board().One(node).nodes.at(0);
  std::vector<std::string> result;
  if (!snapshot->pool->name.empty()) result.push_back("pool " + snapshot->pool->name);
  if (snapshot->machine) {
    result.push_back(fmt::format(
        "machine: {}", model::kFindingNames.at(static_cast<size_t>(snapshot->machine->finding))));
  }
  for (const model::PendingStep& step : snapshot->steps) {
    std::string& text = result.emplace_back(model::kStepNames.at(static_cast<size_t>(step.step)));
    if (step.obstacle == model::Obstacle::kPolicyNever) text += fmt::format(" ({})", step.pods);
    if (step.due != kNever && step.due > replica.Now())
      text += " at " + Seconds(replica.TrueTime(step.due));
    if (step.obstacle != model::Obstacle::kNone) {
      text += fmt::format(", obstacle {}",
                          model::kObstacleNames.at(static_cast<size_t>(step.obstacle)));
    }
  }
  if (snapshot->shield != model::ShieldReason::kNone) result.emplace_back("shielded");
  if (snapshot->switched_off) result.emplace_back("switched off");
  if (snapshot->evacuating) result.emplace_back("being evacuated");
  if (snapshot->beyond_shield) result.emplace_back("beyond a shield");
  if (snapshot->void_pause) result.emplace_back("its pause is void");
  if (snapshot->pause)
    result.push_back("paused since " + Seconds(replica.TrueTime(snapshot->pause->since)));
  if (snapshot->pods_left_unready > 0)
    result.push_back(fmt::format("pods left unready: {}", snapshot->pods_left_unready));
  if (result.empty()) result.emplace_back("nothing to do");
  return result;
}

std::vector<std::string> DescribeDowntime(const sim::Process& replica, const sim::World& world) {
  namespace v1 = nodelifecycle::v1;
  const auto seconds = [&](const google::protobuf::Timestamp& time) {
    return Seconds(world.now() - (world.wall() - timeline::FromMessage(time)));
  };
  v1::Timeline record;
  record.ParseFromString(*replica.board().Cluster()->timeline.bytes);
  const auto report = timeline::Answer(v1::GetReportRequest(), record, world.wall()).value();
  std::vector<std::string> result;
  for (const v1::WorkloadHistory& history : report.workloads()) {
    for (const v1::Period& period : history.periods()) {
      result.push_back(fmt::format("{} {} from {} to {}", history.workload(),
                                   v1::Period::State_Name(period.state()),
                                   seconds(period.start_time()),
                                   period.has_end_time() ? seconds(period.end_time()) : "now"));
    }
  }
  if (result.empty()) result.emplace_back("no workload was hurt");
  return result;
}

std::vector<std::string> DescribeZones(const sim::Process& replica) {
  constexpr std::array<std::string_view, 3> kStates = {"Normal", "PartialDisruption",
                                                       "FullDisruption"};
  const model::ClusterSnapshotRef cluster = replica.board().Cluster();
  std::vector<std::string> result;
  result.reserve(cluster->zones.size());
  for (const model::ZoneSnapshot& zone : cluster->zones) {
    result.push_back(fmt::format("zone '{}': {}, {} of {} not ready, rate {}, {} tainted{}",
                                 *zone.name, kStates.at(static_cast<size_t>(zone.state)),
                                 zone.not_ready, zone.size, zone.rate, zone.taints_added,
                                 zone.looking_ahead ? ", looking ahead" : ""));
  }
  return result;
}

std::vector<std::string> DescribeCounts(const sim::Process& replica, std::string_view group) {
  const model::Stats stats = replica.board().Cluster()->stats;
  if (group == "writes") {
    return {NonZero("applied", model::kStepNames, stats.applied),
            NonZero("rehearsed", model::kStepNames, stats.dry_run)};
  }
  if (group == "outages") return {NonZero(group, model::kOutageCauseNames, stats.outages)};
  if (group == "rivals") return {fmt::format("writes of a rival: {}", stats.rival_writes)};
  if (group == "comparisons") {
    return {NonZero(group, model::kComparisonNames, stats.comparisons),
            fmt::format("ours were earlier by {:.0f}s in all", stats.verdict_lead.sum_seconds)};
  }
  if (group != "lateness") throw std::invalid_argument("there are no such counts");
  return {
      fmt::format("deletions were late by {:.0f}s in all", stats.deletion_lateness.sum_seconds)};
}

}  // namespace nlc::timelines
