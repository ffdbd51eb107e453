// A node's proofs of power-off. Each is fresh until the node is heard, and then void for as long as
// it stays on the Node.
//
//   absent ── it appears ──▶ fresh ── a heartbeat, or a leader's note ──▶ void
//     ▲─────────────────────────┴────────────── it is removed ──────────────┘

#ifndef NLC_CONTROLLER_NODE_PROOFS_H_
#define NLC_CONTROLLER_NODE_PROOFS_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "controller/now.h"
#include "kube/objects/objects.h"
#include "model/policy.h"

namespace nlc::controller {

class Proofs {
 public:
  struct Proof {
    std::string name;     // "taint/KEY" or "condition/TYPE"
    Instant since;        // when we first saw it
    bool found = false;   // it was there before we knew to look for it
    std::string version;  // of the Node in which it appeared, if a watch showed that
    bool is_void = false;
  };

  // What is known of the node's last heartbeat, beside a new version of its Node.
  struct LastHeartbeat {
    bool came_later = false;  // than this version
    // Its time, if it may have come later than a proof that appeared in versions we missed.
    Instant in_doubt = kLongAgo;
  };

  // If only the pool has changed, both sides of `change` are the same.
  void OnNode(const kube::Change<kube::Node>& change, const model::Fencing& fencing,
              LastHeartbeat heartbeat, const Now& now);
  // `lease` is null unless the heartbeat came in one.
  void OnHeartbeat(const kube::Lease* lease, const Now& now);

  bool any() const { return !proofs_.empty(); }
  // Null if there is none.
  const Proof* fresh() const;
  // As the annotation on the Node should have them.
  std::string VoidNames() const;

 private:
  void Void(const kube::Node& node, std::string_view name);

  std::vector<Proof> proofs_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_PROOFS_H_
