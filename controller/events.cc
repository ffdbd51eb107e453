#include "controller/events.h"

#include <fmt/core.h>

#include <utility>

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
                  fmt::format("{} Pod {}/{}", what, *pod.name_space, pod.name()));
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

Event AboutCluster(bool warning, std::string_view reason, std::string message) {
  return {.subject = Event::Subject::kControl,
          .component = kOurComponent,
          .warning = warning,
          .reason = reason,
          .message = std::move(message)};
}

}  // namespace nlc::controller::events
