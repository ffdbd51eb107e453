#include "cmd/nlctl/words.h"

#include <fmt/ranges.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/strings.h"

namespace nlc::nlctl {

using google::protobuf::util::TimeUtil;

Duration ToDuration(const google::protobuf::Duration& duration) {
  // Nanoseconds would overflow for a time that is centuries away.
  return FromSeconds(static_cast<double>(TimeUtil::DurationToMicroseconds(duration)) / 1e6);
}

std::string CamelCase(const std::string& name) {
  std::string result;
  bool first = true;
  for (const char c : name) {
    if (c != '_') result += first ? c : absl::ascii_tolower(c);
    first = c == '_';
  }
  return result;
}

std::string Words(const std::string& name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"_", " "}});
}

std::string OrNone(const std::string& text) { return text.empty() ? "<none>" : text; }

Duration Between(const Timestamp& from, const Timestamp& to) { return ToDuration(to - from); }

std::string Ago(const Timestamp& time, const v1::Replica& replica) {
  return FormatAge(Between(time, replica.read_time())) + " ago";
}

std::string When(const Timestamp& time, const v1::Replica& replica) {
  const Duration wait = Between(replica.read_time(), time);
  return wait <= 500ms ? "now" : "in " + FormatAge(wait);
}

std::string Join(Lines parts, std::string_view separator) {
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string_view ProvisoOf(v1::Action::Obstacle obstacle) {
  // In the order of the enum.
  constexpr std::array<std::string_view, v1::Action::Obstacle_ARRAYSIZE> kProvisos = {
      "",
      "once the caches are loaded",
      "once the API server works",
      "after a fresh grace period",
      "once the cluster-wide hold ends",
      "once the cluster's pause ends",
      "once the node's pause ends",
      "one node at a time",
      "once a good policy is loaded",
      "only if the policy changes",
      "once a zone has a Ready node",
      "at its turn in the zone",
      "when its disruption budget allows",
      "once the old pods are gone",
      "once the request succeeds",
      "once the other workers are heard",
      "once fewer nodes are lost",
      "not sooner, as it is the last ready pod",
      "when the grace period ends",
      "only if they fail their readiness checks",
      "unless they pass their readiness checks",
      "only if the machine stops answering",
      "by the built-in controller",
      "once its pods are marked unready",
      "once the cluster permits it",
      "not sooner, as it may be a primary",
      "not sooner, as half of the pods must stay",
      "not sooner, by its pool's policy",
      "only after a fence, as it has a volume",
      "once it is known to be off",
      "once its fence agent passes a check",
      "only by hand",
      "once no pod on it serves",
      "once its pool's limit allows"};
  static_assert(!kProvisos.back().empty());
  return kProvisos.at(v1::Action::Obstacle_IsValid(obstacle) ? obstacle : 0);
}

std::string ActionCell(const v1::Action& action, const v1::Replica& replica) {
  // In the order of the enum.
  constexpr std::array<std::string_view, v1::Action::Type_ARRAYSIZE> kDeeds = {
      "act",
      "mark the node Unknown",
      "update the node's taints",
      "taint the node",
      "fence the node",
      "lift the fence",
      "let pods be scheduled",
      "mark pods unready",
      "evict pods",
      "mark pods ready",
      "mark pods unready",
      "mark pods ready",
      "mark pods unready",
      "hold the built-in controller back",
      "remove terminating pods",
      "mark the pod network down",
      "ask the fence agent",
      "switch the machine off"};
  static_assert(!kDeeds.back().empty());
  std::string text(kDeeds.at(v1::Action::Type_IsValid(action.type()) ? action.type() : 0));
  if (action.has_due_time()) text += " " + When(action.due_time(), replica);
  const bool queued = action.obstacle() == v1::Action::ZONE_QUEUE && action.queue_position() > 0;
  return Join({text, std::string(ProvisoOf(action.obstacle()))},
              action.has_due_time() ? ", " : " ") +
         (queued ? fmt::format(" (number {})", action.queue_position()) : "");
}

std::string ActionTime(const v1::Action& action, const v1::Replica& replica) {
  if (action.obstacle() == v1::Action::POLICY_NEVER) return "never";
  if (!action.has_due_time())
    return action.obstacle() == v1::Action::BUILT_IN ? "not by us" : "held back";
  const bool several = action.type() == v1::Action::EVICT_PODS && action.pod_count() > 1;
  const std::string when = (several ? "the first " : "") + When(action.due_time(), replica);
  return action.obstacle() == v1::Action::DISRUPTION_BUDGET ? when + ", when maxWait ends" : when;
}

std::string DescribeReplica(const v1::Replica& replica) {
  const std::string view =
      replica.has_view_age() ? fmt::format("view {} old", FormatAge(ToDuration(replica.view_age())))
                             : "no view yet";
  return Join(
      {replica.identity(), fmt::format("({}{}, {})", replica.companion() ? "companion, " : "",
                                       Words(v1::Replica::Role_Name(replica.role())), view)},
      " ");
}

Row Cells(std::initializer_list<std::string> texts) {
  Row row;
  for (const std::string& text : texts) row.push_back({text});
  return row;
}

Row Widen(Row row, bool wide, std::initializer_list<std::string> more) {
  if (wide) std::ranges::copy(Cells(more), std::back_inserter(row));
  return row;
}

void Wrap(std::string_view prefix, const std::string& sentence, Lines& lines) {
  constexpr size_t kWidth = 84;
  if (sentence.empty()) return;
  std::string line(prefix);
  for (const absl::string_view word : absl::StrSplit(sentence, ' ')) {
    if (line.size() > prefix.size()) {
      if (DisplayWidth(line) + 1 + DisplayWidth(ToStd(word)) > kWidth) {
        lines.push_back(std::exchange(line, std::string(prefix.size(), ' ')));
      } else {
        line += ' ';
      }
    }
    line += ToStd(word);
  }
  lines.push_back(line);
}

void AddField(Table& table, std::string label, const Lines& lines, Colour colour) {
  for (const std::string& line : lines) {
    if (!line.empty()) table.Add({{std::exchange(label, "")}, {line, colour}});
  }
}

std::string Count(int count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string Some(const google::protobuf::RepeatedPtrField<std::string>& names, int count) {
  const int shown = std::min(names.size(), 3);
  std::string first = Join({names.begin(), names.begin() + shown}, ", ");
  if (count <= shown) return first;
  return shown == 0 ? Count(count, "node") : fmt::format("{} and {} more", first, count - shown);
}

}  // namespace nlc::nlctl
