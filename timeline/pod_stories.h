// What becomes of the pods of one node while it is in trouble, and in a dry run what would have.

#ifndef NLC_TIMELINE_POD_STORIES_H_
#define NLC_TIMELINE_POD_STORIES_H_

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "model/workloads.h"
#include "timeline/fact.h"

namespace nlc::timeline {

class PodStories {
 public:
  // A node is `inherited` if it was already failing when this replica first saw it.
  explicit PodStories(Symbol node, bool inherited = false)
      : node_(std::move(node)), inherited_(inherited) {}

  // What others, or we, have done to pods between two snapshots.
  void OnPods(const model::NodeSnapshot& before, const model::NodeSnapshot& after, Facts& facts);
  // What the controller's plans say, now that some of them may have fallen due.
  void OnPlans(const model::NodeSnapshot& node, Facts& facts);
  // It has rebooted or been deleted, so the pods that were kept on trust were dead.
  void OnShownDead(Facts& facts);
  // It is no longer failing, so whatever we did or would have done alone was a mistake.
  void OnHeard(const model::NodeSnapshot& node, Facts& facts);
  void EndAll(Facts& facts);

  bool any_unready() const;

 private:
  using Type = v1::Impact::Type;
  struct Story {
    Symbol workload;
    std::map<Type, Instant> running;  // since when
    // By the last plan: when we would mark it, and why we would not.
    Instant mark_due = kNever;
    model::Obstacle kept_by = model::Obstacle::kNone;
    bool withdrawn_alone = false;  // and no verdict has followed
    bool kept_on_trust = false;    // by a hold or a pause, and not by a check
    std::optional<Duration> was_kept_for;
  };

  Story& StoryOf(const kube::Pod& pod);
  void OnUnready(const kube::Pod& pod, const model::NodeSnapshot& node, Facts& facts);
  void OnReady(const kube::Pod& pod, const model::NodeSnapshot& node, Facts& facts);
  void OnDeleted(model::PodOnNode was, const kube::Pod& last, const model::NodeSnapshot& after,
                 Facts& facts);
  void OnMarkPlanned(const kube::Pod& pod, const model::PodStep& step,
                     const model::NodeSnapshot& node, Facts& facts);
  void Inherit(const model::NodeSnapshot& node, Instant now);
  void FollowWhatWeWouldDo(Story& story, const model::NodeSnapshot& node, Facts& facts) const;
  void Keep(Story& story, Facts& facts) const;
  void StopKeeping(Story& story, Facts& facts) const;

  // Begin returns whether that is news, and End how long it ran.
  bool Begin(Story& story, Type type, Instant since, Facts& facts) const;
  std::optional<Duration> End(Story& story, Type type, Facts& facts) const;
  // Counts the pod, and the time that it has had, as `to` instead. Nothing if there is no time.
  void Recast(const Story& story, Type from, Type to, std::optional<Duration> time,
              Facts& facts) const;

  Symbol node_;
  bool inherited_;
  std::map<std::string, Story, std::less<>> stories_;  // by uid
};

}  // namespace nlc::timeline

#endif  // NLC_TIMELINE_POD_STORIES_H_
