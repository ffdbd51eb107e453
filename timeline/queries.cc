#include "timeline/queries.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "base/status.h"
#include "kube/objects/validation.h"
#include "timeline/format.h"
#include "timeline/ledger.h"

namespace nlc::timeline {
namespace {

template <typename Request>
absl::StatusOr<WallTime> EarliestOf(const Request& request, WallTime now) {
  if (!request.has_since()) return WallTime();
  if (request.since().seconds() < 0 || request.since().nanos() < 0)
    return InvalidArgument("since: it must not be negative");
  return request.since().seconds() > 2 * kMostAge / 1s ? WallTime()
                                                       : now - FromMessage(request.since());
}

template <typename Field, typename Predicate>
void EraseIf(Field& field, Predicate unwanted) {
  field.erase(std::remove_if(field.begin(), field.end(), unwanted), field.end());
}

// Puts names in place of indexes, and entries in the order of time.
void Present(v1::Incident& incident) {
  constexpr int kMostNames = 100;
  constexpr int kMostNamesOfAnEntry = 10;
  for (Entry& entry : *incident.mutable_entries()) {
    for (const int index : entry.node_indexes()) {
      if (entry.nodes_size() < kMostNamesOfAnEntry) entry.add_nodes(incident.nodes(index));
    }
    entry.clear_node_indexes();
  }
  std::multimap<WallTime, Entry> by_time;
  for (const Entry& entry : incident.entries())
    by_time.emplace(FromMessage(entry.event_time()), entry);
  incident.clear_entries();
  for (auto& [time, entry] : by_time) *incident.add_entries() = std::move(entry);
  incident.clear_troubled_node_indexes();
  if (incident.nodes_size() > kMostNames)
    incident.mutable_nodes()->DeleteSubrange(kMostNames, incident.nodes_size() - kMostNames);
}

// False if the incident does not name the node.
bool Narrow(v1::Incident& incident, const std::string& node) {
  const auto found = std::find(incident.nodes().begin(), incident.nodes().end(), node);
  if (found == incident.nodes().end()) return false;
  const auto index = static_cast<int>(found - incident.nodes().begin());
  EraseIf(*incident.mutable_entries(), [&](const Entry& entry) {
    return (entry.node_count() > 0 || entry.pod_count() > 0) &&
           std::ranges::count(entry.node_indexes(), index) == 0;
  });
  for (Entry& entry : *incident.mutable_entries()) {
    if (entry.node_indexes().empty()) continue;
    entry.clear_node_indexes();
    entry.add_node_indexes(index);
  }
  return true;
}

bool HurtAnything(const v1::Incident& incident) {
  return !incident.impacts().empty() ||
         std::any_of(incident.entries().begin(), incident.entries().end(), [](const Entry& entry) {
           return entry.type() == Entry::VERDICT || entry.type() == Entry::NODE_NOT_READY ||
                  entry.type() == Entry::HOLD_STARTED;
         });
}

}  // namespace

absl::StatusOr<v1::GetTimelineResponse> Answer(const v1::GetTimelineRequest& request,
                                               v1::Timeline timeline, WallTime now) {
  NLC_ASSIGN_OR_RETURN(const WallTime earliest, EarliestOf(request, now));
  if (!request.node().empty())
    NLC_RETURN_IF_ERROR(WithContext(kube::ValidateObjectName(request.node()), "node"));

  v1::GetTimelineResponse response;
  for (v1::Incident& incident : *timeline.mutable_incidents()) {
    if (!request.node().empty() && !Narrow(incident, request.node())) continue;
    EraseIf(*incident.mutable_entries(),
            [&](const Entry& entry) { return FromMessage(entry.last_time()) < earliest; });
    if (incident.entries().empty()) continue;
    incident.clear_impacts();
    Present(incident);
    *response.add_incidents() = std::move(incident);
  }
  return response;
}

absl::StatusOr<v1::GetReportResponse> Answer(const v1::GetReportRequest& request,
                                             v1::Timeline timeline, WallTime now) {
  NLC_ASSIGN_OR_RETURN(const WallTime earliest, EarliestOf(request, now));
  v1::GetReportResponse response;
  *response.mutable_start_time() =
      ToMessage(std::max(earliest, FromMessage(timeline.start_time())));

  std::map<int, v1::Impact> totals;
  for (v1::Incident& incident : *timeline.mutable_incidents()) {
    if (!incident.has_end_time()) RunOn(incident, now);
    EraseIf(*incident.mutable_impacts(),
            [](const v1::Impact& impact) { return impact.pod_count() == 0; });
    if (FromMessage(incident.update_time()) < earliest || !HurtAnything(incident)) continue;
    for (const v1::Impact& impact : incident.impacts()) {
      v1::Impact& total = totals[impact.type()];
      total.set_type(impact.type());
      total.set_pod_count(total.pod_count() + impact.pod_count());
      total.set_open_pod_count(total.open_pod_count() + impact.open_pod_count());
      *total.mutable_pod_time() =
          ToMessage(FromMessage(total.pod_time()) + FromMessage(impact.pod_time()));
    }
    Present(incident);
    *response.add_incidents() = std::move(incident);
  }
  for (auto& [type, total] : totals) *response.add_totals() = std::move(total);
  return response;
}

}  // namespace nlc::timeline
