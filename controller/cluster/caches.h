// How far the caches can be trusted, and when one should be listed again.

#ifndef NLC_CONTROLLER_CLUSTER_CACHES_H_
#define NLC_CONTROLLER_CLUSTER_CACHES_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/enum_array.h"
#include "base/time.h"
#include "model/timings.h"

namespace nlc::controller {

enum class Cache : uint8_t { kNodes, kLeases, kPods, kControl, kFindings };
using Relists = EnumArray<Cache, bool, 5>;

// A consistent read, or a write whose answer served as one.
struct Read {
  Instant began = kLongAgo;
  Instant ended = kLongAgo;
};

class Caches {
 public:
  explicit Caches(model::FlagGrace grace) : grace_(grace) {}

  // Only the first list of Pods may be other than consistent.
  void OnListed(Cache cache, Read list, bool consistent, Instant last_outage_ended);
  void OnLeaseVersion(std::string_view version);

  // Reasons for a list. Those that can come again and again are spaced out.
  void Doubt(Cache cache) { relists_[cache] = true; }
  void NeedConsistentPods();
  void NeedHeartbeatsAsOf(Instant needed, Instant now);
  void OnOutageEnded(Instant ended, Instant now);
  void OnVerdictBacklog(Instant now);
  Relists TakeRelists() { return std::exchange(relists_, {}); }
  // When OnOutageEnded will next ask for lists, or kNever.
  Instant NextRelistAfterOutage(Instant ended) const;

  bool nodes_loaded() const { return node_list_.began != kLongAgo; }
  bool leases_loaded() const { return lease_list_.began != kLongAgo; }
  bool pods_loaded() const { return pods_loaded_; }
  // Whether Pods have been listed consistently. Until then the cached pods may be older than our
  // start. That is harmless to a write that carries the pod's version, but an Eviction may lose
  // that guard, and a fence is taken off because pods are absent.
  bool pods_consistent() const { return pods_consistent_; }
  // When the Nodes and Leases had been loaded, and then the Pods too. kNever until then.
  Instant judging_since() const { return judging_since_; }
  Instant loaded_at() const { return loaded_at_; }
  const Read& lease_list() const { return lease_list_; }
  // When the older of the last Node list and the last Lease list began.
  Instant heartbeats_as_of() const { return std::min(node_list_.began, lease_list_.began); }
  // The newest resourceVersion in the first list of Leases, or else the first seen after that list.
  const std::string& first_lease_version() const { return first_lease_version_; }

 private:
  model::FlagGrace grace_;
  Read node_list_;
  Read lease_list_;
  bool pods_loaded_ = false;
  bool pods_consistent_ = false;
  Instant judging_since_ = kNever;
  Instant loaded_at_ = kNever;
  std::string first_lease_version_;

  Relists relists_{};
  bool asked_for_consistent_pods_ = false;
  Instant asked_for_heartbeats_ = kLongAgo;
  Instant asked_after_outage_ = kLongAgo;
  Instant asked_for_backlog_ = kLongAgo;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_CACHES_H_
