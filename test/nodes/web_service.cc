#include "test/nodes/web_service.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "test/harness/error.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/images.h"

namespace nlc::nodes {
namespace {

constexpr int kWebPort = 8080;
// kube-proxy picks at random, so this misses a given endpoint less than once in a billion series.
constexpr int kRequestsPerReplica = 21;

harness::Json WebDeployment(const std::string& name, int replicas) {
  return harness::Json::parse(fmt::format(R"({{
    "metadata": {{"name": "{0}"}},
    "spec": {{
      "replicas": {1},
      "selector": {{"matchLabels": {{"app": "{0}"}}}},
      "template": {{
        "metadata": {{"labels": {{"app": "{0}"}}}},
        "spec": {{
          "terminationGracePeriodSeconds": 1,
          "topologySpreadConstraints": [{{
            "topologyKey": "kubernetes.io/hostname", "maxSkew": 1,
            "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {{"matchLabels": {{"app": "{0}"}}}}
          }}],
          "affinity": {{"nodeAffinity": {{"requiredDuringSchedulingIgnoredDuringExecution": {{
            "nodeSelectorTerms": [{{"matchExpressions": [
              {{"key": "node-role.kubernetes.io/control-plane", "operator": "DoesNotExist"}}]}}]
          }}}}}},
          "containers": [{{
            "name": "web", "image": "{2}", "imagePullPolicy": "Never",
            "command": ["sh", "-c", "printf $NODE >index.html; exec busybox httpd -f -p {3}"],
            "workingDir": "/srv",
            "env": [{{"name": "NODE", "valueFrom": {{"fieldRef": {{"fieldPath": "spec.nodeName"}}}}}}],
            "readinessProbe": {{"httpGet": {{"port": {3}}}, "periodSeconds": 2}}
          }}]
        }}
      }}
    }}
  }})",
                                          name, replicas, kBusyboxImage, kWebPort));
}

std::string WebUrl(const std::string& address) {
  return fmt::format("http://{}:{}/", address, kWebPort);
}

}  // namespace

WebService::WebService(Cluster& cluster, std::string name, int replicas)
    : admin_(cluster.admin()), name_(std::move(name)), replicas_(replicas) {
  const std::string deployments = "/apis/apps/v1/namespaces/default/deployments";
  admin_.Create(deployments, WebDeployment(name_, replicas));
  harness::Json service = {{"metadata", {{"name", name_}}}};
  service["spec"]["selector"]["app"] = name_;
  service["spec"]["ports"][0]["port"] = kWebPort;
  service = admin_.Create("/api/v1/namespaces/default/services", service);
  url_ = WebUrl(service.at("spec").at("clusterIP"));
  cluster.AwaitRollout(fmt::format("{}/{}", deployments, name_));
}

harness::Json WebService::FindPod(const Host& host) const {
  const harness::Json found =
      admin_.List(fmt::format("{}?labelSelector=app={}&fieldSelector=spec.nodeName={}",
                              harness::PodPath(), name_, host.name()));
  if (found.empty()) harness::Fail("{} has no pod on {}", name_, host.name());
  return found.front();
}

std::string WebService::PodOn(const Host& host) const {
  return FindPod(host).at("metadata").at("name");
}

std::string WebService::PodUrlOn(const Host& host) const {
  return WebUrl(FindPod(host).at("status").at("podIP"));
}

std::set<std::string> WebService::Answers(const Host& client) const {
  std::set<std::string> answers;
  for (int left = kRequestsPerReplica * replicas_; left > 0; --left) {
    const harness::Response response = client.Get(url_);
    answers.insert(response.ok() ? response.body : kFailure);
    if (!response.ok()) break;
  }
  return answers;
}

void WebService::AwaitAnswers(const Host& client, const std::set<std::string>& nodes) const {
  std::set<std::string> answers;
  const auto as_wanted = [&] {
    answers = Answers(client);
    return answers == nodes;
  };
  if (!harness::Eventually(as_wanted, kPodPatience)) {
    harness::Fail("{} is answered by {}, not by {}", name_, answers, nodes);
  }
}

}  // namespace nlc::nodes
