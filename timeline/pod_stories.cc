#include "timeline/pod_stories.h"

#include <algorithm>
#include <array>
#include <functional>

#include "fmt/format.h"

namespace nlc::timeline {

using model::NodeSnapshot;
using model::Obstacle;
using model::Step;
using v1::Impact;

namespace {

// Empty for an obstacle that only puts a mark off.
std::string_view ReasonToKeep(Obstacle obstacle) {
  if (obstacle == Obstacle::kHold) return "the hold is on";
  if (obstacle == Obstacle::kClusterPause || obstacle == Obstacle::kNodePause)
    return "it is paused";
  return obstacle == Obstacle::kPassesCheck ? "readiness checks pass" : "";
}

bool Answers(const NodeSnapshot& node) {
  return node.machine && node.machine->finding == model::Finding::kAnswers;
}

uint32_t HashOf(const kube::Pod& pod) {
  return static_cast<uint32_t>(std::hash<std::string_view>()(pod.uid()));
}

// The pod's version in `pods`, or null if the pod is gone.
const kube::Pod* Successor(const kube::PodRef& pod, const model::PodList& pods) {
  if (std::ranges::find(pods, pod, &model::BoundPod::pod) != pods.end()) return pod.get();
  const auto found = std::ranges::find_if(
      pods, [&](const model::BoundPod& bound) { return bound.pod->uid() == pod->uid(); });
  return found != pods.end() ? found->pod.get() : nullptr;
}

}  // namespace

void PodStories::OnPods(const NodeSnapshot& before, const NodeSnapshot& after) {
  for (const auto& [old, bound_at] : *before.pods) {
    const kube::Pod* pod = Successor(old, *after.pods);
    if (pod == old.get() || old->terminating) continue;
    if (pod == nullptr || pod->terminating) {
      auto story = stories_.extract(std::string(old->uid()));
      if (!story.empty()) EndAll(story.mapped());
    } else if (model::IsReady(*pod) && !model::IsReady(*old)) {
      OnReady(*pod);
    } else if (model::IsReady(*old) && !model::IsReady(*pod) &&
               (after.failing || pod->marked_by_us)) {
      OnUnready(*pod, after);
    }
  }
}

void PodStories::OnUnready(const kube::Pod& pod, const NodeSnapshot& node) {
  Story& story = StoryOf(pod);
  const bool unknown = node.node->ready() == kube::ConditionStatus::kUnknown;
  if (!pod.marked_by_us) {
    postings_.Add(
        node_,
        Happening{Entry::PODS_MARKED, unknown ? Entry::BUILT_IN : Entry::ACTOR_UNSPECIFIED,
                  fmt::format("the node's Ready condition is {}", kube::Name(node.node->ready())),
                  "", story.workload});
  }
  Begin(story, Impact::UNREADY, postings_.now);
  if (!postings_.dry_run) {
    if (pod.marked_by_us && (unknown || pod.withdrawn)) EstimateLead(pod, node, story);
    return StopKeeping(story);
  }
  if (End(story, Impact::MARKED_SOONER)) return;
  if (!pod.containers_ready) return;  // by its kubelet's word, which we would not have changed
  if (story.kept_by != Obstacle::kNone) return Keep(story);
  // A node with a long grace period may not even have been overdue.
  if (story.mark_due == kNever && unknown)
    story.mark_due = After(node.last_heard, node.pool->grace_period);
  if (story.mark_due != kNever && story.mark_due > postings_.now)
    Begin(story, Impact::MARKED_LATER, postings_.now);
}

// The built-in controller would have marked the pod one of its grace periods after the last
// heartbeat.
void PodStories::EstimateLead(const kube::Pod& pod, const NodeSnapshot& node, Story& story) const {
  story.withdrawn = pod.withdrawn;
  story.mark_due = After(node.last_heard, postings_.upstreams_grace);
  const Duration lag = postings_.now - story.mark_due;
  if (lag < -postings_.margin) Begin(story, Impact::MARKED_SOONER, postings_.now);
  if (node.pool->grace_period > postings_.upstreams_grace && lag > 0s &&
      story.kept_by == Obstacle::kNone)
    Post(story, Impact::MARKED_LATER, /*pods=*/1, /*open=*/0, lag);
}

void PodStories::OnReady(const kube::Pod& pod) {
  const auto found = stories_.find(pod.uid());
  if (found == stories_.end()) return;
  Story& story = found->second;
  if (!End(story, Impact::UNREADY)) return;
  if (!pod.returned)
    postings_.Add(node_, Happening{.type = Entry::PODS_READY, .workload = story.workload});
  End(story, Impact::KEPT);
  if (!postings_.dry_run) EndLead(story);
}

void PodStories::OnEvicted(const kube::Pod& pod, const NodeSnapshot& before,
                           const NodeSnapshot& after) const {
  const Story story{kube::WorkloadOf(pod), HashOf(pod)};
  Post(story, Impact::EVICTED, /*pods=*/1, /*open=*/0, 0s);
  const auto bound = std::ranges::find(*before.pods, pod.uid(),
                                       [](const model::BoundPod& each) { return each.pod->uid(); });
  if (!postings_.dry_run || inherited_ || bound == before.pods->end()) return;
  const auto would_evict = [&](const NodeSnapshot& node) {
    const std::optional<model::Eviction> eviction = model::PlanEviction(*bound, node.countdowns);
    return eviction && !eviction->cause->held && eviction->due <= postings_.now + postings_.margin;
  };
  // The taint may be as new as the deletion.
  if (!would_evict(before) && !would_evict(after))
    Post(story, Impact::NOT_EVICTED, /*pods=*/1, /*open=*/0, 0s);
}

void PodStories::OnPlans(const NodeSnapshot& node) {
  if (inherited_ && node.failing) Inherit(node);
  for (auto& [uid, story] : stories_) {
    if (!postings_.dry_run && story.mark_due <= postings_.now) End(story, Impact::MARKED_SOONER);
    if (postings_.dry_run && node.failing) FollowWhatWeWouldDo(story, node);
  }
  for (const model::PodStep& step : node.pod_steps) {
    const kube::Pod& pod = *(*node.pods)[step.pod].pod;
    const bool marks = step.step == Step::kMarkPods || step.step == Step::kMarkPodsFirst ||
                       step.step == Step::kWithdrawPods;
    if (marks && model::IsReady(pod)) OnMarkPlanned(pod, step, node);
    if (postings_.dry_run && !inherited_ && step.step == Step::kEvictPods &&
        step.obstacle == Obstacle::kNone && After(step.due, postings_.margin) <= postings_.now &&
        Begin(StoryOf(pod), Impact::EVICTED_SOONER, postings_.now - postings_.margin)) {
      postings_.AddAt(postings_.now - postings_.margin, node_,
                      {Entry::PODS_EVICTED, Entry::WOULD_HAVE, "not tolerated any longer", "",
                       kube::WorkloadOf(pod)});
    }
  }
}

// An earlier replica opened the UNREADY impact of these pods, and this replica must close it.
void PodStories::Inherit(const NodeSnapshot& node) {
  for (const auto& [pod, bound_at] : *node.pods) {
    if (!model::IsReady(*pod) && !pod->terminating && !pod->finished &&
        !stories_.contains(pod->uid()))
      StoryOf(*pod).running.emplace(Impact::UNREADY, postings_.now);
  }
}

// Once another controller has marked a pod, our plan no longer says when we would have.
void PodStories::FollowWhatWeWouldDo(Story& story, const NodeSnapshot& node) const {
  if (story.mark_due <= postings_.now) End(story, Impact::MARKED_LATER);
  const bool paused = node.pause && !node.pause->evictions_only;
  if (!(story.kept_on_trust ? postings_.all_left_alone || paused : Answers(node)))
    StopKeeping(story);
}

void PodStories::OnMarkPlanned(const kube::Pod& pod, const model::PodStep& step,
                               const NodeSnapshot& node) {
  const bool unknown = node.node->ready() == kube::ConditionStatus::kUnknown;
  const bool withdraws = step.step == Step::kWithdrawPods;
  const bool keeps = !withdraws && !ReasonToKeep(step.obstacle).empty();
  const bool keeps_now = keeps && (unknown || node.deadline <= postings_.now);
  if (!postings_.dry_run && !keeps_now) return;

  Story& story = StoryOf(pod);
  if (!withdraws) story.kept_by = keeps ? step.obstacle : Obstacle::kNone;
  if (!postings_.dry_run) return Keep(story);
  // After the other controller's verdict, our plan no longer shows what we would have done.
  if (unknown) return;
  if (!withdraws) story.mark_due = step.due;
  // Plans are looked at every second.
  const Instant since =
      withdraws ? postings_.now : std::max(step.due, postings_.now - 2 * kFollowInterval);
  if (step.obstacle == Obstacle::kNone && step.due <= postings_.now &&
      Begin(story, Impact::MARKED_SOONER, since)) {
    story.withdrawn = withdraws;
    postings_.AddAt(
        since, node_,
        {withdraws ? Entry::PODS_WITHDRAWN : Entry::PODS_MARKED, Entry::WOULD_HAVE,
         withdraws ? "the machine is lost" : "the node's verdict is due", "", story.workload});
  }
}

void PodStories::Keep(Story& story) const {
  if (!Begin(story, Impact::KEPT, postings_.now)) return;
  story.kept_on_trust = story.kept_by != Obstacle::kPassesCheck;
  postings_.Add(
      node_, Happening{Entry::PODS_KEPT, postings_.dry_run ? Entry::WOULD_HAVE : Entry::CONTROLLER,
                       std::string(ReasonToKeep(story.kept_by)), "", story.workload});
}

void PodStories::StopKeeping(Story& story) const {
  if (const std::optional<Duration> time = End(story, Impact::KEPT)) story.was_kept_for = time;
}

void PodStories::OnShownDead() {
  for (auto& [uid, story] : stories_) {
    for (const Type type : {Impact::MARKED_SOONER, Impact::MARKED_LATER, Impact::EVICTED_SOONER})
      End(story, type);
    story.lead.reset();
    StopKeeping(story);
    if (story.kept_on_trust) {
      Recast(story, Impact::KEPT, Impact::WRONGLY_KEPT, std::exchange(story.was_kept_for, {}));
    }
  }
}

void PodStories::OnHeard() {
  constexpr std::array<std::pair<Type, Type>, 3> kHindsight = {
      {{Impact::MARKED_SOONER, Impact::WRONGLY_MARKED},
       {Impact::EVICTED_SOONER, Impact::WRONGLY_EVICTED},
       {Impact::MARKED_LATER, Impact::KEPT}}};
  inherited_ = false;
  for (auto& [uid, story] : stories_) {
    // Its machine may have paused or rebooted, and the pod with it.
    if (story.withdrawn) EndLead(story);
    for (const auto& [from, to] : kHindsight) Recast(story, from, to, End(story, from));
    if (!story.running.contains(Impact::UNREADY)) End(story, Impact::KEPT);
    story.mark_due = kNever;
    story.was_kept_for.reset();
  }
}

void PodStories::OnPathAtFault() {
  for (auto& [uid, story] : stories_) {
    EndLead(story);
    Recast(story, Impact::MARKED_SOONER, Impact::WRONGLY_MARKED, std::exchange(story.lead, {}));
  }
}

void PodStories::EndLead(Story& story) const {
  if (const std::optional<Duration> time = End(story, Impact::MARKED_SOONER)) story.lead = time;
}

void PodStories::EndAll() {
  for (auto& [uid, story] : std::exchange(stories_, {})) EndAll(story);
}

void PodStories::EndAll(Story& story) const {
  while (!story.running.empty()) End(story, story.running.begin()->first);
}

bool PodStories::any_unready() const {
  return std::ranges::any_of(
      stories_, [](const auto& entry) { return entry.second.running.contains(Impact::UNREADY); });
}

PodStories::Story& PodStories::StoryOf(const kube::Pod& pod) {
  const auto found = stories_.find(pod.uid());
  return found != stories_.end()
             ? found->second
             : stories_.emplace(pod.uid(), Story{kube::WorkloadOf(pod), HashOf(pod)}).first->second;
}

bool PodStories::Begin(Story& story, Type type, Instant since) const {
  if (!story.running.try_emplace(type, since).second) return false;
  Post(story, type, /*pods=*/1, /*open=*/1, postings_.now - since);
  return true;
}

std::optional<Duration> PodStories::End(Story& story, Type type) const {
  const auto running = story.running.extract(type);
  if (running.empty()) return std::nullopt;
  Post(story, type, /*pods=*/0, /*open=*/-1, 0s);
  return postings_.now - running.mapped();
}

void PodStories::Recast(const Story& story, Type from, Type to,
                        std::optional<Duration> time) const {
  if (!time) return;
  Post(story, from, /*pods=*/-1, /*open=*/0, -*time);
  Post(story, to, /*pods=*/1, /*open=*/0, *time);
}

void PodStories::Post(const Story& story, Type type, int pods, int open, Duration time) const {
  // A Job has no clients, so its readiness is nothing to them.
  if (type == Impact::EVICTED || kube::KindOfWorkload(story.workload) != "Job")
    postings_.Add(node_, Tally{type, story.workload, pods, open, time, story.pod_hash});
}

}  // namespace nlc::timeline
