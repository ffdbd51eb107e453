// What each of the two watches has yet to send. Both have the same three methods:
//
//   Offer         takes a batch from the Feed;
//   Next          makes the next message, or nothing if the subscriber is up to date;
//   behind_since  is when the oldest change that is still unsent was offered, or kNever.
//
// A message is made only when the subscriber can take it, and all else that a watch keeps is shared
// with the others, so its own size does not grow with the cluster. Neither is thread-safe.

#ifndef NLC_API_SERVER_WATCHES_H_
#define NLC_API_SERVER_WATCHES_H_

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "api/answers/access.h"
#include "api/answers/queries.h"
#include "api/server/feed.h"

namespace nlc::api {

class NodesWatch {
 public:
  using Response = v1::WatchNodesResponse;

  NodesWatch(Caller caller, Filter filter)
      : caller_(std::move(caller)), filter_(std::move(filter)) {}

  void Offer(const Batch& batch);
  absl::StatusOr<std::optional<Response>> Next();
  Instant behind_since() const { return std::min(round_.offered_at, next_.offered_at); }

 private:
  // A round takes the subscriber from one survey to a later one, in the order of names.
  struct Round {
    SurveyRef to;
    std::vector<std::shared_ptr<const std::vector<std::string>>> changes;
    Instant offered_at = kNever;
  };

  bool in_round() const { return round_.offered_at != kNever; }
  // Fills the response, and ends the round if no node is left.
  void ContinueRound(Response& response);
  // The round's first node after the cursor, or null.
  const std::string* NextName() const;
  // Appends the node's events, and returns their size.
  size_t Compare(std::string_view name, Response& response) const;

  Caller caller_;
  Filter filter_;
  bool synced_ = false;
  SurveyRef from_;  // null in the first round, which covers every node
  Round round_;
  std::string cursor_;  // the last name that the round has dealt with
  Round next_;          // what has been offered since the round began
};

class PodsWatch {
 public:
  using Response = v1::WatchBoundPodsResponse;

  PodsWatch(Caller caller, kube::NodeRef node)
      : caller_(std::move(caller)), node_(std::move(node)) {}

  void Offer(const Batch& batch);
  absl::StatusOr<std::optional<Response>> Next();
  Instant behind_since() const { return offered_at_; }

 private:
  // Null once the node is deleted, even if a namesake has taken its place.
  const model::NodeSnapshot* FindIn(const Survey& survey) const;

  Caller caller_;
  kube::NodeRef node_;  // as it was at the start
  std::tuple<std::shared_ptr<const model::PodList>, std::vector<model::Countdown>,
             std::vector<model::BlockedPod>, std::vector<model::SparedPod>>
      last_offered_;
  SurveyRef unsent_;
  Instant offered_at_ = kNever;
};

}  // namespace nlc::api

#endif  // NLC_API_SERVER_WATCHES_H_
