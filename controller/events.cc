#include "controller/events.h"

#include <fmt/core.h>

#include <utility>

#include "base/strings.h"

namespace nlc::controller::events {
namespace {

Event AboutNode(const kube::Node& node, std::string_view reason, std::string message) {
  return {.subject = Event::Subject::kNode,
          .name = node.name,
          .uid = node.uid,
          .component = kNodeController,
          .reason = reason,
          .message = std::move(message)};
}

Event AboutPod(const kube::Pod& pod, std::string_view component, std::string_view reason,
               std::string message) {
  return {.subject = Event::Subject::kPod,
          .name_space = *pod.name_space,
          .name = std::string(pod.name()),
          .uid = std::string(pod.uid()),
          .component = component,
          .reason = reason,
          .message = std::move(message)};
}

Event AboutEviction(const kube::Pod& pod, std::string_view what) {
  return AboutPod(pod, kTaintEvictionController, "TaintManagerEviction",
                  fmt::format("{} Pod {}", what, kube::FullName(pod)));
}

// One that upstream does not post, about a node or else the cluster.
Event OfOurOwn(const kube::Node* node, bool warning, std::string_view reason, std::string message) {
  if (node == nullptr) return AboutCluster(warning, reason, std::move(message));
  Event event = AboutNode(*node, reason, std::move(message));
  event.component = kOurComponent;
  event.warning = warning;
  return event;
}

}  // namespace

Event NodeRegistered(const kube::Node& node) {
  return AboutNode(node, "RegisteredNode",
                   fmt::format("Node {0} event: Registered Node {0} in Controller", node.name));
}

Event NodeRemoved(const kube::Node& node) {
  return AboutNode(node, "RemovingNode",
                   fmt::format("Node {0} event: Removing Node {0} from Controller", node.name));
}

Event NodeNotReady(const kube::Node& node) {
  return AboutNode(node, "NodeNotReady",
                   fmt::format("Node {} status is now: NodeNotReady", node.name));
}

Event PodNotReady(const kube::Pod& pod) {
  Event event = AboutPod(pod, kNodeController, "NodeNotReady", "Node is not ready");
  event.warning = true;
  event.version = pod.version();
  return event;
}

Event EvictionBegun(const kube::Pod& pod) { return AboutEviction(pod, "Marking for deletion"); }

Event EvictionCancelled(const kube::Pod& pod) {
  return AboutEviction(pod, "Cancelling deletion of");
}

Event Fenced(const kube::Node& node, std::string_view proof) {
  return OfOurOwn(&node, /*warning=*/true, "Fenced",
                  fmt::format("Fenced as out of service: it is silent, and {} proves that it is "
                              "powered off.",
                              proof));
}

Event EvacuationStarted(const kube::Node& node, std::string_view reason) {
  return OfOurOwn(&node, /*warning=*/true, "EvacuationStarted",
                  fmt::format("Its pods are to be evicted now ({}).", Quoted(reason)));
}

Event EvacuationVoid(const kube::Node& node, std::string_view why) {
  return OfOurOwn(&node, /*warning=*/false, "EvacuationVoid",
                  fmt::format("The request to evacuate it is removed, as {}.", why));
}

Event PodRemoved(const kube::Pod& pod, std::string_view why) {
  Event event = AboutPod(pod, kOurComponent, "Removed",
                         fmt::format("Removed without its kubelet, as {}.", why));
  event.warning = true;
  return event;
}

Event MachineLost(const kube::Node& node) {
  return OfOurOwn(&node, /*warning=*/true, "MachineLost",
                  "Neither the machine nor its pods answer, while other workers do.");
}

Event LossRefuted(const kube::Node& node) {
  return OfOurOwn(&node, /*warning=*/true, "ProbeIgnored",
                  "The node was heard while its machine seemed lost. Its probe is ignored until it "
                  "has answered for a grace period.");
}

Event PodsKept(const kube::Node& node) {
  return OfOurOwn(&node, /*warning=*/false, "PodsKept",
                  "The kubelet is silent, but the machine answers. Pods stay ready while they pass "
                  "their readiness checks.");
}

Event PodWithdrawn(const kube::Pod& pod) {
  Event event = AboutPod(pod, kOurComponent, "Withdrawn",
                         "Taken out of its Services, as its node's machine is lost.");
  event.warning = true;
  return event;
}

Event WithdrawalUndone(const kube::Pod& pod, std::string_view why) {
  return AboutPod(pod, kOurComponent, "WithdrawalUndone", fmt::format("Ready again, as {}.", why));
}

Event BudgetOverridden(const kube::Pod& pod, std::string_view why) {
  Event event = AboutPod(pod, kOurComponent, "DisruptionBudgetOverridden",
                         fmt::format("Deleted without its disruption budget's leave, as {}.", why));
  event.warning = true;
  return event;
}

Event PauseStarted(const kube::Node* node, const model::Pause& pause) {
  return OfOurOwn(node, /*warning=*/false, "PauseStarted",
                  fmt::format("Paused ({}) {}. No pod is {}evicted.", Quoted(pause.reason),
                              pause.until ? "until " + FormatTime(*pause.until) : "with no expiry",
                              pause.evictions_only ? "" : "marked or "));
}

Event PauseEnded(const kube::Node* node, std::string_view why) {
  return OfOurOwn(node, /*warning=*/false, "PauseEnded",
                  fmt::format("The pause ended because {}.", why));
}

Event AboutCluster(bool warning, std::string_view reason, std::string message) {
  return {.subject = Event::Subject::kControl,
          .component = kOurComponent,
          .warning = warning,
          .reason = reason,
          .message = std::move(message)};
}

}  // namespace nlc::controller::events
