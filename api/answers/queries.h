// What the RPCs check and answer, apart from how gRPC carries them. Thread-safe.

#ifndef NLC_API_ANSWERS_QUERIES_H_
#define NLC_API_ANSWERS_QUERIES_H_

#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "api/answers/access.h"
#include "api/answers/messages.h"
#include "api/answers/survey.h"
#include "api/answers/workload_messages.h"
#include "kube/objects/selector.h"
#include "model/snapshot_board.h"
#include "nodelifecycle/v1/service.pb.h"

namespace nlc::api {

// A NodeFilter that has been checked.
struct Filter {
  bool Matches(const model::NodeSnapshot& node, const Survey& survey) const;

  std::set<int> states;
  std::set<int> marks;
  std::string zone;
  kube::Selector selector;
};

absl::Status NoSuchNode(std::string_view name);

// A heartbeat that may be relayed, and the reply to give once it has been.
struct AcceptedHeartbeat {
  kube::NodeRef node;
  v1::HeartbeatResponse response;
};

class Queries {
 public:
  Queries(const model::SnapshotBoard& board, Caller caller)
      : board_(board), caller_(std::move(caller)) {}

  absl::StatusOr<v1::Node> Answer(const v1::GetNodeRequest& request) const;
  absl::StatusOr<v1::ListNodesResponse> Answer(const v1::ListNodesRequest& request) const;
  absl::StatusOr<v1::ListZonesResponse> Answer(const v1::ListZonesRequest& request) const;
  absl::StatusOr<v1::ListBoundPodsResponse> Answer(const v1::ListBoundPodsRequest& request) const;

  absl::StatusOr<v1::GetStatusResponse> Answer(const v1::GetStatusRequest& request) const;
  absl::StatusOr<v1::ListWorkloadsResponse> Answer(const v1::ListWorkloadsRequest& request) const;
  absl::StatusOr<v1::GetTimelineResponse> Answer(const v1::GetTimelineRequest& request) const;
  absl::StatusOr<v1::GetReportResponse> Answer(const v1::GetReportRequest& request) const;

  absl::StatusOr<AcceptedForecast> Accept(const v1::ForecastRequest& request) const;
  absl::StatusOr<Filter> Accept(const v1::WatchNodesRequest& request) const;
  absl::StatusOr<kube::NodeRef> Accept(const v1::WatchBoundPodsRequest& request) const;
  absl::StatusOr<AcceptedHeartbeat> Accept(const v1::HeartbeatRequest& request) const;

 private:
  absl::StatusOr<Survey> TakeSurvey() const;
  absl::StatusOr<Survey> TakeSurveyOfPods() const;
  template <typename Response, typename Request>
  absl::StatusOr<Response> AnswerFromTimeline(const Request& request) const;
  absl::StatusOr<model::SnapshotBoard::View> ViewForPods(std::string_view node) const;

  const model::SnapshotBoard& board_;
  const Caller caller_;
};

}  // namespace nlc::api

#endif  // NLC_API_ANSWERS_QUERIES_H_
