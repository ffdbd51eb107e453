// What probes show of a node's machine. A probe is a witness, and never a heartbeat.
//
//   kTrusted ── lost, to this replica or to two ──▶ kLost ── a sign of life ──▶ kTrusted
//       ▲                                             │ a sign of life while it is still lost
//       └── it answers for a grace period, or boots ── kDistrusted ◀──┘

#ifndef NLC_CONTROLLER_NODE_MACHINE_H_
#define NLC_CONTROLLER_NODE_MACHINE_H_

#include <cstdint>

#include "base/time.h"
#include "model/probes.h"
#include "model/timings.h"

namespace nlc::controller {

class Machine {
 public:
  // What the rest of the cluster adds to this replica's own finding.
  struct Hearsay {
    int sites_that_lost_it = 0;  // other than this replica's
    bool answers_another = false;
    bool our_loss_is_published = false;
    bool address_is_shared = false;
  };

  void OnFinding(const model::Finding& finding);
  void OnTime(const Hearsay& hearsay, model::NodeGrace grace, Instant now);
  // A heartbeat, or a kubelet that undoes a withdrawal itself.
  void OnSignOfLife(Instant now);
  void OnReboot();
  // One of its pods has been withdrawn, perhaps for a loss that this replica did not see.
  void OnWithdrawal(Instant now);

  // By this replica's probe, as far as that can be trusted.
  model::Sight sight() const;
  bool answers() const { return sight() == model::Sight::kAnswers && !finding_.in_doubt; }
  // Now, to this replica or to two, or about to be.
  bool is_missing() const;
  // At any time since its last sign of life.
  bool has_been_lost() const { return state_ == State::kLost; }
  bool is_distrusted() const { return state_ == State::kDistrusted; }
  Instant connected_since() const { return finding_.connected_since; }

  // Each of these is kNever unless it is so now.
  Instant lost_to_two_since() const { return lost_to_two_since_; }
  // From when it is lost to this replica, and the others have had their time to object.
  Instant lost_unopposed_from() const;
  // From when a withdrawal has been shown to be wrong.
  Instant withdrawal_void_from() const;

 private:
  enum class State : uint8_t { kTrusted, kLost, kDistrusted };

  void Distrust(Instant now);

  model::Finding finding_;
  Instant distrusted_at_ = kLongAgo;
  Instant alive_at_ = kLongAgo;
  Instant back_at_ = kNever;  // from a loss, without a reboot
  Instant lost_to_two_since_ = kNever;
  Instant published_at_ = kNever;
  Hearsay hearsay_;
  State state_ = State::kTrusted;
  bool withdrawn_ = false;  // since its last sign of life
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_MACHINE_H_
