#include "api/answers/messages.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <chrono>
#include <initializer_list>
#include <string>
#include <utility>

#include "api/answers/enums.h"
#include "api/answers/wording.h"
#include "base/strings.h"

namespace nlc::api {

using google::protobuf::util::TimeUtil;
using model::ClusterSnapshot;
using model::NodeSnapshot;
using model::Obstacle;
using model::PendingStep;
using model::ZoneSnapshot;

namespace {

google::protobuf::Timestamp ToTimestamp(WallTime time) {
  // JSON cannot carry a time outside this range, and a taint's may be anything.
  return TimeUtil::MillisecondsToTimestamp(std::clamp<int64_t>(
      std::chrono::floor<std::chrono::milliseconds>(time).time_since_epoch().count(),
      TimeUtil::kTimestampMinSeconds * 1000, TimeUtil::kTimestampMaxSeconds * 1000));
}

v1::Taint ToTaint(const kube::Taint& taint) {
  v1::Taint message;
  message.set_key(Printable(taint.key));
  message.set_value(Printable(taint.value));
  message.set_effect(Printable(taint.effect));
  if (taint.time_added) *message.mutable_add_time() = ToTimestamp(*taint.time_added);
  return message;
}

void CopyMap(const kube::StringMap& from, google::protobuf::Map<std::string, std::string>* to) {
  for (const auto& [key, value] : from) (*to)[Printable(key)] = Printable(value);
}

void AddNotices(std::initializer_list<std::pair<v1::Notice::Type, std::string>> candidates,
                google::protobuf::RepeatedPtrField<v1::Notice>* notices) {
  for (const auto& [type, message] : candidates) {
    if (message.empty()) continue;
    v1::Notice* notice = notices->Add();
    notice->set_type(type);
    notice->set_message(message);
  }
}

void AddSightings(const model::MachineSnapshot& machine, v1::Node& node) {
  const auto add = [&](model::Finding finding) {
    v1::Sighting* sighting = node.add_machine();
    sighting->set_finding(ToApi(finding));
    sighting->set_description(std::string(DescribeFinding(finding)));
    return sighting;
  };
  add(machine.finding);
  for (const model::Report& said : machine.others) {
    v1::Sighting* sighting = add(said.lost ? model::Finding::kLost : model::Finding::kAnswers);
    sighting->set_replica(Printable(said.replica));
    sighting->set_replica_node(Printable(said.site));
  }
}

}  // namespace

Instant ExpectedAt(const PendingStep& step, const NodeSnapshot& node, const Survey& survey,
                   Instant now) {
  if (step.obstacle == Obstacle::kZoneQueue) {
    const ZoneSnapshot& zone = survey.ZoneOf(node);
    if (zone.rate <= 0 || zone.looking_ahead) return kNever;
    const int ahead = std::max(survey.QueuePosition(node) - 1, 0);
    return After(std::max(zone.next_turn, now), FromSeconds(ahead / zone.rate));
  }
  const bool timed =
      step.obstacle == Obstacle::kNone || step.obstacle == Obstacle::kFreshGrace ||
      step.obstacle == Obstacle::kResumePacing || step.obstacle == Obstacle::kDisruptionBudget ||
      step.obstacle == Obstacle::kLastReadyPod || step.obstacle == Obstacle::kOrdinaryGrace ||
      step.obstacle == Obstacle::kBeingChecked || step.obstacle == Obstacle::kBuiltIn ||
      step.obstacle == Obstacle::kNotInterchangeable ||
      step.obstacle == Obstacle::kHalfOfWorkload || step.obstacle == Obstacle::kPatientPool;
  if (!timed) return kNever;
  return step.due == kLongAgo ? now : step.due;
}

v1::Node::State StateOf(const kube::Node& node) {
  constexpr EnumArray<kube::ConditionStatus, v1::Node::State, 4> kStates = {
      {v1::Node::STARTING, v1::Node::READY, v1::Node::NOT_READY, v1::Node::UNKNOWN}};
  return kStates[node.ready()];
}

Duration GracePeriodOf(const NodeSnapshot& node) {
  const bool starting = node.node->ready() == kube::ConditionStatus::kAbsent;
  return starting ? node.pool->startup_grace_period : node.pool->grace_period;
}

google::protobuf::Duration ToMessage(Duration duration) {
  return TimeUtil::MillisecondsToDuration(
      std::chrono::floor<std::chrono::milliseconds>(duration).count());
}

google::protobuf::Timestamp Presenter::Time(Instant instant) const {
  // In microseconds, the difference of any two Instants fits.
  using std::chrono::floor;
  return ToTimestamp(wall_now_ +
                     (floor<WallTime::duration>(instant) - floor<WallTime::duration>(now_)));
}

v1::Replica Presenter::Replica(const ClusterSnapshot& cluster) const {
  const model::ReplicaSnapshot& replica = cluster.replica;
  v1::Replica message;
  message.set_identity(Printable(replica.identity));
  message.set_role(replica.leading ? v1::Replica::LEADER : v1::Replica::STANDBY);
  if (replica.dry_run) message.set_role(v1::Replica::DRY_RUN);
  message.set_companion(replica.companion);
  message.set_leader(Printable(replica.leader));
  *message.mutable_read_time() = Time(now_);
  for (const kube::CacheStats& stats : replica.caches) {
    v1::Replica::Cache* cache = message.add_caches();
    cache->set_resource(std::string(stats.resource));
    cache->set_loaded(stats.loaded);
    if (stats.last_contact == kLongAgo) continue;
    *cache->mutable_age() = ToMessage(now_ - stats.last_contact);
    if (stats.resource == "leases") {
      *message.mutable_view_age() =
          ToMessage(now_ - std::min(stats.last_contact, cluster.published_at));
    }
  }
  if (!whole_cluster_) return message;
  AddNotices({{v1::Notice::NOBODY_ACTS, DescribeNobodyActs(cluster)},
              {v1::Notice::RIVAL_CONTROLLER, DescribeRival(cluster, now_)},
              {v1::Notice::LOADING, DescribeLoading(cluster)},
              {v1::Notice::OUTAGE, DescribeOutage(cluster, now_)},
              {v1::Notice::STALE_VIEW, DescribeStaleView(cluster, now_)},
              {v1::Notice::HOLD, DescribeHold(cluster, now_)},
              {v1::Notice::PAUSE, DescribeClusterPause(cluster)},
              {v1::Notice::VOID_PAUSE, DescribeVoidPause(cluster.void_pause)},
              {v1::Notice::ALL_ZONES_DOWN, DescribeAllZonesDown(cluster)},
              {v1::Notice::POLICY_REJECTED, DescribePolicy(cluster)},
              {v1::Notice::POLICY_IGNORED, DescribeIgnoredPolicy(cluster)},
              {v1::Notice::NOT_PERMITTED, DescribeRefusals(cluster)},
              {v1::Notice::BUILT_IN_GRACE_PERIOD, DescribeContradiction(cluster)},
              {v1::Notice::TIMELINE, DescribeTimeline(cluster)},
              {v1::Notice::PROBES, DescribeProbes(cluster)},
              {v1::Notice::DRY_RUN, DescribeDryRun(cluster)},
              {v1::Notice::STANDBY, DescribeStandby(cluster)}},
             message.mutable_notices());
  return message;
}

v1::HeartbeatStatus Presenter::Heartbeat(const NodeSnapshot& node) const {
  v1::HeartbeatStatus message;
  message.set_source(ToApi(node.heartbeat_source));
  *message.mutable_last_time() = Time(node.last_heard);
  *message.mutable_age() = ToMessage(std::max<Duration>(now_ - node.last_heard, 0s));
  *message.mutable_grace_period() = ToMessage(GracePeriodOf(node));
  if (node.deadline != kNever) *message.mutable_deadline_time() = Time(node.deadline);
  message.set_overdue(node.overdue);
  return message;
}

v1::Action Presenter::Action(const PendingStep& step, const NodeSnapshot& node,
                             const Survey& survey) const {
  v1::Action message;
  message.set_type(ToApi(step.step));
  message.set_description(DescribeStep(step, node));
  if (const Instant due = ExpectedAt(step, node, survey, now_); due != kNever) {
    *message.mutable_due_time() = Time(due);
  }
  message.set_obstacle(ToApi(step.obstacle));
  // The description reveals the state of the whole cluster, which a node's certificate may not
  // read.
  if (whole_cluster_) message.set_obstacle_description(DescribeObstacle(step, node, survey, now_));
  message.set_pod_count(step.pods);
  if (step.step == model::Step::kTaint) message.set_queue_position(survey.QueuePosition(node));
  return message;
}

v1::NodeInfo Presenter::Info(const NodeSnapshot& node, const Survey& survey) const {
  constexpr size_t kMostClones = 5;
  const kube::SystemInfo& system = node.node->system;
  v1::NodeInfo message;
  CopyMap(*node.node->capacity, message.mutable_capacity());
  CopyMap(*node.node->allocatable, message.mutable_allocatable());
  message.set_machine_id(Printable(system.machine_id));
  message.set_system_uuid(Printable(system.system_uuid));
  message.set_boot_id(Printable(system.boot_id));
  message.set_kernel_version(Printable(system.kernel_version));
  message.set_os_image(Printable(system.os_image));
  message.set_container_runtime_version(Printable(system.container_runtime_version));
  message.set_kubelet_version(Printable(system.kubelet_version));
  message.set_operating_system(Printable(system.operating_system));
  message.set_architecture(Printable(system.architecture));
  for (const std::string_view name : survey.Clones(node, whole_cluster_ ? kMostClones : 0)) {
    message.add_shared_identity_nodes(Printable(name));
  }
  return message;
}

v1::Node Presenter::Node(const NodeSnapshot& node, const Survey& survey) const {
  const kube::Node& object = *node.node;
  const ZoneSnapshot& zone = survey.ZoneOf(node);
  v1::Node message;
  message.set_name(Printable(object.name));
  message.set_uid(Printable(object.uid));
  *message.mutable_create_time() = ToTimestamp(object.created);
  CopyMap(object.labels, message.mutable_labels());
  message.set_region(Printable(zone.region));
  message.set_zone(Printable(zone.name));
  message.set_pool(Printable(node.pool->name));
  message.set_state(StateOf(object));
  message.set_explanation(DescribeState(node, now_));
  message.set_unschedulable(object.unschedulable);
  *message.mutable_heartbeat() = Heartbeat(node);
  for (const kube::Taint& taint : object.taints) *message.add_taints() = ToTaint(taint);
  for (const PendingStep& step : node.steps)
    *message.add_next_actions() = Action(step, node, survey);
  AddNotices({{v1::Notice::PAUSE, DescribeNodePause(node)},
              {v1::Notice::VOID_PAUSE, DescribeVoidPause(node.void_pause)},
              {v1::Notice::EVACUATION, DescribeEvacuation(node)},
              {v1::Notice::SHIELD, DescribeShield(node)},
              {v1::Notice::VOID_PROOF, DescribeVoidProofs(node)},
              {v1::Notice::FENCE_AGENT, DescribeAgentFault(node)},
              {v1::Notice::SWITCHED_OFF,
               node.switched_off ? "We switched it off, and never switch it on." : ""},
              {v1::Notice::ZONE_BRAKE, whole_cluster_ ? DescribeBrake(node, survey) : ""},
              {v1::Notice::POOL, DescribePool(*node.pool)},
              {v1::Notice::SHARED_IDENTITY, DescribeClones(node, survey)},
              {v1::Notice::PODS_LEFT_UNREADY, DescribePodsLeftUnready(node)}},
             message.mutable_notices());
  for (const v1::Transition& transition : survey.HistoryOf(node))
    *message.add_history() = transition;
  if (node.machine) {
    AddSightings(whole_cluster_ ? *node.machine : model::MachineSnapshot{node.machine->finding},
                 message);
  }
  *message.mutable_info() = Info(node, survey);
  message.set_pod_count(static_cast<int32_t>(node.pods->size()));
  return message;
}

v1::Zone Presenter::Zone(const ZoneSnapshot& zone, const ClusterSnapshot& cluster) const {
  v1::Zone message;
  message.set_name(Printable(zone.name));
  message.set_region(Printable(zone.region));
  message.set_state(ToApi(zone.state));
  message.set_node_count(zone.size);
  message.set_not_ready_count(zone.not_ready);
  message.set_overdue_count(zone.overdue);
  message.set_waiting_count(zone.waiting);
  message.set_taint_rate(zone.rate);
  message.set_looking_ahead(zone.looking_ahead);
  if (zone.next_turn != kNever && !zone.looking_ahead) {
    *message.mutable_next_taint_time() = Time(std::max(zone.next_turn, now_));
  }
  message.set_explanation(DescribeZone(zone, cluster));
  return message;
}

google::protobuf::RepeatedPtrField<v1::BoundPod> Presenter::Pods(const NodeSnapshot& node) const {
  google::protobuf::RepeatedPtrField<v1::BoundPod> pods;
  for (const model::BoundPod& bound : *node.pods) {
    const kube::Pod& pod = *bound.pod;
    v1::BoundPod* message = pods.Add();
    message->set_namespace_(Printable(pod.name_space));
    message->set_name(Printable(pod.name()));
    message->set_uid(Printable(pod.uid()));
    message->set_resource_version(Printable(pod.version()));
    message->set_node(Printable(node.node->name));
    message->set_ready(pod.ready == kube::ConditionStatus::kTrue);
    message->set_marked_unready(pod.marked_by_us);
    message->set_withdrawn(pod.withdrawn);
    const auto spared = std::ranges::find(node.spared_pods, pod.uid(), &model::SparedPod::uid);
    if (spared != node.spared_pods.end()) message->set_kept_because(ToApi(spared->why));
    message->set_terminating(pod.terminating);
    if (const auto plan = model::PlanEviction(bound, node.countdowns)) {
      v1::BoundPod::Eviction* eviction = message->mutable_eviction();
      *eviction->mutable_taint() = ToTaint(plan->cause->taint);
      *eviction->mutable_due_time() = Time(plan->due);
      const auto blocked = std::ranges::find(node.blocked_pods, pod.uid(), &model::BlockedPod::uid);
      eviction->set_held(plan->cause->held || blocked != node.blocked_pods.end());
      if (plan->cause->theirs) eviction->set_obstacle(v1::Action::BUILT_IN);
      if (blocked == node.blocked_pods.end()) continue;
      eviction->set_obstacle(v1::Action::DISRUPTION_BUDGET);
      if (blocked->deleted_at != kNever)
        *eviction->mutable_override_time() = Time(blocked->deleted_at);
    }
  }
  return pods;
}

}  // namespace nlc::api
