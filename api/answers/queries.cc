#include "api/answers/queries.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "api/answers/status_message.h"
#include "api/answers/wording.h"
#include "base/status.h"
#include "base/strings.h"
#include "kube/objects/validation.h"
#include "model/timings.h"
#include "timeline/queries.h"

namespace nlc::api {

using model::ClusterSnapshot;
using model::NodeSnapshot;
using model::SnapshotBoard;

namespace {

constexpr int kDefaultPageSize = 500;
constexpr int kLargestPageSize = 1000;
constexpr size_t kLargestPageBytes = size_t{2} << 20U;  // clients take 4 MiB by default
constexpr std::string_view kTokenPrefix = "after/";

absl::Status CheckNodeName(std::string_view field, std::string_view name) {
  if (name.empty()) return InvalidArgument("{}: a node's name is required", field);
  return WithContext(kube::ValidateObjectName(name), field);
}

absl::StatusOr<Filter> ParseFilter(const v1::NodeFilter& message) {
  constexpr size_t kLongestSelector = 4096;
  Filter filter{.zone = message.zone()};
  for (const int state : message.states()) {
    if (state == v1::Node::STATE_UNSPECIFIED || !v1::Node::State_IsValid(state)) {
      return InvalidArgument("filter.states: {} is not a node's state", state);
    }
    filter.states.insert(state);
  }
  for (const int mark : message.marks()) {
    if (mark == v1::NodeFilter::MARK_UNSPECIFIED || !v1::NodeFilter::Mark_IsValid(mark)) {
      return InvalidArgument("filter.marks: {} is not a node's mark", mark);
    }
    filter.marks.insert(mark);
  }
  if (message.label_selector().size() > kLongestSelector) {
    return InvalidArgument("filter.label_selector: it is longer than {} bytes", kLongestSelector);
  }
  NLC_ASSIGN_OR_RETURN(filter.selector, WithContext(kube::ParseSelector(message.label_selector()),
                                                    "filter.label_selector"));
  return filter;
}

bool HasMark(const NodeSnapshot& node, int mark, const Survey& survey) {
  switch (mark) {
    case v1::NodeFilter::OVERDUE:
      return node.overdue && StateOf(*node.node) != v1::Node::UNKNOWN;
    case v1::NodeFilter::SCHEDULING_DISABLED:
      return node.node->unschedulable;
    case v1::NodeFilter::PAUSED:
      return node.pause.has_value();
    case v1::NodeFilter::SHARED_IDENTITY:
      return !survey.Clones(node, 1).empty();
    default:
      return false;
  }
}

// By its name alone, or with its region as `nlctl explain` prints it.
bool IsCalled(const model::ZoneSnapshot& zone, std::string_view text) {
  const std::string_view region = zone.region;
  const std::string_view name = zone.name;
  return text == name || text == fmt::format("{}{}{}", region, name.empty() ? "" : "/", name);
}

// The name after which a page begins.
absl::StatusOr<std::string> ParsePageToken(const std::string& token) {
  std::string text;
  if (token.empty()) return text;
  if (!absl::WebSafeBase64Unescape(token, &text) || !text.starts_with(kTokenPrefix)) {
    return InvalidArgument("page_token: it is not the next_page_token of a ListNodes response");
  }
  return text.substr(kTokenPrefix.size());
}

absl::Status RequireLoaded(const ClusterSnapshot& cluster) {
  return cluster.loaded ? absl::OkStatus() : absl::UnavailableError(DescribeLoading(cluster));
}

// The first list of Nodes is published whole, so Nodes are served while Pods still load.
absl::Status RequireNodes(const SnapshotBoard::View& view) {
  return view.nodes.empty() ? RequireLoaded(*view.cluster) : absl::OkStatus();
}

}  // namespace

bool Filter::Matches(const NodeSnapshot& node, const Survey& survey) const {
  const bool status_matches =
      (states.empty() && marks.empty()) || states.contains(StateOf(*node.node)) ||
      std::ranges::any_of(marks, [&](int mark) { return HasMark(node, mark, survey); });
  return status_matches && (zone.empty() || IsCalled(survey.ZoneOf(node), zone)) &&
         selector.Matches(node.node->labels);
}

absl::Status NoSuchNode(std::string_view name) {
  return absl::NotFoundError(fmt::format("node {} not found", Quoted(name)));
}

absl::StatusOr<v1::Node> Queries::Answer(const v1::GetNodeRequest& request) const {
  NLC_RETURN_IF_ERROR(CheckNodeName("name", request.name()));
  NLC_RETURN_IF_ERROR(caller_.MayRead(request.name()));
  NLC_ASSIGN_OR_RETURN(const Survey survey, TakeSurvey());
  const NodeSnapshot* node = survey.Find(request.name());
  if (node == nullptr) return NoSuchNode(request.name());
  const Presenter presenter(caller_);
  v1::Node response = presenter.Node(*node, survey);
  *response.mutable_replica() = presenter.Replica(survey.cluster());
  return response;
}

absl::StatusOr<v1::ListNodesResponse> Queries::Answer(const v1::ListNodesRequest& request) const {
  NLC_RETURN_IF_ERROR(caller_.MayList());
  if (request.page_size() < 0) return InvalidArgument("page_size: it must not be negative");
  const int page_size =
      request.page_size() == 0 ? kDefaultPageSize : std::min(request.page_size(), kLargestPageSize);
  NLC_ASSIGN_OR_RETURN(std::string after, ParsePageToken(request.page_token()));
  NLC_ASSIGN_OR_RETURN(const Filter filter, ParseFilter(request.filter()));
  NLC_ASSIGN_OR_RETURN(const Survey survey, TakeSurvey());

  const Presenter presenter(caller_);
  v1::ListNodesResponse response;
  *response.mutable_replica() = presenter.Replica(survey.cluster());
  size_t bytes = 0;
  for (const model::NodeSnapshotRef& node : survey.nodes()) {
    if (node->node->name <= after || !filter.Matches(*node, survey)) continue;
    if (response.nodes_size() == page_size || bytes > kLargestPageBytes) {
      response.set_next_page_token(absl::WebSafeBase64Escape(std::string(kTokenPrefix) + after));
      break;
    }
    bytes += (*response.add_nodes() = presenter.Node(*node, survey)).ByteSizeLong();
    after = node->node->name;
  }
  return response;
}

absl::StatusOr<v1::ListZonesResponse> Queries::Answer(
    const v1::ListZonesRequest& /*request*/) const {
  NLC_RETURN_IF_ERROR(caller_.MayList());
  const SnapshotBoard::View view = board_.All();
  NLC_RETURN_IF_ERROR(RequireNodes(view));
  // A zone's size leaves out the nodes labelled exclude-disruption, which may be all that it has.
  absl::flat_hash_set<Symbol> inhabited;
  for (const model::NodeSnapshotRef& node : view.nodes) inhabited.insert(node->zone);

  const Presenter presenter(caller_);
  v1::ListZonesResponse response;
  *response.mutable_replica() = presenter.Replica(*view.cluster);
  for (const model::ZoneSnapshot& zone : view.cluster->zones) {
    if (inhabited.contains(zone.key)) *response.add_zones() = presenter.Zone(zone, *view.cluster);
  }
  return response;
}

absl::StatusOr<v1::ListBoundPodsResponse> Queries::Answer(
    const v1::ListBoundPodsRequest& request) const {
  NLC_ASSIGN_OR_RETURN(const SnapshotBoard::View view, ViewForPods(request.node()));
  const Presenter presenter(caller_);
  v1::ListBoundPodsResponse response;
  *response.mutable_pods() = presenter.Pods(*view.nodes.front());
  *response.mutable_replica() = presenter.Replica(*view.cluster);
  return response;
}

absl::StatusOr<v1::GetStatusResponse> Queries::Answer(
    const v1::GetStatusRequest& /*request*/) const {
  NLC_RETURN_IF_ERROR(caller_.MayList());
  return PresentStatus(Survey(board_.All()));
}

absl::StatusOr<v1::ListWorkloadsResponse> Queries::Answer(
    const v1::ListWorkloadsRequest& request) const {
  if (!request.namespace_().empty())
    NLC_RETURN_IF_ERROR(WithContext(kube::ValidateNamespace(request.namespace_()), "namespace"));
  NLC_ASSIGN_OR_RETURN(const Survey survey, TakeSurveyOfPods());
  return PresentWorkloads(survey, request.namespace_());
}

template <typename Response, typename Request>
absl::StatusOr<Response> Queries::AnswerFromTimeline(const Request& request) const {
  NLC_RETURN_IF_ERROR(caller_.MayList());
  const model::ClusterSnapshotRef cluster = board_.Cluster();
  v1::Timeline record;
  if (cluster->timeline.bytes == nullptr || !record.ParseFromString(*cluster->timeline.bytes))
    return absl::UnavailableError("This replica is still loading the timeline.");
  NLC_ASSIGN_OR_RETURN(Response response,
                       timeline::Answer(request, std::move(record), WallClockNow()));
  *response.mutable_replica() = Presenter(caller_).Replica(*cluster);
  return response;
}

absl::StatusOr<v1::GetTimelineResponse> Queries::Answer(
    const v1::GetTimelineRequest& request) const {
  return AnswerFromTimeline<v1::GetTimelineResponse>(request);
}

absl::StatusOr<v1::GetReportResponse> Queries::Answer(const v1::GetReportRequest& request) const {
  return AnswerFromTimeline<v1::GetReportResponse>(request);
}

absl::StatusOr<AcceptedForecast> Queries::Accept(const v1::ForecastRequest& request) const {
  NLC_ASSIGN_OR_RETURN(Survey survey, TakeSurveyOfPods());
  if (request.nodes().empty() && request.zone().empty() && request.label_selector().empty())
    return InvalidArgument("nodes: name some, or give a zone or a label selector");
  v1::NodeFilter wanted;
  wanted.set_zone(request.zone());
  wanted.set_label_selector(request.label_selector());
  NLC_ASSIGN_OR_RETURN(const Filter filter, ParseFilter(wanted));
  const std::set<std::string, std::less<>> names(request.nodes().begin(), request.nodes().end());
  for (const std::string& name : names) {
    NLC_RETURN_IF_ERROR(CheckNodeName("nodes", name));
    if (survey.Find(name) == nullptr) return NoSuchNode(name);
  }

  model::Forecaster::Question question{.policy = request.policy()};
  for (const model::NodeSnapshotRef& node : survey.nodes()) {
    if ((names.empty() || names.contains(node->node->name)) && filter.Matches(*node, survey))
      question.dead.push_back(node->node);
  }
  if (question.dead.empty()) return absl::NotFoundError("no node matches");
  return AcceptedForecast{std::move(question), std::move(survey)};
}

absl::StatusOr<Filter> Queries::Accept(const v1::WatchNodesRequest& request) const {
  NLC_RETURN_IF_ERROR(caller_.MayList());
  NLC_ASSIGN_OR_RETURN(Filter filter, ParseFilter(request.filter()));
  NLC_RETURN_IF_ERROR(RequireNodes(board_.All()));
  return filter;
}

absl::StatusOr<kube::NodeRef> Queries::Accept(const v1::WatchBoundPodsRequest& request) const {
  NLC_ASSIGN_OR_RETURN(const SnapshotBoard::View view, ViewForPods(request.node()));
  return view.nodes.front()->node;
}

absl::StatusOr<AcceptedHeartbeat> Queries::Accept(const v1::HeartbeatRequest& request) const {
  NLC_RETURN_IF_ERROR(CheckNodeName("node", request.node()));
  NLC_RETURN_IF_ERROR(caller_.MayRenew(request.node()));
  const SnapshotBoard::View view = board_.One(request.node());
  if (view.cluster->replica.dry_run) {
    return absl::FailedPreconditionError("this replica runs with --dry-run, and writes nothing");
  }
  NLC_RETURN_IF_ERROR(RequireNodes(view));
  if (view.nodes.empty()) return NoSuchNode(request.node());

  const NodeSnapshot& node = *view.nodes.front();
  const v1::Node::State state = StateOf(*node.node);
  const Duration grace_period = GracePeriodOf(node);
  v1::HeartbeatResponse response;
  response.set_state(state);
  response.set_status_required(state == v1::Node::UNKNOWN || state == v1::Node::STARTING);
  *response.mutable_grace_period() = ToMessage(grace_period);
  *response.mutable_interval() = ToMessage(model::NodeGrace{grace_period}.relay_interval());
  *response.mutable_replica() = Presenter(caller_).Replica(*view.cluster);
  return AcceptedHeartbeat{node.node, std::move(response)};
}

absl::StatusOr<Survey> Queries::TakeSurvey() const {
  SnapshotBoard::View view = board_.All();
  NLC_RETURN_IF_ERROR(RequireNodes(view));
  return Survey(std::move(view));
}

absl::StatusOr<Survey> Queries::TakeSurveyOfPods() const {
  NLC_RETURN_IF_ERROR(caller_.MayList());
  SnapshotBoard::View view = board_.All();
  NLC_RETURN_IF_ERROR(RequireLoaded(*view.cluster));
  return Survey(std::move(view));
}

absl::StatusOr<SnapshotBoard::View> Queries::ViewForPods(std::string_view node) const {
  NLC_RETURN_IF_ERROR(CheckNodeName("node", node));
  NLC_RETURN_IF_ERROR(caller_.MayRead(node));
  SnapshotBoard::View view = board_.One(node);
  NLC_RETURN_IF_ERROR(RequireLoaded(*view.cluster));
  if (view.nodes.empty()) return NoSuchNode(node);
  return view;
}

}  // namespace nlc::api
