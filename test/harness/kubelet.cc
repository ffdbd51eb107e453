#include "test/harness/kubelet.h"

#include <chrono>
#include <nlohmann/json.hpp>
#include <utility>

#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::harness {
namespace {

constexpr Duration kHeartbeatTimeout = 10s;

std::string ConditionReason(const std::string& type, const std::string& status) {
  if (type == "Ready") return status == "True" ? "KubeletReady" : "KubeletNotReady";
  return (status == "True" ? "KubeletHas" : "KubeletHasNo") + type;
}

int SendHeartbeat(const Client& client, Request request) {
  request.timeout = kHeartbeatTimeout;
  request.headers["accept"] = "application/vnd.kubernetes.protobuf";  // cheapest for the server
  return client.Send(request).code;
}

WallTime WholeSeconds(WallTime time) { return std::chrono::floor<std::chrono::seconds>(time); }

}  // namespace

Kubelet::Kubelet(const Client& client, NodeSpec spec)
    : client_(client), name_(spec.name), spec_(std::move(spec)) {
  const MutexLock lock(mutex_);
  for (const char* type : {"MemoryPressure", "DiskPressure", "PIDPressure"}) {
    conditions_[type] = {.status = "False", .since = Now()};
  }
  conditions_["Ready"] = {.status = "True", .since = Now()};
  Json node = NodeManifest(spec_);
  if (spec_.posts_status) node["status"] = Status();
  last_heartbeat_.sent = MonotonicNow();
  uid_ = client_.Create(NodePath(), node).at("metadata").at("uid");
  if (spec_.lease) {
    last_heartbeat_.sent = MonotonicNow();
    status_due_ = !RenewLease();
  }
  last_heartbeat_.acknowledged = MonotonicNow();
  status_time_ = WholeSeconds(Now());
}

void Kubelet::Stop() {
  running_ = false;
  const MutexLock wait_for_heartbeat(mutex_);
}

void Kubelet::Revive() {
  running_ = true;
  Report();
}

void Kubelet::Reboot(const std::string& boot_id) {
  {
    const MutexLock lock(mutex_);
    spec_.boot_id = boot_id;
  }
  Revive();
}

void Kubelet::ReplaceMachine(const std::string& machine_id, const std::string& system_uuid) {
  {
    const MutexLock lock(mutex_);
    spec_.machine_id = machine_id;
    spec_.system_uuid = system_uuid;
    spec_.boot_id = "first-boot-of-" + machine_id;
  }
  Revive();
}

void Kubelet::SetCondition(const std::string& type, const std::string& status) {
  {
    const MutexLock lock(mutex_);
    conditions_[type] = {.status = status, .since = Now()};
  }
  if (running_) Report();
}

void Kubelet::SetClockOffset(Duration offset) {
  const MutexLock lock(mutex_);
  spec_.clock_offset = offset;
}

void Kubelet::SyncPods() {
  client_.ForEach("/api/v1/pods?fieldSelector=spec.nodeName=" + name_, [this](const Json& pod) {
    const Json& metadata = pod.at("metadata");
    const std::string path = PodPath(metadata.value("name", ""), metadata.value("namespace", ""));
    if (metadata.contains("deletionTimestamp")) {
      client_.Delete(path + "?gracePeriodSeconds=0");
    } else if (ConditionStatus(pod, "Ready") != "True") {
      client_.Patch(path + "/status", {{"status", RunningPodStatus(WallClockNow())}});
    }
  });
}

Heartbeat Kubelet::last_heartbeat() const {
  const MutexLock lock(mutex_);
  return last_heartbeat_;
}

void Kubelet::Report() {
  {
    const MutexLock lock(mutex_);
    status_due_ = true;
  }
  WaitFor(name_ + " to post its status", [this] {
    Beat();
    const MutexLock lock(mutex_);
    return !status_due_;
  });
}

bool Kubelet::Beat() {
  const MutexLock lock(mutex_);
  if (!running_) return false;
  // A status tells the time in whole seconds, so a second one within the second is no heartbeat.
  const bool status_is_news = spec_.posts_status && WholeSeconds(Now()) != status_time_;
  const bool post = spec_.posts_status && (status_due_ || (!spec_.lease && status_is_news));
  const Instant sent = MonotonicNow();
  const bool posted = !post || PostStatus();
  const bool renewed = !spec_.lease || RenewLease();
  // A kubelet that has been out of touch finds its Node marked, and posts its status again.
  status_due_ = !posted || !renewed;
  const bool heard = (spec_.lease && renewed) || (post && posted && status_is_news);
  if (heard) last_heartbeat_ = {.sent = sent, .acknowledged = MonotonicNow()};
  return heard;
}

WallTime Kubelet::Now() const {
  return WallClockNow() + std::chrono::duration_cast<WallTime::duration>(spec_.clock_offset);
}

Json Kubelet::Status() const {
  Json status = NodeInventory(spec_);
  const std::string now = FormatTime(Now());
  for (const auto& [type, condition] : conditions_) {
    status["conditions"].push_back({{"type", type},
                                    {"status", condition.status},
                                    {"reason", ConditionReason(type, condition.status)},
                                    {"message", "posted by a simulated kubelet"},
                                    {"lastHeartbeatTime", now},
                                    {"lastTransitionTime", FormatTime(condition.since)}});
  }
  return status;
}

bool Kubelet::PostStatus() {
  const Json patch = {{"status", Status()}};
  const WallTime time = WholeSeconds(Now());
  if (SendHeartbeat(client_, PatchRequest(NodePath(name_) + "/status", patch)) != 200) return false;
  status_time_ = time;
  return true;
}

bool Kubelet::RenewLease() {
  Json lease;
  lease["spec"] = {{"holderIdentity", name_},
                   {"leaseDurationSeconds", 40},
                   {"renewTime", FormatMicroTime(Now())}};
  const int code = SendHeartbeat(client_, PatchRequest(LeasePath(name_), lease));
  if (code != 404) return code == 200;
  lease["metadata"]["name"] = name_;
  lease["metadata"]["ownerReferences"].push_back(
      {{"apiVersion", "v1"}, {"kind", "Node"}, {"name", name_}, {"uid", uid_}});
  return SendHeartbeat(client_, CreateRequest(LeasePath(), lease)) == 201;
}

}  // namespace nlc::harness
