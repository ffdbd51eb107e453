#ifndef NLC_METRICS_SCRAPE_H_
#define NLC_METRICS_SCRAPE_H_

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/snapshot_board.h"

namespace nlc::metrics {

// The text of one scrape, which is made a piece at a time as it is read. docs/reference/metrics.md
// lists what it holds.
class Scrape {
 public:
  Scrape(model::SnapshotBoard::View view, Instant now, bool per_node);

  // Fills `buffer` and returns the count of bytes, which is zero only at the end.
  size_t Read(std::span<char> buffer);

 private:
  bool NextPiece();

  std::vector<model::NodeSnapshotRef> nodes_;
  std::vector<bool> shares_identity_;  // parallel to nodes_
  Instant now_;
  size_t family_;  // of the per-node families, the one that the next piece belongs to
  size_t node_ = 0;
  std::string piece_;
  size_t offset_ = 0;
};

}  // namespace nlc::metrics

#endif  // NLC_METRICS_SCRAPE_H_
