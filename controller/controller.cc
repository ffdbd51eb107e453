// Taking observations in, and keeping every node's review current. dispatch.cc turns reviews into
// actions, and publish.cc into snapshots.

#include "controller/controller.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "controller/cluster/heard_since.h"
#include "controller/events.h"
#include "controller/node/node_changes.h"
#include "controller/node/node_edits.h"
#include "controller/node/pod_work.h"
#include "controller/node/taints.h"
#include "controller/node/verdicts.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

Tally TallyOf(const NodeRecord& record) {
  const bool ready = record.ready_since != kNever;
  const bool worker = record.worker && !record.leftover;
  const auto one_if = [](bool condition) { return condition ? 1 : 0; };
  return {.nodes = 1,
          .waiting = one_if(record.waiting),
          .counted = one_if(record.counted),
          .not_ready = one_if(record.counted && !ready),
          .ready_but_overdue = one_if(record.counted && ready && record.overdue),
          .silent = one_if(record.silent && !record.leftover),
          .workers = one_if(worker),
          .silent_workers = one_if(worker && record.silent)};
}

// Whether the node renewed its Lease after this version of its Node was stored, as it has if the
// Node watch is behind. Leases may live in a store of their own, so versions are compared only if
// the Node's lies among those of the Leases that we have seen.
bool HasOutlivedItsNode(const Context& context, const NodeRecord& record) {
  return record.lease != nullptr && record.heartbeats.source() == leases::Source::kLease &&
         kube::CompareVersions(context.first_lease_version, record.node->version) < 0 &&
         kube::CompareVersions(record.node->version, record.lease->version) < 0;
}

}  // namespace

Controller::Controller(const Settings& settings, bool awaits_policy, const Now& now)
    : context_(settings, now) {
  SetPolicy({});
  context_.policy_missing = awaits_policy;
}

void Controller::SetTime(const Now& now) {
  context_.now = now;
  context_.outage.Advance(now.instant);
}

void Controller::OnNode(const kube::Change<kube::Node>& change) {
  NodeRecord& record = RecordOf((change.after != nullptr ? change.after : change.before)->name);
  Touch(record);
  if (change.after == nullptr) return Forget(record);

  record.node = change.after;
  if (change.before != nullptr) {
    record.proofs.OnChange(*change.before, *record.node, record.pool->fencing,
                           HasOutlivedItsNode(context_, record), context_.now.instant);
  }
  if (change.before == nullptr || change.before->labels != record.node->labels) Classify(record);
  if (std::ranges::any_of(record.node->taints, IsOurFence)) DoubtServerCaches();
  record.pause.Read(record.node->annotations, {record.node.get(), !context_.nodes_loaded()},
                    context_.now, context_.journal);
  if (change.before == nullptr) {
    ObserveNewNode(context_, record);
    if (context_.leading()) context_.journal.events.push_back(events::NodeRegistered(*record.node));
    return;
  }
  if (record.heartbeats.OnStatus(*record.node, context_.now.instant, change.watched)) {
    ++context_.stats.status_heartbeats;
    Hear(record, /*lease_version=*/"");
  }
  ObserveNodeUpdate(context_, record, change);
}

void Controller::OnLease(const kube::Change<kube::Lease>& change) {
  NodeRecord& record = RecordOf((change.after != nullptr ? change.after : change.before)->name);
  Touch(record);
  record.lease = change.after;
  if (record.lease == nullptr) return;
  std::string& first_version = context_.first_lease_version;
  if (first_version.empty() || (!context_.leases_loaded() &&
                                kube::CompareVersions(record.lease->version, first_version) > 0))
    first_version = record.lease->version;
  if (record.node == nullptr) return;
  if (!context_.leases_loaded()) {
    record.heartbeats.OnFirstSight(*record.node, record.lease.get(), context_.now.instant);
  } else if (record.heartbeats.OnLease(*record.lease, context_.now.instant, change.watched)) {
    ++context_.stats.lease_heartbeats;
    Hear(record, record.lease->version);
  }
}

void Controller::Hear(NodeRecord& record, std::string_view lease_version) {
  record.proofs.OnHeartbeat(lease_version, context_.now.instant);
  context_.outage.OnHeartbeat();
  last_heard_ = record.name;
  OnHeard(context_, record);
}

