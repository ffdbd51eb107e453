// A node's proofs of power-off. Each is fresh until the node is heard, or its machine has gone on
// answering for a grace period, and then void for as long as it stays on the Node.
//
//   absent ── it appears ──▶ fresh ── a heartbeat, a long veto, or a leader's note ──▶ void
//     ▲─────────────────────────┴──────────────── it is removed ─────────────────────────┘

#ifndef NLC_CONTROLLER_NODE_PROOFS_H_
#define NLC_CONTROLLER_NODE_PROOFS_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "controller/action.h"
#include "controller/node/evidence.h"
#include "controller/now.h"
#include "kube/objects/objects.h"
#include "model/policy.h"
#include "model/timings.h"

namespace nlc::controller {

class Proofs {
 public:
  // What is known of the node's last heartbeat, beside a new version of its Node.
  struct LastHeartbeat {
    bool came_later = false;  // than this version
    // The heartbeat's time, if it may have come later than a proof that appeared in versions we
    // missed.
    Instant in_doubt = kLongAgo;
  };

  // If only the pool has changed, both sides of `change` are the same.
  void OnNode(const kube::Change<kube::Node>& change, const model::Fencing& fencing,
              LastHeartbeat heartbeat, const Now& now);
  // `lease` is null unless the heartbeat was a renewal of the Lease.
  void OnHeartbeat(const kube::Lease* lease, const Now& now);
  // Sets `evidence.power`, given `evidence.machine`.
  void OnTime(const kube::Node& node, const model::Pool& pool, Instant now, Evidence& evidence);

  // The leader removes our own proof once it is void. It notes the other void proofs and the vetoed
  // ones on the Node, so that a restart forgets neither.
  bool own_is_void() const;
  std::string VoidNames() const;
  void UpdateAnnotations(const kube::Node& node, MapEdit& annotations) const;

 private:
  struct Proof {
    std::string name;     // "taint/KEY" or "condition/TYPE"
    Instant since;        // when we first saw it
    bool found = false;   // already on the Node when we first saw the Node or the policy
    std::string version;  // of the Node in which it appeared, if a watch showed that
    bool is_void = false;
    bool contradicted = false;  // the machine answered after the proof, on an older connection
  };

  void Void(const kube::Node& node, std::string_view name);

  std::vector<Proof> proofs_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_PROOFS_H_
