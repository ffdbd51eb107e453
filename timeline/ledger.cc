#include "timeline/ledger.h"

#include <algorithm>
#include <set>
#include <utility>
#include <variant>

#include "base/strings.h"
#include "model/timings.h"
#include "timeline/format.h"
#include "timeline/periods.h"

namespace nlc::timeline {
namespace {

// Nodes that fail together are noticed within this time, as their heartbeats are 10 s apart.
constexpr Duration kTogetherWithin = 15s;
// What happens to the cluster this soon after an incident began belongs to that incident.
constexpr Duration kClusterFollowsWithin = 2min;
// The same thing, happening to the same node again, is one entry.
constexpr Duration kRunGap = 10s;
// After this many entries of one kind, further ones join the latest, whatever their node.
constexpr int kMostOfAKind = 8;
constexpr Duration kSummedRunGap = 1min;

// Valid UTF-8 too, as protobuf needs.
std::string Clip(std::string_view text, size_t most) {
  const std::string printable = Printable(text.substr(0, most));
  return printable.size() <= most ? printable : Printable(printable.substr(0, most));
}

// The entry that `what` continues, if any.
Entry* RunOf(v1::Incident& incident, const Happening& what, const std::string& taint, int node,
             WallTime time) {
  const bool full = incident.entries_size() >= kMostEntries;
  Entry* latest = nullptr;
  int of_its_kind = 0;
  for (Entry& entry : *incident.mutable_entries()) {
    if (entry.type() != what.type || entry.actor() != what.actor ||
        (entry.taint() != taint && !full))
      continue;
    const bool same_node =
        entry.node_count() == 1 && std::ranges::count(entry.node_indexes(), node) > 0;
    if (same_node && !what.workload.empty() && time - FromMessage(entry.last_time()) <= kRunGap)
      return &entry;
    latest = &entry;
    ++of_its_kind;
  }
  const bool sums =
      of_its_kind >= kMostOfAKind && time - FromMessage(latest->last_time()) <= kSummedRunGap;
  return full || sums ? latest : nullptr;
}

void CountPod(Entry& entry, const std::string& workload) {
  entry.set_pod_count(entry.pod_count() + 1);
  for (Entry::Pods& pods : *entry.mutable_workloads()) {
    if (pods.workload() == workload) return pods.set_pod_count(pods.pod_count() + 1);
  }
  if (entry.workloads_size() == kMostWorkloadsOfAnEntry) return;
  Entry::Pods& pods = *entry.add_workloads();
  pods.set_workload(workload);
  pods.set_pod_count(1);
}

void Enter(v1::Incident& incident, const Posting& posting, const Happening& what, int node) {
  const std::string taint = Clip(what.taint, kLongestName);
  Entry* entry = RunOf(incident, what, taint, node, posting.time);
  if (entry == nullptr) {
    entry = incident.add_entries();
    entry->set_type(what.type);
    entry->set_actor(what.actor);
    entry->set_reason(Clip(what.reason, kLongestReason));
    entry->set_taint(taint);
    *entry->mutable_event_time() = ToMessage(posting.time);
  }
  *entry->mutable_last_time() = ToMessage(std::max(posting.time, FromMessage(entry->last_time())));
  if (!what.workload.empty()) CountPod(*entry, Clip(what.workload, kLongestName));

  // A node whose name did not fit may have been counted already, so its pods do not count it.
  const auto& indexes = entry->node_indexes();
  const bool named = node >= 0;
  if (named ? std::find(indexes.rbegin(), indexes.rend(), node) != indexes.rend()
            : posting.node.empty() || !what.workload.empty())
    return;
  entry->set_node_count(entry->node_count() + 1);
  if (named) entry->add_node_indexes(node);
}

v1::Impact& ImpactOf(v1::Incident& incident, const std::string& workload, v1::Impact::Type type) {
  auto& impacts = *incident.mutable_impacts();
  const auto place =
      std::partition_point(impacts.begin(), impacts.end(), [&](const v1::Impact& impact) {
        return std::pair<std::string_view, int>(impact.workload(), impact.type()) <
               std::pair<std::string_view, int>(workload, type);
      });
  if (place != impacts.end() && place->workload() == workload && place->type() == type)
    return *place;
  if (impacts.size() >= kMostImpacts && !workload.empty()) return ImpactOf(incident, "", type);

  const auto index = place - impacts.begin();
  v1::Impact& impact = *impacts.Add();
  impact.set_workload(workload);
  impact.set_type(type);
  std::rotate(impacts.pointer_begin() + index, impacts.pointer_end() - 1, impacts.pointer_end());
  return impact;
}

void AddTally(v1::Incident& incident, const Tally& tally, WallTime time) {
  v1::Impact& impact = ImpactOf(incident, Clip(tally.workload, kLongestName), tally.type);
  auto& hashes = *impact.mutable_pod_hashes();
  const auto known = std::find(hashes.begin(), hashes.end(), tally.pod_hash);
  if (tally.pods < 0 || known == hashes.end())
    impact.set_pod_count(std::max(0, impact.pod_count() + tally.pods));
  if (known != hashes.end()) {
    if (tally.pods < 0) hashes.erase(known);
  } else if (tally.pods > 0 && hashes.size() < kMostPodHashes) {
    hashes.Add(tally.pod_hash);
  }
  *impact.mutable_update_time() = ToMessage(time);
  impact.set_open_pod_count(std::max(0, impact.open_pod_count() + tally.open));
  *impact.mutable_pod_time() = ToMessage(FromMessage(impact.pod_time()) +
                                         std::chrono::round<std::chrono::milliseconds>(tally.time));
}

// The node's index among the incident's names, or -1 if there is no room for it.
int Join(v1::Incident& incident, const std::string& node) {
  constexpr size_t kOverhead = 3;
  const bool has_room = incident.node_count() == incident.nodes_size();
  size_t bytes = 0;
  for (int index = 0; has_room && index < incident.nodes_size(); ++index) {
    if (incident.nodes(index) == node) return index;
    bytes += incident.nodes(index).size() + kOverhead;
  }
  incident.set_node_count(incident.node_count() + 1);
  if (!has_room || bytes > kMostBytesOfNames) return -1;
  incident.add_nodes(node);
  return incident.nodes_size() - 1;
}

}  // namespace

void RunOn(v1::Incident& incident, WallTime now) {
  const auto elapsed =
      std::chrono::floor<std::chrono::milliseconds>(now - FromMessage(incident.update_time()));
  if (elapsed <= 0ms) return;
  *incident.mutable_update_time() = ToMessage(now);
  for (v1::Impact& impact : *incident.mutable_impacts()) {
    if (impact.open_pod_count() > 0) {
      *impact.mutable_pod_time() =
          ToMessage(FromMessage(impact.pod_time()) + impact.open_pod_count() * elapsed);
    }
  }
}

void Ledger::Replace(v1::Timeline timeline) {
  timeline_ = std::move(timeline);
  troubled_.clear();
  hurt_.clear();
  for (v1::Incident& incident : *timeline_.mutable_incidents()) {
    for (const int index : incident.troubled_node_indexes())
      troubled_[incident.nodes(index)] = {&incident, index};
    for (const v1::WorkloadHistory& history : incident.workloads()) {
      if (OpenPeriodOf(history) != nullptr) hurt_[history.workload()] = &incident;
    }
  }
}

void Ledger::EndComparisons() {
  for (v1::Incident& incident : *timeline_.mutable_incidents()) {
    for (v1::Impact& impact : *incident.mutable_impacts()) {
      if (impact.type() != v1::Impact::UNREADY) impact.clear_open_pod_count();
    }
  }
}

void Ledger::Add(const Posting& posting) {
  if (const auto* turn = std::get_if<Turn>(&posting.what)) return AddTurn(posting, *turn);
  const auto [incident, index] = PlaceOf(posting);
  RunOn(*incident, posting.time);
  incident->clear_end_time();
  if (const auto* tally = std::get_if<Tally>(&posting.what))
    return AddTally(*incident, *tally, posting.time);
  const auto& happening = std::get<Happening>(posting.what);
  if (happening.type == Entry::HOLD_STARTED) incident->set_holding(true);
  if (BeginsAFailure(happening.type) && !posting.planned) incident->clear_planned();
  Enter(*incident, posting, happening, index);
}

// A period belongs to the incident of the node that caused it, or follows the one before once that
// node is out of trouble.
void Ledger::AddTurn(const Posting& posting, const Turn& turn) {
  const std::string workload = Printable(turn.workload);
  const WallTime since = FromMessage(ToMessage(turn.since));
  v1::Incident* incident = nullptr;
  if (const auto before = hurt_.extract(workload); !before.empty()) {
    incident = before.mapped();
    RunOn(*incident, posting.time);
    EndPeriods(*incident, workload, since);
  }
  if (turn.state == v1::Period::STATE_UNSPECIFIED) return;
  if (troubled_.contains(posting.node) || (incident == nullptr && !posting.node.empty()))
    incident = PlaceOf(posting).incident;
  if (incident == nullptr) return;
  RunOn(*incident, posting.time);
  incident->clear_end_time();
  incident->clear_planned();
  if (BeginPeriod(*incident, workload, turn.state, since)) hurt_[workload] = incident;
}

Ledger::Place Ledger::PlaceOf(const Posting& posting) {
  if (posting.node.empty()) {
    const auto* happening = std::get_if<Happening>(&posting.what);
    for (v1::Incident& incident : *timeline_.mutable_incidents()) {
      if (incident.holding() && happening != nullptr && happening->type == Entry::HOLD_ENDED)
        return {&incident};
    }
    return {&IncidentFor(posting)};
  }
  const auto [known, added] = troubled_.try_emplace(posting.node);
  if (added) {
    v1::Incident& incident = IncidentFor(posting);
    known->second = {&incident, Join(incident, Printable(posting.node))};
    if (known->second.index != kUnnamed) incident.add_troubled_node_indexes(known->second.index);
  }
  return known->second;
}

v1::Incident& Ledger::IncidentFor(const Posting& posting) {
  const auto belongs_to = [&](const v1::Incident& incident) {
    const Duration age = posting.time - FromMessage(incident.start_time());
    if (incident.entries_size() >= kMostEntries) return false;
    if (posting.node.empty()) return !incident.planned() && age <= kClusterFollowsWithin;
    // A kubelet may post its new boot ID well after its node is back.
    if (posting.time - FromMessage(incident.update_time()) <= model::kKubeletReportsWithin &&
        std::count(incident.nodes().begin(), incident.nodes().end(), *posting.node) > 0) {
      const auto* happening = std::get_if<Happening>(&posting.what);
      if (happening == nullptr || !BeginsAFailure(happening->type)) return true;
    }
    return incident.planned() == posting.planned &&
           (incident.holding() || (incident.node_count() > 0 && age <= kTogetherWithin));
  };
  constexpr int kMostRecent = 8;
  auto& incidents = *timeline_.mutable_incidents();
  const auto oldest = incidents.rbegin() + std::min(incidents.size(), kMostRecent);
  if (const auto found = std::find_if(incidents.rbegin(), oldest, belongs_to); found != oldest)
    return *found;
  v1::Incident& incident = *incidents.Add();
  *incident.mutable_start_time() = *incident.mutable_update_time() = ToMessage(posting.time);
  incident.set_dry_run(dry_run_);
  incident.set_planned(posting.planned && !posting.node.empty());
  return incident;
}

bool Ledger::Settle(absl::FunctionRef<bool(const Symbol& node)> is_troubled, bool holding,
                    WallTime now) {
  bool changed =
      absl::erase_if(troubled_, [&](const auto& entry) { return !is_troubled(entry.first); }) > 0;
  std::set<const v1::Incident*> open;
  for (const auto& [node, place] : troubled_) open.insert(place.incident);
  for (const auto& [workload, incident] : hurt_) open.insert(incident);
  for (v1::Incident& incident : *timeline_.mutable_incidents()) {
    if (changed) incident.clear_troubled_node_indexes();
    incident.set_holding(incident.holding() && holding);
  }
  for (const auto& [node, place] : troubled_) {
    if (changed && place.index != kUnnamed) place.incident->add_troubled_node_indexes(place.index);
  }

  for (v1::Incident& incident : *timeline_.mutable_incidents()) {
    // So that what is stored does not depend on the order of a hash table.
    auto& troubled = *incident.mutable_troubled_node_indexes();
    if (changed) std::sort(troubled.begin(), troubled.end());
    if (incident.has_end_time() || incident.holding() || open.contains(&incident)) continue;
    *incident.mutable_end_time() = incident.update_time();
    // Close the counts that a replica opened before a restart, and that nobody has closed since.
    for (v1::Impact& impact : *incident.mutable_impacts()) impact.clear_open_pod_count();
    changed = true;
  }
  return DropIf([&](const v1::Incident& incident) {
           return now - FromMessage(incident.update_time()) > kMostAge;
         }) ||
         changed;
}

std::string Ledger::Serialize(const std::string& writer, WallTime now) {
  timeline_.set_writer(writer);
  *timeline_.mutable_write_time() = ToMessage(now);
  if (!timeline_.has_start_time()) *timeline_.mutable_start_time() = ToMessage(now);
  // Again if need be, as dropping an incident changes the timeline's start time.
  bool planned_only = true;
  for (size_t bytes = 0;
       timeline_.incidents_size() > 1 && (bytes = timeline_.ByteSizeLong()) > kMostBytes;
       planned_only = false) {
    const v1::Incident* newest = &*timeline_.incidents().rbegin();
    DropIf([&](const v1::Incident& incident) {
      if (bytes <= kMostBytes || &incident == newest || (planned_only && !incident.planned()))
        return false;
      bytes -= incident.ByteSizeLong() + 2;  // its tag and its length
      return true;
    });
  }
  // If the only incident is still too large, its entries lose their names but keep their counts.
  for (int i = 0; timeline_.ByteSizeLong() > kMostBytes && timeline_.incidents_size() == 1 &&
                  i < timeline_.incidents(0).entries_size();
       ++i) {
    Entry& entry = *timeline_.mutable_incidents(0)->mutable_entries(i);
    entry.clear_node_indexes();
    entry.clear_workloads();
  }
  return timeline_.SerializeAsString();
}

bool Ledger::DropIf(absl::FunctionRef<bool(const v1::Incident&)> unwanted) {
  auto& incidents = *timeline_.mutable_incidents();
  std::set<const v1::Incident*> dropped;
  for (const v1::Incident& incident : incidents) {
    if (!unwanted(incident)) continue;
    dropped.insert(&incident);
    if (!incident.planned()) *timeline_.mutable_start_time() = incident.update_time();
  }
  if (dropped.empty()) return false;
  absl::erase_if(troubled_,
                 [&](const auto& entry) { return dropped.contains(entry.second.incident); });
  absl::erase_if(hurt_, [&](const auto& entry) { return dropped.contains(entry.second); });
  // Only pointers move, so those to the incidents that stay remain valid.
  int kept = 0;
  for (int i = 0; i < incidents.size(); ++i) {
    if (!dropped.contains(&incidents[i])) incidents.SwapElements(kept++, i);
  }
  incidents.DeleteSubrange(kept, incidents.size() - kept);
  return true;
}

}  // namespace nlc::timeline
