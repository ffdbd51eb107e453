#include "controller/node/pods.h"

#include <algorithm>
#include <utility>

namespace nlc::controller {
namespace {

model::PodList::iterator PlaceOf(model::PodList& list, const kube::Pod& pod) {
  const auto key = [](const kube::Pod& other) {
    return std::pair<std::string_view, std::string_view>(other.name_space, other.name());
  };
  return std::ranges::lower_bound(list, key(pod), {},
                                  [&](const model::BoundPod& bound) { return key(*bound.pod); });
}

}  // namespace

bool IsLeftUnready(const kube::Pod& pod) {
  return pod.marked_by_us && pod.containers_ready && !pod.terminating;
}

void Pods::Add(const kube::PodRef& pod, Instant bound_at) {
  const auto place = Edit(*pod);
  Require(place == list_->end() || place->pod->uid() != pod->uid(), "a pod is bound once");
  list_->insert(place, {pod, bound_at});
  marked_ += pod->marked_by_us ? 1 : 0;
}

void Pods::Replace(const kube::PodRef& pod) {
  marked_ += (pod->marked_by_us ? 1 : 0) - (Find(*pod).pod->marked_by_us ? 1 : 0);
  Edit(*pod)->pod = pod;
}

void Pods::Remove(const kube::Pod& pod) {
  marked_ -= Find(pod).pod->marked_by_us ? 1 : 0;
  const auto place = Edit(pod);
  list_->erase(place);
}

void Pods::ReportLeftUnready(bool due, std::string_view node, Journal& journal) {
  const std::set<std::string, std::less<>> reported = std::exchange(reported_, {});
  if (!due || !any_marked()) return;
  for (const auto& [pod, bound_at] : list()) {
    if (!IsLeftUnready(*pod)) continue;
    reported_.emplace(pod->uid());
    if (reported.contains(pod->uid())) continue;
    journal.Warn(
        "A pod that we marked is still unready, though its node and its containers are ready",
        {{"pod", kube::FullName(*pod)}, {"node", node}});
  }
}

bool Pods::any_withdrawn_for_loss() const {
  return any_marked() && std::ranges::any_of(list(), [](const model::BoundPod& bound) {
           return bound.pod->withdrawn && !bound.pod->failed_check && !bound.pod->terminating;
         });
}

kube::PodRef Pods::Latest(const kube::Pod& pod) const {
  const auto place = PlaceOf(*list_, pod);
  return place != list_->end() && place->pod->uid() == pod.uid() ? place->pod : nullptr;
}

const model::BoundPod& Pods::Find(const kube::Pod& pod) const {
  const auto place = PlaceOf(*list_, pod);
  Require(place != list_->end() && place->pod->uid() == pod.uid(),
          "a node's list has each of its pods, and no namesake");
  return *place;
}

model::PodList::iterator Pods::Edit(const kube::Pod& pod) {
  if (list_.use_count() > 1) list_ = std::make_shared<model::PodList>(*list_);
  return PlaceOf(*list_, pod);
}

}  // namespace nlc::controller
