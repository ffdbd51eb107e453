// Each node's part of the timeline, as `explain` shows it.

#ifndef NLC_API_ANSWERS_HISTORY_H_
#define NLC_API_ANSWERS_HISTORY_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "model/snapshot.h"
#include "nodelifecycle/v1/resources.pb.h"

namespace nlc::api {

// By the node's name, and the oldest first.
using Histories = absl::flat_hash_map<std::string, std::vector<nodelifecycle::v1::Transition>>;

Histories HistoriesIn(const model::TimelineSnapshot& timeline);

}  // namespace nlc::api

#endif  // NLC_API_ANSWERS_HISTORY_H_
