#include "timeline/pod_stories.h"

#include <algorithm>
#include <array>

#include "fmt/format.h"

namespace nlc::timeline {

using model::NodeSnapshot;
using model::Obstacle;
using model::Step;
using v1::Impact;

namespace {

// Two controllers that act within this of each other agree.
constexpr Duration kSameMoment = 1s;

// Empty for an obstacle that only puts a mark off.
std::string_view ReasonToKeep(Obstacle obstacle) {
  if (obstacle == Obstacle::kHold) return "the hold is on";
  if (obstacle == Obstacle::kClusterPause || obstacle == Obstacle::kNodePause)
    return "it is paused";
  return obstacle == Obstacle::kPassesCheck ? "readiness checks pass" : "";
}

// A machine that was lost and answers again had paused or rebooted, and its pods with it. So their
// withdrawal was a false alarm only if the node is back and its machine is not.
bool Answers(const NodeSnapshot& node) {
  return node.machine && node.machine->finding == model::Finding::kAnswers;
}

// Null if it is gone.
const kube::Pod* Successor(const kube::PodRef& pod, const model::PodList& pods) {
  if (std::ranges::find(pods, pod, &model::BoundPod::pod) != pods.end()) return pod.get();
  const auto found = std::ranges::find_if(
      pods, [&](const model::BoundPod& bound) { return bound.pod->uid() == pod->uid(); });
  return found != pods.end() ? found->pod.get() : nullptr;
}

bool IsDue(model::PodOnNode pod, Step step, Instant now) {
  return std::ranges::any_of(model::StepsOf(pod), [&](const model::PodStep& planned) {
    return planned.step == step && planned.obstacle == Obstacle::kNone && planned.due <= now;
  });
}

}  // namespace

void PodStories::OnPods(const NodeSnapshot& before, const NodeSnapshot& after, Facts& facts) {
  for (model::PodOnNode was{&before, 0}; was.index < before.pods->size(); ++was.index) {
    const kube::Pod& old = was.pod();
    const kube::Pod* pod = Successor((*before.pods)[was.index].pod, *after.pods);
    if (pod == &old) continue;
    if (old.terminating) {
      if (!old.removed && (pod == nullptr || pod->removed) && !facts.dry_run &&
          IsDue(was, Step::kRemovePods, facts.now)) {
        facts.Add(node_, Happening{Entry::PODS_REMOVED, Entry::CONTROLLER, "the kubelet is silent",
                                   "", kube::WorkloadOf(old)});
      }
    } else if (pod == nullptr || pod->terminating) {
      OnDeleted(was, pod != nullptr ? *pod : old, after, facts);
    } else if (model::IsServing(*pod) && !model::IsServing(old)) {
      OnReady(*pod, after, facts);
    } else if (model::IsServing(old) && !model::IsServing(*pod) &&
               (after.failing || pod->marked_by_us)) {
      OnUnready(*pod, after, facts);
    }
  }
}

void PodStories::OnUnready(const kube::Pod& pod, const NodeSnapshot& node, Facts& facts) {
  Story& story = StoryOf(pod);
  const bool unknown = node.node->ready() == kube::ConditionStatus::kUnknown;
  const bool ours = pod.marked_by_us && !facts.dry_run;
  const Entry::Actor other = unknown ? Entry::BUILT_IN : Entry::ACTOR_UNSPECIFIED;
  std::string reason =
      fmt::format("the node's Ready condition is {}", kube::Name(node.node->ready()));
  if (pod.marked_by_us && !unknown) reason = "the node's verdict is due";
  if (pod.withdrawn) reason = "the machine is lost";
  facts.Add(node_,
            Happening{pod.withdrawn ? Entry::PODS_WITHDRAWN : Entry::PODS_MARKED,
                      ours ? Entry::CONTROLLER : other, std::move(reason), "", story.workload});
  Begin(story, Impact::UNREADY, facts.now, facts);
  story.withdrawn_alone = ours && pod.withdrawn && !unknown;

  if (!facts.dry_run) return StopKeeping(story, facts);
  if (End(story, Impact::MARKED_SOONER, facts)) return;
  if (story.kept_by != Obstacle::kNone) return Keep(story, facts);
  // A node with a long grace period may not even have been overdue.
  if (story.mark_due == kNever && unknown)
    story.mark_due = After(node.last_heard, node.pool->grace_period);
  if (story.mark_due != kNever && story.mark_due > facts.now)
    Begin(story, Impact::MARKED_LATER, facts.now, facts);
}

void PodStories::OnReady(const kube::Pod& pod, const NodeSnapshot& node, Facts& facts) {
  const auto found = stories_.find(pod.uid());
  if (found == stories_.end()) return;
  Story& story = found->second;
  const std::optional<Duration> unready_for = End(story, Impact::UNREADY, facts);
  if (!unready_for) return;
  facts.Add(node_, Happening{.type = Entry::PODS_READY, .workload = story.workload});
  End(story, Impact::KEPT, facts);
  if (story.withdrawn_alone && !Answers(node)) {
    facts.Add(node_,
              Tally{Impact::WRONGLY_MARKED, story.workload, /*pods=*/1, /*open=*/0, *unready_for});
  }
}

void PodStories::OnDeleted(model::PodOnNode was, const kube::Pod& last, const NodeSnapshot& after,
                           Facts& facts) {
  const model::BoundPod& bound = (*was.node->pods)[was.index];
  std::optional<model::Eviction> eviction = model::PlanEviction(bound, was.node->countdowns);
  const auto explains = [&] {
    return eviction &&
           (last.taint_eviction_target || eviction->tolerated_until <= facts.now + kSameMoment);
  };
  // The taint may be as new as the deletion.
  if (!explains()) eviction = model::PlanEviction(bound, after.countdowns);
  // In a dry run, the built-in controller also evicts where our policy runs no countdown.
  const bool evicted = explains() || (last.taint_eviction_target && after.failing);

  Story& story = StoryOf(last);
  if (evicted) {
    const bool theirs = facts.dry_run || !eviction || eviction->cause->theirs;
    const bool evacuated = eviction && eviction->cause->evacuates && !theirs;
    facts.Add(node_,
              Happening{Entry::PODS_EVICTED, theirs ? Entry::BUILT_IN : Entry::CONTROLLER,
                        evacuated ? "the node is to be evacuated" : "not tolerated any longer",
                        eviction && !evacuated ? *eviction->cause->taint.key + ":NoExecute" : "",
                        story.workload});
    facts.Add(node_, Tally{Impact::EVICTED, story.workload, /*pods=*/1});
    const bool we_would =
        eviction && !eviction->cause->held && eviction->due <= facts.now + kSameMoment;
    if (facts.dry_run && !we_would && !inherited_)
      facts.Add(node_, Tally{Impact::NOT_EVICTED, story.workload, /*pods=*/1});
  }
  while (!story.running.empty()) End(story, story.running.begin()->first, facts);
  stories_.erase(std::string(last.uid()));
}

void PodStories::OnPlans(const NodeSnapshot& node, Facts& facts) {
  if (inherited_ && node.failing) Inherit(node, facts.now);
  for (auto& [uid, story] : stories_) {
    if (node.node->ready() == kube::ConditionStatus::kUnknown) story.withdrawn_alone = false;
    if (facts.dry_run && node.failing) FollowWhatWeWouldDo(story, node, facts);
  }
  for (const model::PodStep& step : node.pod_steps) {
    const kube::Pod& pod = *(*node.pods)[step.pod].pod;
    const bool marks = step.step == Step::kMarkPods || step.step == Step::kMarkPodsFirst ||
                       step.step == Step::kWithdrawPods;
    if (marks && model::IsServing(pod)) OnMarkPlanned(pod, step, node, facts);
    if (facts.dry_run && !inherited_ && step.step == Step::kEvictPods &&
        step.obstacle == Obstacle::kNone && After(step.due, kSameMoment) <= facts.now &&
        Begin(StoryOf(pod), Impact::EVICTED_SOONER, facts.now - kSameMoment, facts)) {
      facts.AddAt(facts.now - kSameMoment, node_,
                  {Entry::PODS_EVICTED, Entry::WOULD_HAVE, "not tolerated any longer", "",
                   kube::WorkloadOf(pod)});
    }
  }
}

// Whoever saw these pods become unready began to count their time, and we are to end that.
void PodStories::Inherit(const NodeSnapshot& node, Instant now) {
  for (const auto& [pod, bound_at] : *node.pods) {
    if (!model::IsServing(*pod) && !pod->terminating && !pod->finished &&
        !stories_.contains(pod->uid()))
      StoryOf(*pod).running.emplace(Impact::UNREADY, now);
  }
}

// Once another controller has marked a pod, our plan no longer says when we would have.
void PodStories::FollowWhatWeWouldDo(Story& story, const NodeSnapshot& node, Facts& facts) const {
  if (story.mark_due <= facts.now) End(story, Impact::MARKED_LATER, facts);
  const bool paused = node.pause && !node.pause->evictions_only;
  if (!(story.kept_on_trust ? facts.all_left_alone || paused : Answers(node)))
    StopKeeping(story, facts);
}

void PodStories::OnMarkPlanned(const kube::Pod& pod, const model::PodStep& step,
                               const NodeSnapshot& node, Facts& facts) {
  const bool unknown = node.node->ready() == kube::ConditionStatus::kUnknown;
  const bool withdraws = step.step == Step::kWithdrawPods;
  const bool keeps = !withdraws && !ReasonToKeep(step.obstacle).empty();
  const bool keeps_now = keeps && (unknown || node.deadline <= facts.now);
  if (!facts.dry_run && !keeps_now) return;

  Story& story = StoryOf(pod);
  if (!withdraws) story.kept_by = keeps ? step.obstacle : Obstacle::kNone;
  if (!facts.dry_run) return Keep(story, facts);
  // After their verdict, our plan follows from that and no longer from ours.
  if (unknown) return;
  if (!withdraws) story.mark_due = step.due;
  // Plans are looked at every second.
  const Instant since = withdraws ? facts.now : std::max(step.due, facts.now - kSameMoment);
  if (step.obstacle == Obstacle::kNone && step.due <= facts.now &&
      Begin(story, Impact::MARKED_SOONER, since, facts)) {
    story.withdrawn_alone = withdraws;
    facts.AddAt(
        since, node_,
        {withdraws ? Entry::PODS_WITHDRAWN : Entry::PODS_MARKED, Entry::WOULD_HAVE,
         withdraws ? "the machine is lost" : "the node's verdict is due", "", story.workload});
  }
}

void PodStories::Keep(Story& story, Facts& facts) const {
  if (!Begin(story, Impact::KEPT, facts.now, facts)) return;
  story.kept_on_trust = story.kept_by != Obstacle::kPassesCheck;
  facts.Add(node_,
            Happening{Entry::PODS_KEPT, facts.dry_run ? Entry::WOULD_HAVE : Entry::CONTROLLER,
                      std::string(ReasonToKeep(story.kept_by)), "", story.workload});
}

void PodStories::StopKeeping(Story& story, Facts& facts) const {
  if (const std::optional<Duration> time = End(story, Impact::KEPT, facts))
    story.was_kept_for = time;
}

void PodStories::OnShownDead(Facts& facts) {
  for (auto& [uid, story] : stories_) {
    story.withdrawn_alone = false;
    for (const Type type : {Impact::MARKED_SOONER, Impact::MARKED_LATER, Impact::EVICTED_SOONER})
      End(story, type, facts);
    StopKeeping(story, facts);
    if (story.kept_on_trust) {
      Recast(story, Impact::KEPT, Impact::WRONGLY_KEPT, std::exchange(story.was_kept_for, {}),
             facts);
    }
  }
}

void PodStories::OnHeard(const NodeSnapshot& node, Facts& facts) {
  constexpr std::array<std::pair<Type, Type>, 3> kHindsight = {
      {{Impact::MARKED_SOONER, Impact::WRONGLY_MARKED},
       {Impact::EVICTED_SOONER, Impact::WRONGLY_EVICTED},
       {Impact::MARKED_LATER, Impact::KEPT}}};
  inherited_ = false;
  for (auto& [uid, story] : stories_) {
    if (story.withdrawn_alone && Answers(node)) End(story, Impact::MARKED_SOONER, facts);
    for (const auto& [from, to] : kHindsight)
      Recast(story, from, to, End(story, from, facts), facts);
    if (!story.running.contains(Impact::UNREADY)) End(story, Impact::KEPT, facts);
    story.mark_due = kNever;
    story.was_kept_for.reset();
  }
}

void PodStories::EndAll(Facts& facts) {
  for (auto& [uid, story] : std::exchange(stories_, {})) {
    while (!story.running.empty()) End(story, story.running.begin()->first, facts);
  }
}

bool PodStories::any_unready() const {
  return std::ranges::any_of(
      stories_, [](const auto& entry) { return entry.second.running.contains(Impact::UNREADY); });
}

PodStories::Story& PodStories::StoryOf(const kube::Pod& pod) {
  const auto found = stories_.find(pod.uid());
  return found != stories_.end()
             ? found->second
             : stories_.emplace(pod.uid(), Story{kube::WorkloadOf(pod)}).first->second;
}

bool PodStories::Begin(Story& story, Type type, Instant since, Facts& facts) const {
  if (!story.running.try_emplace(type, since).second) return false;
  facts.Add(node_, Tally{type, story.workload, /*pods=*/1, /*open=*/1, facts.now - since});
  return true;
}

std::optional<Duration> PodStories::End(Story& story, Type type, Facts& facts) const {
  const auto running = story.running.extract(type);
  if (running.empty()) return std::nullopt;
  facts.Add(node_, Tally{type, story.workload, /*pods=*/0, /*open=*/-1});
  return facts.now - running.mapped();
}

void PodStories::Recast(const Story& story, Type from, Type to, std::optional<Duration> time,
                        Facts& facts) const {
  if (!time) return;
  facts.Add(node_, Tally{from, story.workload, /*pods=*/-1, /*open=*/0, -*time});
  facts.Add(node_, Tally{to, story.workload, /*pods=*/1, /*open=*/0, *time});
}

}  // namespace nlc::timeline
