#include "api/answers/workload_messages.h"

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "api/answers/enums.h"
#include "api/answers/wording.h"
#include "base/strings.h"
#include "model/timings.h"

namespace nlc::api {
namespace {

constexpr int kMostWorkloads = 2000;

v1::Workload CountsOf(const model::Workload& workload) {
  constexpr int kMostNodes = 5;
  std::vector<std::string> parts =
      absl::StrSplit(Printable(workload.name), absl::MaxSplits('/', 2));
  parts.resize(3);
  v1::Workload message;
  message.set_namespace_(parts[0]);
  message.set_kind(parts[1]);
  message.set_name(parts[2]);
  message.set_pod_count(workload.pods);
  message.set_ready_count(workload.ready);
  message.set_affected_count(static_cast<int32_t>(workload.affected.size()));
  message.set_ready_elsewhere_count(workload.ready_elsewhere);
  const model::NodeSnapshot* last = nullptr;
  for (const model::PodOnNode at : workload.affected) {
    if (std::exchange(last, at.node) != at.node && message.nodes_size() < kMostNodes)
      message.add_nodes(Printable(at.node->node->name));
  }
  return message;
}

// What ends a workload's downtime.
void SetRemedy(const model::Workload& workload, bool dry_run, v1::Workload& message) {
  if (workload.affected.empty()) {
    if (workload.hurt.unbound_pods > 0) return message.set_remedy("Its new pod waits for a node.");
    return message.set_remedy(workload.pods > 0 || message.kind() == "Pod"
                                  ? "It serves again once its pod is ready."
                                  : "Its pod is gone with its node, and has yet to be replaced.");
  }
  const model::PodOnNode first = workload.affected.front();
  const std::string node = Printable(first.node->node->name);
  if (model::BlocksItsReplacement(first.pod())) {
    message.set_remedy(DescribeStuckPod(*first.node));
    message.set_command(CommandToFence(*first.node, dry_run));
  } else if (first.pod().workload.empty() || first.pod().of_daemon_set) {
    message.set_remedy(
        fmt::format("Nothing replaces its pod, so it waits for {} to return.", node));
  } else {
    message.set_remedy(
        fmt::format("It serves again once {} returns, or its pod is evicted and replaced.", node));
    if (!dry_run && first.node->node->ready() != kube::ConditionStatus::kTrue)
      message.set_command(fmt::format("kubectl node-lifecycle evacuate {} --reason REASON", node));
  }
}

class SpanOf {
 public:
  void Add(Instant when) {
    if (when == kNever) return;
    ++count_;
    first_ = std::min(first_, when);
    last_ = std::max(last_, when);
  }
  v1::Span From(Instant began) const {
    v1::Span span;
    if (count_ == 0) return span;
    span.set_count(count_);
    *span.mutable_first() = ToMessage(first_ - began);
    *span.mutable_last() = ToMessage(last_ - began);
    return span;
  }

