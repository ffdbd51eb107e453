#include "runtime/replica.h"

#include <memory>
#include <utility>

#include "base/status.h"
#include "kube/objects/names.h"

namespace nlc::runtime {
namespace {

using controller::Action;
using controller::Cache;

// Snapshots follow changes at the first pace, and show that the loop is alive at the second.
constexpr Duration kShortestPublishInterval = 20ms;
constexpr Duration kLongestPublishInterval = 900ms;

Writer::Options WriterOptions(const Replica::Options& options) {
  controller::Settings settings = options.controller;
  settings.request_interval = FromSeconds(1 / options.client.qps);
  return {settings, options.awaits_policy, {options.election.name_space, options.election.name}};
}

template <typename Ref>
std::string_view VersionOf(const Ref& object) {
  return object != nullptr ? object->identity().version : "";
}

}  // namespace

Replica::Replica(Scheduler& scheduler, kube::Transport& transport, model::SnapshotBoard& board,
                 Options options)
    : scheduler_(scheduler),
      board_(board),
      options_(std::move(options)),
      gate_(options_.controller.dry_run),
      client_(scheduler, transport, gate_, options_.client),
      writer_(scheduler, client_, gate_, *this, WriterOptions(options_),
              [this] { publish_.ArmBy(After(published_at_, kShortestPublishInterval)); }),
      nodes_(
          scheduler, client_, {kube::kNodes}, Pace(options_.controller.grace_period / 5),
          [this](const auto& change) { writer_.Inform().OnNode(change); }, HooksFor(Cache::kNodes)),
      leases_(
          scheduler, client_, {kube::kLeases, std::string(kube::kNodeLeaseNamespace)},
          Pace(options_.controller.grace_period / 5),
          [this](const auto& change) { writer_.Inform().OnLease(change); },
          HooksFor(Cache::kLeases)),
      control_(
          scheduler, client_,
          {kube::kConfigMaps, options_.election.name_space,
           "metadata.name=" + options_.election.name},
          Pace(options_.controller.grace_period / 5),
          [this](const auto& change) { writer_.Inform().OnControl(change); },
          HooksFor(Cache::kControl)),
      // Listing pods costs the server most, and their watch lags most under load.
      pods_(
          scheduler, client_, {.resource = kube::kPods, .starts_from_cache = true},
          Pace(options_.controller.grace_period / 2),
          [this](const auto& change) { writer_.Inform().OnPod(change); }, HooksFor(Cache::kPods)),
      publish_(scheduler, [this] { Publish(); }) {}

void Replica::SetPolicy(const absl::StatusOr<model::Policy>& policy) {
  policy_error_ = Message(policy.status());
  if (policy.ok()) writer_.Inform().SetPolicy(*policy);
}

void Replica::Stop(std::function<void()> done) {
  may_campaign_ = false;
  if (election_) return election_->Resign(std::move(done));
  gate_.LeadUntil(kLongAgo);
  writer_.SetLeading(false);
  done();
}

absl::Status Replica::Absorb(const Action& action, std::string_view body) {
  if (action.kind == Action::Kind::kEditControl)
    return control_.Absorb(body, VersionOf(action.control));
  if (action.kind == Action::Kind::kReadLease) return leases_.Absorb(body, VersionOf(action.lease));
  return action.pod != nullptr ? pods_.Absorb(body, VersionOf(action.pod))
                               : nodes_.Absorb(body, VersionOf(action.node));
}

void Replica::AbsorbAbsence(const Action& action) {
  if (action.kind == Action::Kind::kReadLease) {
    if (action.lease != nullptr) leases_.AbsorbAbsence(action.lease->identity());
  } else if (action.pod != nullptr) {
    pods_.AbsorbAbsence(action.pod->identity());
  } else if (action.node != nullptr) {
    nodes_.AbsorbAbsence(action.node->identity());
  }
}

void Replica::Reload(controller::Reloads reloads) {
  if (reloads.nodes) nodes_.Reload();
  if (reloads.leases) leases_.Reload();
  if (reloads.pods) pods_.Reload();
  if (reloads.control) control_.Reload();
}

informer::Pace Replica::Pace(Duration patience) const {
  const Duration grace = options_.controller.grace_period;
  return {.watch_period = grace / 2, .patience = patience, .longest_backoff = grace / 5};
}

informer::ListHooks Replica::HooksFor(Cache cache) {
  return {.on_listed =
              [this, cache](Instant began, bool consistent) {
                writer_.Inform().OnListed(cache, began, consistent);
                if (nodes_.stats().loaded && leases_.stats().loaded &&
                    std::exchange(may_campaign_, false))
                  Campaign();
              },
          .on_went_back = [this] { OnStoreWentBack(); },
          .on_behind = [this, cache] { OnWatchBehind(cache); }};
}

// Nothing may ever read the objects that would give the other watches away: a Node that we believe
// to be Unknown, or the ConfigMap. Pods are read when they matter, and their watch often lags
// alone.
void Replica::OnWatchBehind(Cache cache) {
  if (cache != Cache::kNodes && cache != Cache::kLeases) return;
  nodes_.Reconnect();
  leases_.Reconnect();
  control_.Reconnect();
  writer_.Inform().DoubtServerCaches();
}

void Replica::OnStoreWentBack() {
  writer_.Inform().OnStoreWentBack();
  nodes_.Reload();
  leases_.Reload();
  control_.Reload();
  pods_.Reload();
}

// Only a replica that can judge nodes stands for election, and one in dry-run never does.
void Replica::Campaign() {
  if (options_.controller.dry_run) return;
  if (!options_.election.enabled) {
    gate_.LeadUntil(kNever);
    return writer_.SetLeading(true);
  }
  election_.emplace(scheduler_, client_, gate_, options_.election, options_.identity,
                    Pace(options_.controller.grace_period / 5),
                    [this](bool leading) { SetLeading(leading); });
}

void Replica::SetLeading(bool leading) {
  writer_.SetLeading(leading);
  if (!leading) return;
  writer_.Record({.subject = controller::Event::Subject::kElection,
                  .component = controller::kOurComponent,
                  .reason = "LeaderElection",
                  .message = options_.identity + " became leader"});
}

void Replica::Publish() {
  published_at_ = scheduler_.Now();
  const bool published = board_.TryPublish([this] {
    controller::Controller& controller = writer_.controller();
    auto cluster = std::make_shared<model::ClusterSnapshot>(controller.Snapshot());
    const bool elects = options_.election.enabled && !options_.controller.dry_run;
    cluster->replica = {
        .identity = options_.identity,
        .election = elects ? options_.election.name : "",
        .leader = election_ ? election_->leader() : "",
        .leading = gate_.Leads(published_at_),
        .dry_run = options_.controller.dry_run,
        .caches = {nodes_.stats(), leases_.stats(), pods_.stats(), control_.stats()},
        .requests = client_.counts(),
        .writer = writer_.stats(),
        .policy_error = policy_error_};
    return model::SnapshotBoard::Update{std::move(cluster), controller.TakeNodeChanges()};
  });
  publish_.ArmIn(published ? kLongestPublishInterval : kShortestPublishInterval);
}

}  // namespace nlc::runtime
