// A node's proofs of power-off. Each is fresh until the node is heard, and then void for as long as
// it stays on the Node.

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

  // Takes a Node that is new to us, or whose pool has changed. We did not see its proofs appear.
  void OnFound(const kube::Node& node, const Fencing& fencing, Instant now);
  // `outlived` is whether a heartbeat is known to have been stored after this version.
  void OnChange(const kube::Node& before, const kube::Node& after, const Fencing& fencing,
                bool outlived, Instant now);
  // `lease_version` is empty unless it came in a Lease.
  void OnHeartbeat(std::string_view lease_version, Instant now);

  // Null if there is none.
  const Proof* fresh() const;
  // As the annotation on the Node should have them.
  std::string VoidNames() const;

 private:
  void Update(const kube::Node& node, const Fencing& fencing, const Proof& if_new);
  void Void(const kube::Node& node, std::string_view name);

  std::vector<Proof> proofs_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_PROOFS_H_
