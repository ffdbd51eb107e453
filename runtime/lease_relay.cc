#include "runtime/lease_relay.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "kube/objects/names.h"

namespace nlc::runtime {
namespace {

// It serves both to create and as a merge patch, which replaces a namesake's list of owners.
std::string RelayedLease(const kube::Node& node, WallTime now) {
  using Json = nlohmann::json;
  constexpr int kKubeletLeaseSeconds = 40;  // for show: the grace period is what counts
  const Json owner = {
      {"apiVersion", "v1"}, {"kind", "Node"}, {"name", node.name}, {"uid", node.uid}};
  const Json lease = {{"apiVersion", "coordination.k8s.io/v1"},
                      {"kind", "Lease"},
                      {"metadata",
                       {{"name", node.name},
                        {"annotations", {{kube::kRelayedAnnotation, "true"}}},
                        {"ownerReferences", Json::array({owner})}}},
                      {"spec",
                       {{"holderIdentity", node.name},
                        {"leaseDurationSeconds", kKubeletLeaseSeconds},
                        {"renewTime", FormatMicroTime(now)}}}};
  return lease.dump(-1, ' ', false, Json::error_handler_t::replace);
}

kube::Request RelayedWrite(kube::Verb verb, const kube::Node& node, WallTime now) {
  const bool patch = verb == kube::Verb::kPatch;
  return {.verb = verb,
          .resource = kube::kLeases,
          .name_space = std::string(kube::kNodeLeaseNamespace),
          .name = patch ? node.name : "",
          .content_type = patch ? kube::kMergePatch : kube::kJson,
          .body = RelayedLease(node, now),
          .timeout = LeaseRelay::kPatience,
          .authority = kube::Authority::kAnyReplica,
          .metered = false};
}

absl::Status TooManyHeartbeats() {
  return absl::ResourceExhaustedError("too many heartbeats wait to be relayed; try again");
}

}  // namespace

LeaseRelay::LeaseRelay(Scheduler& scheduler, kube::Client& client, OnFailure on_failure)
    : scheduler_(scheduler), client_(client), on_failure_(std::move(on_failure)) {}

void LeaseRelay::Relay(kube::NodeRef node, Done done) {
  const auto known = renewals_.find(node->name);
  const bool idle = known == renewals_.end();
  if (waiting_calls_ >= kMostCalls ||
      (!idle && known->second.waiting.size() >= kMostCallsPerNode)) {
    ReportFailure(node->name, TooManyHeartbeats());
    done(TooManyHeartbeats());
    return;
  }
  Renewal& renewal = renewals_[node->name];
  renewal.node = std::move(node);
  renewal.waiting.push_back(std::move(done));
  ++waiting_calls_;
  if (idle) Enqueue(renewal);
}

void LeaseRelay::Enqueue(Renewal& renewal) {
  renewal.since = scheduler_.Now();
  queue_.push_back(&renewal);
  StartWrites();
}

void LeaseRelay::StartWrites() {
  while (writes_ < kMostWrites && !queue_.empty()) {
    Renewal& renewal = *queue_.front();
    queue_.pop_front();
    renewal.served = std::exchange(renewal.waiting, {});
    waiting_calls_ -= renewal.served.size();
    if (scheduler_.Now() - renewal.since > kPatience) {
      Settle(renewal, TooManyHeartbeats());
      continue;
    }
    ++writes_;
    renewal.since = scheduler_.Now();
    Write(renewal, kube::Verb::kPatch, /*may_create=*/true);
  }
}

void LeaseRelay::Write(Renewal& renewal, kube::Verb verb, bool may_create) {
  const auto on_response = [this, &renewal, verb, may_create](const kube::Response& response) {
    if (may_create && absl::IsNotFound(response.status)) return Write(renewal, kube::Verb::kCreate);
    // Another replica may have created it meanwhile.
    if (verb == kube::Verb::kCreate && absl::IsAborted(response.status))
      return Write(renewal, kube::Verb::kPatch);
    OnWritten(renewal, response.status);
  };
  renewal.call = client_.Send(RelayedWrite(verb, *renewal.node, scheduler_.WallNow()), on_response);
}

void LeaseRelay::OnWritten(Renewal& renewal, const absl::Status& status) {
  --writes_;
  // Whatever the API server holds against us, the agent can only try again.
  Settle(renewal, status.ok() ? status
                              : absl::UnavailableError(
                                    fmt::format("cannot renew the Lease: {}", Message(status))));
  StartWrites();
}

void LeaseRelay::Settle(Renewal& renewal, const absl::Status& status) {
  if (!status.ok()) ReportFailure(renewal.node->name, status);
  for (const Done& done : std::exchange(renewal.served, {})) done(status);
  renewal.rest = std::make_unique<Timer>(scheduler_, [this, &renewal] { EndRest(renewal); });
  renewal.rest->ArmAt(renewal.since + kSpacing);
}

void LeaseRelay::EndRest(Renewal& renewal) {
  if (renewal.waiting.empty()) {
    renewals_.erase(renewals_.find(renewal.node->name));
  } else {
    Enqueue(renewal);
  }
}

void LeaseRelay::ReportFailure(const std::string& node, const absl::Status& status) {
  if (scheduler_.Now() >= quiet_until_) {
    quiet_until_ = scheduler_.Now() + 10s;
    log::Warning("Could not relay a heartbeat", {{"node", node}, {"error", status}});
  }
  on_failure_(node);
}

void RelayAdapter::Relay(kube::NodeRef node, Done done) {
  // So many pile up only if the loop stands still. That is an outage, which excuses every node.
  if (++posted_ > LeaseRelay::kMostCalls) {
    --posted_;
    done(absl::UnavailableError("the controller is not responding"));
    return;
  }
  loop_.Post([this, node = std::move(node), done = std::move(done)] {
    --posted_;
    relay_.Relay(node, done);
  });
}

}  // namespace nlc::runtime
