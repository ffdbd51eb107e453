#include "test/nodes/refusal.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace nlc::nodes {
namespace {

constexpr const char* kPolicies =
    "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies";
constexpr const char* kBindings =
    "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings";

}  // namespace

void RefuseKubelet(const harness::Client& admin, const Host& host, const std::string& resource) {
  admin.Create(kPolicies, harness::Json::parse(fmt::format(R"({{
    "metadata": {{"name": "{0}"}},
    "spec": {{
      "matchConstraints": {{"resourceRules": [{{
        "apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["{1}"]}}]}},
      "validations": [{{"expression": "request.userInfo.username != 'system:node:{0}'"}}]
    }}
  }})",
                                                           host.name(), resource)));
  harness::Json binding = {{"metadata", {{"name", host.name()}}}};
  binding["spec"] = {{"policyName", host.name()}, {"validationActions", {"Deny"}}};
  admin.Create(kBindings, binding);
}

void AllowKubelet(const harness::Client& admin, const Host& host) {
  for (const char* collection : {kBindings, kPolicies})
    admin.Delete(fmt::format("{}/{}", collection, host.name()));
}

}  // namespace nlc::nodes