void Controller::OnPod(const kube::Change<kube::Pod>& change) {
  const auto update = [this](const kube::PodRef& before, const kube::PodRef& after) {
    const kube::PodRef& pod = after != nullptr ? after : before;
    if (pod == nullptr || pod->node.empty()) return;
    NodeRecord& record = RecordOf(pod->node);
    UpdateBoundPod(context_, record, before, after);
    Touch(record);
  };
  if (change.before != nullptr && change.after != nullptr &&
      change.before->node != change.after->node) {
    update(change.before, nullptr);
    update(nullptr, change.after);
  } else {
    update(change.before, change.after);
  }
}

void Controller::OnListed(Cache cache, Instant began, bool consistent) {
  const bool was_judging = judging();
  const Read list{began, context_.now.instant};
  switch (cache) {
    case Cache::kNodes:
      context_.node_list = list;
      break;
    case Cache::kLeases:
      context_.lease_list = list;
      break;
    case Cache::kPods:
      context_.pods_loaded = true;
      if (consistent && !std::exchange(context_.pods_listed_consistently, true)) TouchAll();
      break;
    case Cache::kControl:
      control_.OnLoaded(/*readable=*/true);
      break;
  }
  if (consistent) context_.outage.OnConsistentRead(began);
  if (judging() && !was_judging) {
    context_.judging_since = context_.now.instant;
    // These lists need no reload.
    reloaded_after_outage_at_ =
        context_.outage.For(context_.settings.grace_period).past.last_ended();
  }
  if (judging() && context_.pods_loaded && context_.loaded_at == kNever) {
    context_.loaded_at = context_.now.instant;
    TouchAll();
  }
}

void Controller::DoubtServerCaches() {
  if (!context_.pods_listed_consistently && !std::exchange(consistent_pods_asked_, true))
    reloads_.pods = true;
}

void Controller::OnRelayFailed(std::string_view node) {
  if (NodeRecord* record = FindRecord(node)) {
    record->excused_at = context_.now.instant;
    record->proofs.OnHeartbeat(/*lease_version=*/"", context_.now.instant);
    Touch(*record);
  }
}

void Controller::SetLeading(bool leading) {
  context_.leading_since = leading ? context_.now.instant : kNever;
  to_announce_.clear();
  if (!leading) return;
  for (const NodeRecord* record : AllNodes()) to_announce_.push_back(record->node);
}

void Controller::SetPolicy(const Policy& policy) {
  const Settings& settings = context_.settings;
  std::vector<Pool> pools = policy.pools;
  pools.emplace_back();
  pools_.clear();
  for (Pool& pool : pools) {
    if (pool.grace_period == 0s) pool.grace_period = settings.grace_period;
    if (pool.startup_grace_period == 0s) pool.startup_grace_period = settings.startup_grace_period;
    if (pool.eviction == EvictionMode::kEvict) DoubtServerCaches();
    pools_.push_back(std::make_shared<const Pool>(std::move(pool)));
  }
  context_.policy_missing = false;
  for (NodeRecord* record : AllNodes()) {
    Classify(*record);
    Touch(*record);
  }
}

NodeRecord& Controller::RecordOf(std::string_view name) {
  auto [it, added] = records_.try_emplace(ToAbsl(name));
  if (added) it->second.name = name;
  return it->second;
}

NodeRecord* Controller::FindRecord(std::string_view name) {
  const auto it = records_.find(ToAbsl(name));
  return it == records_.end() ? nullptr : &it->second;
}

// In order of name, so that a run can be repeated.
std::vector<NodeRecord*> Controller::AllNodes() {
  std::vector<NodeRecord*> nodes;
  for (auto& [name, record] : records_) {
    if (record.node != nullptr) nodes.push_back(&record);
  }
  std::ranges::sort(nodes, {}, &NodeRecord::name);
  return nodes;
}

