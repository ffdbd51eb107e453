#include "leases/heartbeats.h"

#include <algorithm>
#include <utility>

#include "kube/objects/names.h"

namespace nlc::leases {

bool Pulse::Observe(std::optional<WallTime> value, std::string_view version) {
  // After etcd is restored, any write to the object shows its old timestamp under a new
  // resourceVersion.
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

void Rhythm::Add(Instant heard, bool watched) {
  const Instant previous = std::exchange(last_watched_, watched ? heard : kNever);
  if (!watched || previous == kNever) return;
  std::shift_right(milliseconds_.begin(), milliseconds_.end(), 1);
  milliseconds_.front() = static_cast<uint32_t>(std::min<Duration>(heard - previous, 24h) / 1ms);
  count_ = std::min<uint32_t>(count_ + 1, milliseconds_.size());
}

std::optional<Duration> Rhythm::median() const {
  if (count_ < 2) return std::nullopt;
  auto sorted = milliseconds_;
  // Of two middle intervals, take the longer: a pace that is too short makes a healthy node look
  // late.
  std::nth_element(sorted.begin(), sorted.begin() + count_ / 2, sorted.begin() + count_);
  return std::chrono::milliseconds(sorted[count_ / 2]);
}

bool Heartbeats::OnLease(const kube::Lease& lease, Instant now, bool watched) {
  if (!lease_.Observe(lease.renew_time, lease.version)) return false;
  lease_rhythm_.Add(now, watched);
  statuses_since_lease_ = 0;
  return Hear(Source::kLease, now);
}

bool Heartbeats::OnStatus(const kube::Node& node, Instant now, bool watched) {
  const kube::NodeCondition* ready = node.FindCondition(kube::kReady);
  if (ready == nullptr || !status_.Observe(ready->last_heartbeat, node.version)) return false;
  // The verdict on a node that never posted status sets lastHeartbeatTime. That is no heartbeat.
  if (ready->status == kube::ConditionStatus::kUnknown &&
      *ready->reason == kube::kNodeStatusNeverUpdated)
    return false;
  status_rhythm_.Add(now, watched);
  if (statuses_since_lease_ < kStatusesOfALeaselessNode) ++statuses_since_lease_;
  return Hear(Source::kStatus, now);
}

void Heartbeats::OnFirstSight(const kube::Node& node, const kube::Lease* lease, Instant now) {
  *this = Heartbeats();
  OnStatus(node, now, /*watched=*/false);
  if (lease != nullptr) OnLease(*lease, now, /*watched=*/false);
  Hear(Source::kFirstSight, now);
}

std::optional<Duration> Heartbeats::pace() const {
  return (statuses_since_lease_ < kStatusesOfALeaselessNode ? lease_rhythm_ : status_rhythm_)
      .median();
}

bool Heartbeats::Hear(Source source, Instant now) {
  last_heard_ = now;
  source_ = source;
  return true;
}

}  // namespace nlc::leases
