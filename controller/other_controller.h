// What the cluster shows of another controller with this job. While we act alone it is a rival. In
// companion mode it is the built-in one, and in a dry run the one that acts.

#ifndef NLC_CONTROLLER_OTHER_CONTROLLER_H_
#define NLC_CONTROLLER_OTHER_CONTROLLER_H_

#include <optional>
#include <string>

#include "controller/cluster/cluster_state.h"
#include "controller/journal.h"
#include "controller/node/node_state.h"

namespace nlc::controller {

class OtherController {
 public:
  // `node` has yet to be told of the change.
  void OnNode(const kube::Change<kube::Node>& change, const NodeState& node,
              const ClusterState& cluster, Journal& journal);
  void OnUnattendedNodes(int count, Journal& journal);

  bool built_in_seen() const { return built_in_seen_ && !idle_; }
  Instant rival_seen() const { return rival_seen_; }
  const std::string& rival_evidence() const { return rival_evidence_; }
  // The silence before its last verdict, if that contradicts --built-in-grace-period.
  std::optional<Duration> contradiction() const { return contradiction_; }

 private:
  void OnRival(std::string evidence, Instant now, Journal& journal);
  void OnBuiltInVerdict(const NodeState& node, const ClusterState& cluster, Journal& journal);

  Instant rival_seen_ = kLongAgo;
  std::string rival_evidence_;
  std::optional<Duration> contradiction_;
  bool built_in_seen_ = false;
  bool idle_ = false;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_OTHER_CONTROLLER_H_
