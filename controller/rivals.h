// Notices another controller doing this job while we lead.

#ifndef NLC_CONTROLLER_RIVALS_H_
#define NLC_CONTROLLER_RIVALS_H_

#include <string>

#include "controller/cluster/cluster_state.h"
#include "controller/journal.h"
#include "controller/node/node_state.h"

namespace nlc::controller {

class Rivals {
 public:
  // `node` has yet to be told of the change.
  void OnNode(const kube::Change<kube::Node>& change, const NodeState& node,
              const ClusterState& cluster, Journal& journal);

  Instant last_seen() const { return last_seen_; }
  const std::string& evidence() const { return evidence_; }

 private:
  Instant last_seen_ = kLongAgo;
  std::string evidence_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_RIVALS_H_
