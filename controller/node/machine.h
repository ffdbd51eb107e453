// Turns what probes show of a node's machine into evidence. A probe is never a heartbeat.
//
//   kTrusted ── lost, to this replica or to two ──▶ kLost ── a sign of life ──▶ kTrusted
//       ▲                                                                          │
//       └── it answers for a grace period ── kDistrusted ◀── the next try fails ───┘

#ifndef NLC_CONTROLLER_NODE_MACHINE_H_
#define NLC_CONTROLLER_NODE_MACHINE_H_

#include <cstdint>

#include "base/time.h"
#include "controller/node/evidence.h"
#include "model/probes.h"
#include "model/timings.h"

namespace nlc::controller {

class Machine {
 public:
  // What the rest of the cluster adds to this replica's own probe.
  struct Context {
    // From the reports since the node's last heartbeat.
    int sites_that_lost_it = 0;  // other than this replica's
    bool answers_another = false;
    bool our_loss_is_reported = false;
    bool counts_twice = false;  // in a dry run or a forecast, which has no reports

    bool address_is_shared = false;   // or has been since that heartbeat
    bool has_withdrawn_pods = false;  // for its loss
  };

  void OnProbe(const model::ProbeState& probe) { probe_ = probe; }
  // A heartbeat, or a kubelet that undoes a mark of ours.
  void OnSignOfLife(Instant now);
  void OnReboot() { loss_began_ = kLongAgo; }
  // Sets `evidence.machine`.
  void OnTime(const Context& context, model::NodeGrace grace, Instant now, Evidence& evidence);

 private:
  enum class State : uint8_t { kTrusted, kLost, kDistrusted };

  void UpdateTrust(model::NodeGrace grace, Instant now, Evidence& evidence);
  bool IsHeardAfter(Instant when) const;
  bool MayRun(Instant now, Evidence& evidence) const;
  Instant AwaitsTryAfter() const;
  model::Finding TrustedFinding() const;
  Instant NextTryForPods(const Context& context, Instant now) const;

  model::ProbeState probe_;
  Instant alive_at_ = kLongAgo;
  Instant back_at_ = kNever;       // its first sign of life, or the first after a long silence
  Instant refuted_at_ = kLongAgo;  // the last sign of life after which a try still failed
  Instant loss_began_ = kLongAgo;  // of the loss for which any pods are withdrawn, if we saw it
  Instant reported_at_ = kNever;   // when we told the other replicas that we lost the machine
  State state_ = State::kTrusted;
  bool lost_to_anyone_ = false;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_MACHINE_H_
