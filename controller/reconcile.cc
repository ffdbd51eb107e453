// Keeping every node's plan, and what the plans add up to, current.

#include <algorithm>
#include <optional>
#include <utility>

#include "controller/controller.h"

namespace nlc::controller {

bool Controller::Reconcile() {
  constexpr size_t kPlansAtOnce = 2048;
  // Nodes touched since an unfinished call add to the quota, so that a backlog always shrinks.
  size_t quota = kPlansAtOnce + (left_unplanned_ > 0 ? nodes_.to_plan.size() - left_unplanned_ : 0);
  // Plans change the zones' counts, those change the cluster's state, and that changes plans. The
  // loop ends, as the counts depend only on what was observed and on the time.
  ReconcileCluster();
  while (cluster_.judging() && !plans_are_current() && quota > 0) {
    while (queues_.next_wake() <= cluster_.now.instant) nodes_.Touch(*queues_.PopWake());
    for (size_t left = std::min(quota, nodes_.to_plan.size()); left > 0; --left, --quota)
      ReplanNext();
    ReconcileCluster();
  }
  left_unplanned_ = cluster_.judging() ? nodes_.to_plan.size() : 0;
  return !cluster_.judging() || plans_are_current();
}

void Controller::ReplanNext() {
  const auto entry = nodes_.entries.find(*nodes_.to_plan.front());
  nodes_.to_plan.pop_front();
  const NodeState& node = entry->second.node;
  entry->second.needs_plan = false;
  Replan(entry->second);
  if (!node.exists() && node.lease() == nullptr && node.pods().list().empty() &&
      !entry->second.needs_plan)
    nodes_.entries.erase(entry);
}

Plan Controller::Replan(Entry& entry) {
  NodeState& node = entry.node;
  if (node.leaves_orphans() && (node.orphaned_at() == kNever || node.pods().list().empty()))
    EndOrphans(node);
  if (node.exists()) node.OnTime(cluster_, journal_);
  Plan plan = node.exists() || node.leaves_orphans() ? PlanNode(node, cluster_) : Plan();

  // The plan was made while those attempts were still there.
  if (node.ForgetAttemptsBut(std::move(plan.retried))) nodes_.Touch(entry);
  queues_.OnPlan(node.name(), plan);
  cluster_.hold_question.OnNode(node.name(), plan.awaits);
  cluster_.zones.OnMembership(node.name(), entry.outlook.membership, plan.outlook.membership);
  cluster_.power_offs.OnShare(node.name(), entry.outlook.power_off, plan.outlook.power_off);
  if (cluster_.settings.probe_nodes) probes().OnPlan(node.name(), entry.outlook, plan.outlook);
  constexpr auto kNoShield = model::ShieldReason::kNone;
  if (const model::ShieldReason shield = plan.outlook.shield;
      entry.published != nullptr && (entry.outlook.shield == kNoShield) != (shield == kNoShield)) {
    journal_.Record({shield == kNoShield ? Fact::Kind::kUnshielded : Fact::Kind::kShielded,
                     node.object(), nullptr, std::string(model::kShieldReasons[shield]),
                     cluster_.settings.dry_run ? Actor::kBuiltIn : Actor::kThisReplica});
  }
  entry.outlook = std::move(plan.outlook);
  if (!std::exchange(entry.needs_publishing, true)) nodes_.to_publish.push_back(node.name());
  return plan;
}

bool Controller::plans_are_current() const {
  return nodes_.to_plan.empty() && queues_.next_wake() > cluster_.now.instant;
}

void Controller::ReconcileCluster() {
  cluster_.control.OnTime(cluster_.now, journal_);
  if (!cluster_.judging()) return;
  if (const std::optional<PublishedHold> published = cluster_.control.TakePublishedHold())
    cluster_.hold.Adopt(*published, cluster_.now, journal_);
  ReplanAllIfInputsChanged();
  // Counts that are halfway through a batch of changes must not start or end anything.
  if (plans_are_current() && NextRollCall() <= cluster_.now.instant) CallTheRoll();
  if (!plans_are_current()) return;
  cluster_.zones.Update(cluster_.now.instant, journal_);
  other_.OnUnattendedNodes(cluster_.zones.total().unattended, journal_);
  cluster_.hold.Update({.silence = cluster_.zones.silence(),
                        .heard_since = cluster_.hold_question.heard_since(),
                        .judging_since = cluster_.caches.judging_since(),
                        .outage = cluster_.api.for_hold().active(),
                        .listed_since = cluster_.caches.heartbeats_as_of(),
                        .release = cluster_.control.release()},
                       cluster_.now, journal_);
  ReplanAllIfInputsChanged();
}

void Controller::ReplanAllIfInputsChanged() {
  const bool probes = cluster_.settings.probe_nodes;
  const bool powers_off = cluster_.power_offs.any_pool();
  const SharedInputs inputs{
      .outage_changes = cluster_.api.changes(),
      .permission_changes = cluster_.permissions.changes(),
      .power_off_changes = cluster_.power_offs.changes(),
      .clock_steps = clock_steps_,
      .shortest_grace_period = cluster_.api.common().grace.period,
      .hold = cluster_.hold.state(),
      .leading = cluster_.leading(),
      .may_lack_handover = powers_off && cluster_.may_lack_handover(),
      .paused = cluster_.control.pause().stops_everything(),
      .evictions_paused = cluster_.control.pause().stops_evictions(),
      .control_loaded = cluster_.control.loaded(),
      .pods_loaded = cluster_.caches.pods_loaded(),
      .pods_consistent = cluster_.caches.pods_consistent(),
      .all_zones_down = cluster_.zones.all_down(),
      .share_is_silent = (probes || powers_off) && cluster_.zones.share_is_silent(),
      .too_many_to_withdraw = probes && cluster_.zones.too_many_to_withdraw()};
  if (inputs == std::exchange(shared_inputs_, inputs)) return;
  for (Entry* entry : nodes_.All(NodeTable::Include::kThoseWithOrphans)) nodes_.Touch(*entry);
}

Instant Controller::NextRollCall() const {
  const HoldQuestion& question = cluster_.hold_question;
  const Hold& hold = cluster_.hold;
  if (!cluster_.settings.hold || !question.is_outdated()) return kNever;
  if (cluster_.zones.silence().mass) {
    // One last roll call before the hold is suspected dates the start of the silence.
    const bool is_new = hold.state() == Hold::State::kOff && !cluster_.api.for_hold().active();
    return is_new ? kLongAgo : kNever;
  }
  const bool hold_asks = hold.engaged() && question.heard_since() <= hold.since();
  return question.is_awaited() || hold_asks ? question.next_roll_call() : kNever;
}

void Controller::CallTheRoll() {
  const Instant now = cluster_.now.instant;
  HoldQuestion::RollCall roll_call;
  std::optional<HoldQuestion::RollCall> or_answering;
  if (cluster_.settings.probe_nodes) or_answering.emplace();
  for (const auto& [name, entry] : nodes_.entries) {
    const NodeState& node = entry.node;
    if (!node.exists() || entry.outlook.leftover) continue;
    const Instant heard = node.liveness().ever_heard() ? node.liveness().last_heard() : kLongAgo;
    const Placement& place = node.placement();
    roll_call.Add(heard, place.worker, place.zone);
    if (or_answering)
      or_answering->Add(node.machine().answers ? now : heard, place.worker, place.zone);
  }
  for (const Symbol& name : cluster_.hold_question.OnRollCall(
           std::move(roll_call), std::move(or_answering), cluster_.settings.hold_threshold, now))
    nodes_.Touch(*name);
}

Instant Controller::NextWake() const {
  const Now& now = cluster_.now;
  const ApiHealth& api = cluster_.api;
  if (left_unplanned_ > 0) return now.instant;
  return std::min(
      {queues_.next_wake(), api.NextWake(), cluster_.control.NextWake(now),
       std::max(NextRollCall(), now.instant), now.IfFuture(api_checks_.NextRead(api)),
       now.IfFuture(api_checks_.NextTrialWrite(api)), now.IfFuture(cluster_.zones.next_turn()),
       now.IfFuture(cluster_.hold.snapshot().until), now.IfFuture(cluster_.findings.next_write()),
       now.IfFuture(cluster_.permissions.NextWake()),
       now.IfFuture(cluster_.caches.NextRelistAfterOutage(api.for_flag().past.last_ended()))});
}

Instant Controller::NextDecision(Priority down_to) const {
  const Now& now = cluster_.now;
  for (auto priority = static_cast<int>(Priority::kVerdicts); priority <= static_cast<int>(down_to);
       ++priority) {
    if (queues_.First(static_cast<Priority>(priority))) return now.instant;
  }
  return std::min({queues_.next_wake(), cluster_.zones.next_turn(), NextRollCall(),
                   cluster_.control.NextWake(now), now.IfFuture(cluster_.hold.snapshot().until)});
}

Relists Controller::TakeRelists() {
  constexpr size_t kSmallestBacklog = 64;
  const Instant now = cluster_.now.instant;
  Caches& caches = cluster_.caches;
  caches.OnOutageEnded(cluster_.api.for_flag().past.last_ended(), now);
  caches.NeedHeartbeatsAsOf(cluster_.hold.needs_lists_since(), now);
  if (cluster_.power_offs.any_pool()) caches.NeedHeartbeatsAsOf(cluster_.leading_since, now);
  if (queues_.untried(Priority::kVerdicts) >=
          std::max(kSmallestBacklog, nodes_.entries.size() / 20) &&
      (cluster_.leading() || cluster_.settings.dry_run))
    caches.OnVerdictBacklog(now);
  return caches.TakeRelists();
}

}  // namespace nlc::controller
