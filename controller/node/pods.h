// The pods that are bound to a node.

#ifndef NLC_CONTROLLER_NODE_PODS_H_
#define NLC_CONTROLLER_NODE_PODS_H_

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "base/time.h"
#include "controller/journal.h"
#include "model/snapshot.h"

namespace nlc::controller {

// Whether the pod would need a mark after a verdict on its node.
inline bool IsUnmarked(const kube::Pod& pod) {
  return pod.ready == kube::ConditionStatus::kTrue || pod.ready == kube::ConditionStatus::kUnknown;
}
// Whether the pod is terminating, and neither its kubelet nor we have finished and removed it.
// After that, a finalizer may keep the Pod object for ever.
inline bool IsEnding(const kube::Pod& pod) {
  return pod.terminating && !(pod.finished && pod.removed);
}
// Whether our mark is all that keeps the pod unready.
bool IsLeftUnready(const kube::Pod& pod);

class Pods {
 public:
  void Add(const kube::PodRef& pod, Instant bound_at);
  void Replace(const kube::PodRef& pod);
  void Remove(const kube::Pod& pod);
  // Warns once for each such pod. `due` is whether the kubelet has had its time to undo our marks.
  void ReportLeftUnready(bool due, std::string_view node, Journal& journal);

  // Until now the kubelet has had no chance to undo our marks, though its Node may be Ready.
  void OnKubeletAway(Instant now) { kubelet_away_until_ = now; }
  void OnRestoredByKubelet(Instant now) { last_restored_ = now; }
  // Returns whether the pod was not kept before.
  bool OnKept(const kube::Pod& pod) { return kept_.emplace(pod.uid()).second; }
  void OnNoneKept() { kept_.clear(); }

  bool has_kept(const kube::Pod& pod) const { return kept_.contains(pod.uid()); }
  Instant kubelet_away_until() const { return kubelet_away_until_; }
  Instant last_restored() const { return last_restored_; }
  const model::PodList& list() const { return *list_; }
  // For a snapshot. The shared list never changes, as Edit copies it first.
  std::shared_ptr<const model::PodList> Share() const { return list_; }
  const model::BoundPod& Find(const kube::Pod& pod) const;
  // Null if the pod is gone.
  kube::PodRef Latest(const kube::Pod& pod) const;
  bool any_marked() const { return marked_ > 0; }
  bool any_withdrawn_for_loss() const;

 private:
  // The pod's place in the list, which is copied first if it is shared.
  model::PodList::iterator Edit(const kube::Pod& pod);

  std::shared_ptr<model::PodList> list_ = std::make_shared<model::PodList>();
  int marked_ = 0;
  std::set<std::string, std::less<>> reported_;  // uids, like the next
  std::set<std::string, std::less<>> kept_;
  Instant kubelet_away_until_ = kLongAgo;
  Instant last_restored_ = kLongAgo;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_PODS_H_
