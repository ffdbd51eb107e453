// What becomes of the pods of one node while it is in trouble, and in a dry run what would have.

#ifndef NLC_TIMELINE_POD_STORIES_H_
#define NLC_TIMELINE_POD_STORIES_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "model/workloads.h"
#include "timeline/posting.h"

namespace nlc::timeline {

class PodStories {
 public:
  // A node is `inherited` if it was already failing when this replica first saw it.
  PodStories(Symbol node, Postings& postings, bool inherited = false)
      : node_(std::move(node)), postings_(postings), inherited_(inherited) {}

  void OnEvicted(const kube::Pod& pod, const model::NodeSnapshot& before,
                 const model::NodeSnapshot& after) const;
  // Times each pod's readiness, and posts the changes of it that were not ours.
  void OnPods(const model::NodeSnapshot& before, const model::NodeSnapshot& after);
  // What the controller's plans say, now that some of them may have fallen due.
  void OnPlans(const model::NodeSnapshot& node);
  // The node has rebooted or been deleted, so the pods that were kept on trust were dead.
  void OnShownDead();
  // The node is no longer failing, so marks and evictions that only we would have made were wrong.
  void OnHeard();
  // The machine only seemed lost, so its withdrawals were wrong.
  void OnPathAtFault();
  void EndAll();

  bool any_unready() const;

 private:
  using Type = v1::Impact::Type;
  struct Story {
    Symbol workload;
    uint32_t pod_hash = 0;
    std::map<Type, Instant> running;  // since when
    // When the controller that does not act would mark it, and by our last plan why we would not.
    Instant mark_due = kNever;
    model::Obstacle kept_by = model::Obstacle::kNone;
    bool withdrawn = false;
    bool kept_on_trust = false;  // by a hold or a pause, and not by a check
    std::optional<Duration> was_kept_for;
    std::optional<Duration> lead;  // over the built-in controller, once that has stopped growing
  };

  Story& StoryOf(const kube::Pod& pod);
  void OnUnready(const kube::Pod& pod, const model::NodeSnapshot& node);
  void EstimateLead(const kube::Pod& pod, const model::NodeSnapshot& node, Story& story) const;
  void OnReady(const kube::Pod& pod);
  void EndAll(Story& story) const;
  void OnMarkPlanned(const kube::Pod& pod, const model::PodStep& step,
                     const model::NodeSnapshot& node);
  void Inherit(const model::NodeSnapshot& node);
  void FollowWhatWeWouldDo(Story& story, const model::NodeSnapshot& node) const;
  void EndLead(Story& story) const;
  void Keep(Story& story) const;
  void StopKeeping(Story& story) const;

  // Begin returns whether the impact was not running yet. End returns how long the impact ran.
  bool Begin(Story& story, Type type, Instant since) const;
  std::optional<Duration> End(Story& story, Type type) const;
  // Counts the pod, and the time that it has had, as `to` instead. Nothing if there is no time.
  void Recast(const Story& story, Type from, Type to, std::optional<Duration> time) const;
  void Post(const Story& story, Type type, int pods, int open, Duration time) const;

  Symbol node_;
  Postings& postings_;  // of whichever update is being observed
  bool inherited_;
  std::map<std::string, Story, std::less<>> stories_;  // by uid
};

}  // namespace nlc::timeline

#endif  // NLC_TIMELINE_POD_STORIES_H_
