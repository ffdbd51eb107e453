#include "runtime/probing.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "kube/client/decode.h"

namespace nlc::runtime {
namespace {

using model::CheckResult;

absl::StatusOr<std::vector<kube::ReadinessCheck>> ChecksIn(const kube::Response& response,
                                                           const kube::Pod& pod) {
  NLC_RETURN_IF_ERROR(response.status);
  NLC_ASSIGN_OR_RETURN(const std::string_view bytes, kube::Unwrap(response.body));
  return kube::DecodeReadinessChecks(bytes, pod.uid());
}

}  // namespace

Probing::Probing(Scheduler& scheduler, probes::Network& network, kube::Client& client, Core& core,
                 const probes::Prober::Options& options)
    : scheduler_(scheduler),
      client_(client),
      core_(core),
      prober_(
          scheduler, network, *this, options,
          {.on_change =
               [this](const kube::Node& node, const model::ProbeState& state) {
                 core_.Inform().probes().OnProbe(node, state);
               },
           .on_pods_change =
               [this](const kube::Node& node, const model::PodProbeState& state) {
                 core_.Inform().probes().OnPodProbe(node, state);
               },
           .pods_of = [this](const kube::Node& node,
                             size_t most) { return core_.Get().probes().PodsToTry(node, most); }}),
      checker_(scheduler, network, *this, options.allow_loopback,
               [this](const kube::Pod& pod, CheckResult result) {
                 core_.Inform().probes().OnCheck(pod, result);
               }),
      read_next_(scheduler, [this] { ReadNext(); }) {}

void Probing::Follow() {
  const controller::ProbeLink::Orders orders = core_.Get().probes().TakeOrders();
  for (const model::ProbeOrder& order : orders.probes) prober_.Follow(order);
  for (const Symbol& node : orders.tries) prober_.TryAgain(*node);
  for (const model::CheckOrder& order : orders.checks) Follow(order);
  if (!orders.checks.empty())
    std::erase_if(unread_, [this](const kube::PodRef& pod) { return !IsWanted(*pod); });
  ReadNext();
}

void Probing::Follow(const model::CheckOrder& order) {
  Pods& wanted = wanted_[*order.node];
  Pods ended = std::exchange(wanted, {});
  for (const kube::PodRef& pod : order.pods) {
    const auto known = ended.find(pod->uid());
    if (known != ended.end() && known->second->address() == pod->address())
      wanted.insert(ended.extract(known));
  }
  for (const auto& [uid, pod] : ended) {
    checker_.Stop(uid);
    reads_.erase(uid);
    core_.Inform().probes().OnCheck(*pod, CheckResult::kPending);
  }
  for (const kube::PodRef& pod : order.pods) {
    if (!wanted.emplace(pod->uid(), pod).second) continue;
    if (checker_.pods() + unread_.size() + reads_.size() < kMostPods) {
      unread_.push_back(pod);
      continue;
    }
    if (turned_away_++ % kMostPods == 0) {
      log::Warning("Too many pods are on silent nodes, so some are not checked or kept",
                   {{"limit", kMostPods}});
    }
    core_.Inform().probes().OnCheck(*pod, CheckResult::kCannotCheck);
  }
  if (wanted.empty()) wanted_.erase(*order.node);
}

void Probing::ReadNext() {
  while (!unread_.empty() && reads_.size() < kMostReads) {
    const Instant from =
        std::max({client_.SpareBudgetReadyAt(), read_budget_.ReadyAt(), no_read_before_});
    if (from > scheduler_.Now()) return read_next_.ArmAt(from);
    read_budget_.Take(scheduler_.Now());
    const kube::PodRef pod = std::move(unread_.front());
    unread_.pop_front();
    reads_[std::string(pod->uid())] = client_.Send(
        {.resource = kube::kPods, .name_space = *pod->name_space, .name = std::string(pod->name())},
        [this, pod](const kube::Response& response) { OnRead(pod, response); });
  }
}

void Probing::OnRead(const kube::PodRef& pod, const kube::Response& response) {
  reads_.erase(std::string(pod->uid()));
  absl::StatusOr<std::vector<kube::ReadinessCheck>> checks = ChecksIn(response, *pod);
  if (checks.ok()) {
    checker_.Start(pod, *std::move(checks));
  } else if (absl::IsNotFound(checks.status())) {
    core_.Inform().probes().OnCheck(*pod, CheckResult::kCannotCheck);
  } else {
    unread_.push_back(pod);
    no_read_before_ = After(scheduler_.Now(),
                            std::clamp<Duration>(response.retry_after.value_or(0s), 250ms, 10s));
  }
  ReadNext();
}

bool Probing::IsWanted(const kube::Pod& pod) const {
  const auto pods = wanted_.find(*pod.node);
  return pods != wanted_.end() && pods->second.contains(pod.uid());
}

model::ProbeStats Probing::stats() const {
  return {.tries = prober_.tries(),
          .checks = checker_.checks_made(),
          .pods_being_checked = checker_.pods(),
          .pods_given_up = turned_away_ + checker_.pods_given_up()};
}

}  // namespace nlc::runtime
