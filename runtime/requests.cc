#include "runtime/requests.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>
#include <variant>

#include "base/enum_array.h"
#include "base/overloaded.h"
#include "kube/objects/names.h"

namespace nlc::runtime {
namespace {

using Json = nlohmann::json;
using kube::Verb;

// Text from the cluster need not be valid UTF-8.
std::string Text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json Guard(const kube::Identity& id) { return {{"uid", id.uid}, {"resourceVersion", id.version}}; }

void AddEdit(Json& metadata, const char* field, const controller::MapEdit& edit) {
  for (const auto& [key, value] : edit)
    metadata[field][std::string(key)] = value ? Json(*value) : Json();
}

kube::Request Patched(kube::Request request, std::string_view content_type, const Json& patch) {
  request.verb = Verb::kPatch;
  request.content_type = content_type;
  request.body = Text(patch);
  // Otherwise the server looks for unknown fields, only to send warnings that nobody reads.
  request.query.emplace_back("fieldValidation", "Ignore");
  return request;
}

kube::Request OfNode(const kube::Node& node, std::string_view subresource = "") {
  return {.resource = kube::kNodes, .name = node.name, .subresource = subresource};
}

kube::Request OfPod(const kube::Pod& pod, std::string_view subresource = "") {
  return {.resource = kube::kPods,
          .name_space = *pod.name_space,
          .name = std::string(pod.name()),
          .subresource = subresource};
}

kube::Request UnknownConditions(const kube::Node& node, kube::Grounds grounds, WallTime now) {
  const std::string_view why = kube::kVerdictMessages.at(static_cast<size_t>(grounds));
  // Without the full order, the server would move the patched conditions around.
  Json order = Json::array();
  for (const kube::NodeCondition& condition : node.conditions)
    order.push_back({{"type", *condition.type}});
  Json changes = Json::array();
  const auto affected = {kube::kReady, kube::kMemoryPressure, kube::kDiskPressure,
                         kube::kPidPressure};
  const auto unknown = [&](std::string_view type, std::string_view reason,
                           std::string_view message) {
    return Json{{"type", type},
                {"status", "Unknown"},
                {"reason", reason},
                {"message", message},
                {"lastTransitionTime", FormatTime(now)}};
  };
  for (const kube::NodeCondition& condition : node.conditions) {
    if (std::ranges::find(affected, *condition.type) == affected.end() ||
        condition.status == kube::ConditionStatus::kUnknown)
      continue;
    changes.push_back(unknown(condition.type, kube::kNodeStatusUnknown, why));
  }
  for (const std::string_view type : affected) {
    if (node.FindCondition(type) != nullptr) continue;
    order.push_back({{"type", type}});
    changes.push_back(
        unknown(type, kube::kNodeStatusNeverUpdated, "Kubelet never posted node status."));
    changes.back()["lastHeartbeatTime"] = FormatTime(node.created);
  }
  return Patched(OfNode(node, "status"), kube::kStrategicMergePatch,
                 {{"metadata", Guard(node.identity())},
                  {"status", {{"$setElementOrder/conditions", order}, {"conditions", changes}}}});
}

kube::Request PodNetworkCondition(const kube::Node& node, bool down, WallTime now) {
  Json condition = {{"type", kube::kPodNetworkDown}, {"$patch", "delete"}};
  if (down) {
    condition = {
        {"type", kube::kPodNetworkDown},
        {"status", "True"},
        {"reason", "PodsUnreachable"},
        {"message", "The node answers and its pods do not, while their peers on other nodes do."},
        {"lastHeartbeatTime", FormatTime(now)},
        {"lastTransitionTime", FormatTime(now)}};
  }
  return Patched(OfNode(node, "status"), kube::kStrategicMergePatch,
                 {{"metadata", Guard(node.identity())},
                  {"status", {{"conditions", Json::array({condition})}}}});
}

kube::Request NodePatch(const kube::Node& node, const controller::Edit& edit) {
  Json patch = {{"metadata", Guard(node.identity())}};
  AddEdit(patch["metadata"], "labels", edit.labels);
  AddEdit(patch["metadata"], "annotations", edit.annotations);
  if (edit.taints) {
    Json& taints =
        patch["spec"]["taints"];  // stays null, which removes the field, if there are none
    for (const kube::Taint& taint : *edit.taints) {
      taints.push_back({{"key", *taint.key}, {"effect", *taint.effect}});
      if (!taint.value.empty()) taints.back()["value"] = *taint.value;
      if (taint.time_added) taints.back()["timeAdded"] = FormatTime(*taint.time_added);
    }
  }
  return Patched(OfNode(node), kube::kStrategicMergePatch, patch);
}

kube::Request SetPodCondition(const kube::Pod& pod, const Json& condition) {
  return Patched(OfPod(pod, "status"), kube::kStrategicMergePatch,
                 {{"metadata", Guard(pod.identity())},
                  {"status", {{"conditions", Json::array({condition})}}}});
}

kube::Request SetPodReady(const kube::Pod& pod, bool ready, std::string_view reason,
                          std::string_view message, WallTime now) {
  return SetPodCondition(pod, {{"type", kube::kReady},
                               {"status", ready ? "True" : "False"},
                               {"reason", reason.empty() ? Json() : Json(reason)},
                               {"message", message.empty() ? Json() : Json(message)},
                               {"lastTransitionTime", FormatTime(now)}});
}

kube::Request Mark(const kube::Pod& pod, controller::MarkPod::Cause cause, WallTime now) {
  constexpr EnumArray<controller::MarkPod::Cause, std::pair<std::string_view, std::string_view>, 3>
      kWords = {{{{kube::kPodMarkReason, "The pod's node stopped sending heartbeats."},
                  {kube::kWithdrawalReason, "The machine of the pod's node stopped answering."},
                  {kube::kFailedCheckReason,
                   "The pod fails its readiness check, and its kubelet is silent."}}}};
  return SetPodReady(pod, /*ready=*/false, kWords[cause].first, kWords[cause].second, now);
}

kube::Request DisruptionTarget(const kube::Pod& pod, WallTime now) {
  Json condition = {{"type", kube::kDisruptionTarget},
                    {"status", "True"},
                    {"reason", kube::kDeletionByTaintManager},
                    {"message", "Taint manager: deleting due to NoExecute taint"},
                    {"lastProbeTime", nullptr}};
  if (pod.generation > 0) condition["observedGeneration"] = pod.generation;
  if (!pod.disruption_target) condition["lastTransitionTime"] = FormatTime(now);
  return SetPodCondition(pod, condition);
}

kube::Request FailedPhase(const kube::Pod& pod) {
  return Patched(OfPod(pod, "status"), kube::kStrategicMergePatch,
                 {{"metadata", Guard(pod.identity())}, {"status", {{"phase", "Failed"}}}});
}

// With no grace period in `options`, the pod's own applies.
kube::Request Deletion(const kube::Pod& pod, Json options = Json::object()) {
  options.update(
      {{"apiVersion", "v1"}, {"kind", "DeleteOptions"}, {"preconditions", Guard(pod.identity())}});
  kube::Request request = OfPod(pod);
  request.verb = Verb::kDelete;
  request.body = Text(options);
  return request;
}

kube::Request EvictionOf(const kube::Pod& pod) {
  // For an unready pod under a budget, the server replaces our version with the one that it read.
  kube::Request request = OfPod(pod, "eviction");
  request.verb = Verb::kCreate;
  request.body = Text({{"apiVersion", "policy/v1"},
                       {"kind", "Eviction"},
                       {"metadata", {{"name", pod.name()}, {"namespace", *pod.name_space}}},
                       {"deleteOptions", {{"preconditions", Guard(pod.identity())}}}});
  return request;
}

kube::Request ConfigMapCreation(const Home& home, const controller::MapEdit& annotations) {
  Json metadata = {{"name", home.name}};
  AddEdit(metadata, "annotations", annotations);
  return {.verb = Verb::kCreate,
          .resource = kube::kConfigMaps,
          .name_space = home.name_space,
          .body = Text({{"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"metadata", metadata}})};
}

kube::Request ConfigMapPatch(const Home& home, Json guard, const controller::MapEdit& annotations) {
  AddEdit(guard, "annotations", annotations);
  return Patched({.resource = kube::kConfigMaps, .name_space = home.name_space, .name = home.name},
                 kube::kMergePatch, {{"metadata", guard}});
}

kube::Request FindingsWrite(const Home& home, const controller::PublishFindings& write) {
  const controller::MapEdit annotations(write.annotations.begin(), write.annotations.end());
  kube::Request request = write.creates ? ConfigMapCreation(home, annotations)
                                        : ConfigMapPatch(home, Json::object(), annotations);
  request.authority = kube::Authority::kAnyReplica;
  return request;
}

kube::Request Shield(const kube::Lease& lease) {
  const WallTime renewed = lease.renew_time.value_or(WallTime());
  // From the Lease's own time and not from ours, or a node whose clock is behind could not be
  // heard.
  const std::string next = FormatMicroTime(lease.shield_time.value_or(renewed) + 1us);
  Json metadata = Guard(lease.identity());
  AddEdit(metadata, "annotations",
          {{kube::kShieldAnnotation, FormatMicroTime(renewed) + "/" + next}});
  return Patched({.resource = kube::kLeases,
                  .name_space = std::string(kube::kNodeLeaseNamespace),
                  .name = lease.name},
                 kube::kMergePatch, {{"metadata", metadata}, {"spec", {{"renewTime", next}}}});
}

// A dry run of the real write, so that admission judges the request that we would later send.
kube::Request TrialOf(const controller::AskPermission& ask, WallTime now) {
  using enum model::Permission;
  kube::Request request;
  if (ask.permission == kNodeStatus)
    request = UnknownConditions(*ask.node, kube::Grounds::kSilence, now);
  if (ask.permission == kPodStatus)
    request = SetPodReady(*ask.pod, /*ready=*/false, kube::kPodMarkReason, "A dry run.", now);
  if (ask.permission == kNodeLeases) request = Shield(*ask.lease);
  // The server ignores the query of a deletion that has a body.
  if (ask.permission == kPodDeletion)
    request = Deletion(*ask.pod, {{"dryRun", Json::array({"All"})}});
  if (ask.permission == kTaints) {
    std::vector<kube::Taint> taints = ask.node->taints;
    if (!ask.node->HasTaintKey(kube::kShieldedTaint))
      taints.push_back({.key = kube::kShieldedTaint, .effect = kube::kNoSchedule});
    request = NodePatch(*ask.node, {.taints = std::move(taints)});
  }
  request.query.emplace_back("dryRun", "All");
  return request;
}

kube::Request OfEvent(const Event& event) {
  return {.resource = kube::kEvents,
          .name_space = event.name_space.empty() ? "default" : event.name_space};
}

}  // namespace

kube::Request RequestFor(const controller::Request& request, const Home& home, WallTime now) {
  using namespace controller;  // NOLINT(google-build-using-namespace): the kinds of request
  return std::visit(
      Overloaded{[](const ReadLease& r) {
                   return kube::Request{.resource = kube::kLeases,
                                        .name_space = std::string(kube::kNodeLeaseNamespace),
                                        .name = *r.name};
                 },
                 [](const ReadNode& r) { return OfNode(*r.node); },
                 [](const ReadPod& r) { return OfPod(*r.pod); },
                 [&](const MarkUnknown& r) { return UnknownConditions(*r.node, r.grounds, now); },
                 [](const EditNode& r) { return NodePatch(*r.node, r.edit); },
                 [&](const MarkPodNetwork& r) { return PodNetworkCondition(*r.node, r.down, now); },
                 [&](const MarkPod& r) { return Mark(*r.pod, r.cause, now); },
                 [&](const RepairPod& r) {
                   return SetPodReady(*r.pod, /*ready=*/true, r.returns ? kube::kReturnReason : "",
                                      "", now);
                 },
                 [&](const TargetPod& r) { return DisruptionTarget(*r.pod, now); },
                 [](const DeletePod& r) { return Deletion(*r.pod); },
                 [](const EvictPod& r) { return EvictionOf(*r.pod); },
                 [](const FailPod& r) { return FailedPhase(*r.pod); },
                 [](const RemovePod& r) { return Deletion(*r.pod, {{"gracePeriodSeconds", 0}}); },
                 [&](const CreateControl& r) { return ConfigMapCreation(home, r.annotations); },
                 [&](const EditControl& r) {
                   return ConfigMapPatch(home, Guard(r.control->identity()), r.annotations);
                 },
                 [&](const PublishFindings& r) { return FindingsWrite(home.OfFindings(), r); },
                 [](const ShieldLease& r) { return Shield(*r.lease); },
                 [&](const AskPermission& r) { return TrialOf(r, now); },
                 [](const CallAgent&) { return kube::Request(); },  // the Writer runs it instead
                 // A patch that changes nothing would never reach etcd.
                 [&](const TrialWrite&) {
                   return ConfigMapPatch(home, Json::object(),
                                         {{kube::kWriteCheckAnnotation, FormatMicroTime(now)}});
                 }},
      request);
}

kube::Request TimelineWrite(const Home& home, const kube::ConfigMapRef& stored, std::string text) {
  const controller::MapEdit annotations = {{kube::kTimelineAnnotation, std::move(text)}};
  return stored == nullptr
             ? ConfigMapCreation(home.OfTimeline(), annotations)
             : ConfigMapPatch(home.OfTimeline(), Guard(stored->identity()), annotations);
}

Event Located(Event event, const Home& home) {
  if (event.subject == Event::Subject::kControl || event.subject == Event::Subject::kElection) {
    event.name_space = home.name_space;
    event.name = home.name;
  }
  return event;
}

std::string EventName(const Event& event, int64_t unix_nanos) {
  constexpr size_t kLongestPrefix = 253 - 17;
  const std::string prefix = event.name.substr(0, kLongestPrefix);
  return fmt::format("{}.{:x}", prefix.substr(0, prefix.find_last_not_of(".-") + 1),
                     static_cast<uint64_t>(unix_nanos));
}

kube::Request CreateEvent(const NamedEvent& named) {
  constexpr EnumArray<Event::Subject, std::string_view, 4> kKinds = {
      {"Node", "Pod", "ConfigMap", "Lease"}};
  const Event& event = named.event;
  Json object = {
      {"apiVersion", event.subject == Event::Subject::kElection ? "coordination.k8s.io/v1" : "v1"},
      {"kind", kKinds[event.subject]},
      {"name", event.name}};
  if (!event.name_space.empty()) object["namespace"] = event.name_space;
  if (!event.uid.empty()) object["uid"] = event.uid;
  if (!event.version.empty()) object["resourceVersion"] = event.version;
  kube::Request request = OfEvent(event);
  request.verb = Verb::kCreate;
  request.body = Text({{"apiVersion", "v1"},
                       {"kind", "Event"},
                       {"metadata", {{"name", named.name}}},
                       {"involvedObject", object},
                       {"type", event.warning ? "Warning" : "Normal"},
                       {"reason", event.reason},
                       {"message", event.message},
                       {"source", {{"component", event.component}}},
                       {"reportingComponent", event.component},
                       {"firstTimestamp", FormatTime(named.first)},
                       {"lastTimestamp", FormatTime(named.last)},
                       {"count", named.count}});
  return request;
}

kube::Request RepeatEvent(const NamedEvent& named) {
  kube::Request request = OfEvent(named.event);
  request.name = named.name;
  return Patched(std::move(request), kube::kStrategicMergePatch,
                 {{"count", named.count},
                  {"lastTimestamp", FormatTime(named.last)},
                  {"message", named.event.message}});
}

}  // namespace nlc::runtime
