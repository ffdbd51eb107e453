#include "test/harness/manifests.h"

#include <fmt/format.h>

#include <functional>
#include <nlohmann/json.hpp>
#include <string_view>

namespace nlc::harness {
namespace {

constexpr const char* kInventory = R"({
  "capacity": {"cpu": "8", "memory": "32Gi", "ephemeral-storage": "100Gi", "pods": "110"},
  "allocatable": {"cpu": "7910m", "memory": "30Gi", "ephemeral-storage": "90Gi", "pods": "110"},
  "nodeInfo": {
    "architecture": "amd64", "operatingSystem": "linux", "kernelVersion": "6.1.0-28-amd64",
    "osImage": "Debian GNU/Linux 12", "containerRuntimeVersion": "containerd://1.7.24",
    "kubeletVersion": "v1.34.3"}})";

constexpr const char* kPodTemplate = R"({
  "metadata": {
    "labels": {"app.kubernetes.io/name": "shop", "app.kubernetes.io/component": "checkout",
               "app.kubernetes.io/version": "4.12.0", "pod-template-hash": "6d5f8c7b94"},
    "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "9090",
                    "checksum/config": "5b1f0c7e9a3d48c2b6e4f7a90d1c3e5f8a2b4c6d7e9f0a1b3c5d7e8f9a0b2c4d"}},
  "spec": {
    "securityContext": {"runAsNonRoot": true, "runAsUser": 10001, "fsGroup": 10001},
    "volumes": [{"name": "config", "configMap": {"name": "shop"}},
                {"name": "credentials", "secret": {"secretName": "shop"}},
                {"name": "scratch", "emptyDir": {}}]}})";

constexpr const char* kContainerTemplate = R"({
  "args": ["--config=/etc/shop/config.yaml", "--log-format=json"],
  "env": [{"name": "DATABASE_HOST", "value": "orders.databases.svc.cluster.local"},
          {"name": "CACHE_HOST", "value": "sessions.caches.svc.cluster.local"},
          {"name": "TRACE_SAMPLE_RATE", "value": "0.01"},
          {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
          {"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}],
  "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "512Mi"}},
  "readinessProbe": {"httpGet": {"path": "/readyz", "port": 8080}},
  "livenessProbe": {"httpGet": {"path": "/healthz", "port": 8080}},
  "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
  "volumeMounts": [{"name": "config", "mountPath": "/etc/shop", "readOnly": true},
                   {"name": "credentials", "mountPath": "/run/secrets/shop", "readOnly": true},
                   {"name": "scratch", "mountPath": "/tmp"}]})";

// 32 hexadecimal digits that depend only on the arguments.
std::string Digest(std::string_view kind, std::string_view name) {
  const std::hash<std::string> hash;
  return fmt::format("{:016x}{:016x}", hash(fmt::format("{}/{}", kind, name)),
                     hash(fmt::format("{}/{}", name, kind)));
}

std::string Uuid(std::string_view kind, std::string_view name) {
  return Digest(kind, name).insert(20, "-").insert(16, "-").insert(12, "-").insert(8, "-");
}

std::string ImageTag(std::string_view name) {
  return fmt::format("registry.example/shop/{}:4.12.0", name);
}

std::string ImageId(std::string_view name) {
  return fmt::format("registry.example/shop/{0}@sha256:{1}{1}", name, Digest("image", name));
}

Json ToJson(const Toleration& toleration) {
  Json json = {{"key", toleration.key},
               {"effect", toleration.effect},
               {"operator", toleration.value ? "Equal" : "Exists"}};
  if (toleration.value) json["value"] = *toleration.value;
  if (toleration.seconds) json["tolerationSeconds"] = *toleration.seconds;
  return json;
}

}  // namespace

std::vector<Toleration> TolerateFailure(std::optional<std::int64_t> seconds) {
  return {{.key = "node.kubernetes.io/not-ready", .seconds = seconds},
          {.key = "node.kubernetes.io/unreachable", .seconds = seconds}};
}