// Everything that follows from a node's labels.
void Controller::Classify(NodeRecord& record) {
  const kube::StringMap& labels = record.node->labels;
  const std::shared_ptr<const Pool> before = std::exchange(
      record.pool, *std::ranges::find_if(
                       pools_, [&](const auto& pool) { return pool->selector.Matches(labels); }));
  context_.outage.AddNode(record.pool->grace_period);
  if (before != nullptr) context_.outage.RemoveNode(before->grace_period);
  record.proofs.OnFound(*record.node, record.pool->fencing, context_.now.instant);
  record.worker =
      !kube::Find(labels, kube::kControlPlaneLabel) && !kube::Find(labels, kube::kMasterLabel);
  record.counted = !kube::Find(labels, kube::kExcludeDisruptionLabel);
  Zone& zone = context_.zones.Of(*record.node);
  if (&zone == record.zone) return;
  LeaveZone(record);
  record.zone = &zone;
}

void Controller::LeaveZone(NodeRecord& record) {
  if (record.zone == nullptr) return;
  context_.zones.Recount(*record.zone, std::exchange(record.tally, {}), {});
  record.zone->line.Remove(record);
  context_.zones.Touch(*record.zone);
}

// A namesake inherits nothing but what goes by name.
void Controller::Forget(NodeRecord& record) {
  context_.journal.events.push_back(events::NodeRemoved(*record.node));
  context_.journal.Info("A node was deleted", {{"node", record.name}});
  LeaveZone(record);
  wakes_.Remove(record);
  await_heard_since_.Remove(record);
  for (TimeQueue<NodeRecord>& lane : lanes_) lane.Remove(record);
  for (TimeQueue<NodeRecord>& lane : retries_) lane.Remove(record);
  context_.outage.RemoveNode(record.pool->grace_period);
  reviewed_since_roll_call_ = true;
  std::shared_ptr<PodList> pods = record.pods;
  if (record.published != nullptr) {
    pods = std::make_shared<PodList>(*pods);
    removed_.push_back({.snapshot = record.published, .deleted = true});
  }
  record = {.name = record.name,
            .lease = record.lease,
            .pods = std::move(pods),
            .marked_pods = record.marked_pods,
            .needs_review = record.needs_review};
}

void Controller::Touch(NodeRecord& record) {
  if (!std::exchange(record.needs_review, true)) to_review_.push_back(&record);
}

void Controller::Settle() {
  // A review changes the counts, the counts change the climate, and the climate changes reviews.
  // It ends, as the counts depend only on what was observed and on the time.
  UpdateClimate();
  while (judging() && (!to_review_.empty() || wakes_.first_time() <= context_.now.instant)) {
    while (wakes_.first_time() <= context_.now.instant) {
      Touch(*wakes_.first());
      wakes_.Remove(*wakes_.first());
    }
    for (NodeRecord* record : std::exchange(to_review_, {})) {
      record->needs_review = false;
      if (record->node != nullptr) {
        Review(*record);
      } else if (record->lease == nullptr && record->pods->empty()) {
        records_.erase(std::string(record->name));
      }
    }
    UpdateClimate();
  }
}

void Controller::UpdateClimate() {
  const OutageDetector& outage = context_.outage;
  // The counts are from before the fresh grace period.
  if (outage.changes() != std::exchange(climate_.outage_changes, outage.changes())) TouchAll();
  Hold::Inputs inputs{
      .silence = context_.zones.silence(),
      .judging_since = context_.judging_since,
      .outage = outage.common().active(),
      .listed_since = std::min(context_.node_list.began, context_.lease_list.began)};
  control_.Apply(inputs);
  // Counts that are halfway through a batch of changes must not start or end anything.
  const auto is_settled = [this] {
    return judging() && to_review_.empty() && wakes_.first_time() > context_.now.instant;
  };
  if (context_.hold.snapshot().state != climate_.hold) TouchAll();
  if (is_settled() && NextRollCall() <= context_.now.instant) CallTheRoll();
  if (is_settled()) {
    inputs.heard_since = context_.heard_since;
    context_.zones.Update(context_.now.instant);
    context_.hold.Update(inputs, context_.now);
  }

  const Climate climate{.outage_changes = outage.changes(),
                        .shortest_grace_period = outage.common().grace_period,
                        .hold = context_.hold.snapshot().state,
                        .paused = context_.pause.active(),
                        .control_loaded = context_.control_loaded,
                        .all_zones_down = context_.zones.all_down()};
  if (climate != std::exchange(climate_, climate)) TouchAll();
}

