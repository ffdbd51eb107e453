#ifndef NLC_METRICS_NODE_METRICS_H_
#define NLC_METRICS_NODE_METRICS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "base/time.h"
#include "metrics/families.h"
#include "model/snapshot.h"

namespace nlc::metrics {

// What comes from the nodes' snapshots: totals, and the families with a series for each node.
class NodeMetrics {
 public:
  NodeMetrics(std::vector<model::NodeSnapshotRef> nodes, Instant now);

  void AddTotals(Families& out) const;
  void AddWorkloads(const model::Hurts& hurts, Families& out) const;

  static size_t FamilyCount();
  // Appends the part of one per-node family that covers the nodes from `begin` up to `end`.
  void WriteFamily(size_t family, size_t begin, size_t end, std::string& text) const;

  size_t size() const { return nodes_.size(); }

 private:
  std::vector<model::NodeSnapshotRef> nodes_;
  std::vector<bool> shares_identity_;  // parallel to nodes_
  Instant now_;
};

}  // namespace nlc::metrics

#endif  // NLC_METRICS_NODE_METRICS_H_
