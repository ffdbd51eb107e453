#include "test/harness/fleet.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>
#include <optional>
#include <utility>

#include "test/harness/error.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::harness {

Fleet::Fleet(Endpoint endpoint, FleetOptions options)
    : client_(std::move(endpoint)), options_(options), threads_(options.threads) {
  for (std::jthread& thread : threads_) {
    thread = std::jthread([this](const std::stop_token& stop) { Work(stop); });
  }
}

Fleet::~Fleet() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

Kubelet& Fleet::Add(NodeSpec node) {
  if (options_.on_loopback) {
    // Nothing need accept: the kernel opens a connection, and answers its keep-alives, by itself.
    node.address = UnusedLoopbackAddress();
    const MutexLock lock(mutex_);
    node.kubelet_port = listeners_.emplace_back(Socket::Listen(node.address)).port();
  }
  const auto kubelet = std::make_shared<Kubelet>(client_, node);
  const MutexLock lock(mutex_);
  // Multiples of the golden ratio spread any number of kubelets evenly over the period.
  const double phase = std::fmod(static_cast<double>(kubelets_.size()) * std::numbers::phi, 1.0);
  schedule_.emplace(MonotonicNow() + FromSeconds(phase * ToSeconds(options_.heartbeat_period)),
                    kubelet);
  kubelets_[node.name] = kubelet;
  return *kubelet;
}

std::vector<std::string> Fleet::AddMany(const std::string& prefix, std::size_t count,
                                        const NodeSpec& like) {
  std::vector<std::string> names(count);
  ParallelFor(count, [&](std::size_t index) {
    NodeSpec node = like;
    node.name = names[index] = fmt::format("{}-{}", prefix, index);
    Add(std::move(node));
  });
  return names;
}

void Fleet::Remove(const std::string& name) {
  (*this)[name].Stop();
  client_.Delete(NodePath(name));
  if (client_.Exists(LeasePath(name))) client_.Delete(LeasePath(name));
  const MutexLock lock(mutex_);
  kubelets_.erase(name);
}

Kubelet& Fleet::operator[](const std::string& name) {
  const MutexLock lock(mutex_);
  const auto found = kubelets_.find(name);
  if (found == kubelets_.end()) Fail("the fleet has no node {}", name);
  return *found->second;
}

void Fleet::Stop(const std::vector<std::string>& names) {
  for (const std::string& name : names) (*this)[name].running_ = false;
  for (const std::string& name : names) (*this)[name].Stop();
}

void Fleet::Revive(const std::vector<std::string>& names) {
  ParallelFor(names.size(), [&](std::size_t index) { (*this)[names[index]].Revive(); });
}

void Fleet::RunPod(const PodSpec& pod) const {
  const auto send = [&](Request request) {
    request.headers["accept"] = "application/vnd.kubernetes.protobuf";  // cheapest for the server
    const Response response = client_.Send(request);
    if (!response.ok()) {
      Fail("cannot run {}: {} {}{}", pod.name, response.code, response.error, response.body);
    }
  };
  send(CreateRequest(PodPath("", pod.name_space), PodManifest(pod)));
  Json status = RunningPodStatus(WallClockNow());
  if (options_.on_loopback) status["podIP"] = UnusedLoopbackAddress();
  send(PatchRequest(PodPath(pod.name, pod.name_space) + "/status", {{"status", status}}));
}

std::vector<std::string> Fleet::RunPods(const std::vector<std::string>& nodes, std::size_t per_node,
                                        const PodSpec& like) const {
  std::vector<std::string> names(nodes.size() * per_node);
  ParallelFor(names.size(), [&](std::size_t index) {
    PodSpec pod = like;
    pod.node = nodes[index / per_node];
    pod.name = names[index] = fmt::format("{}-pod-{}", pod.node, index % per_node);
    RunPod(pod);
  });
  return names;
}

std::int64_t Fleet::PacketsToKubelets() {
  const MutexLock lock(mutex_);
  for (const Socket& listener : listeners_) {
    while (std::optional<Socket> next = listener.Accept(0s))
      connections_.push_back(*std::move(next));
  }
  std::int64_t packets = 0;
  for (const Socket& connection : connections_) packets += connection.PacketsReceived();
  return packets;
}

void Fleet::Work(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const std::shared_ptr<Kubelet> kubelet = NextDue();
    if (kubelet && kubelet->Beat()) ++heartbeats_;
  }
}

std::shared_ptr<Kubelet> Fleet::NextDue() {
  const MutexLock lock(mutex_);
  const Instant now = MonotonicNow();
  const Instant due = schedule_.empty() ? kNever : schedule_.begin()->first;
  if (due > now) {
    // The limit is how soon a new kubelet, or the end, is noticed.
    wake_.wait_for(mutex_, std::min<Duration>(due - now, 50ms));
    return nullptr;
  }
  std::shared_ptr<Kubelet> kubelet = schedule_.extract(schedule_.begin()).mapped().lock();
  // Beats that were missed are skipped, and the kubelet keeps its phase.
  const Duration period = options_.heartbeat_period;
  if (kubelet) schedule_.emplace(due + period * (1 + (now - due) / period), kubelet);
  return kubelet;
}

}  // namespace nlc::harness
