// Knows whether nodes could have been heard. Silence counts against a node only while there is
// proof that the API server, its store and this process all work.

#ifndef NLC_CONTROLLER_OUTAGE_H_
#define NLC_CONTROLLER_OUTAGE_H_

#include "base/time.h"
#include "controller/journal.h"
#include "controller/snapshot.h"

namespace nlc::controller {

class OutageDetector {
 public:
  OutageDetector(Duration grace_period, Instant now, Journal& journal, Stats& stats);

  // The shortest of any pool, of which every interval here is a fraction.
  void set_grace_period(Duration grace_period) { grace_ = grace_period; }

  // Must come before each input, so that a pause of ours is noticed before what piled up in it.
  void Advance(Instant now);

  void OnHeartbeat();
  void OnConsistentRead(Instant began);
  void OnWriteStored();
  void OnWriteFailed();  // with 5xx, or with no answer in time
  // Heartbeats that were stored may have been lost, so it counts as an outage that has just ended.
  void OnStoreWentBack();

  Instant NextProbe() const;
  void OnProbeSent();
  void OnProbeAnswered(bool succeeded, Duration retry_after, double jitter);
  bool probe_unanswered() const { return probes_in_flight_ > 0; }
  bool writes_fail() const { return now_ < writes_fail_until_; }

  Instant NextWake() const;
  bool active() const { return state_.since != kNever; }
  Instant last_ended() const { return state_.last_ended; }
  const OutageSnapshot& snapshot() const { return state_; }

 private:
  void Begin(OutageCause cause);
  void Update();

  Duration grace_;
  Instant now_;
  Journal& journal_;
  Stats& stats_;
  OutageSnapshot state_;

  Instant last_heartbeat_;
  int failed_writes_ = 0;  // in a row, with no heartbeat between
  Instant writes_fail_until_ = kLongAgo;

  Instant last_probe_;
  Instant probe_not_before_ = kLongAgo;
  int probes_in_flight_ = 0;
  int failed_probes_ = 0;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_OUTAGE_H_
