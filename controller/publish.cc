// Turning the controller's state into snapshots.

#include <algorithm>
#include <tuple>
#include <utility>

#include "controller/controller.h"

namespace nlc::controller {
namespace {

std::string LastError(const NodeRecord& record) {
  for (const Attempt* attempt :
       {&record.verdict, &record.confirmation, &record.edit, &record.view}) {
    if (!attempt->error.empty()) return *attempt->error;
  }
  for (const auto& [uid, task] : record.pod_tasks) {
    for (const Attempt* attempt : {&task.readiness, &task.eviction}) {
      if (!attempt->error.empty()) return *attempt->error;
    }
  }
  return "";
}

NodeSnapshot SnapshotOf(const NodeRecord& record) {
  return {
      .node = record.node,
      .zone = record.zone->key,
      .pool = record.pool,
      .heartbeat_source = record.heartbeats.source(),
      .last_heard = record.heartbeats.last_heard(),
      .deadline = record.deadline,
      .overdue = record.overdue,
      .waiting_since = record.waiting ? std::max(record.failed_at, record.sent_back_at) : kNever,
      .steps = record.steps,
      .last_error = LastError(record),
      .pause = record.pause.in_force(),
      .void_pause = record.pause.voided(),
      .void_proofs = record.proofs.VoidNames(),
      .history = record.history,
      .pods = record.pods,
      .countdowns = record.countdowns,
      .blocked_pods = record.blocked_pods,
      .pods_left_unready = record.pods_left_unready};
}

auto AllButHeartbeat(const NodeSnapshot& s) {
  return std::tie(s.node, s.pool, s.overdue, s.waiting_since, s.steps, s.last_error, s.pause,
                  s.void_pause, s.void_proofs, s.history, s.pods, s.countdowns, s.blocked_pods,
                  s.pods_left_unready);
}

}  // namespace

std::vector<NodeChange> Controller::TakeNodeChanges() {
  Settle();
  std::vector<NodeChange> changes = std::exchange(removed_, {});
  for (const std::string& name : std::exchange(to_publish_, {})) {
    NodeRecord* record = FindRecord(name);
    if (record == nullptr || !std::exchange(record->needs_publishing, false)) continue;
    const NodeSnapshotRef before =
        std::exchange(record->published, std::make_shared<const NodeSnapshot>(SnapshotOf(*record)));
    changes.push_back(
        {.snapshot = record->published,
         .heartbeat_only =
             before != nullptr && AllButHeartbeat(*before) == AllButHeartbeat(*record->published)});
  }
  return changes;
}

ClusterSnapshot Controller::Snapshot() {
  Settle();
  return {.published_at = context_.now.instant,
          .published_wall = context_.now.wall.latest,
          .loaded = context_.loaded_at != kNever,
          .grace_period = context_.settings.grace_period,
          .zones = context_.zones.snapshot(),
          .all_zones_down = context_.zones.all_down(),
          .hold = context_.hold.snapshot(),
          .outage = context_.outage.snapshot(),
          .pause = context_.pause.in_force(),
          .void_pause = context_.pause.voided(),
          .policy_missing = context_.policy_missing,
          .rival_seen = context_.rival_seen,
          .rival_evidence = context_.rival_evidence,
          .stats = context_.stats};
}

}  // namespace nlc::controller
