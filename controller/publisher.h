// Turns the controller's state into snapshots, and hands its journal over. It is a view of a
// Controller, and lasts only for a call.

#ifndef NLC_CONTROLLER_PUBLISHER_H_
#define NLC_CONTROLLER_PUBLISHER_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "controller/cluster/cluster_state.h"
#include "controller/journal.h"
#include "controller/node_table.h"
#include "controller/other_controller.h"
#include "model/snapshot.h"

namespace nlc::controller {

class Publisher {
 public:
  Publisher(NodeTable& nodes, const ClusterState& cluster, const OtherController& other,
            Journal& journal)
      : nodes_(nodes), cluster_(cluster), other_(other), journal_(journal) {}

  Journal::Entries TakeJournal();
  // A new leader owes every node a RegisteredNode Event. They are taken one at a time, so that
  // thousands of them neither hold up nor crowd out the Events that matter.
  std::optional<Fact> NextAnnouncement();
  // These two need plans that are up to date. The snapshot lacks what only the runtime knows. At
  // most `most` changes of known nodes are taken; the rest wait for the next call.
  std::vector<model::NodeChange> TakeNodeChanges(size_t most = SIZE_MAX);
  model::ClusterSnapshot Snapshot() const;
  bool has_node_changes() const { return !nodes_.to_publish.empty(); }

 private:
  NodeTable& nodes_;
  const ClusterState& cluster_;
  const OtherController& other_;
  Journal& journal_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_PUBLISHER_H_
