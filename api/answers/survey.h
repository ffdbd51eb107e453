#ifndef NLC_API_ANSWERS_SURVEY_H_
#define NLC_API_ANSWERS_SURVEY_H_

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "model/snapshot.h"
#include "model/snapshot_board.h"
#include "nodelifecycle/v1/resources.pb.h"

namespace nlc::api {

// Each node's part of the timeline, as `explain` shows it: by the node's name, and the oldest
// first.
using Histories = absl::flat_hash_map<std::string, std::vector<nodelifecycle::v1::Transition>>;

// The cluster at one point in time, with what follows from comparing its nodes. Readers work that
// out so that the event loop need not. Immutable.
class Survey {
 public:
  explicit Survey(model::SnapshotBoard::View view);

  const model::ClusterSnapshot& cluster() const { return *view_.cluster; }
  const std::vector<model::NodeSnapshotRef>& nodes() const { return view_.nodes; }

  // Null if there is no such node.
  const model::NodeSnapshot* Find(std::string_view name) const;
  const model::ZoneSnapshot& ZoneOf(const model::NodeSnapshot& node) const;

  // The node's place in its zone's queue, from 1, or 0 if it is not waiting.
  int QueuePosition(const model::NodeSnapshot& node) const;
  int QueueLength(const model::NodeSnapshot& node) const;

  // The names of up to `most` other nodes with this one's machine ID or system UUID.
  std::vector<std::string_view> Clones(const model::NodeSnapshot& node, size_t most) const;
  std::span<const nodelifecycle::v1::Transition> HistoryOf(const model::NodeSnapshot& node) const;

 private:
  using NamesById = absl::flat_hash_map<Symbol, absl::InlinedVector<std::string_view, 1>>;

  model::SnapshotBoard::View view_;
  absl::flat_hash_map<const model::NodeSnapshot*, int> queue_positions_;
  absl::flat_hash_map<Symbol, int> queue_lengths_;
  NamesById by_machine_id_;
  NamesById by_system_uuid_;
  // Most surveys are never asked for a history, so the timeline is read when one is.
  struct Lazy {
    std::once_flag read;
    Histories histories;
  };
  std::unique_ptr<Lazy> timeline_ = std::make_unique<Lazy>();
};

using SurveyRef = std::shared_ptr<const Survey>;

}  // namespace nlc::api

#endif  // NLC_API_ANSWERS_SURVEY_H_
