// Sending the actions that plans offer, and taking their outcomes back.

#include <utility>
#include <variant>

#include "base/overloaded.h"
#include "controller/controller.h"
#include "controller/rules/steps.h"

namespace nlc::controller {

std::optional<Action> Controller::NextAction(Priority priority) {
  if (!Reconcile()) return std::nullopt;
  if (priority == Priority::kApiChecks) return NextApiCheck();
  if (!cluster_.judging()) return std::nullopt;
  if (priority == Priority::kFindings) return NextFindingsWrite();
  if (priority == Priority::kControl) {
    std::optional<Action> write = NextControlWrite();
    return write ? std::move(write) : NextPermissionCheck();
  }
  // A turn goes first, so that both of a failed node's taints arrive in one write.
  while (priority == Priority::kNodes && cluster_.zones.next_turn() <= cluster_.now.instant) {
    // Plan the node again: while it queued, a hold may have come into question.
    Entry& entry = nodes_.entries.at(*cluster_.zones.next_in_turn());
    Replan(entry);
    if (entry.outlook.membership.queued_at != kNever)
      return Send(entry, PlanTurn(entry.node, cluster_));
    if (!Reconcile()) return std::nullopt;
  }
  while (const std::optional<Symbol> name = queues_.First(priority)) {
    // The node is planned once more, because a confirmation may have aged in the queue.
    Entry& entry = nodes_.entries.at(**name);
    for (Offer& offer : Replan(entry).offers) {
      if (offer.action.priority == priority) return Send(entry, std::move(offer.action));
    }
  }
  return std::nullopt;
}

// This replica takes a zone's token or release slot only here, as the action leaves.
Action Controller::Send(Entry& entry, Action action) {
  NodeState& node = entry.node;
  auto& work = std::get<ForNode>(action.purpose);
  const bool writes = !IsRead(action.request);
  Require(!writes || MayWrite(work, node, cluster_), "the table of steps allows each write");
  if (work.has_turn && writes)
    work.token = cluster_.zones.TakeToken(node.placement().zone, action.began);
  if (work.step == Step::kEvictPods) ReleaseBacklog(node);
  node.OnSent(action, work, journal_);
  nodes_.Touch(entry);
  return action;
}

// A check reads the Lease or Node of the node that was heard last. An answer shows that etcd works.
// That node is the likeliest to be alive, so the answer also shows whether the watch lags.
std::optional<Action> Controller::NextApiCheck() {
  const Instant now = cluster_.now.instant;
  Action check{TrialWrite{}, ForApiCheck{}, Priority::kApiChecks, now};
  if (cluster_.leading() && api_checks_.NextTrialWrite(cluster_.api) <= now) {
    api_checks_.OnTrialWriteSent(now);
    return check;
  }
  if (api_checks_.NextRead(cluster_.api) > now) return std::nullopt;
  // The 404 for a name that no node has is as good an answer as any.
  check.request = ReadLease{"node-lifecycle-controller-probe"};
  if (const auto it = nodes_.entries.find(*last_heard_);
      it != nodes_.entries.end() && it->second.node.exists()) {
    const NodeState& node = it->second.node;
    check.request = ReadLease{node.name(), node.lease()};
    if (node.liveness().source() == leases::Source::kStatus)
      check.request = ReadNode{node.object()};
  }
  check.fresh_connection = api_checks_.read_unanswered();
  api_checks_.OnReadSent(cluster_.api, now);
  return check;
}

std::optional<Action> Controller::NextFindingsWrite() {
  std::optional<PublishFindings> write = cluster_.findings.TakeWrite(cluster_.now.instant);
  if (!write) return std::nullopt;
  Action action{*std::move(write), ForFindings{}, Priority::kFindings, cluster_.now.instant};
  cluster_.findings.OnSent(action);
  return action;
}

std::optional<Action> Controller::NextControlWrite() {
  Control& control = cluster_.control;
  if (!cluster_.leading()) return std::nullopt;
  std::optional<Request> write =
      control.Plan(cluster_.hold, cluster_.api.for_hold().active(), cluster_.now);
  if (!write) control.OnUpToDate();
  if (!write || control.next_try() > cluster_.now.instant) return std::nullopt;
  const bool creates = std::holds_alternative<CreateControl>(*write);
  Action action{.request = *std::move(write),
                .purpose = ForControl{},
                .priority = Priority::kControl,
                .began = cluster_.now.instant,
                .reason = creates ? "it did not exist" : "the hold changed, or a pause expired"};
  control.OnSent(action);
  return action;
}

void Controller::OnOutcome(const Action& action, const Outcome& outcome) {
  const Instant now = cluster_.now.instant;
  std::visit(Overloaded{[&](const ForNode& work) { OnNodeOutcome(action, work, outcome); },
                        [&](ForControl) {
                          cluster_.control.OnOutcome(action, outcome, now);
                          if (outcome.result == Outcome::Result::kConflict)
                            cluster_.caches.Doubt(Cache::kControl);
                        },
                        [&](ForFindings) {
                          cluster_.findings.OnOutcome(action, outcome, now);
                          if (outcome.result == Outcome::Result::kConflict)
                            cluster_.caches.Doubt(Cache::kFindings);
                        },
                        [&](ForPermission) {
                          cluster_.permissions.OnOutcome(
                              std::get<AskPermission>(action.request).permission, outcome, now,
                              journal_);
                        },
                        [&](ForApiCheck) {
                          if (IsRead(action.request))
                            return api_checks_.OnReadOutcome(outcome, cluster_.api, now);
                          // ReportHealth has already told ApiHealth of a stored or failed write.
                          if (outcome.result != Outcome::Result::kUncertain)
                            cluster_.api.OnTrialWriteRefused();
                        }},
             action.purpose);
}

void Controller::OnNodeOutcome(const Action& action, const ForNode& work, const Outcome& outcome) {
  using enum Outcome::Result;
  model::Stats& stats = journal_.stats;
  if (outcome.result == kRejected || outcome.result == kUncertain) ++stats.failed[work.step];
  if (outcome.result == kDryRun) ++stats.dry_run[work.step];
  const auto* edit = std::get_if<EditNode>(&action.request);
  const bool prepares = IsRead(action.request) || (edit != nullptr && edit->adds_claim) ||
                        std::holds_alternative<TargetPod>(action.request) ||
                        std::holds_alternative<FailPod>(action.request);
  if (outcome.done() && !prepares) ++stats.applied[work.step];
  if (work.token) cluster_.zones.OnOutcome(*work.token, *edit, outcome);
  // A request from before the Node's deletion says nothing about its orphans.
  const Entry* entry = nodes_.Find(*work.node, NodeTable::Include::kThoseWithOrphans);
  if (entry != nullptr && entry->node.attempts()[work.task].in_flight() &&
      (entry->node.exists() || action.began >= entry->node.changed_at()))
    nodes_.Touch(work.node->name).node.OnOutcome(action, work, outcome, cluster_, journal_);
}

bool Controller::StillWants(const Action& action) const {
  const auto* work = std::get_if<ForNode>(&action.purpose);
  const Entry* entry = work != nullptr ? nodes_.Find(*work->node) : nullptr;
  return entry == nullptr || IsStillWanted(work->step, action.began, entry->node, cluster_);
}

}  // namespace nlc::controller
