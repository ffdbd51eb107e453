// Knows whether nodes could have been heard. Silence counts against a node only while there is
// proof that the API server, its store and this process all work. How long a gap in that proof is
// an outage depends on the node's grace period, so there is a record for each grace period in use.

#ifndef NLC_CONTROLLER_CLUSTER_OUTAGE_H_
#define NLC_CONTROLLER_CLUSTER_OUTAGE_H_

#include <map>

#include "base/time.h"
#include "controller/journal.h"
#include "model/outage_history.h"
#include "model/snapshot.h"

namespace nlc::controller {

// The API server's health, as it bears on the nodes that have one grace period.
struct Outages {
  bool active() const { return since != kNever; }
  // When an outage begins, unless there is new proof by then.
  Instant proof_expires() const { return After(last_proof, grace_period / 4); }

  Duration grace_period;
  int nodes = 0;
  Instant last_proof;
  Instant writes_fail_until = kLongAgo;
  Instant since = kNever;  // of the outage that is under way
  OutageCause cause = OutageCause::kNoProof;
  OutageHistory past;
};

class OutageDetector {
 public:
  // `grace_period` is the flag's.
  OutageDetector(Duration grace_period, Instant now, Journal& journal, Stats& stats);

  // Says that there is one node more, or one fewer, with this grace period.
  void AddNode(Duration grace_period);
  void RemoveNode(Duration grace_period);

  // The flag's grace period, or one that a node has.
  const Outages& For(Duration grace_period) const { return by_grace_period_.at(grace_period); }
  // For the shortest grace period that any node has, which is the clock that all pools share.
  const Outages& common() const;

  // Must come before each input, so that a pause of ours is noticed before what piled up in it.
  void Advance(Instant now);

  void OnHeartbeat();
  void OnConsistentRead(Instant began);
  void OnWriteStored();
  // With 5xx, or with no answer in time. A write to a Node or a Pod may owe that to its object, so
  // it only prompts a trial write to an object of our own.
  void OnWriteFailed(bool to_own_object);
  // Heartbeats that were stored may have been lost, so it counts as an outage that has just ended.
  void OnStoreWentBack();

  Instant NextProbe() const;
  void ProbeSoon() { probe_asked_ = true; }
  void OnProbeSent();
  void OnProbeAnswered(bool succeeded, Duration retry_after, double jitter);
  bool probe_unanswered() const { return probes_in_flight_ > 0; }

  Instant NextTrialWrite() const;
  void OnTrialWriteSent() { last_trial_write_ = now_; }
  void OnTrialWriteRefused() { failed_writes_ = 0; }

  Instant NextWake() const;
  // Counts the beginnings and ends of outages, for any grace period.
  uint64_t changes() const { return changes_; }
  OutageSnapshot snapshot() const;

 private:
  // The first to have an outage, which is the one that is logged and counted.
  const Outages& shortest() const { return by_grace_period_.begin()->second; }
  void Begin(Outages& outages, OutageCause cause);
  void End(Outages& outages);
  void Update();

  Duration grace_period_;
  Instant now_;
  Journal& journal_;
  Stats& stats_;
  std::map<Duration, Outages> by_grace_period_;
  uint64_t changes_ = 0;

  Instant last_heartbeat_;
  Instant last_write_stored_;
  int failed_writes_ = 0;  // in a row, with no heartbeat between
  Instant last_trial_write_ = kLongAgo;

  Instant last_probe_;
  Instant probe_not_before_ = kLongAgo;
  bool probe_asked_ = false;
  int probes_in_flight_ = 0;
  int failed_probes_ = 0;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_OUTAGE_H_
