#include "test/harness/objects.h"

#include <cstddef>
#include <nlohmann/json.hpp>

#include "test/harness/error.h"
#include "test/harness/wait.h"

namespace nlc::harness {
namespace {

std::string Member(std::string_view collection, std::string_view name) {
  return fmt::format("{}{}{}", collection, name.empty() ? "" : "/", name);
}

Json ListAt(const Json& object, const char* section, const char* field) {
  const auto found = object.find(section);
  return found == object.end() ? Json::array() : found->value(field, Json::array());
}

std::string TaintName(const Json& taint) {
  return fmt::format("{}:{}", taint.value("key", ""), taint.value("effect", ""));
}

// Replaces `taint` with `replacement`, unless that is null. Taints are one atomic list, so this
// tries again when it loses a race with a controller.
void ReplaceTaint(const Client& client, std::string_view node, std::string_view taint,
                  const Json& replacement) {
  WaitFor("a taint to be written", [&] {
    const Json current = client.Get(NodePath(node));
    Json patch;
    patch["metadata"]["resourceVersion"] = current.at("metadata").at("resourceVersion");
    Json& taints = patch["spec"]["taints"];
    for (const Json& other : ListAt(current, "spec", "taints")) {
      if (TaintName(other) != taint) taints.push_back(other);
    }
    if (!replacement.is_null()) taints.push_back(replacement);
    const Response response = client.Send(PatchRequest(NodePath(node), patch));
    if (!response.ok() && response.code != 409) Fail("cannot taint {}: {}", node, response.body);
    return response.ok();
  });
}

}  // namespace

std::string NodePath(std::string_view name) { return Member("/api/v1/nodes", name); }

std::string PodPath(std::string_view name, std::string_view name_space) {
  return Member(fmt::format("/api/v1/namespaces/{}/pods", name_space), name);
}

std::string LeasePath(std::string_view name, std::string_view name_space) {
  return Member(fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases", name_space), name);
}

std::string ConfigMapPath(std::string_view name, std::string_view name_space) {
  return Member(fmt::format("/api/v1/namespaces/{}/configmaps", name_space), name);
}

Json ConditionOf(const Json& object, std::string_view type) {
  for (const Json& condition : ListAt(object, "status", "conditions")) {
    if (condition.value("type", "") == type) return condition;
  }
  return Json::object();
}

std::string ConditionStatus(const Json& object, std::string_view type) {
  return ConditionOf(object, type).value("status", "");
}

std::vector<std::string> TaintsOf(const Json& node) {
  std::vector<std::string> names;
  for (const Json& taint : ListAt(node, "spec", "taints")) names.push_back(TaintName(taint));
  return names;
}

Json TaintOf(const Json& node, std::string_view taint) {
  for (const Json& present : ListAt(node, "spec", "taints")) {
    if (TaintName(present) == taint) return present;
  }
  return Json::object();
}

void AddTaint(const Client& client, std::string_view node, std::string_view taint,
              std::string_view value) {
  const std::size_t colon = taint.rfind(':');
  ReplaceTaint(
      client, node, taint,
      {{"key", taint.substr(0, colon)}, {"effect", taint.substr(colon + 1)}, {"value", value}});
}

void RemoveTaint(const Client& client, std::string_view node, std::string_view taint) {
  ReplaceTaint(client, node, taint, nullptr);
}

std::optional<std::string> AnnotationOf(const Json& object, std::string_view key) {
  const Json annotations = object.at("metadata").value("annotations", Json::object());
  const auto found = annotations.find(key);
  return found == annotations.end() ? std::nullopt : std::optional(found->get<std::string>());
}

void CreateExhaustedBudget(const Client& client, const std::string& app) {
  const std::string budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
  Json budget;
  budget["metadata"]["name"] = app;
  budget["spec"]["minAvailable"] = 2;
  budget["spec"]["selector"]["matchLabels"]["app"] = app;
  budget = client.Create(budgets, budget);
  budget["status"].update({{"observedGeneration", budget["metadata"]["generation"]},
                           {"currentHealthy", 1},
                           {"desiredHealthy", 2}});
  client.Replace(Member(budgets, app) + "/status", budget);
}

Json EventsAbout(const Client& client, std::string_view name, std::string_view reason) {
  return client.List(fmt::format("/api/v1/events?fieldSelector=involvedObject.name={}{}{}", name,
                                 reason.empty() ? "" : ",reason=", reason));
}

Json AwaitEvent(const Client& client, std::string_view name, std::string_view reason) {
  Json events;
  WaitFor(fmt::format("the Event {} about {}", reason, name), [&] {
    events = EventsAbout(client, name, reason);
    return !events.empty();
  });
  return events.front();
}

}  // namespace nlc::harness
