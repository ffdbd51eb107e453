#include "metrics/scrape.h"

#include <algorithm>
#include <utility>

#include "metrics/cluster_metrics.h"
#include "metrics/families.h"
#include "metrics/process_metrics.h"

namespace nlc::metrics {

Scrape::Scrape(model::SnapshotBoard::View view, Instant now, bool per_node)
    : nodes_(std::move(view.nodes), now), family_(per_node ? 0 : NodeMetrics::FamilyCount()) {
  Families families;
  AddProcessMetrics(families);
  AddClusterMetrics(*view.cluster, now, families);
  nodes_.AddTotals(families);
  nodes_.AddWorkloads(*view.cluster->timeline.hurts, families);
  piece_ = families.Text();
}

size_t Scrape::Read(std::span<char> buffer) {
  size_t count = 0;
  while (count < buffer.size() && (offset_ < piece_.size() || NextPiece())) {
    const size_t copied = piece_.copy(&buffer[count], buffer.size() - count, offset_);
    count += copied;
    offset_ += copied;
  }
  return count;
}

bool Scrape::NextPiece() {
  constexpr size_t kNodesPerPiece = 100;
  if (family_ == NodeMetrics::FamilyCount()) return false;
  const size_t end = std::min(node_ + kNodesPerPiece, nodes_.size());
  piece_.clear();
  offset_ = 0;
  nodes_.WriteFamily(family_, node_, end, piece_);
  node_ = end;
  if (end == nodes_.size()) {
    ++family_;
    node_ = 0;
  }
  return true;
}

}  // namespace nlc::metrics
