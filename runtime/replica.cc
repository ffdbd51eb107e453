#include "runtime/replica.h"

#include <functional>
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
      writer_(scheduler, client_, gate_, core_, informers_, options_.fence_agents,
              options_.controller, home(), [this] { OnPass(); }),
      timeline_(scheduler, client_,
                {.home = home(),
                 .identity = options_.identity,
                 .grace = options_.controller.grace(),
                 .dry_run = options_.controller.dry_run,
                 .file = options_.timeline_file}),
      forecaster_(scheduler, core_),
      publish_(scheduler, [this] { Publish(); }) {
  if (!options_.controller.probe_nodes) return;
  probing_.emplace(scheduler, *options_.probe_network, client_, core_,
                   probes::Prober::Options{*options_.controller.site, options_.probe_loopback});
}

void Replica::SetPolicy(const absl::StatusOr<model::Policy>& policy) {
  policy_error_ = Message(policy.status());
  if (!policy.ok()) return;
  model::LoadedPolicy loaded{.since = scheduler_.Now()};
  for (const model::Pool& pool : policy->pools) loaded.pools.push_back(pool.name);
  policy_ = std::make_shared<const model::LoadedPolicy>(std::move(loaded));
  core_.Inform().SetPolicy(*policy);
  // Relist at once, as the policy may decide how the first list of Pods is made.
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
  if (leading) writer_.Record({.kind = model::Fact::Kind::kElected, .reason = options_.identity});
}

void Replica::OnPass() {
  if (probing_) probing_->Follow();
  publish_.ArmBy(After(published_at_, kShortestPublishInterval));
}

void Replica::Publish() {
  published_at_ = scheduler_.Now();
  controller::Controller& controller = core_.Get();
  const bool published = controller.Reconcile() && board_.TryPublish([&] {
    auto cluster = std::make_shared<model::ClusterSnapshot>(controller.publisher().Snapshot());
    const bool elects = options_.election.enabled && !options_.controller.dry_run;
    cluster->replica = {.identity = options_.identity,
                        .election = elects ? options_.election.name : "",
                        .leader = election_ ? election_->leader() : "",
                        .leading = gate_.Leads(published_at_),
                        .dry_run = options_.controller.dry_run,
                        .companion = options_.controller.companion(),
                        .caches = informers_.stats(),
                        .requests = client_.counts(),
                        .writer = writer_.stats(),
                        .probes = probing_ ? std::optional(probing_->stats()) : std::nullopt,
                        .policy = policy_,
                        .policy_error = policy_error_};
    std::vector<model::NodeChange> changes =
        controller.publisher().TakeNodeChanges(kMostNodesOfAnUpdate);
    timeline_.OnPublish(*cluster, {changes, writer_.TakeTimelineFacts(), controller.unbound_pods(),
                                   std::bind_front(&controller::Controller::HasStray, &controller),
                                   /*has_all_changes=*/!controller.publisher().has_node_changes()});
    return model::SnapshotBoard::Update{std::move(cluster), std::move(changes)};
  });
  publish_.ArmIn(published && !controller.publisher().has_node_changes()
                     ? kLongestPublishInterval
                     : kShortestPublishInterval);
}

}  // namespace nlc::runtime