 private:
  int count_ = 0;
  Instant first_ = kNever;
  Instant last_ = kLongAgo;
};

// What holds back a pod that the forecast leaves on its node.
model::Obstacle LastObstacle(const kube::Pod& pod, const model::NodeSnapshotRef& node) {
  for (model::PodOnNode at{node.get(), 0}; node != nullptr && at.index < node->pods->size();
       ++at.index) {
    if (at.pod().uid() == pod.uid())
      return model::NextStepOf(at).value_or(model::PendingStep{}).obstacle;
  }
  return model::Obstacle::kNone;
}

v1::WorkloadForecast ForecastOf(const model::Workload& workload, const model::Future& future) {
  v1::WorkloadForecast message;
  *message.mutable_workload() = CountsOf(workload);
  SpanOf unready;
  SpanOf evicted;
  SpanOf fenced;
  for (const model::PodOnNode at : workload.affected) {
    const model::Future::Node& node = future.nodes.at(Symbol(at.node->node->name));
    const auto found = future.pods.find(ToAbsl(at.pod().uid()));
    const model::Future::Pod fate =
        found != future.pods.end() ? found->second : model::Future::Pod();
    if (model::IsReady(at.pod())) unready.Add(fate.unready);
    if (fate.waits_because != model::Obstacle::kNone)
      message.set_waits_because(ToApi(fate.waits_because));
    evicted.Add(fate.evicted);
    fenced.Add(node.fenced);
    if (fate.evicted == kNever && message.obstacle() == v1::Action::OBSTACLE_UNSPECIFIED)
      message.set_obstacle(ToApi(LastObstacle(at.pod(), node.last)));
  }
  *message.mutable_unready() = unready.From(future.began);
  *message.mutable_evicted() = evicted.From(future.began);
  *message.mutable_fenced() = fenced.From(future.began);
  return message;
}

void AddCaveats(const AcceptedForecast& asked, v1::ForecastResponse& response) {
  const model::ReplicaSnapshot& replica = asked.survey.cluster().replica;
  const auto add_if = [&](bool applies, std::string caveat) {
    if (applies) response.add_caveats(std::move(caveat));
  };
  add_if(true,
         "It cannot know where the scheduler finds room, how long a replacement takes to start, "
         "or whether a disruption budget allows an eviction.");
  add_if(true,
         "It assumes that all other nodes go on being heard, and that the API server and a leader "
         "work at once.");
  add_if(response.fences().count() > 0,
         "A fence needs a proof of power-off. Its time is for one that comes now; the other times "
         "are without one.");
  add_if(replica.probes.has_value(),
         fmt::format("It assumes that two replicas survive, and lose the machines within {}.",
                     FormatDuration(model::kLossFoundWithin)));
  add_if(replica.companion,
         "The built-in controller's steps may come some seconds later. No pause or hold stops its "
         "evictions from a node that is already not Ready.");
  add_if(replica.dry_run, "This is a dry run, so it is what this controller would do if it acted.");
}

}  // namespace

std::vector<model::Workload> HurtWorkloads(const Survey& survey) {
  return model::WorkloadsOn(survey.nodes(), model::IsFailing, *survey.cluster().timeline.hurts);
}

v1::Workload PresentWorkload(const model::Workload& workload, const Survey& survey) {
  v1::Workload message = CountsOf(workload);
  message.set_state(static_cast<v1::Period::State>(workload.hurt.fare));
  if (workload.hurt.fare != model::Fare::kServing)
    *message.mutable_state_time() = Presenter(Caller()).Time(workload.hurt.since);
  if (workload.hurt.fare >= model::Fare::kUnknown)
    SetRemedy(workload, survey.cluster().replica.dry_run, message);
  const Instant now = MonotonicNow();
  std::optional<model::PendingStep> next;
  const model::NodeSnapshot* node = nullptr;
  for (const model::PodOnNode at : workload.affected) {
    const std::optional<model::PendingStep> step = model::NextStepOf(at);
    if (!step) continue;
    if (next && node == at.node &&
        std::tie(step->step, step->obstacle) == std::tie(next->step, next->obstacle)) {
      next->pods += step->pods;
      next->due = std::min(next->due, step->due);
    } else if (!next ||
               ExpectedAt(*step, *at.node, survey, now) < ExpectedAt(*next, *node, survey, now)) {
      next = step;
      node = at.node;
    }
  }
  if (!next) return message;
  *message.mutable_next_action() = Presenter(Caller()).Action(*next, *node, survey);
  message.set_next_action_node(Printable(node->node->name));
  return message;
}

v1::ListWorkloadsResponse PresentWorkloads(const Survey& survey, std::string_view name_space) {
  v1::ListWorkloadsResponse response;
  *response.mutable_replica() = Presenter(Caller()).Replica(survey.cluster());
  for (const model::Workload& workload : HurtWorkloads(survey)) {
    if (!name_space.empty() && !workload.name->starts_with(std::string(name_space) + "/")) continue;
    response.set_total_count(response.total_count() + 1);
    if (response.workloads_size() < kMostWorkloads)
      *response.add_workloads() = PresentWorkload(workload, survey);
  }
  return response;
}

v1::ForecastResponse PresentForecast(const AcceptedForecast& asked, const model::Future& future) {
  constexpr int kMostMilestones = 50;
  v1::ForecastResponse response;
  *response.mutable_replica() = Presenter(Caller()).Replica(asked.survey.cluster());
  response.set_node_count(static_cast<int32_t>(future.nodes.size()));
  const auto span_of = [&](Instant model::Future::Node::* time) {
    SpanOf span;
    for (const auto& [name, node] : future.nodes) span.Add(node.*time);
    return span.From(future.began);
  };
  *response.mutable_verdicts() = span_of(&model::Future::Node::verdict);
  *response.mutable_taints() = span_of(&model::Future::Node::tainted);
  *response.mutable_fences() = span_of(&model::Future::Node::fenced);
  for (const auto& [time, reason, description] : future.milestones) {
    if (response.milestones_size() == kMostMilestones) break;
    v1::Milestone& milestone = *response.add_milestones();
    *milestone.mutable_after() = ToMessage(time - future.began);
    milestone.set_reason(std::string(reason));
    milestone.set_description(Printable(description));
  }

  const auto dies = [&](const model::NodeSnapshot& node) {
    return future.nodes.contains(Symbol(node.node->name));
  };
  for (const model::Workload& workload : model::WorkloadsOn(asked.survey.nodes(), dies, {})) {
    response.set_total_count(response.total_count() + 1);
    if (response.workloads_size() < kMostWorkloads)
      *response.add_workloads() = ForecastOf(workload, future);
  }
  if (future.cut_short_at != kNever)
    *response.mutable_cut_short_after() = ToMessage(future.cut_short_at - future.began);
  AddCaveats(asked, response);
  return response;
}

}  // namespace nlc::api