Json NodeManifest(const NodeSpec& node) {
  Labels labels = node.labels;
  labels.emplace("kubernetes.io/hostname", node.name.substr(0, 63));
  labels.emplace("kubernetes.io/os", "linux");
  labels.emplace("kubernetes.io/arch", "amd64");
  labels.emplace("node.kubernetes.io/instance-type", "standard-8");
  if (!node.zone.empty()) labels.emplace("topology.kubernetes.io/zone", node.zone);
  Json manifest;
  manifest["metadata"] = {{"name", node.name}, {"labels", labels}};
  return manifest;
}

Json NodeInventory(const NodeSpec& node) {
  static const Json kCommon = [] {
    Json inventory = Json::parse(kInventory);
    for (int index = 0; index < 25; ++index) {
      const std::string name = fmt::format("service-{}", index);
      inventory["images"].push_back(
          {{"names", Json::array({ImageId(name), ImageTag(name)})}, {"sizeBytes", 80'000'000}});
    }
    return inventory;
  }();
  Json status = kCommon;
  status["daemonEndpoints"]["kubeletEndpoint"]["Port"] = node.kubelet_port;
  if (!node.address.empty()) {
    status["addresses"].push_back({{"type", "Hostname"}, {"address", node.name}});
    status["addresses"].push_back({{"type", "InternalIP"}, {"address", node.address}});
  }
  Json& info = status["nodeInfo"];
  info["bootID"] = node.boot_id.empty() ? Uuid("boot", node.name) : node.boot_id;
  info["machineID"] = node.machine_id.empty() ? Digest("machine", node.name) : node.machine_id;
  info["systemUUID"] = node.system_uuid.empty() ? Uuid("system", node.name) : node.system_uuid;
  return status;
}

Json PodManifest(const PodSpec& pod) {
  static const Json kCommon = [] {
    Json manifest = Json::parse(kPodTemplate);
    for (const char* name : {"server", "proxy"}) {
      Json container = Json::parse(kContainerTemplate);
      container["name"] = name;
      container["image"] = ImageTag(name);
      manifest["spec"]["containers"].push_back(container);
    }
    return manifest;
  }();
  Json manifest = kCommon;
  manifest["metadata"]["name"] = pod.name;
  manifest["metadata"]["labels"].update(pod.labels);
  Json& spec = manifest["spec"];
  spec["nodeName"] = pod.node;
  for (Json& container : spec["containers"])
    container["readinessProbe"]["httpGet"]["port"] = pod.readiness_port;
  if (!pod.replica_set.empty()) {
    manifest["metadata"]["ownerReferences"].push_back({{"apiVersion", "apps/v1"},
                                                       {"kind", "ReplicaSet"},
                                                       {"name", pod.replica_set},
                                                       {"uid", Uuid("owner", pod.replica_set)},
                                                       {"controller", true}});
  }
  for (const Toleration& toleration : pod.tolerations) {
    spec["tolerations"].push_back(ToJson(toleration));
  }
  for (const std::string& gate : pod.readiness_gates) {
    spec["readinessGates"].push_back({{"conditionType", gate}});
  }
  return manifest;
}

Json RunningPodStatus(WallTime since) {
  const std::string time = FormatTime(since);
  Json status = {{"phase", "Running"}, {"startTime", time}, {"podIP", "198.51.100.7"}};
  for (const char* type :
       {"PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"}) {
    // In a patch, null removes what a controller has written.
    status["conditions"].push_back({{"type", type},
                                    {"status", "True"},
                                    {"lastTransitionTime", time},
                                    {"reason", nullptr},
                                    {"message", nullptr}});
  }
  for (const char* name : {"server", "proxy"}) {
    Json container = {{"name", name},
                      {"ready", true},
                      {"started", true},
                      {"restartCount", 0},
                      {"image", ImageTag(name)},
                      {"imageID", ImageId(name)},
                      {"containerID", "containerd://" + Digest(name, time) + Digest(time, name)}};
    container["state"]["running"]["startedAt"] = time;
    status["containerStatuses"].push_back(container);
  }
  return status;
}

}  // namespace nlc::harness