// It passes over all nodes, so it is called only when the answer matters and may have changed.
Instant Controller::NextRollCall() const {
  constexpr Duration kShortestInterval = 100ms;
  const bool hold_asks = context_.hold.engaged() && context_.heard_since <= context_.hold.since();
  if (!context_.settings.hold || !reviewed_since_roll_call_) return kNever;
  if (context_.zones.silence().mass) {
    // Once more before the hold is suspected, to date the silence. After that it cannot change.
    const bool is_new = context_.hold.snapshot().state == HoldSnapshot::State::kOff &&
                        !context_.outage.common().active();
    return is_new ? context_.now.instant : kNever;
  }
  if (await_heard_since_.size() == 0 && !hold_asks) return kNever;
  return std::max(After(last_roll_call_, kShortestInterval), context_.now.instant);
}

void Controller::CallTheRoll() {
  last_roll_call_ = context_.now.instant;
  reviewed_since_roll_call_ = false;
  RollCall roll_call;
  for (const auto& [name, record] : records_) {
    if (record.node == nullptr || record.leftover) continue;
    const Instant heard = record.heartbeats.source() == leases::Source::kFirstSight
                              ? kLongAgo
                              : record.heartbeats.last_heard();
    roll_call.nodes.push_back(heard);
    if (record.worker) roll_call.workers_by_zone[record.zone->name].push_back(heard);
  }
  context_.heard_since = std::max(context_.heard_since,
                                  HeardSince(std::move(roll_call), context_.settings.hold_threshold,
                                             context_.now.instant + 1ns));
  while (await_heard_since_.first_time() <= context_.heard_since) {
    Touch(*await_heard_since_.first());
    await_heard_since_.Remove(*await_heard_since_.first());
  }
}

void Controller::TouchAll() {
  for (NodeRecord* record : AllNodes()) Touch(*record);
}

Agenda Controller::Review(NodeRecord& record) {
  Agenda agenda(context_.now.instant);
  record.pause.Expire({record.node.get()}, context_.now, context_.journal);
  agenda.Reached(record.pause.NextWake(context_.now));
  ReviewVerdict(context_, record, agenda);
  ReviewNodeEdits(context_, record, agenda);
  ReviewPods(context_, record, agenda);

  Zone& zone = *record.zone;
  const Tally tally = TallyOf(record);
  context_.zones.Recount(zone, std::exchange(record.tally, tally), tally);
  zone.line.Set(record, agenda.in_line ? std::max(record.failed_at, record.sent_back_at) : kNever);
  if (record.waiting) context_.zones.Touch(zone);

  wakes_.Set(record, agenda.wake);
  for (size_t lane = 0; lane < kLaneCount; ++lane) {
    const std::optional<Agenda::Offer>& offer = agenda.offers[lane];
    const bool retry = offer && offer->retry_at != kLongAgo;
    lanes_[lane].Set(record, offer && !retry ? offer->due : kNever);
    retries_[lane].Set(record, retry ? offer->retry_at : kNever);
  }
  await_heard_since_.Set(record, agenda.awaits_heard_since);
  reviewed_since_roll_call_ = true;
  record.steps = std::move(agenda.steps);
  if (!std::exchange(record.needs_publishing, true)) to_publish_.push_back(record.name);
  return agenda;
}

Instant Controller::NextWake() {
  Settle();
  const Instant now = context_.now.instant;
  const auto if_future = [now](Instant when) { return when > now ? when : kNever; };
  return std::min(
      {wakes_.first_time(), context_.outage.NextWake(), if_future(context_.outage.NextProbe()),
       if_future(context_.outage.NextTrialWrite()), if_future(context_.zones.turns().first_time()),
       if_future(context_.hold.snapshot().until), NextRollCall(),
       if_future(NextReloadAfterOutage()), control_.NextWake()});
}

Journal Controller::TakeJournal() {
  Journal journal = std::exchange(context_.journal, {});
  if (!context_.leading()) journal.events.clear();
  return journal;
}

std::optional<Event> Controller::NextAnnouncement() {
  while (!to_announce_.empty()) {
    const kube::NodeRef node = std::move(to_announce_.front());
    to_announce_.pop_front();
    const NodeRecord* record = FindRecord(node->name);
    if (record != nullptr && record->node != nullptr && record->node->uid == node->uid)
      return events::NodeRegistered(*node);
  }
  return std::nullopt;
}

}  // namespace nlc::controller
