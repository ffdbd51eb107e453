// A node's proofs of power-off. Each is fresh until the node is heard, and then void for as long as
// it stays on the Node.
//
//   absent ── it appears ──▶ fresh ── a heartbeat, or a leader's note ──▶ void ── removed ──▶
//   absent

#ifndef NLC_CONTROLLER_NODE_PROOFS_H_
#define NLC_CONTROLLER_NODE_PROOFS_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "kube/objects/objects.h"
#include "model/policy.h"

namespace nlc::controller {

class Proofs {
 public:
  struct Proof {
    std::string name;     // "taint/KEY" or "condition/TYPE"
    Instant since;        // when we first saw it
    std::string version;  // of the Node in which it appeared; empty if we found it there
    bool is_void = false;
  };

  // `before` is null at first sight, and the same as `after` if only the pool has changed.
  // `outlived` is whether a heartbeat is known to have been stored after `after`.
  void OnNode(const kube::Node* before, const kube::Node& after, const model::Fencing& fencing,
              bool outlived, Instant now);
  // `lease_version` is empty unless it came in a Lease.
  void OnHeartbeat(std::string_view lease_version, Instant now);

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
