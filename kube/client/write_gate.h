#ifndef NLC_KUBE_CLIENT_WRITE_GATE_H_
#define NLC_KUBE_CLIENT_WRITE_GATE_H_

#include <cstdint>

#include "base/time.h"

namespace nlc::kube {

// Who may make a write. Only the election, relayed heartbeats and findings are open to any replica.
enum class Authority : uint8_t { kLeader, kAnyReplica };

// Every write passes here as it leaves. Leadership is a time, not a flag, so that it lapses even
// if the process was paused and nothing ran to revoke it.
class WriteGate {
 public:
  explicit WriteGate(bool dry_run) : dry_run_(dry_run) {}

  void LeadUntil(Instant lapse) { lapse_ = lapse; }
  bool Leads(Instant now) const { return now < lapse_; }

  bool Admits(Authority authority, Instant now) const {
    return !dry_run_ && (authority == Authority::kAnyReplica || Leads(now));
  }

 private:
  bool dry_run_;
  Instant lapse_ = kLongAgo;
};

}  // namespace nlc::kube

#endif  // NLC_KUBE_CLIENT_WRITE_GATE_H_
