// Where Kubernetes objects live, and how to read and edit the parts that tests care about. Names
// are spelled out here rather than taken from the product, so that a typo there fails a test.

#ifndef NLC_TEST_HARNESS_OBJECTS_H_
#define NLC_TEST_HARNESS_OBJECTS_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "test/harness/client.h"

namespace nlc::harness {

// Taints are written "key:effect".
inline constexpr std::string_view kUnreachableNoSchedule =
    "node.kubernetes.io/unreachable:NoSchedule";
inline constexpr std::string_view kUnreachableNoExecute =
    "node.kubernetes.io/unreachable:NoExecute";
inline constexpr std::string_view kNotReadyNoSchedule = "node.kubernetes.io/not-ready:NoSchedule";
inline constexpr std::string_view kNotReadyNoExecute = "node.kubernetes.io/not-ready:NoExecute";

// With no name, each gives the path of the collection.
std::string NodePath(std::string_view name = "");
std::string PodPath(std::string_view name = "", std::string_view name_space = "default");
std::string LeasePath(std::string_view name = "", std::string_view name_space = "kube-node-lease");
std::string ConfigMapPath(std::string_view name = "", std::string_view name_space = "kube-system");

// The condition of a Node or Pod, or an empty object.
Json ConditionOf(const Json& object, std::string_view type);
// "True", "False" or "Unknown", or "" if there is no such condition.
std::string ConditionStatus(const Json& object, std::string_view type);

std::vector<std::string> TaintsOf(const Json& node);
// The taint itself, or an empty object.
Json TaintOf(const Json& node, std::string_view taint);
void AddTaint(const Client& client, std::string_view node, std::string_view taint,
              std::string_view value = "");
void RemoveTaint(const Client& client, std::string_view node, std::string_view taint);

std::optional<std::string> AnnotationOf(const Json& object, std::string_view key);

// Creates a PodDisruptionBudget that allows no disruption of the pods with that "app" label in the
// default namespace. It writes the status too, so no disruption controller is needed.
void CreateExhaustedBudget(const Client& client, const std::string& app);

// The array of Events about the object of that name, with that reason unless it is empty.
Json EventsAbout(const Client& client, std::string_view name, std::string_view reason = "");
// Waits for the first such Event.
Json AwaitEvent(const Client& client, std::string_view name, std::string_view reason);

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_OBJECTS_H_
