#include "runtime/informers.h"

#include <utility>
#include <variant>

#include "base/overloaded.h"
#include "kube/objects/names.h"

namespace nlc::runtime {
namespace {

using controller::Cache;

informer::Pace PodWatchPace(model::FlagGrace grace) {
  informer::Pace pace = WatchPace(grace);
  pace.patience = grace.pod_watch_patience();
  return pace;
}

}  // namespace

informer::Pace WatchPace(model::FlagGrace grace) {
  return {grace.watch_period(), grace.watch_patience(), grace.longest_retry()};
}

Informers::Informers(Scheduler& scheduler, kube::Client& client, Core& core,
                     const controller::Settings& settings, const Home& home,
                     std::function<void()> on_listed)
    : core_(core),
      on_listed_(std::move(on_listed)),
      nodes_(
          scheduler, client, {kube::kNodes}, WatchPace(settings.grace()),
          [this](const auto& change) { core_.Inform().OnNode(change); }, HooksFor(Cache::kNodes)),
      leases_(
          scheduler, client, {kube::kLeases, std::string(kube::kNodeLeaseNamespace)},
          WatchPace(settings.grace()),
          [this](const auto& change) { core_.Inform().OnLease(change); }, HooksFor(Cache::kLeases)),
      control_(
          scheduler, client, {kube::kConfigMaps, home.name_space, "metadata.name=" + home.name},
          WatchPace(settings.grace()),
          [this](const auto& change) { core_.Inform().OnControl(change); },
          HooksFor(Cache::kControl)),
      // A consistent list of pods costs the server most.
      pods_(
          scheduler, client, {.resource = kube::kPods, .starts_from_cache = true},
          PodWatchPace(settings.grace()),
          [this](const auto& change) { core_.Inform().OnPod(change); }, HooksFor(Cache::kPods)) {
  if (!settings.exchanges_findings()) return;
  findings_.emplace(
      scheduler, client,
      informer::Source{kube::kConfigMaps, home.name_space,
                       "metadata.name=" + home.OfFindings().name},
      WatchPace(settings.grace()),
      [this](const auto& change) { core_.Inform().probes().OnFindings(change); },
      HooksFor(Cache::kFindings));
}

absl::Status Informers::Absorb(const controller::Request& request, std::string_view body) {
  using namespace controller;  // NOLINT(google-build-using-namespace): the kinds of request
  const auto node = [&](const kube::NodeRef& sent) { return nodes_.Absorb(body, sent->version); };
  const auto pod = [&](const kube::PodRef& sent) { return pods_.Absorb(body, sent->version()); };
  return std::visit(
      Overloaded{[&](const ReadLease& r) {
                   return leases_.Absorb(body, r.cached != nullptr ? r.cached->version : "");
                 },
                 [&](const ReadNode& r) { return node(r.node); },
                 [&](const MarkUnknown& r) { return node(r.node); },
                 [&](const EditNode& r) { return node(r.node); },
                 [&](const MarkPodNetwork& r) { return node(r.node); },
                 [&](const ReadPod& r) { return pod(r.pod); },
                 [&](const MarkPod& r) { return pod(r.pod); },
                 [&](const RepairPod& r) { return pod(r.pod); },
                 [&](const TargetPod& r) { return pod(r.pod); },
                 [&](const FailPod& r) { return pod(r.pod); },
                 [&](const CreateControl&) { return control_.Absorb(body, ""); },
                 [&](const EditControl& r) { return control_.Absorb(body, r.control->version); },
                 [&](const PublishFindings&) {
                   return findings_ ? findings_->Absorb(body, "") : absl::OkStatus();
                 },
                 [&](const ShieldLease& r) { return leases_.Absorb(body, r.lease->version); },
                 // The watch shows what a deletion did, and a dry run's object was never stored.
                 [](const auto&) { return absl::OkStatus(); }},
      request);
}

void Informers::AbsorbAbsence(const controller::Request& request) {
  std::visit(
      Overloaded{
          [&](const controller::ReadLease& read) {
            if (read.cached != nullptr) leases_.AbsorbAbsence(read.cached->identity());
          },
          [&](const controller::ReadNode& read) { nodes_.AbsorbAbsence(read.node->identity()); },
          [&](const controller::ReadPod& read) { pods_.AbsorbAbsence(read.pod->identity()); },
          // A write's 404 may be a webhook's.
          [](const auto&) {}},
      request);
}

void Informers::Relist(const controller::Relists& relists) {
  if (relists[Cache::kNodes]) nodes_.Reload();
  if (relists[Cache::kLeases]) leases_.Reload();
  if (relists[Cache::kPods]) pods_.Reload();
  if (relists[Cache::kControl]) control_.Reload();
  if (relists[Cache::kFindings] && findings_) findings_->Reload();
}

void Informers::OnEtcdRestored() {
  core_.Inform().OnEtcdRestored();
  Relist({{true, true, true, true, true}});
}

informer::ListHooks Informers::HooksFor(Cache cache) {
  return {.on_listed =
              [this, cache](Instant began, bool consistent) {
                core_.Inform().OnListed(cache, began, consistent);
                on_listed_();
              },
          .on_went_back = [this] { OnEtcdRestored(); },
          .on_behind = [this, cache] { OnWatchBehind(cache); }};
}

// When one watch lags, the others probably do too. We never read an Unknown Node or the ConfigMap,
// so their lag would go unseen. Pods are read when they matter, and their watch often lags alone.
void Informers::OnWatchBehind(Cache cache) {
  if (cache != Cache::kNodes && cache != Cache::kLeases) return;
  nodes_.Reconnect();
  leases_.Reconnect();
  control_.Reconnect();
  if (findings_) findings_->Reconnect();
  core_.Inform().OnServerLags();
}

}  // namespace nlc::runtime
