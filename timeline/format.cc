#include "timeline/format.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "base/status.h"
#include "google/protobuf/util/time_util.h"

namespace nlc::timeline {

using google::protobuf::util::TimeUtil;

namespace {

constexpr int kVersion = 2;

// So that nothing read from a stored timeline can overflow, or index out of bounds.
bool IsSound(const google::protobuf::Timestamp& time) {
  constexpr int64_t kYear2200 = 7'258'118'400;
  return time.seconds() >= 0 && time.seconds() < kYear2200 && time.nanos() >= 0 &&
         time.nanos() < 1'000'000'000;
}

bool IsSound(const v1::Incident& incident) {
  const auto names_a_node = [&](int index) { return index >= 0 && index < incident.nodes_size(); };
  const auto sound_entry = [&](const Entry& entry) {
    return IsSound(entry.event_time()) && IsSound(entry.last_time()) &&
           absl::c_all_of(entry.node_indexes(), names_a_node);
  };
  const auto sound_impact = [](const v1::Impact& impact) {
    const google::protobuf::Duration& time = impact.pod_time();
    return time.seconds() >= 0 && time.seconds() <= TimeUtil::kDurationMaxSeconds &&
           time.nanos() >= 0 && time.nanos() < 1'000'000'000 && IsSound(impact.update_time());
  };
  const auto sound_history = [](const v1::WorkloadHistory& history) {
    return absl::c_all_of(history.periods(), [](const auto& period) {
      return v1::Period::State_IsValid(period.state()) && IsSound(period.start_time()) &&
             IsSound(period.end_time());
    });
  };
  return absl::c_all_of(incident.workloads(), sound_history) && IsSound(incident.start_time()) &&
         IsSound(incident.end_time()) && IsSound(incident.update_time()) &&
         absl::c_all_of(incident.troubled_node_indexes(), names_a_node) &&
         absl::c_all_of(incident.entries(), sound_entry) &&
         absl::c_all_of(incident.impacts(), sound_impact);
}

// A full incident still takes one entry or impact of each new kind, and escaping can lengthen a
// text that was cut. So a Ledger passes those limits, but never doubles them.
bool IsWithinLimits(const v1::Incident& incident) {
  constexpr size_t kLongestNodeName = 253;
  size_t bytes_of_names = 0;
  for (const std::string& name : incident.nodes()) {
    if (name.size() > kLongestNodeName) return false;
    bytes_of_names += name.size() + 1;
  }
  constexpr size_t kLeastBytesOfAHistory = 16;
  size_t bytes_of_periods = 0;
  for (const v1::WorkloadHistory& history : incident.workloads())
    bytes_of_periods += std::max(history.ByteSizeLong(), kLeastBytesOfAHistory);
  const auto is_short = [](const auto& part) { return part.workload().size() <= 2 * kLongestName; };
  const auto is_small = [&](const Entry& entry) {
    return entry.node_indexes_size() <= incident.nodes_size() && entry.nodes().empty() &&
           entry.reason().size() <= 2 * kLongestReason &&
           entry.taint().size() <= 2 * kLongestName &&
           entry.workloads_size() <= kMostWorkloadsOfAnEntry &&
           absl::c_all_of(entry.workloads(), is_short);
  };
  return bytes_of_names <= kMostBytesOfNames + kLongestNodeName + 1 &&
         incident.troubled_node_indexes_size() <= incident.nodes_size() &&
         bytes_of_periods <= 2 * kMostBytesOfPeriods &&
         incident.entries_size() <= 2 * kMostEntries &&
         incident.impacts_size() <= 2 * kMostImpacts &&
         absl::c_all_of(incident.entries(), is_small) &&
         absl::c_all_of(incident.impacts(), is_short);
}

bool IsSound(const v1::Timeline& timeline, size_t bytes) {
  constexpr size_t kLeastBytesOfAnIncident = 18;  // its start time and its update time
  const size_t incidents = timeline.incidents().size();
  // A Ledger never drops its only incident.
  return (bytes <= kMostBytes || incidents == 1) &&
         incidents <= kMostBytes / kLeastBytesOfAnIncident && IsSound(timeline.write_time()) &&
         IsSound(timeline.start_time()) &&
         absl::c_all_of(timeline.incidents(), [](const v1::Incident& each) {
           return IsWithinLimits(each) && IsSound(each);
         });
}

}  // namespace

std::string Encode(std::string_view serialized) {
  return fmt::format("{}:{}", kVersion, absl::Base64Escape(ToAbsl(serialized)));
}

absl::StatusOr<v1::Timeline> Decode(std::string_view text) {
  const size_t colon = text.find(':');
  int version = 0;
  const bool versioned =
      colon != std::string_view::npos && absl::SimpleAtoi(ToAbsl(text.substr(0, colon)), &version);
  if (versioned && version > kVersion) {
    return absl::UnimplementedError(
        fmt::format("its format has version {}, which only a later release reads", version));
  }

  std::string bytes;
  v1::Timeline timeline;
  const bool sound = version >= 1 && text.size() <= kLongestText &&
                     absl::Base64Unescape(ToAbsl(text.substr(colon + 1)), &bytes) &&
                     timeline.ParseFromString(bytes) && IsSound(timeline, bytes.size());
  if (!sound) return absl::DataLossError("it is damaged");
  if (version == 1) {
    for (v1::Incident& incident : *timeline.mutable_incidents())
      incident.set_predates_downtime(true);
  }
  return timeline;
}

google::protobuf::Timestamp ToMessage(WallTime time) {
  return TimeUtil::MillisecondsToTimestamp(
      std::chrono::floor<std::chrono::milliseconds>(time).time_since_epoch().count());
}

WallTime FromMessage(const google::protobuf::Timestamp& time) {
  return WallTime(std::chrono::milliseconds(TimeUtil::TimestampToMilliseconds(time)));
}

google::protobuf::Duration ToMessage(std::chrono::milliseconds duration) {
  return TimeUtil::MillisecondsToDuration(
      std::clamp<int64_t>(duration.count(), 0, TimeUtil::kDurationMaxSeconds * 1000));
}

std::chrono::milliseconds FromMessage(const google::protobuf::Duration& duration) {
  return std::chrono::milliseconds(TimeUtil::DurationToMilliseconds(duration));
}

}  // namespace nlc::timeline
