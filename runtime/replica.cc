#include "runtime/replica.h"

#include <memory>
#include <utility>

#include "base/status.h"

namespace nlc::runtime {
namespace {

// Snapshots follow changes at the first pace, and show that the loop is alive at the second.
constexpr Duration kShortestPublishInterval = 20ms;
constexpr Duration kLongestPublishInterval = 900ms;
constexpr size_t kMostNodesOfAnUpdate = 2048;

controller::Settings SettingsOf(const Replica::Options& options) {
  controller::Settings settings = options.controller;
  settings.request_interval = FromSeconds(1 / options.client.qps);
  settings.identity = options.identity;
  return settings;
}

}  // namespace

Replica::Replica(Scheduler& scheduler, kube::Transport& transport, model::SnapshotBoard& board,
                 Options options)
    : scheduler_(scheduler),
      board_(board),
      options_(std::move(options)),
      gate_(options_.controller.dry_run),
      client_(scheduler, transport, gate_, options_.client),
      core_(scheduler, client_, SettingsOf(options_), options_.awaits_policy,
            [this] { writer_.Wake(); }),
      informers_(scheduler, client_, core_, options_.controller, home(), [this] { Campaign(); }),
      writer_(scheduler, client_, gate_, core_, informers_, options_.controller, home(),
              [this] { OnPass(); }),
      publish_(scheduler, [this] { Publish(); }) {
  if (!options_.controller.probe_nodes) return;
  probing_.emplace(scheduler, *options_.probe_network, client_, core_,
                   probes::Prober::Options{*options_.controller.site, options_.probe_loopback});
}

void Replica::SetPolicy(const absl::StatusOr<model::Policy>& policy) {
  policy_error_ = Message(policy.status());
  if (!policy.ok()) return;
  core_.Inform().SetPolicy(*policy);
  // At once, as it may decide how the first list of Pods is made.
  informers_.Relist(core_.Get().TakeRelists());
}

void Replica::Stop(std::function<void()> done) {
  may_campaign_ = false;
  if (election_) return election_->Resign(std::move(done));
  gate_.LeadUntil(kLongAgo);
  writer_.SetLeading(false);
  done();
}

// Only a replica that can judge nodes stands for election, and one in dry-run never does.
void Replica::Campaign() {
  if (options_.controller.dry_run || !informers_.has_nodes_and_leases() ||
      !std::exchange(may_campaign_, false))
    return;
  if (!options_.election.enabled) {
    gate_.LeadUntil(kNever);
    return writer_.SetLeading(true);
  }
  election_.emplace(
      scheduler_, client_, gate_, options_.election, options_.identity,
      WatchPace(options_.controller.grace()), [this](bool leading) { SetLeading(leading); },
      [this] { informers_.OnEtcdRestored(); });
}

void Replica::SetLeading(bool leading) {
  writer_.SetLeading(leading);
  if (!leading) return;
  writer_.Record({.subject = controller::Event::Subject::kElection,
                  .component = controller::kOurComponent,
                  .reason = "LeaderElection",
                  .message = options_.identity + " became leader"});
}

void Replica::OnPass() {
  if (probing_) probing_->Follow();
  publish_.ArmBy(After(published_at_, kShortestPublishInterval));
}

void Replica::Publish() {
  published_at_ = scheduler_.Now();
  controller::Controller& controller = core_.Get();
  const bool published = controller.Reconcile() && board_.TryPublish([&] {
    auto cluster = std::make_shared<model::ClusterSnapshot>(controller.Snapshot());
    const bool elects = options_.election.enabled && !options_.controller.dry_run;
    cluster->replica = {.identity = options_.identity,
                        .election = elects ? options_.election.name : "",
                        .leader = election_ ? election_->leader() : "",
                        .leading = gate_.Leads(published_at_),
                        .dry_run = options_.controller.dry_run,
                        .companion = options_.controller.companion,
                        .caches = informers_.stats(),
                        .requests = client_.counts(),
                        .writer = writer_.stats(),
                        .probes = probing_ ? std::optional(probing_->stats()) : std::nullopt,
                        .policy_error = policy_error_};
    std::vector<model::NodeChange> changes = controller.TakeNodeChanges(kMostNodesOfAnUpdate);
    if (observer_) observer_(*cluster, changes);
    return model::SnapshotBoard::Update{std::move(cluster), std::move(changes)};
  });
  publish_.ArmIn(published && !controller.has_node_changes() ? kLongestPublishInterval
                                                             : kShortestPublishInterval);
}

}  // namespace nlc::runtime
