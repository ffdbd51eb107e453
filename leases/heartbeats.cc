#include "leases/heartbeats.h"

#include <algorithm>
#include <utility>

#include "kube/names.h"

namespace nlc::leases {

bool Pulse::Observe(std::optional<WallTime> value, std::string_view version) {
  // After a restore, any write to the object brings its old value in a new version.
  if (!value || value == std::exchange(last_seen_, value) || value == recent_.front()) return false;
  // A lagging server repeats a recent value in an old version. A clock that stepped back may
  // repeat one too, but in a new version, and that is a heartbeat.
  const bool old_version = kube::CompareVersions(version, newest_version_) <= 0;
  if (old_version && std::ranges::find(recent_, value) != recent_.end()) return false;
  std::shift_right(recent_.begin(), recent_.end(), 1);
  recent_.front() = value;
  newest_version_ = version;
  return true;
}

bool Heartbeats::OnLease(const kube::Lease& lease, Instant now) {
  return lease_.Observe(lease.renew_time, lease.version) && Hear(Source::kLease, now);
}

bool Heartbeats::OnStatus(const kube::Node& node, Instant now) {
  const kube::NodeCondition* ready = node.FindCondition(kube::kReady);
  if (ready == nullptr || !status_.Observe(ready->last_heartbeat, node.version)) return false;
  // The verdict on a node that never posted status fills in a time of its own.
  const bool is_verdict = ready->status == kube::ConditionStatus::kUnknown &&
                          *ready->reason == kube::kNodeStatusNeverUpdated;
  return !is_verdict && Hear(Source::kStatus, now);
}

void Heartbeats::OnFirstSight(const kube::Node& node, const kube::Lease* lease, Instant now) {
  *this = Heartbeats();
  OnStatus(node, now);
  if (lease != nullptr) OnLease(*lease, now);
  Hear(Source::kFirstSight, now);
}

bool Heartbeats::Hear(Source source, Instant now) {
  last_heard_ = now;
  source_ = source;
  return true;
}

}  // namespace nlc::leases
