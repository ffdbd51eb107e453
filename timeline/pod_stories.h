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
  explicit PodStories(Symbol node) : node_(std::move(node)) {}

  // What others, or we, have done to pods between two snapshots.
  void OnPods(const model::NodeSnapshot& before, const model::NodeSnapshot& after, Facts& facts);
  // What the controller's plans say, now that some of them may have fallen due.
  void OnPlans(const model::NodeSnapshot& node, Facts& facts);
  // It has rebooted or been deleted, so the pods that were kept on trust were dead.
  void OnShownDead(Facts& facts);
  // It is no longer failing, so whatever we did or would have done alone was a mistake.
  void OnHeard(Facts& facts);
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
  };

  Story& StoryOf(const kube::Pod& pod);
  void OnUnready(const kube::Pod& pod, const model::NodeSnapshot& node, Facts& facts);
  void OnReady(const kube::Pod& pod, Facts& facts);
  void OnDeleted(model::PodOnNode was, const kube::Pod& last, const model::NodeSnapshot& after,
                 Facts& facts);
  void OnMarkPlanned(const kube::Pod& pod, const model::PodStep& step,
                     const model::NodeSnapshot& node, Facts& facts);
  void Keep(Story& story, Facts& facts) const;

  // Begin returns whether that is news, and End how long it ran.
  bool Begin(Story& story, Type type, Instant since, Facts& facts) const;
  std::optional<Duration> End(Story& story, Type type, Facts& facts) const;
  void Recast(Story& story, Type from, Type to, Facts& facts) const;

  Symbol node_;
  std::map<std::string, Story, std::less<>> stories_;  // by uid
};

}  // namespace nlc::timeline

#endif  // NLC_TIMELINE_POD_STORIES_H_
