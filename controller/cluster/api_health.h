// Knows whether nodes could have been heard. Silence counts against a node only while heartbeats or
// prompt reads show that the API server, etcd and this process all work. How long a gap between
// those is an outage depends on the node's grace period, so each period in use has a record.

#ifndef NLC_CONTROLLER_CLUSTER_API_HEALTH_H_
#define NLC_CONTROLLER_CLUSTER_API_HEALTH_H_

#include <algorithm>
#include <cstdint>
#include <map>

#include "base/time.h"
#include "controller/journal.h"
#include "model/outage_history.h"
#include "model/snapshot.h"
#include "model/timings.h"

namespace nlc::controller {

// The API server's health, as it bears on the nodes that have one grace period.
struct Outages {
  bool active() const { return since != kNever; }
  // When an outage begins, unless a heartbeat or a prompt read comes first.
  Instant outage_due() const { return After(last_worked, grace.outage_after()); }

  model::NodeGrace grace;
  int nodes = 0;
  Instant last_worked;
  Instant writes_fail_until = kLongAgo;
  Instant since = kNever;  // of the outage that is under way
  model::OutageCause cause = model::OutageCause::kNoAnswer;
  model::OutageHistory past;
};

class ApiHealth {
 public:
  ApiHealth(model::FlagGrace grace, Instant now);

  // Says that there is one node more, or one fewer, with this grace period.
  void AddNode(model::NodeGrace grace, Journal& journal);
  void RemoveNode(model::NodeGrace grace);

  // Call before each input, so that a stall of this process is seen before what piled up in it.
  void OnTime(Instant now, Journal& journal);
  void OnHeartbeat(Journal& journal);
  void OnConsistentRead(Instant began, Journal& journal);
  void OnWriteStored(Journal& journal);
  // A write got a 5xx, or no answer in time. If it was to a Node or a Pod, that object may be at
  // fault, so the failure only calls for a trial write to an object of our own.
  void OnWriteFailed(bool to_own_object, Journal& journal);
  void OnTrialWriteRefused() { failed_writes_ = 0; }
  // A restore may have lost stored heartbeats, so it counts as an outage that has just ended.
  void OnEtcdRestored(Journal& journal);

  // `grace` must be the flag's or that of some node.
  const Outages& For(model::NodeGrace grace) const { return by_grace_period_.at(grace.period); }
  const Outages& for_flag() const { return by_grace_period_.at(grace_.period); }
  // For the shortest grace period that any node has, which is the clock that all pools share.
  const Outages& common() const;
  // As common(), or the flag's if longer. A fast pool's outages must not keep the hold off.
  const Outages& for_hold() const { return For({std::max(common().grace.period, grace_.period)}); }
  // As common(), or the flag's if shorter. Its outages are the ones that are reported.
  const Outages& strictest() const { return by_grace_period_.begin()->second; }

  // From when a trial write would settle whether etcd takes writes, or kNever.
  Instant writes_in_doubt_from() const;
  Instant restored_at() const { return restored_at_; }
  // Counts the beginnings and ends of outages, for any grace period.
  uint64_t changes() const { return changes_; }
  Instant NextWake() const;
  model::OutageSnapshot snapshot() const;

 private:
  void Begin(Outages& outages, model::OutageCause cause, Journal& journal);
  void End(Outages& outages, Journal& journal);
  void Update(Journal& journal);

  model::FlagGrace grace_;
  Instant now_;
  std::map<Duration, Outages> by_grace_period_;
  uint64_t changes_ = 0;
  Instant last_heartbeat_;
  Instant last_write_stored_;
  Instant restored_at_ = kLongAgo;
  int failed_writes_ = 0;  // in a row, with no heartbeat between
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_API_HEALTH_H_
