#include "test/nodes/web_service.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "test/harness/error.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/images.h"

namespace nlc::nodes {
namespace {

constexpr const char* kGate = "example.com/registered";
constexpr const char* kServices = "/api/v1/namespaces/default/services";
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
  workload["spec"]["template"]["metadata"]["annotations"] = options.annotations;
  if (options.gated) pod["readinessGates"][0]["conditionType"] = kGate;
  if (options.edit) options.edit(pod);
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
  service = admin_.Create(kServices, service);
  address_ = service.at("spec").at("clusterIP");
  url_ = WebUrl(address_);
  path_ = fmt::format("{}/{}", collection, name_);
  if (options.gated) {
    harness::WaitFor("the pods of " + name_,
                     [&] { return std::cmp_equal(Pods().size(), replicas); });
    for (const harness::Json& pod : Pods()) SetGate(pod, "True");
  }
  cluster.AwaitRollout(path_);
}

void WebService::Delete() const {
  admin_.Delete(fmt::format("{}/{}", kServices, name_));
  admin_.Delete(path_);
  harness::WaitFor("the end of " + name_, [&] { return Pods().empty(); }, kPodPatience);
}

harness::Json WebService::Pods() const {
  return admin_.List(fmt::format("{}?labelSelector=app={}", harness::PodPath(), name_));
}

void WebService::SetGate(const harness::Json& pod, const std::string& status) const {
  harness::Json patch;
  patch["status"]["conditions"][0] = {{"type", kGate}, {"status", status}};
  admin_.Patch(harness::PodPath(pod.at("metadata").at("name").get<std::string>()) + "/status",
               patch);
}

void WebService::CloseGate(const Host& host) const { SetGate(FindPod(host), "False"); }

std::string WebService::ServerId(const Host& host) const {
  const harness::Json pod = FindPod(host);
  for (const harness::Json& container : pod.at("status").at("containerStatuses")) {
    const std::string id = container.at("containerID");
    if (container.at("name") == "web") return id.substr(id.rfind('/') + 1);
  }
  harness::Fail("{} has no web server on {}", name_, host.name());
}

void WebService::RunInPod(const Host& host, const std::vector<std::string>& command) const {
  std::vector<std::string> words = {"ctr",  "--namespace=k8s.io", "tasks",
                                    "exec", "--exec-id=test",     ServerId(host)};
  words.insert(words.end(), command.begin(), command.end());
  host.Run(words);
}

void WebService::KillServer(const Host& host) const {
  host.Run({"ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=KILL", ServerId(host)});
}

void WebService::FreezeServer(const Host& host) const {
  host.Run({"ctr", "--namespace=k8s.io", "tasks", "pause", ServerId(host)});
}

void WebService::ThawServer(const Host& host) const {
  host.Run({"ctr", "--namespace=k8s.io", "tasks", "resume", ServerId(host)});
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
