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

harness::Json WebWorkload(const std::string& name, int replicas) {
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
          "containers": [{{
            "name": "web", "image": "{2}", "imagePullPolicy": "Never",
            "command": ["sh", "-c", "printf $NODE >index.html; exec busybox httpd -f -p {3}"],
            "workingDir": "/srv",
            "env": [{{"name": "NODE", "valueFrom": {{"fieldRef": {{"fieldPath": "spec.nodeName"}}}}}}],
            "readinessProbe": {{"httpGet": {{"port": {3}}}, "periodSeconds": {4},
                               "failureThreshold": {5}}}
          }}]
        }}
      }}
    }}
  }})",
                                          name, replicas, kBusyboxImage, kWebPort,
                                          kReadinessPeriod / 1s, kFailureThreshold));
}

harness::Json Customized(harness::Json workload, const WebOptions& options) {
  harness::Json& pod = workload["spec"]["template"]["spec"];
  pod["affinity"] = OnWorkers(options.host);
  pod["tolerations"][0] = {{"key", "node.kubernetes.io/unreachable"},
                           {"operator", "Exists"},
                           {"effect", "NoExecute"},
                           {"tolerationSeconds", options.toleration / 1s}};
  harness::Json& probe = pod["containers"][0]["readinessProbe"];
  if (options.readiness == Readiness::kTcpSocket) {
    probe.erase("httpGet");
    probe["tcpSocket"]["port"] = kWebPort;
  } else if (options.readiness == Readiness::kExec) {
    probe.erase("httpGet");
    probe["exec"]["command"] = {"busybox", "true"};
    probe["timeoutSeconds"] = 10;  // starting a process is slow on a busy machine
  }
  return workload;
}

std::string WebUrl(const std::string& address) {
  return fmt::format("http://{}:{}/", address, kWebPort);
}

}  // namespace

harness::Json OnWorkers(const std::string& preferred_host) {
  harness::Json affinity = harness::Json::parse(fmt::format(R"({{
    "requiredDuringSchedulingIgnoredDuringExecution": {{"nodeSelectorTerms": [{{"matchExpressions": [
      {{"key": "node-role.kubernetes.io/control-plane", "operator": "DoesNotExist"}}]}}]}},
    "preferredDuringSchedulingIgnoredDuringExecution": [{{"weight": 100, "preference": {{
      "matchExpressions": [{{"key": "kubernetes.io/hostname", "operator": "In", "values": ["{}"]}}]
    }}}}]
  }})",
                                                            preferred_host));
  if (preferred_host.empty()) affinity.erase("preferredDuringSchedulingIgnoredDuringExecution");
  return {{"nodeAffinity", affinity}};
}

WebService::WebService(Cluster& cluster, std::string name, int replicas, const WebOptions& options)
    : admin_(cluster.admin()), name_(std::move(name)), replicas_(replicas) {
  const std::string collection = fmt::format("/apis/apps/v1/namespaces/default/{}",
                                             options.stateful ? "statefulsets" : "deployments");
  admin_.Create(collection, Customized(WebWorkload(name_, replicas), options));
  harness::Json service = {{"metadata", {{"name", name_}}}};
  service["spec"]["selector"]["app"] = name_;
  service["spec"]["ports"][0]["port"] = kWebPort;
  service = admin_.Create("/api/v1/namespaces/default/services", service);
  url_ = WebUrl(service.at("spec").at("clusterIP"));
  cluster.AwaitRollout(fmt::format("{}/{}", collection, name_));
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

std::string WebService::PodAddressOn(const Host& host) const {
  return FindPod(host).at("status").at("podIP");
}

std::string WebService::PodUrlOn(const Host& host) const { return WebUrl(PodAddressOn(host)); }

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

Instant WebService::AwaitAnswerNotFrom(const Host& client,
                                       const std::set<std::string>& nodes) const {
  const auto another_answers = [&] {
    const harness::Response response = client.Get(url_, 250ms);
    return response.ok() && !nodes.contains(response.body);
  };
  harness::WaitFor(name_ + " to answer from another node", another_answers, kPodPatience);
  return MonotonicNow();
}

}  // namespace nlc::nodes
