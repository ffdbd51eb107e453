#include "test/nodes/endpoint_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <nlohmann/json.hpp>
#include <utility>

#include "test/harness/error.h"
#include "test/harness/wait.h"
#include "test/nodes/cluster.h"

namespace nlc::nodes {
namespace {

// It begins with all that exists. Without a version, the server would first wait for its cache to
// reach etcd's revision, and give up if no slice changes meanwhile.
constexpr const char* kWatch =
    "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?watch=true"
    "&resourceVersion=0&timeoutSeconds=86400";

std::set<std::string> ReadyPods(const harness::Json& slice) {
  std::set<std::string> pods;
  for (const harness::Json& endpoint : slice.value("endpoints", harness::Json())) {
    if (endpoint.contains("targetRef") && endpoint.at("conditions").value("ready", true)) {
      pods.insert(endpoint.at("targetRef").at("name").get<std::string>());
    }
  }
  return pods;
}

}  // namespace

EndpointWatch::EndpointWatch(harness::Endpoint endpoint)
    : client_(std::move(endpoint)),
      thread_([this](const std::stop_token& stop) { Follow(stop); }) {}

void EndpointWatch::Follow(const std::stop_token& stop) {
  const harness::Response end_of_watch =
      client_.Stream({.target = kWatch, .timeout = 0s}, [&](harness::Response& response) {
        for (std::size_t end = 0;
             response.ok() && (end = response.body.find('\n')) != std::string::npos;) {
          const harness::Json event = harness::Json::parse(response.body.substr(0, end));
          if (event.at("type") == "ERROR") return false;
          Note(event);
          response.body.erase(0, end + 1);
        }
        return !stop.stop_requested();
      });
  const MutexLock lock(mutex_);
  ended_with_ = fmt::format("{} {}{}", end_of_watch.code, end_of_watch.error, end_of_watch.body);
}

void EndpointWatch::Note(const harness::Json& event) {
  const harness::Json& slice = event.at("object");
  const Instant now = MonotonicNow();
  std::set<std::string> ready;
  if (event.at("type") != "DELETED") ready = ReadyPods(slice);

  const MutexLock lock(mutex_);
  for (Absence& absence : absences_) {
    if (ready.contains(absence.pod)) absence.back = std::min(absence.back, now);
  }
  std::set<std::string>& known = ready_by_slice_[slice.at("metadata").at("name")];
  for (const std::string& pod : known) {
    if (!ready.contains(pod)) absences_.push_back({.pod = pod, .left = now});
  }
  known = std::move(ready);
}

bool EndpointWatch::Has(const std::string& pod) const {
  const MutexLock lock(mutex_);
  return std::ranges::any_of(ready_by_slice_,
                             [&](const auto& slice) { return slice.second.contains(pod); });
}

std::vector<Absence> EndpointWatch::Absences(Instant since) const {
  const MutexLock lock(mutex_);
  if (!ended_with_.empty()) harness::Fail("the watch of EndpointSlices has ended: {}", ended_with_);
  std::vector<Absence> found;
  std::ranges::copy_if(absences_, std::back_inserter(found),
                       [&](const Absence& absence) { return absence.left >= since; });
  return found;
}

std::set<std::string> EndpointWatch::PodsThatLeft(Instant since) const {
  std::set<std::string> pods;
  for (const Absence& absence : Absences(since)) pods.insert(absence.pod);
  return pods;
}

Instant EndpointWatch::AwaitExit(const std::string& pod, Instant since) const {
  harness::WaitFor(
      pod + " to leave its Service", [&] { return PodsThatLeft(since).contains(pod); },
      kPodPatience);
  const std::vector<Absence> absences = Absences(since);
  return std::ranges::find(absences, pod, &Absence::pod)->left;
}

}  // namespace nlc::nodes
