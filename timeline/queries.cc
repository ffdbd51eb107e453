#include "timeline/queries.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "base/status.h"
#include "kube/objects/validation.h"
#include "timeline/format.h"
#include "timeline/ledger.h"
#include "timeline/periods.h"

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

// A node that was only late with a heartbeat is not.
bool IsWorthReporting(const v1::Incident& incident) {
  const auto is_grave = [](const Entry& entry) {
    return (BeginsAFailure(entry.type()) && entry.type() != Entry::NODE_SILENT) ||
           entry.type() == Entry::NODE_REBOOTED || entry.type() == Entry::HOLD_STARTED;
  };
  return !incident.planned() &&
         (!incident.impacts().empty() || !incident.workloads().empty() ||
          std::any_of(incident.entries().begin(), incident.entries().end(), is_grave));
}

// Leaves out the pods and the time from before `earliest`.
void ClipImpacts(v1::Incident& incident, WallTime earliest, WallTime now) {
  for (v1::Impact& impact : *incident.mutable_impacts()) {
    if (FromMessage(incident.start_time()) >= earliest) break;
    const WallTime changed =
        FromMessage(impact.has_update_time() ? impact.update_time() : incident.update_time());
    if (changed < earliest) impact.set_pod_count(impact.open_pod_count());
    const auto most = std::chrono::floor<std::chrono::milliseconds>(
        (impact.open_pod_count() > 0 ? now : changed) - earliest);
    *impact.mutable_pod_time() =
        ToMessage(std::min(FromMessage(impact.pod_time()), most * impact.pod_count()));
  }
  EraseIf(*incident.mutable_impacts(),
          [](const v1::Impact& impact) { return impact.pod_count() == 0; });
}

// Also drops those that have no period from `earliest` on.
void SumUpWorstFirst(google::protobuf::RepeatedPtrField<v1::WorkloadHistory>& histories,
                     WallTime earliest, WallTime now) {
  for (v1::WorkloadHistory& history : histories) SumUp(history, earliest, now);
  EraseIf(histories, [](const v1::WorkloadHistory& history) { return history.periods().empty(); });
  const auto gravity = [](const v1::WorkloadHistory* history) {
    return std::tuple(FromMessage(history->downtime()), FromMessage(history->unknown_time()),
                      FromMessage(history->dead_pod_ready_time()),
                      FromMessage(history->degraded_time()));
  };
  std::sort(histories.pointer_begin(), histories.pointer_end(), [&](const auto* a, const auto* b) {
    return std::pair(gravity(b), a->workload()) < std::pair(gravity(a), b->workload());
  });
}

// Sums the impacts of the report's incidents by type. A pod that several of them hit counts once.
void AddTotals(v1::GetReportResponse& report) {
  std::map<int, std::pair<v1::Impact, std::set<uint32_t>>> totals;
  for (v1::Incident& incident : *report.mutable_incidents()) {
    for (v1::Impact& impact : *incident.mutable_impacts()) {
      auto& [total, hashes] = totals[impact.type()];
      int new_pods = impact.pod_count();
      for (const uint32_t hash : impact.pod_hashes())
        new_pods -= hashes.insert(hash).second ? 0 : 1;
      impact.clear_pod_hashes();
      total.set_type(impact.type());
      total.set_pod_count(total.pod_count() + std::max(0, new_pods));
      total.set_open_pod_count(total.open_pod_count() + impact.open_pod_count());
      *total.mutable_pod_time() =
          ToMessage(FromMessage(total.pod_time()) + FromMessage(impact.pod_time()));
    }
  }
  for (const auto& [type, sum] : totals) *report.add_totals() = sum.first;
}

// Gives each workload one history, of its periods in all of the report's incidents.
void AddHistories(v1::GetReportResponse& report) {
  std::map<std::string, std::multimap<WallTime, v1::Period>> by_workload;
  for (const v1::Incident& incident : report.incidents()) {
    for (const v1::WorkloadHistory& history : incident.workloads()) {
      for (const v1::Period& period : history.periods())
        by_workload[history.workload()].emplace(FromMessage(period.start_time()), period);
    }
  }
  for (const auto& [workload, periods] : by_workload) {
    v1::WorkloadHistory& history = *report.add_workloads();
    history.set_workload(workload);
    v1::Period* last = nullptr;
    for (const auto& [start, period] : periods) {
      v1::Period* before = std::exchange(last, history.add_periods());
      *last = period;
      // Hindsight can date a period back into one of another incident. No time may count twice.
      if (before == nullptr || FromMessage(before->end_time()) <= start) continue;
      if (before->state() == v1::Period::DOWN) *last->mutable_start_time() = before->end_time();
      *before->mutable_end_time() = last->start_time();
    }
  }
}

}  // namespace

absl::StatusOr<v1::GetTimelineResponse> Answer(const v1::GetTimelineRequest& request,
                                               v1::Timeline timeline, WallTime now) {
  NLC_ASSIGN_OR_RETURN(const WallTime earliest, EarliestOf(request, now));
  if (!request.node().empty())
    NLC_RETURN_IF_ERROR(WithContext(kube::ValidateObjectName(request.node()), "node"));

  v1::GetTimelineResponse response;
  for (v1::Incident& incident : *timeline.mutable_incidents()) {
    if (request.node().empty() ? incident.planned() : !Narrow(incident, request.node())) continue;
    EraseIf(*incident.mutable_entries(),
            [&](const Entry& entry) { return FromMessage(entry.last_time()) < earliest; });
    if (incident.entries().empty()) continue;
    incident.clear_impacts();
    incident.clear_workloads();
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

  for (v1::Incident& incident : *timeline.mutable_incidents()) {
    if (!incident.has_end_time()) RunOn(incident, now);
    ClipImpacts(incident, earliest, now);
    SumUpWorstFirst(*incident.mutable_workloads(), earliest, now);
    if (FromMessage(incident.update_time()) < earliest || !IsWorthReporting(incident)) continue;
    Present(incident);
    *response.add_incidents() = std::move(incident);
  }
  AddTotals(response);
  AddHistories(response);
  SumUpWorstFirst(*response.mutable_workloads(), earliest, now);
  return response;
}

}  // namespace nlc::timeline
