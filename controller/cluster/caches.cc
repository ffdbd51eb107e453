#include "controller/cluster/caches.h"

#include "kube/objects/objects.h"

namespace nlc::controller {

void Caches::OnListed(Cache cache, Read list, bool consistent, Instant last_outage_ended) {
  if (cache == Cache::kNodes) node_list_ = list;
  if (cache == Cache::kLeases) lease_list_ = list;
  if (cache == Cache::kPods) {
    pods_loaded_ = true;
    pods_consistent_ |= consistent;
  }
  if (!nodes_loaded() || !leases_loaded()) return;
  if (judging_since_ == kNever) {
    judging_since_ = list.ended;
    asked_after_outage_ = last_outage_ended;  // so that outage calls for no further list
  }
  if (pods_loaded_) loaded_at_ = std::min(loaded_at_, list.ended);
}

void Caches::OnLeaseVersion(std::string_view version) {
  if (first_lease_version_.empty() ||
      (!leases_loaded() && kube::CompareVersions(version, first_lease_version_) > 0))
    first_lease_version_ = version;
}

void Caches::NeedConsistentPods() {
  if (!pods_consistent_ && !std::exchange(asked_for_consistent_pods_, true)) Doubt(Cache::kPods);
}

void Caches::NeedHeartbeatsAsOf(Instant needed, Instant now) {
  if (needed == kNever || needed <= asked_for_heartbeats_) return;
  asked_for_heartbeats_ = now;
  Doubt(Cache::kNodes);
  Doubt(Cache::kLeases);
}

// During an outage the watches may have missed any change.
void Caches::OnOutageEnded(Instant ended, Instant now) {
  if (NextRelistAfterOutage(ended) > now) return;
  asked_after_outage_ = now;
  for (const Cache cache : {Cache::kNodes, Cache::kLeases, Cache::kControl, Cache::kFindings})
    Doubt(cache);
}

// One list of Leases costs less than a read for each verdict. What it does not confirm is read.
void Caches::OnVerdictBacklog(Instant now) {
  if (now < After(asked_for_backlog_, grace_.relist_interval())) return;
  asked_for_backlog_ = now;
  Doubt(Cache::kLeases);
}

Instant Caches::NextRelistAfterOutage(Instant ended) const {
  if (ended <= asked_after_outage_) return kNever;
  return std::max(ended, After(asked_after_outage_, grace_.relist_interval()));
}

}  // namespace nlc::controller
